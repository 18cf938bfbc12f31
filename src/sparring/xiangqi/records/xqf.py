"""XQF, the format of XQStudio.

A header is followed by the tree of moves, depth first, so the main line is the steps up to the
first that has no successor. After version 1.0, all but the header's texts is scrambled.
"""

from typing import NamedTuple

import numpy as np

from sparring.games.game import MAX_HISTORY
from sparring.xiangqi.records.main_line import RESULTS, Cursor, MainLine, Point

HEADER_SIZE = 1024
VERSION_AT, MASK_AT, RESULT_AT = 2, 3, 51
SALTS, SEEDS, PLACES = slice(8, 12), slice(12, 16), slice(16, 48)
# Each begins with its length.
TEXTS = {
    "Title": slice(80, 144),
    "Event": slice(208, 272),
    "Red": slice(304, 320),
    "Black": slice(320, 336),
}
ARMY = "rnbakabnrccppppp"  # the order of each side's places, Red's first
POINTS = 90  # a place beyond these is off the board
LAST_PLAIN_VERSION, FIRST_ROTATED_VERSION = 10, 12
SOURCE_BASE, TARGET_BASE = 24, 32
HAS_NEXT, HAS_COMMENT, PLAIN_HAS_NEXT = 0x80, 0x20, 0xF0
PAD = b"[(C) Copyright Mr. Dong Shiwei.]"


class _Keys(NamedTuple):
    """What was added to each kind of value."""

    place: int = 0
    source: int = 0
    target: int = 0
    comment_size: int = 0
    body: bytes = b"\0"  # repeated over all that follows the header


def read_xqf(data: bytes) -> MainLine:
    """Raises `EOFError` if the main line is not all there."""
    header = Cursor(data).take(HEADER_SIZE)
    is_plain = header[VERSION_AT] <= LAST_PLAIN_VERSION
    keys = _Keys() if is_plain else _keys(header)
    tags = {tag: _text(header[where]) for tag, where in TEXTS.items()}
    line = MainLine(tags | {"Result": RESULTS.get(header[RESULT_AT], "*")})
    for number, place in enumerate(_places(header, keys)):
        if place < POINTS:
            line.put(ARMY[number % len(ARMY)], _point(place), is_red=number < len(ARMY))

    body = np.frombuffer(data, np.uint8, offset=HEADER_SIZE)
    steps = Cursor((body - np.resize(np.frombuffer(keys.body, np.uint8), len(body))).tobytes())
    _, has_next = _step(steps, keys, is_plain)  # the root, which is no move
    has_next = has_next or steps.left > 0
    while has_next and len(line.moves) <= MAX_HISTORY:
        move, has_next = _step(steps, keys, is_plain)
        line.moves.append(move)
    return line


def _keys(header: bytes) -> _Keys:
    seeds, mask = header[SEEDS], header[MASK_AT]
    total, place_seed, source_seed, target_seed = seeds
    place = _stirred(place_seed, place_seed)
    source = _stirred(source_seed, place)
    target = _stirred(target_seed, source)
    comment_size = (256 * total + place_seed) % 32_000 + 767
    masks = [seed & mask | salt for seed, salt in zip(seeds, header[SALTS], strict=True)]
    body = bytes(byte & masks[at % len(masks)] for at, byte in enumerate(PAD))
    return _Keys(place, source, target, comment_size, body)


def _stirred(seed: int, factor: int) -> int:
    return (54 * seed**2 + 221) * factor % 256


def _places(header: bytes, keys: _Keys) -> list[int]:
    places = np.frombuffer(header[PLACES], np.uint8) - np.uint8(keys.place)
    if header[VERSION_AT] >= FIRST_ROTATED_VERSION:
        places = np.roll(places, keys.place + 1)
    return [int(place) for place in places]


def _step(steps: Cursor, keys: _Keys, is_plain: bool) -> tuple[tuple[Point, Point], bool]:
    """A move, and whether another follows it. Its comment is passed over."""
    source, target, flags, _ = steps.take(4)
    if is_plain or flags & HAS_COMMENT:
        steps.take(max(steps.number() - keys.comment_size, 0))
    source = (source - SOURCE_BASE - keys.source) % 256
    target = (target - TARGET_BASE - keys.target) % 256
    has_next = flags & (PLAIN_HAS_NEXT if is_plain else HAS_NEXT)
    return (_point(source), _point(target)), bool(has_next)


def _point(place: int) -> Point:
    return divmod(place, 10)


def _text(field: bytes) -> str:
    return field[1 : 1 + field[0]].decode("gb18030", errors="replace")
