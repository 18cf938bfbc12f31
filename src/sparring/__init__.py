"""The Sparring library: games, algorithms and the plumbing that the services share."""
