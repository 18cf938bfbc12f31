"""vLLM servers: those that we start, those that are up already, and swaps of their weights."""
