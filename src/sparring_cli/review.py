"""`sparring review`."""

import json
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from sparring.api.reviewing import review
from sparring.errors import InputError, counted, printable, quoted
from sparring.xiangqi.review import TURNING_POINT, VERDICTS, ReviewedGame, ReviewedMove
from sparring.xiangqi.rules.notation import SIDES

GAME_SPAN = re.compile(r"(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?")


def run_review(
    file: Path,
    judge: str,
    games: Sequence[str] | None,
    notation: str,
    ranks: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    result = review(
        file,
        judge=judge,
        games=_numbers(games) if games else None,
        notation=notation,
        ranks=ranks,
        encoding=encoding,
        on_game=None if as_json else _show,
    )
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print("Values are for the side that moves, from -1 for a loss to +1 for a win.")


def _show(game: ReviewedGame) -> None:
    print(*_game_lines(game), "", sep="\n", flush=True)


def _game_lines(game: ReviewedGame) -> Iterator[str]:
    players = printable(f"{game.red or 'Red'} against {game.black or 'Black'}")
    yield f"game {game.number}: {players}, {game.result}"
    for move in game.moves:
        if move.verdict:
            yield from _move_lines(move)
    for side in SIDES:
        if moves := [move for move in game.moves if move.side == side]:
            yield f"  {side}: {_tally(moves)}"


def _move_lines(move: ReviewedMove) -> Iterator[str]:
    number = f"{move.number}." if move.side == SIDES[0] else f"{move.number}..."
    played = f"  {number:<5} {move.move}"
    if move.verdict == TURNING_POINT:
        swing = f"from {move.before:+.2f} to {move.value:+.2f} for {move.side}"
        yield f"{played}  turning point, {swing}, which the judge had not foreseen"
    else:
        fall = f"from {move.value + move.loss:+.2f} to {move.value:+.2f}"
        yield f"{played}  {move.side}'s {move.verdict}, {fall}"
        yield f"        better: {' '.join(move.line)}"


def _numbers(texts: Sequence[str]) -> Iterator[int]:
    """From lists such as 1,3 and 2-5."""
    for item in ",".join(texts).split(","):
        span = GAME_SPAN.fullmatch(item.strip())
        if not span:
            raise InputError(f"--game takes numbers, as in 3, 1,4 or 2-5, not {quoted(item)}")
        yield from range(int(span["first"]), int(span["last"] or span["first"]) + 1)


def _tally(moves: Sequence[ReviewedMove]) -> str:
    verdicts = [move.verdict for move in moves]
    counts = ", ".join(f"{verdict} {verdicts.count(verdict)}" for verdict in VERDICTS)
    mean = statistics.fmean(move.loss for move in moves)
    return f"{counted(len(moves), 'move')}, which lost {mean:.3f} on average; {counts}"
