"""Every prompt and reply, kept so that none is paid for twice."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sparring.llm.digests import digest
from sparring.players.llm.contract import CUT_OFF
from sparring.storage.ledger import Ledger
from sparring.storage.upgrade import Kind, Record

FOLDER = "replies"
NEEDED = {"turn": int, "attempt": int, "prompt": str, "reply": str}  # in every line


class _Request(NamedTuple):
    turn: int
    attempt: int
    prompt: str


def reply_file(folder: Path, player: str, opponent: str, number: int) -> Path:
    """Of one game; or, with no opponent, of one information state."""
    return folder / digest([player, opponent]) / f"{number}.jsonl"


def reply_ledger(path: Path) -> Ledger[Record]:
    return Ledger(path, Kind.OTHER, _checked)


def cut_off_warning(folder: Path) -> str:
    """Empty unless some replies under the folder ran out of tokens, which looks like bad play."""
    lines = (line for path in folder.glob("**/[0-9]*.jsonl") for line in reply_ledger(path))
    count = sum(line.get("refusal") == CUT_OFF for line in lines)
    if not count:
        return ""
    return f"warning: {count:,} of the illegal replies were cut off by max_tokens before any answer"


class ReplyLog:
    """One file, with a line for each request. Without a path, nothing is kept."""

    def __init__(self, path: Path | None, about: Mapping[str, object]) -> None:
        """`about` goes into every line."""
        self._ledger = reply_ledger(path) if path else None
        self._about = about
        self._earlier: dict[_Request, Record] | None = None

    def find(self, turn: int, attempt: int, prompt: str) -> Record | None:
        if self._earlier is None:
            self._earlier = {_request(line): line for line in self._ledger or ()}
        return self._earlier.pop(_Request(turn, attempt, prompt), None)

    def add(self, line: Mapping[str, object]) -> None:
        if self._ledger:
            self._ledger.path.parent.mkdir(parents=True, exist_ok=True)
            self._ledger.append({**self._about, "time": datetime.now(UTC).isoformat(), **line})


def _request(line: Record) -> _Request:
    return _Request(line["turn"], line["attempt"], line["prompt"])


def _checked(line: Record) -> Record:
    if not all(isinstance(line[key], kind) for key, kind in NEEDED.items()):
        raise TypeError
    return line
