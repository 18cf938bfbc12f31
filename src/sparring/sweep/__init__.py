"""Sweeps of LLM checkpoints over a bundle of tool-use tasks."""
