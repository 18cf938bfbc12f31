"""One episode: the conversation as tokens, the parsers and the tools."""
