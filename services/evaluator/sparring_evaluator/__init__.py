"""The evaluator service: ratings as a run goes, and jobs on demand."""
