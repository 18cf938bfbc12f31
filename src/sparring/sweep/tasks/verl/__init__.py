"""A verl job's validation rows, with its own reward and tools, as a source of tasks."""
