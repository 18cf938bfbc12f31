"""vLLM: its HTTP interface, and its processes."""
