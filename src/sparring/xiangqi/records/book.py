"""Xiangqi's openings, from records or from moves in any notation."""

from collections.abc import Sequence
from pathlib import Path

from sparring.config.text_files import LEGACY_ENCODINGS, opened, read_text
from sparring.games.opening import BookLine, Opening
from sparring.xiangqi.records.reading import PGN_TAG, SUFFIXES, read_records, suffix_of
from sparring.xiangqi.records.replay import Replay
from sparring.xiangqi.records.tokens import normalised
from sparring.xiangqi.rules.notation import START_FEN


def recorded_lines(path: Path, limit_mb: int) -> list[BookLine] | None:
    """None if the file is not one of records."""
    if suffix_of(path) not in SUFFIXES:
        text = (
            read_text(path, limit_mb=limit_mb, encodings=LEGACY_ENCODINGS) if path.is_file() else ""
        )
        if not PGN_TAG.search(text):
            return None
    with opened(path, limit_mb=limit_mb):
        records = read_records(path)
    return [
        BookLine(record.start_fen, record.moves, f"{path}, game {number}")
        for number, record in enumerate(records, start=1)
    ]


def opening_of(fen: str, moves: Sequence[str]) -> Opening:
    replay = Replay(fen)
    for text in moves:
        replay.play(normalised(text).strip())
    return Opening("" if replay.start_fen == START_FEN else replay.start_fen, tuple(replay.actions))
