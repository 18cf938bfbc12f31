"""Outside engines, as processes that speak UCI or UCCI."""
