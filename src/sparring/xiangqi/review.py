"""Goes through somebody's own games, and shows each mistake with the better line."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sparring.matches.move_costs import MoveCost, MoveJudge, Stretch
from sparring.runtime.progress import ProgressCallback
from sparring.xiangqi.records.replay import Record, Replay, replayed
from sparring.xiangqi.records.tokens import tag_value
from sparring.xiangqi.rules.notation import SIDES

MOVETIME = 100  # milliseconds for each search. A move takes one or two
MAX_GAMES = 200  # of one file, which take about an hour
MOVE_NUMBER = re.compile("[1-9][0-9]{0,3}")
LONGEST_LINE = 8  # plies; beyond them a short search is guessing
VERDICTS = {"blunder": 0.3, "mistake": 0.2, "inaccuracy": 0.1}  # by the least loss
# The value moved by this much, although the judge knows no better move: it had not seen so far.
TURNING_POINT, LEAST_SWING = "turning point", 0.3


@dataclass(frozen=True, kw_only=True)
class ReviewedMove:
    ply: int  # from 0
    number: int  # as a record counts: Red's move and Black's answer share one
    side: str  # "Red" or "Black"
    move: str
    before: float  # the value for that side before the move, from -1 to 1
    value: float  # and after it
    loss: float
    verdict: str  # "inaccuracy", "mistake", "blunder", "turning point" or ""
    better: str  # the judge's choice, or "" if the move lost nothing
    line: list[str]  # that choice, and the play that is expected after it


@dataclass(frozen=True, kw_only=True)
class ReviewedGame:
    number: int  # in its file, from 1
    red: str
    black: str
    result: str
    start_fen: str
    moves: list[ReviewedMove]


def judge_options(given: Mapping[str, int]) -> Mapping[str, int]:
    """The engine's search is far stronger than the tree's, so it is the default."""
    return given if "simulations" in given else {"movetime": MOVETIME, **given}


def player_names(record: Record) -> tuple[str, str]:
    red = tag_value(record.tags, "RED") or tag_value(record.tags, "WHITE")
    return red, tag_value(record.tags, "BLACK")


def first_number(record: Record) -> int:
    """Of its first move, which is the last of a FEN's six fields."""
    fields = tag_value(record.tags, "FEN").split()[5:]
    return int(fields[0]) if fields and MOVE_NUMBER.fullmatch(fields[0]) else 1


def review_game(
    judge: MoveJudge, record: Record, number: int, notation: str, on_progress: ProgressCallback
) -> ReviewedGame:
    plies = range(len(record.moves))
    red, black = player_names(record)
    return ReviewedGame(
        number=number,
        red=red,
        black=black,
        result=record.outcome,
        start_fen=record.start_fen,
        moves=review_plies(judge, record, plies, [notation], on_progress)[notation],
    )


def review_plies(
    judge: MoveJudge,
    record: Record,
    plies: range,
    notations: Sequence[str],
    on_progress: ProgressCallback,
) -> dict[str, list[ReviewedMove]]:
    """The same findings, written in each of the notations."""
    actions = replayed(record.start_fen, record.moves[: plies.stop]).actions
    (costs,) = judge.costs([Stretch(record.start_fen, actions, plies.start)], on_progress)
    replay = replayed(record.start_fen, record.moves[: plies.start])
    reviewed: dict[str, list[ReviewedMove]] = {notation: [] for notation in notations}
    first = first_number(record)
    for cost in costs:
        for notation in notations:
            move = _reviewed(replay, actions[cost.ply], cost, notation, first)
            reviewed[notation].append(move)
        replay.take(actions[cost.ply])
    return reviewed


def _reviewed(
    before: Replay, action: int, cost: MoveCost, notation: str, first: int
) -> ReviewedMove:
    line = _written(before, cost.line[:LONGEST_LINE], notation)
    black_began = cost.ply % 2 != cost.mover
    return ReviewedMove(
        ply=cost.ply,
        number=first + (cost.ply + black_began) // 2,
        side=SIDES[cost.mover],
        move=before.text_of(action, notation),
        before=cost.before,
        value=cost.value,
        loss=cost.loss,
        verdict=_verdict(cost),
        better=line[0] if line else "",
        line=line,
    )


def _verdict(cost: MoveCost) -> str:
    for verdict, least in VERDICTS.items():
        if cost.loss >= least:
            return verdict
    return TURNING_POINT if abs(cost.value - cost.before) >= LEAST_SWING else ""


def _written(before: Replay, actions: Sequence[int], notation: str) -> list[str]:
    replay, texts = copy.deepcopy(before), []
    for action in actions:
        texts.append(replay.text_of(action, notation))
        replay.take(action)
    return texts
