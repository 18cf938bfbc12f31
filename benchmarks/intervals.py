"""How often each kind of interval holds the truth at its default size, on real games."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.resampling import Figure, Population, coverage_row, population
from benchmarks.stack import ServiceStack
from benchmarks.table import Row
from sparring.api.players import arena_of, find_player
from sparring.games.opening import Opening
from sparring.holdem.baselines import Equity
from sparring.holdem.cards.deck import shuffled_deals
from sparring.holdem.entry import holdem_of
from sparring.holdem.exploit.local_best_response import LocalBestResponse
from sparring.holdem.player import Options, StrategyPlayer
from sparring.holdem.rules.betting import CALL, FOLD, Betting, owed
from sparring.kernels.arrays import Array, Ints
from sparring.matches.config import PlayConfig
from sparring.matches.judge import Judge
from sparring.matches.judgement import PlayedGame, value_loss
from sparring.matches.openings import OPENING_PLIES
from sparring.matches.records import Names, Pairs
from sparring.matches.standings import standings
from sparring.players.registry import model_spec
from sparring.players.seat import Seat
from sparring.players.specs import BaselineSpec
from sparring.ratings.bradley_terry import PairScores, fit_ratings
from sparring.ratings.elo import estimate
from sparring.ratings.winnings import mbb_estimate
from sparring.runtime.progress import ignore_progress

MINUTES = 1.5
GAMES, JUDGED_GAMES, HANDS, SEARCHED_HANDS, LBR_DEALS = 1000, 200, 40_000, 3000, 600
SHOVED_EQUITY = 0.7
FLAT_MEGABYTES = 30


class _ShoveOrFold(Equity):
    """It mostly wins or loses the blinds, and now and then a stack: the hardest case."""

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        all_in = np.maximum(self._betting.raise_ranges(states)[1], CALL)
        passive = np.where(owed(states) > 0, FOLD, CALL)
        actions = np.where(features > SHOVED_EQUITY, all_in, passive).astype(np.int32)
        return Options(actions[:, None], np.ones((len(states), 1)))


@dataclass(frozen=True)
class _ShoveOrFoldSpec(BaselineSpec):
    def start(self, seat: Seat) -> StrategyPlayer:
        betting: Betting = holdem_of(seat.game).betting
        return StrategyPlayer(betting, _ShoveOrFold(betting))


def rows(folder: Path) -> Iterator[Row]:
    for preset in ("xiangqi", "holdem-blueprint", "leduc"):
        with ServiceStack(preset, folder / preset, "--minutes", MINUTES) as stack:
            stack.wait()
    yield from board_rows(folder / "xiangqi")
    yield from poker_rows([str(folder / "leduc"), "cfr", "random"], "leduc")
    yield from holdem_rows(folder / "holdem-blueprint")
    yield from map(best_response_row, [str(folder / "holdem-blueprint"), "equity", "random"])
    yield from search_rows(folder / "holdem-blueprint")


def board_rows(run: Path) -> Iterator[Row]:
    players = ["greedy", "random", f"{run}:simulations=16", f"{run}:simulations=4"]
    games = population(players, "xiangqi", PlayConfig(games=GAMES))
    for names in games.records:
        points = (games.column(names, "result") + 1) / 2

        def score(pairs: Array, points: Array = points) -> Figure:
            found = estimate(points[pairs])
            return 100 * found.score, [100 * end for end in found.score_interval]

        for size in (20, 100):
            yield coverage_row(f"{_title(names)}, {size} games: %", score, GAMES // 2, size // 2)
    for place in range(1, len(players)):
        for size in (20, 100):
            what = f"{Path(players[place]).name} in a tournament of {size} games a pair: Elo"
            yield coverage_row(what, _Elo(games, place), GAMES // 2, size // 2, draws=1000)
    yield judge_row(games, run)


class _Elo:
    def __init__(self, games: Population, place: int) -> None:
        places = {player.label: place for place, player in enumerate(games.players)}
        self._place = place
        self._points = {
            (places[a], places[b]): games.column((a, b), "result").sum(axis=1).astype(int) + 2
            for a, b in games.records
        }

    def __call__(self, pairs: Array) -> Figure:
        pairings = [
            PairScores(a, b, np.bincount(points[pairs], minlength=5).tolist())
            for (a, b), points in self._points.items()
        ]
        rating = fit_ratings(pairings, 0)[self._place]
        return rating.elo, rating.interval


def judge_row(games: Population, run: Path) -> Row:
    played = [
        PlayedGame("greedy", "random", record, Opening("", tuple(record.actions[:OPENING_PLIES])))
        for record in games.records["greedy", "random"][:JUDGED_GAMES]
    ]
    judge = Judge(model_spec(f"{run}:simulations=32"), games.arena)
    judged = judge.judge(played, ignore_progress)

    def loss(pairs: Array) -> Figure:
        numbers = [2 * pair + game for pair in pairs.tolist() for game in (0, 1)]
        # A pair that is drawn twice stands for two openings.
        drawn = [played[n]._replace(opening=Opening(str(at // 2))) for at, n in enumerate(numbers)]
        found = value_loss("random", drawn, [judged[number] for number in numbers])
        return found.mean, list(found.interval)

    return coverage_row("random's value lost a move, 20 games", loss, JUDGED_GAMES // 2, 10)


def holdem_rows(run: Path) -> Iterator[Row]:
    shover = _ShoveOrFoldSpec("shove-or-fold", "always-call", {})
    yield from poker_rows([str(run), "equity", "random", "always-call", shover], "holdem")


def poker_rows(players: Sequence[str | BaselineSpec], game: str) -> Iterator[Row]:
    hands = population(players, game, PlayConfig(games=HANDS, workers=0))
    most = getattr(hands.arena, "most")  # noqa: B009  only poker's arenas have it
    results = {names: hands.column(names, "result") for names in hands.records}
    puts = {names: hands.column(names, "put") for names in hands.records}
    for names in hands.records:
        won, put = results[names], puts[names]

        def duplicate(deals: Array, won: Array = won, put: Array = put) -> Figure:
            return mbb_estimate(won[deals], most, put[deals].max(axis=(0, 1)).tolist())

        def single(rows: Array, won: Array = won, put: Array = put) -> Figure:
            most_put = put.reshape(-1, 2)[rows].max(axis=0).tolist()
            return mbb_estimate(won.reshape(-1, 1)[rows], most, most_put)

        title = f"{game}, {_title(names)}"
        for size, draws in ((100, 2000), (10_000, 2000), (100_000, 1000)):
            what = f"{title}, {size:,} hands: mbb/hand"
            yield coverage_row(what, duplicate, HANDS // 2, size // 2, draws)
        if game == "holdem":
            yield coverage_row(f"{title}, 100 hands of a bot: mbb/hand", single, HANDS, 100)

    places = {player.label: place for place, player in enumerate(hands.players)}

    def rating(deals: Array) -> Figure:
        games = {}
        for a, b in hands.records:
            most_put = puts[a, b][deals].max(axis=(0, 1)).tolist()
            pairs = Pairs(np.arange(len(deals)), results[a, b][deals], [], most_put=most_put)
            games[places[a], places[b]] = pairs
        ratings = standings(hands.arena, hands.players, games, 0).ratings
        own = next(found for found in ratings if found.player == hands.players[0].label)
        return own.mbb_per_hand, list(own.interval)

    for size in (100, 10_000):
        what = f"{game}, the run in a tournament of {size:,} hands a pair: mbb/hand"
        yield coverage_row(what, rating, HANDS // 2, size // 2, draws=1000)


def best_response_row(named: str) -> Row:
    spec, rng = find_player(named, {}), np.random.default_rng(0)
    arena = arena_of([spec], None, "holdem")
    player = spec.start(Seat(arena.game, arena.kind))
    assert isinstance(player, StrategyPlayer)
    responder = LocalBestResponse(player.betting, player.strategy, 0, rng)
    chips, puts = np.zeros(LBR_DEALS), np.zeros((LBR_DEALS, 2))
    for number, deal in enumerate(shuffled_deals(LBR_DEALS, rng)):
        responder.most_put = np.zeros(2)
        chips[number], puts[number] = responder.play_both_seats(deal), responder.most_put

    def winnings(deals: Array) -> Figure:
        return responder.estimate(chips[deals], puts[deals].max(axis=0))

    what = f"local best response to {Path(named).name}, 200 hands: mbb/hand"
    return coverage_row(what, winnings, LBR_DEALS, 100)


def search_rows(run: Path) -> Iterator[Row]:
    megabytes: dict[int, float] = {}  # by the hands that have been played

    def note_memory(share: float) -> None:
        for worker in psutil.Process().children():
            megabytes[round(share * SEARCHED_HANDS)] = worker.memory_info().rss / 1e6

    config = PlayConfig(games=SEARCHED_HANDS, workers=1)
    hands = population([f"{run}:search=river", str(run)], "holdem", config, note_memory)
    (names,) = hands.records
    won = hands.column(names, "aivat")
    what = "search=river and its blueprint, 1,000 hands by AIVAT: mbb/hand"
    yield coverage_row(what, lambda deals: mbb_estimate(won[deals], 200), len(won), 500)

    early = max(size for played, size in megabytes.items() if played <= 300)
    late = max(megabytes.values())
    what = f"A searching worker's peak memory in {SEARCHED_HANDS:,} hands"
    beside = f"in the first 300: {early:.0f} MB"
    yield Row(what, f"{late:.0f} MB", beside, "flat", late - early < FLAT_MEGABYTES)


def _title(names: Names) -> str:
    return " and ".join(Path(name).name for name in names)
