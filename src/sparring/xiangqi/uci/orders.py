"""What `position` and `go` ask for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sparring.errors import InputError
from sparring.xiangqi.engine.limits import (
    DEFAULT_SIMULATIONS,
    MAX_DEPTH,
    SearchLimits,
    seconds_for_move,
    simulations_for_depth,
)
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.notation import ICCS
from sparring.xiangqi.uci.options import MAX_LINE, whole_number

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
    env = XiangqiEnv(1)
    env.set_up(0, " ".join(start[1:]), moves)
    return env


def read_order(
    words: list[str],
    side: int,
    *,
    unit: float,
    overhead: float,
    spec: Mapping[str, int],
) -> Order:
    """`unit` is that of UCCI's `time` and `increment`, and like `overhead` is in seconds. `spec`
    has the player's options, whose limit stands in where the words give none."""
    given, only, flaws = _terms(words)
    movetime, colour = given.get("movetime", math.inf) / 1000, "wb"[side]
    clock, increment, scale = f"{colour}time", f"{colour}inc", 0.001
    if "time" in given:
        clock, increment, scale = "time", "increment", unit
    usual = most = math.inf
    if clock in given:
        left, gain = given[clock] * scale - overhead, given.get(increment, 0) * scale
        usual, most = seconds_for_move(left, gain, given.get("movestogo", 0))
    budgets = [given["nodes"]] if "nodes" in given else []
    budgets += [simulations_for_depth(4 * given["mate"])] if "mate" in given else []
    if not (budgets or given.keys() & {"infinite", "depth", "movetime", clock}):
        if "movetime" in spec:
            movetime = spec["movetime"] / 1000
        else:
            budgets.append(spec.get("simulations", DEFAULT_SIMULATIONS))
    infinite = "infinite" in given
    return Order(
        simulations=min(budgets, default=math.inf),
        depth=min(max(given.get("depth", MAX_DEPTH), 1), MAX_DEPTH),
        seconds=math.inf if infinite else min(usual, movetime),
        most_seconds=min(most, movetime),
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
