"""Settings as users write them: sections, TOML and text files."""
