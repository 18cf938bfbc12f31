"""Plumbing that knows no game: Redis, gRPC, access, logs, retries and processes."""
