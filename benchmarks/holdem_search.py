"""Thirty minutes of `holdem-blueprint`, with each depth of search."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.stats

from benchmarks.stack import ServiceStack, sparring_json
from benchmarks.table import Row
from sparring.games.player import MatchKind, NewGames
from sparring.holdem.arena import play_hands
from sparring.holdem.cards.deck import RIVER, STREETS, TURN, shuffled_deals
from sparring.holdem.player import HoldemTurn, StrategyPlayer
from sparring.holdem.rules.betting import STREET
from sparring.kernels.arrays import Array
from sparring.players.registry import model_spec
from sparring.players.seat import Seat

MINUTES, SPOTS, HANDS, TIMED_HANDS = 30, 150, 1000, 100
RIVER_TARGETS = {"0.5,1,2": 0.02, "0.25,0.75,1.5,4": 0.05}
SECONDS = {TURN: 2, RIVER: 0.3}
LOOKED_UP = 0.02  # seconds; a decision that takes less was in the last solution


def on_the_river(run: Path, search: str, bets: str, spots: int = SPOTS) -> Row:
    flags = "--method", "river", "--bets", bets, "--hands", spots
    found, most = sparring_json("exploit", f"{run}:search={search}", *flags), RIVER_TARGETS[bets]
    figure = "{:.2%} [{:.2%}, {:.2%}]".format(found["river_exploitability"], *found["interval"])
    what = f"search={search}: a best response with bets of {bets}, over {spots} rivers"
    target = f"under {most:.0%}" if search == "river" else ""
    return Row(what, figure, "", target, found["river_exploitability"] < most)


def against_lbr(run: Path, search: str, hands: int = HANDS) -> Row:
    found = sparring_json("exploit", f"{run}:search={search}", "--bets", "fcpa", "--hands", hands)
    figure = "{:+,.0f} [{:+,.0f}, {:+,.0f}]".format(found["lbr_mbb_per_hand"], *found["interval"])
    what = f"search={search}: mbb/hand to local best response (fcpa), over {hands:,} hands"
    return Row(
        what, figure, "", "under 0" if search == "turn" else "", found["lbr_mbb_per_hand"] < 0
    )


def against_blueprint(run: Path, search: str, hands: int = 2 * HANDS) -> Row:
    found = sparring_json("match", f"{run}:search={search}", run, "--games", hands)
    figure = "{:+,.0f} [{:+,.0f}, {:+,.0f}]".format(found["mbb_per_hand"], *found["interval"])
    what = f"search={search}: mbb/hand from itself without search, over {hands:,} hands"
    return Row(what, figure, "", "above 0" if search == "turn" else "", found["interval"][0] > 0)


class _Timed(StrategyPlayer):
    seconds: dict[int, list[float]]

    def act(self, turn: HoldemTurn) -> Array:
        began, actions = time.perf_counter(), super().act(turn)
        self.seconds[int(turn.states[0, STREET])].append(time.perf_counter() - began)
        return actions


def decision_times(spec: str, opponent: str, limits: Mapping[int, float]) -> Iterator[Row]:
    """Of the decisions that need a solve. `limits` are in seconds, by street."""
    rng, specs = np.random.default_rng(0), [model_spec(spec), model_spec(opponent)]
    seat = Seat(specs[0].model.settings.game_entry(), MatchKind.HOLDEM)
    agent, plain = (each.start(seat) for each in specs)
    assert isinstance(agent, StrategyPlayer)
    timed = _Timed(agent.betting, agent.strategy)
    timed.seconds = defaultdict(list)
    for number, deal in enumerate(shuffled_deals(TIMED_HANDS, rng)):
        seats = [plain, timed] if number % 2 else [timed, plain]
        for player in seats:
            player.restart(NewGames.drawn(1, rng))
        play_hands(agent.betting, seats, deal[None])
    for street, most in limits.items():
        times = [seconds for seconds in timed.seconds[street] if seconds > LOOKED_UP]
        median, count = statistics.median(times), len(times)
        low, high = scipy.stats.quantile_test(times).confidence_interval()
        figure = f"{median:.2f} [{low:.2f}, {high:.2f}]"
        what = f"Seconds for a decision on the {STREETS[street]}, the median of {count}"
        yield Row(what, figure, f"at most {max(times):.2f}", f"{most}", median < most)


def rows(run: Path) -> Iterator[Row]:
    with ServiceStack("holdem-blueprint", run, "--minutes", MINUTES) as stack:
        stack.wait()
    yield from decision_times(f"{run}:search=turn", str(run), SECONDS)
    with ThreadPoolExecutor(2) as cores:
        jobs = [
            cores.submit(on_the_river, run, s, b) for s in ("none", "river") for b in RIVER_TARGETS
        ]
        jobs += [cores.submit(against_lbr, run, search) for search in ("none", "river", "turn")]
        jobs += [cores.submit(against_blueprint, run, search) for search in ("river", "turn")]
        yield from (job.result() for job in jobs)
