"""The sources of tasks, which are bundles and verl's rows, and the audit of their samples."""
