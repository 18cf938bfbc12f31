"""Runs a verl job's reward or tools inside the sandbox, under the job's Python: 3.10 or later."""
