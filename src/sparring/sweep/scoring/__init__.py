"""Scores workspaces with their tasks' verifiers, apart from the episodes that made them."""
