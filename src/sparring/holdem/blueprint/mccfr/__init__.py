"""Tabular linear MCCFR for hold'em, over buckets of similar hands."""
