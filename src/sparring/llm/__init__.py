"""LLM checkpoints, their chat templates, and the vLLM servers that run them.

This file imports nothing, because `reaper` is imported afresh for every sandboxed command.
"""
