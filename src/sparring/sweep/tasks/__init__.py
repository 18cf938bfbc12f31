"""A bundle of tasks, the workspaces that they build, and the audit of their samples."""
