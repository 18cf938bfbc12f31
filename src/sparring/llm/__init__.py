"""LLM checkpoints, the vLLM servers that run them, and models behind a chat endpoint."""
