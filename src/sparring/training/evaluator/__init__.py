"""The evaluator: it rates a run's versions, keeps the best, and does the jobs it is given."""
