"""`sparring review`."""

import json
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from sparring.api.reviewing import review
from sparring.errors import counted, printable
from sparring.xiangqi.review import VERDICTS, ReviewedGame, ReviewedMove
from sparring.xiangqi.rules.notation import SIDES


def run_review(
    file: Path,
    judge: str,
    games: Sequence[int] | None,
    notation: str,
    ranks: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    result = review(
        file,
        judge=judge,
        games=games or None,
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
            number = f"{move.number}." if move.side == SIDES[0] else f"{move.number}..."
            fall = f"from {move.value + move.loss:+.2f} to {move.value:+.2f}"
            yield f"  {number:<6}{move.move}  {move.side}'s {move.verdict}, {fall}"
            yield f"        better: {' '.join(move.line)}"
    for side in SIDES:
        if moves := [move for move in game.moves if move.side == side]:
            yield f"  {side}: {_tally(moves)}"


def _tally(moves: Sequence[ReviewedMove]) -> str:
    verdicts = [move.verdict for move in moves]
    counts = ", ".join(f"{verdict} {verdicts.count(verdict)}" for verdict in VERDICTS)
    mean = statistics.fmean(move.loss for move in moves)
    return f"{counted(len(moves), 'move')}, which lost {mean:.3f} on average; {counts}"
