"""`review`."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path

from sparring.api.agent import Agent
from sparring.api.arguments import PathLike, reported, text, whole_number
from sparring.api.players import announce, judge_spec
from sparring.api.results import ReviewResult
from sparring.errors import InputError, counted
from sparring.games.registry import XIANGQI
from sparring.matches.move_costs import MoveJudge
from sparring.runtime.progress import ProgressCallback
from sparring.runtime.progress_bar import tell
from sparring.xiangqi.records.reading import stream_records
from sparring.xiangqi.records.replay import Record, check_notation
from sparring.xiangqi.review import MAX_GAMES, ReviewedGame, judge_options, review_game


def review(
    file: PathLike,
    *,
    judge: Agent | PathLike,
    games: Iterable[int] | None = None,
    notation: str = "iccs",
    ranks: str | None = None,
    encoding: str | None = None,
    on_game: Callable[[ReviewedGame], None] | None = None,
    on_progress: ProgressCallback | None = None,
) -> ReviewResult:
    """Go through a file of Xiangqi games, and say what each move cost and what was better.

    The `judge` is a run. It searches each position for 100 ms, unless its spec gives a `movetime`
    or `simulations`. `games` are numbers in the file, from 1; by default, all of them. `notation`
    is "iccs", "wxf" or "chinese". `on_game` is called with each game as soon as it is done.
    """
    check_notation(text("notation", notation))
    spec = judge_spec(judge)
    if spec.rules != XIANGQI:
        raise InputError(f"the judge {spec.label} plays {spec.rules}; review is for {XIANGQI}")
    records = _chosen(Path(text("file", file)), _numbers(games), ranks, encoding)
    announce(spec)
    spec = dataclasses.replace(spec, options=judge_options(spec.options))
    moves = MoveJudge(functools.partial(spec.load, "auto"), spec.label)
    reviewed: list[ReviewedGame] = []
    for number, record in records.items():
        with reported(f"game {number}", _as_part(on_progress, len(reviewed), len(records))) as note:
            reviewed.append(review_game(moves, record, number, notation, note))
        if on_game:
            on_game(reviewed[-1])
    return ReviewResult(judge=spec.label, version=spec.model.version, games=reviewed)


def _as_part(whole: ProgressCallback | None, done: int, parts: int) -> ProgressCallback | None:
    if whole is None:
        return None
    return lambda share: whole((done + share) / parts)


def _numbers(games: Iterable[int] | None) -> set[int]:
    if games is None:
        return set()
    if isinstance(games, str) or not isinstance(games, Iterable):
        raise InputError(f"games must be a list of numbers, as in [1, 3], not {games!r:.60}")
    given = itertools.islice(games, MAX_GAMES + 1)
    numbers = {whole_number("each game", number, 1) for number in given}
    if not 1 <= len(numbers) <= MAX_GAMES:
        raise InputError(f"choose from 1 to {MAX_GAMES} games")
    return numbers


def _chosen(
    path: Path, numbers: set[int], ranks: str | None, encoding: str | None
) -> dict[int, Record]:
    """All are read before any is searched. With `numbers`, a fault in another game is no matter."""
    records: dict[int, Record] = {}
    number = 0
    for number, found in enumerate(stream_records(path, ranks, encoding=encoding), start=1):
        if numbers and number not in numbers:
            continue
        if isinstance(found, InputError):
            raise InputError(f"{found}. To review only other games, choose them with --game")
        if len(records) == MAX_GAMES:
            raise InputError(f"{path} has over {MAX_GAMES} games; choose some with --game")
        records[number] = found
        for warning in found.warnings:
            tell(f"warning: {path}, game {number}: {warning}")
        if records.keys() == numbers:
            break
    if missing := numbers - records.keys():
        raise InputError(f"{path} has {counted(number, 'game')}, so no game {min(missing)}")
    if not any(record.moves for record in records.values()):
        raise InputError(f"{path} has no moves to review")
    return records
