"""What `position` and `go` ask for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sparring.errors import InputError
from sparring.games.xiangqi.game import XiangqiEnv
from sparring.games.xiangqi.notation import ICCS
from sparring.protocols.uci.options import MAX_LINE, whole_number
from sparring.search.limits import DEFAULT_SIMULATIONS, SearchLimits, seconds_for_move

FIRST_DEPTH_SIMULATIONS = 50  # each further `depth` doubles them
FLAGS = ("infinite", "ponder", "draw")
NUMBERS = (
    *("nodes", "depth", "mate", "perft", "movetime", "movestogo", "wtime", "btime", "winc", "binc"),
    *("time", "increment", "opptime", "oppincrement", "oppmovestogo"),
)


@dataclass(frozen=True)
class Order(SearchLimits):
    flaws: Sequence[str] = ()  # of terms that were passed over
    only: Sequence[str] = ()
    perft: int | None = None


def read_position(words: list[str]) -> XiangqiEnv:
    split = words.index("moves") if "moves" in words else len(words)
    start, moves = words[:split], words[split + 1 :]
    if start and "/" in start[0]:
        start = ["fen", *start]
    if start != ["startpos"] and not (len(start) > 1 and start[0] == "fen"):
        raise InputError(
            f"expected 'position startpos|fen FEN [moves ...]' in at most {MAX_LINE} bytes"
        )
    (env := XiangqiEnv(1)).set_up(0, " ".join(start[1:]), moves)
    return env


def read_order(
    words: list[str],
    side: int,
    *,
    unit: float,
    overhead: float,
    simulations: int = DEFAULT_SIMULATIONS,
) -> Order:
    """`unit` is that of UCCI's `time` and `increment`, and like `overhead` is in seconds."""
    given, only, flaws = _terms(words)
    limits, colour = [math.inf], "wb"[side]
    if "movetime" in given:
        limits.append(max(given["movetime"] / 1000 - overhead, given["movetime"] / 2000))
    clock, increment, scale = f"{colour}time", f"{colour}inc", 0.001
    if "time" in given:
        clock, increment, scale = "time", "increment", unit
    if clock in given:
        left, gain = given[clock] * scale - overhead, given.get(increment, 0) * scale
        limits.append(seconds_for_move(left, gain, given.get("movestogo", 0)))
    budgets = [given["nodes"]] if "nodes" in given else []
    for name, plies in (("depth", 1), ("mate", 4)):
        if name in given:
            budgets.append(FIRST_DEPTH_SIMULATIONS * 2 ** min(max(plies * given[name] - 1, 0), 30))
    infinite = "infinite" in given
    if not (budgets or infinite or len(limits) > 1):
        budgets.append(simulations)
    return Order(
        simulations=min(budgets, default=math.inf),
        seconds=math.inf if infinite else min(limits),
        on_the_clock=clock in given,
        flaws=flaws,
        only=only,
        perft=given.get("perft"),
    )


def _terms(words: list[str]) -> tuple[dict[str, int], list[str], list[str]]:
    """Both protocols ask that unknown words be passed over."""
    given, flaws = {}, []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in FLAGS:
            given[word] = 1
        elif word in NUMBERS and (word, following) != ("depth", "infinite"):
            try:
                given[word] = whole_number(word, following)
            except InputError as error:
                flaws.append(str(error))
    listed = words[words.index("searchmoves") :] if "searchmoves" in words else []
    return given, [word for word in listed if ICCS.fullmatch(word)], flaws
