"""Checks the main lines of PGN and of pasted text, in any notation."""

from collections.abc import Iterable, Iterator

from sparring.errors import InputError, quoted
from sparring.xiangqi.records.coordinates import FIRST_RANKS
from sparring.xiangqi.records.descriptive import MOVE, NUMERALS
from sparring.xiangqi.records.draft import Draft
from sparring.xiangqi.records.replay import Record, Replay
from sparring.xiangqi.records.splitting import split_games
from sparring.xiangqi.records.tokens import result_of, result_warnings
from sparring.xiangqi.rules.notation import ICCS


def parse_pgn(blocks: Iterable[str], ranks: str | None = None) -> Iterator[Record | InputError]:
    """`ranks`, a key of `FIRST_RANKS`, decides where a game is legal both ways."""
    for draft in split_games(blocks):
        try:
            yield _judged(draft, ranks)
        except InputError as error:
            yield error


def _judged(draft: Draft, ranks: str | None) -> Record:
    if draft.fault:
        raise InputError(draft.fault)
    tags = {tag.upper(): value.strip() for tag, value in draft.tags.items()}
    is_iccs = tags.get("FORMAT", "").upper() == "ICCS"
    replays = _legal_readings(draft, tags.get("FEN", ""), is_iccs and not ranks)
    replay, warnings = _chosen(replays, draft.moves, ranks)
    if draft.last_remark:
        warnings.append(f"{quoted(draft.last_remark)} after the last move was read as a comment")
    said = {result_of(draft.ending), result_of(tags.get("RESULT", ""))} - {""}
    warnings += [] if said else result_warnings(tags.get("RESULT", ""))
    return replay.record(draft.tags, said.pop() if len(said) == 1 else "*", warnings)


def _legal_readings(draft: Draft, fen: str, is_iccs: bool) -> dict[str, Replay]:
    """By the way that ranks are counted. With none, the error of the one that got furthest."""
    replays = {ranks: Replay(fen, first_rank) for ranks, first_rank in FIRST_RANKS.items()}
    side = replays["0-9"].side
    ten = any("10" in move for move in draft.moves)
    if (is_iccs and not ten) or all(map(MOVE.fullmatch, draft.moves)):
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
    replays: dict[str, Replay], texts: list[str], ranks: str | None
) -> tuple[Replay, list[str]]:
    """The reading to keep, with its warnings. ICCS has a standard to go by, and SAN has none."""
    if len(replays) == 1:
        return next(iter(replays.values())), []
    pairs = enumerate(zip(*(replay.moves for replay in replays.values()), strict=True))
    differing = next(((ply, *moves) for ply, moves in pairs if len(set(moves)) > 1), None)
    if ranks or not differing:
        return replays[ranks or "0-9"], []
    ply, from_zero, from_one = differing
    doubt = (
        f"ply {ply + 1}: {texts[ply]} is ambiguous: it is {from_zero} if ranks go from 0 to 9 and "
        f"{from_one} if they go from 1 to 10, and the game is legal both ways"
    )
    if not all(ICCS.fullmatch(text) or MOVE.fullmatch(text) for text in texts):
        raise InputError(f"{doubt}; choose --ranks 0-9 or --ranks 1-10")
    return replays["0-9"], [f"{doubt}; it was read as the first, which --ranks 1-10 changes"]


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
