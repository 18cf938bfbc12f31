"""Writes PGN."""

import datetime
import re
from collections.abc import Iterable, Mapping

from sparring.xiangqi.records.replay import Record, Replay, in_notation
from sparring.xiangqi.rules.notation import START_FEN

FORMATS = {"iccs": "ICCS", "wxf": "WXF", "chinese": "Chinese"}
OURS = ("GAME", "RESULT", "FEN", "FORMAT")
LONGEST_TAG = 1000


def format_pgn(record: Record, notation: str = "iccs") -> str:
    moves, result = in_notation(record, notation), record.outcome
    tags = {"Game": "Chinese Chess"}
    tags |= {tag: value for tag, value in record.tags.items() if tag.upper() not in OURS}
    tags |= {"Result": result} | (
        {"FEN": record.start_fen} if record.start_fen != START_FEN else {}
    )
    lines = [
        f'[{tag} "{_escaped(v)}"]' for tag, v in (tags | {"Format": FORMATS[notation]}).items()
    ]
    if notation == "iccs":  # as GUIs write it
        moves = [f"{move[:2]}-{move[2:]}".upper() for move in moves]
    if moves and record.start_fen.split()[1] == "b":
        moves = ["...", *moves]
    pairs = (" ".join(moves[ply : ply + 2]) for ply in range(0, len(moves), 2))
    numbered = (f"{number}. {pair}" for number, pair in enumerate(pairs, start=1))
    return "\n".join([*lines, "", *numbered, result, "", ""])


def format_played(actions: Iterable[int], tags: Mapping[str, str]) -> str:
    """A game that was played here today. It begins at the tag FEN, and a referee gives its own
    Result and Termination."""
    replay = Replay(tags.get("FEN", ""))
    for action in actions:
        replay.take(action)
    return format_pgn(dated(replay, tags))


def dated(replay: Replay, tags: Mapping[str, str]) -> Record:
    ending = (replay.record({}).reason or "unfinished").replace("_", " ")
    ours = {"Date": f"{datetime.date.today():%Y.%m.%d}", "Termination": ending}
    return replay.record({**tags, **ours, **tags}, tags.get("Result", "*"))


def _escaped(value: str) -> str:
    plain = "".join(sign if sign.isprintable() else " " for sign in value[:LONGEST_TAG])
    return re.sub(r'["\\]', r"\\\g<0>", plain.replace("\u201c", '"').replace("\u201d", '"'))
