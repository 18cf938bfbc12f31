"""The one path from players to figures: schedule, runner, records, store and standings."""
