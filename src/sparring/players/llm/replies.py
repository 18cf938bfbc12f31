"""Every prompt and reply, kept so that none is paid for twice."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sparring.llm.digests import digest
from sparring.players.llm.contract import CUT_OFF
from sparring.storage.files import append_line, read_lines

FOLDER = "replies"
RECORD = "replies.json"  # marks an output folder that was made for replies alone


def reply_file(folder: Path, player: str, opponent: str, number: int) -> Path:
    """Of one game; or, with no opponent, of one information state."""
    return folder / digest([player, opponent]) / f"{number}.jsonl"


def cut_off_warning(folder: Path) -> str:
    """Empty unless some replies under the folder ran out of tokens, which looks like bad play."""
    lines = (line for path in folder.glob("**/[0-9]*.jsonl") for line in read_lines(path))
    if not (count := sum(line.get("refusal") == CUT_OFF for line in lines)):
        return ""
    return f"warning: {count:,} of the illegal replies were cut off by max_tokens before any answer"


class ReplyLog:
    """One file, with a line for each request. Without a path, nothing is kept."""

    def __init__(self, path: Path | None, about: Mapping[str, object]) -> None:
        """`about` goes into every line."""
        self._path = path
        self._about = about
        self._earlier: dict[object, dict[str, Any]] | None = None

    def find(self, turn: int, attempt: int, prompt: str) -> dict[str, Any] | None:
        if self._earlier is None:
            lines = read_lines(self._path) if self._path else ()
            self._earlier = {
                (line.get("turn"), line.get("attempt"), line.get("prompt")): line
                for line in lines
                if isinstance(line, dict) and isinstance(line.get("reply"), str)
            }
        return self._earlier.pop((turn, attempt, prompt), None)

    def add(self, line: Mapping[str, object]) -> None:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            append_line(self._path, {**self._about, "time": datetime.now(UTC).isoformat(), **line})
