"""Checks the main lines of PGN and of pasted text, in any notation."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from sparring.errors import InputError, quoted
from sparring.xiangqi.records.coordinates import FIRST_RANKS
from sparring.xiangqi.records.descriptive import MOVE, NUMERALS
from sparring.xiangqi.records.draft import Draft
from sparring.xiangqi.records.replay import Record, Replay
from sparring.xiangqi.records.splitting import split_games
from sparring.xiangqi.records.tokens import result_of, result_warnings, tag_value


def parse_pgn(
    blocks: Iterable[str], ranks: str | None = None, ranks_of_file: Callable[[], set[str]] = set
) -> Iterator[Record | InputError]:
    """Where a game is legal both ways, `ranks` decides, which is a key of `FIRST_RANKS`. Without
    it the file's other games do, if they agree: `ranks_of_file` gives their `ranks_used`."""
    for draft in split_games(blocks):
        try:
            replays = _legal_readings(draft, ranks)
            yield _record(draft, _chosen(replays, draft.moves, ranks, ranks_of_file))
        except InputError as error:
            yield error


def ranks_used(blocks: Iterable[str]) -> set[str]:
    """How ranks are counted in those games that name squares and can be read only one way."""
    used: set[str] = set()
    # Whatever is refused here says nothing of ranks, and `parse_pgn` reports it.
    with contextlib.suppress(InputError):
        for draft in filter(_names_squares, split_games(blocks)):
            with contextlib.suppress(InputError):
                replays = _legal_readings(draft, None)
                if len(replays) == 1:
                    used.update(replays)
    return used


def _names_squares(draft: Draft) -> bool:
    return not all(map(MOVE.fullmatch, draft.moves))


def _tag(draft: Draft, name: str) -> str:
    return tag_value(draft.tags, name).strip()


def _record(draft: Draft, replay: Replay) -> Record:
    warnings = []
    if draft.last_remark:
        warnings.append(f"{quoted(draft.last_remark)} after the last move was read as a comment")
    said = {result_of(draft.ending), result_of(_tag(draft, "RESULT"))} - {""}
    if not said:
        warnings += result_warnings(_tag(draft, "RESULT"))
    return replay.record(draft.tags, said.pop() if len(said) == 1 else "*", warnings)


def _legal_readings(draft: Draft, chosen_ranks: str | None) -> dict[str, Replay]:
    """By the way that ranks are counted. With none, the error of the one that got furthest."""
    if draft.fault:
        raise InputError(draft.fault)
    fen = _tag(draft, "FEN")
    replays = {ranks: Replay(fen, first_rank) for ranks, first_rank in FIRST_RANKS.items()}
    side = replays["0-9"].side
    has_ten = any("10" in move for move in draft.moves)
    is_standard = _tag(draft, "FORMAT").upper() == "ICCS" and not has_ten and not chosen_ranks
    if is_standard or not _names_squares(draft):
        del replays["1-10"]
    doubts = _misnumbered(draft.numbers, side) | _out_of_turn(draft.moves, side)
    errors = {}
    for ranks, replay in replays.items():
        try:
            _play(replay, draft, doubts)
        except InputError as error:
            errors[ranks] = error
    if len(errors) == len(replays):
        raise errors[max(errors, key=lambda ranks: len(replays[ranks].moves))]
    return {ranks: replay for ranks, replay in replays.items() if ranks not in errors}


def _play(replay: Replay, draft: Draft, doubts: dict[int, str]) -> None:
    for ply, move in enumerate(draft.moves):
        if ply in doubts:
            raise InputError(f"ply {ply + 1}: {move} {doubts[ply]}; is a move missing?")
        replay.play(move)
    if draft.stray:
        raise InputError(
            f"ply {len(draft.moves) + 1}: {quoted(draft.stray)} is not a move "
            "such as h2e2, C2.5 or 炮二平五"
        )


def _chosen(
    replays: dict[str, Replay],
    texts: list[str],
    ranks: str | None,
    ranks_of_file: Callable[[], set[str]],
) -> Replay:
    if len(replays) == 1:
        return next(iter(replays.values()))
    from_zero, from_one = replays["0-9"].moves, replays["1-10"].moves
    if ranks or from_zero == from_one:
        return replays[ranks or "0-9"]
    used = ranks_of_file()
    if len(used) == 1:
        return replays[next(iter(used))]
    ply = next(ply for ply in range(len(texts)) if from_zero[ply] != from_one[ply])
    others = "the file's other games differ" if used else "no other game in the file tells which"
    raise InputError(
        f"ply {ply + 1}: {texts[ply]} is ambiguous: it is {from_zero[ply]} if ranks go from 0 to 9 "
        f"and {from_one[ply]} if they go from 1 to 10. The game is legal both ways, and {others}; "
        'choose ranks 0-9 or 1-10 (--ranks), or for 0-9 add [Format "ICCS"]'
    )


def _misnumbered(numbers: list[tuple[int, int]], first_side: int) -> dict[int, str]:
    """Numbers may count moves or plies, and one may be mistyped, but they may not slip for good."""
    slips = []
    for shift, plies in ((first_side, 2), (0, 2), (0, 1)):
        gaps = [number - (ply + shift) // plies for number, ply in numbers]
        wrong = (n for n in range(len(gaps)) if gaps[0] not in gaps[n : n + 2])
        slips.append(next(wrong, len(gaps)))
    if max(slips) == len(numbers):
        return {}
    number, ply = numbers[max(slips)]
    return {ply: f"has the number {number}, which does not follow from those before"}


def _out_of_turn(moves: list[str], first_side: int) -> dict[int, str]:
    """Red's numerals are Chinese and Black's Arabic, where a record has both. The same words
    often fit either side, so a game that had lost a move could read as another game."""
    styles = [
        None if m.isascii() or not MOVE.fullmatch(m) else m[-1] not in NUMERALS for m in moves
    ]
    if not {True, False} <= set(styles):
        return {}
    wrong = [style not in (None, (ply + first_side) % 2) for ply, style in enumerate(styles)]
    slips = (ply for ply in range(len(moves)) if all(wrong[ply : ply + 2]))
    return dict.fromkeys(slips, "is written as the other side's")
