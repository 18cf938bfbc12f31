"""Xiangqi's rules, search and self-play, per CPU-second."""

import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.algorithms import mcts

from benchmarks.meter import TURNS, Meter
from benchmarks.stack import ServiceStack
from benchmarks.table import Row
from sparring.algorithms.alphazero.search.searcher import Searcher
from sparring.algorithms.alphazero.settings import Search
from sparring.games.random_play import random_moves
from sparring.kernels.arrays import Arrays
from sparring.players.registry import FAIRY, find_engines
from sparring.runs.folder import find_model
from sparring.runs.sources import Overrides
from sparring.runtime.predictor import Prediction
from sparring.xiangqi.rules.game import Xiangqi
from sparring.xiangqi.rules.moves import perft
from sparring.xiangqi.rules.notation import START_FEN, parse_fen, parse_move

SEARCH_GAMES, SEARCH_SIMULATIONS, SEARCH_PLIES = 256, 200, 10
BATCH_SIZES = (256, 512, 1024, 2048)
WARM_SAMPLES, WARM_PLIES = 600_000, 50
SERVICE_SECONDS, POSITIONS_A_TURN = 6, 12_288


def perft_row() -> Row:
    what, board, depth = "Perft leaves, depth 5", parse_fen(START_FEN).view, 5
    if not (fairy := find_engines([]).get(FAIRY)):
        return Row(what, "", f"{FAIRY} is not installed", "3x", met=False)

    def their_perft() -> int:
        script = f"ucci\nposition startpos\ngo perft {depth}\nquit\n"
        done = subprocess.run(fairy, input=script, capture_output=True, text=True, check=True)
        return int(done.stdout.partition("Nodes searched:")[2].split()[0])

    perft(board, 1)
    ours, theirs = Meter(), Meter()
    for _ in range(2):
        ours.time(lambda: perft(board, depth))
        theirs.time(their_perft, lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    assert ours.work == theirs.work
    ratio = ours.rate / theirs.rate
    beside = f"Fairy-Stockfish {theirs.rate / 1e6:.1f} M"
    return Row(what, f"{ours.rate / 1e6:.1f} M ({ratio:.1f}x)", beside, "3x", ratio >= 3)


class Constant:
    """Equal priors and a value of zero, for both searches."""

    def predict(self, model: str, inputs: Arrays) -> Prediction:
        logits, values = (np.zeros(len(inputs[name]), np.float32) for name in ("moves", "counts"))
        return Prediction({"logits": logits, "values": values}, 1)

    def evaluate(self, state: Any) -> list[float]:
        return [0.0, 0.0]

    def prior(self, state: Any) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        return [(action, 1 / len(actions)) for action in actions]


def search_row() -> Row:
    """PUCT with proofs on both sides, from the same random openings."""
    rng, rows = np.random.default_rng(0), np.arange(SEARCH_GAMES, dtype=np.int32)
    env, their_game = Xiangqi().env(SEARCH_GAMES), pyspiel.load_game("xiangqi")
    states = [their_game.new_initial_state() for _ in range(20)]
    for _ in range(SEARCH_PLIES):
        actions = random_moves(env.observe(rows), rng)
        for row, state in enumerate(states):
            squares = divmod(parse_move(env.move_text(row, int(actions[row]))), 90)
            source, target = ((9 - square // 9) * 9 + square % 9 for square in squares)
            state.apply_action(source * 90 + target)
        env.play(rows, actions)
    searcher = Searcher(
        Xiangqi(), Constant(), Search(method="puct", simulations=SEARCH_SIMULATIONS)
    )
    bot = mcts.MCTSBot(
        their_game,
        1.5,
        SEARCH_SIMULATIONS,
        Constant(),
        child_selection_fn=mcts.SearchNode.puct_value,
    )

    def our_search() -> int:
        return int(searcher.search(env, rows, env.observe(rows)).visits.sum())

    our_search()
    ours, theirs = Meter(), Meter()
    for _ in range(TURNS):
        ours.time(lambda: sum(our_search() for _ in range(3)))
        theirs.time(lambda: sum(bot.mcts_search(state).explore_count for state in states))
    ratio = ours.rate / theirs.rate
    figure, beside = f"{ours.rate:,.0f} ({ratio:.0f}x)", f"OpenSpiel's MCTS {theirs.rate:,.0f}"
    return Row("Simulations, constant evaluator", figure, beside, "25x", ratio >= 25)


def one_process_selfplay(run: Path, games: int) -> Callable[[], int]:
    model = find_model(str(run))
    settings = Overrides("", "", {"selfplay": {"games": games}}).over(model.settings.model_dump())
    actor = settings.build_algorithm().actor(model.predictor(), [games], lambda: None)

    def play(plies: int = POSITIONS_A_TURN // games) -> int:
        for _ in range(plies):
            actor.step()
        return plies * games

    play(WARM_PLIES)  # out of the openings
    return play


def selfplay_rows(run: Path) -> Iterator[Row]:
    """The `xiangqi` preset as it trains, beside the same actor and weights in this process."""
    with ServiceStack(
        "xiangqi", run, "--set=services.cores=2", "--set=services.spend_surplus=false"
    ) as stack:

        def delivered() -> int:
            status = stack.status()
            return int(status.samples + status.backlog)

        def deliver() -> int:
            before = delivered()
            time.sleep(SERVICE_SECONDS)
            return delivered() - before

        while delivered() < WARM_SAMPLES:
            time.sleep(1)
        stack.save()
        with stack.frozen():
            local = {games: one_process_selfplay(run, games) for games in BATCH_SIZES}
        services, meters = Meter(), {games: Meter() for games in BATCH_SIZES}
        for _ in range(TURNS):
            time.sleep(0.5)
            services.time(deliver, stack.selfplay_cpu_seconds)
            with stack.frozen():
                for games, play in local.items():
                    meters[games].time(play)
    games, best = max(((games, meter.rate) for games, meter in meters.items()), key=lambda m: m[1])
    what, share = "Self-play positions", services.rate / best
    yield Row(f"{what}, one process", f"{best:,.0f}", f"best batch: {games}", "5,000", best >= 5000)
    figure = f"{services.rate:,.0f} ({share:.0%})"
    yield Row(f"{what}, gRPC and Redis", figure, f"one process {best:,.0f}", "85%", share >= 0.85)
    yield stack.memory_row()


def rows(run: Path) -> Iterator[Row]:
    yield perft_row()
    yield search_row()
    yield from selfplay_rows(run)
