"""What a remote caller may ask of a sweep: paths in the operator's folders, and safe settings."""

import os
from collections.abc import Sequence
from pathlib import Path

from sparring.errors import InputError, quoted

OPEN_SETTINGS = (
    *("budgets.", "sampling.", "workers", "batch_size", "logprobs", "save_workspace_before"),
    *("agent.parser", "agent.calls_per_turn", "agent.max_steps", "continue_on_error", "pick"),
)
MAX_CHANGES = 100


def check_changes(changes: Sequence[str]) -> None:
    """Refuses any `KEY=VALUE` whose setting is not open, such as one that names a program."""
    if len(changes) > MAX_CHANGES:
        raise InputError(f"set takes at most {MAX_CHANGES} changes")
    for change in changes:
        if not change.strip().startswith(OPEN_SETTINGS):
            raise InputError(
                f"{quoted(change)} is for the operator, or has a field of its own; "
                f"set takes {', '.join(OPEN_SETTINGS).replace('.,', '.*,')}"
            )


def allowed_path(folders: Sequence[Path], text: str, what: str) -> str:
    """A relative path begins at the first folder. Links are followed before the check."""
    if text and "\0" not in text and len(text) < 4000:
        path = Path(os.path.realpath(folders[0] / text))
        inside = any(path.is_relative_to(folder) for folder in folders)
        if inside and str(path) == str(path).strip():
            return str(path)
    places = ", ".join(map(str, folders))
    raise InputError(f"{what} needs a path inside {places}, not {quoted(text)}")
