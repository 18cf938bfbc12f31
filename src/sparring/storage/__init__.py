"""How things are kept on disk, so that a crash loses nothing and every release's files open."""
