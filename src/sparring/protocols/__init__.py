"""How other programs talk to an agent."""
