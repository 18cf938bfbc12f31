"""Games between any players, spread over worker processes: tournaments and sequential tests."""
