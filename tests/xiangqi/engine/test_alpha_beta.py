import numpy as np
import pytest

import sparring
from sparring.algorithms.alphazero.search.searcher import MODEL
from sparring.errors import InputError
from sparring.games.game import ROW
from sparring.runs.folder import find_model
from sparring.xiangqi.engine.alpha_beta.deepening import Deepening
from sparring.xiangqi.engine.alpha_beta.margins import Margins
from sparring.xiangqi.engine.alpha_beta.network import quantised
from sparring.xiangqi.engine.alpha_beta.stack import ROOT
from sparring.xiangqi.engine.alpha_beta.table import new_table
from sparring.xiangqi.engine.limits import SearchLimits
from sparring.xiangqi.engine.search import EngineSearch
from sparring.xiangqi.engine.task import SearchTask
from sparring.xiangqi.labels.endings import set_up_endings
from sparring.xiangqi.records.replay import replayed
from sparring.xiangqi.rules.game import Xiangqi, XiangqiEnv
from sparring.xiangqi.rules.notation import parse_move
from tests.builders import RESNET, random_env, tiny_model
from tests.known import cases, unpacked


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A network that a release trained."""
    return find_model(str(unpacked("xiangqi", tmp_path_factory.mktemp("run")))).predictor()


def think(predictor, fen, moves=(), only=None, lines=1, threads=1, **limits):
    (env := XiangqiEnv(1)).set_up(0, fen, moves)
    allowed = [env.turned(0, parse_move(only))] if only else env.observe(ROW).moves.tolist()
    search = EngineSearch(predictor, 1, threads)
    return search.think(env, allowed, SearchLimits(**limits), SearchTask([]), lines)


@pytest.mark.parametrize("extra_features", [False, True])
def test_the_integer_network_and_its_updates_agree_with_the_trained_one(released, extra_features):
    forward = (tiny_model().predictor() if extra_features else released).models[MODEL].forward
    network, (games, rows) = quantised(forward), random_env(Xiangqi(), 40, plies=50)
    set_up_endings(games, rows[::2], np.random.default_rng(0))
    for env in (games.copy_of(row) for row in rows[games.observe(rows).endings == 0]):
        root, thread = env.observe(ROW), Deepening(network, new_table(1), Margins())
        thread.set_root(env.setup(0).board, env.plies(0), 0)
        list(thread.slices(root.moves.tolist(), 1, range(1, 2)))
        stack, seen = thread._stack, root.observations.copy()
        seen[0, -1] = 0  # the search judges repetition itself
        moves = stack.moves[0, : root.counts[0]]
        logits, values = forward(seen, root.counts, moves)
        if len(moves) > 1 and not stack.frames["in_check"][0]:
            value = np.tanh(stack.frames["raw_static"][0] / network.score_scale[0])
            assert value == pytest.approx(values[0], abs=0.005)
            assert stack.keys[0, : len(moves)] == pytest.approx(logits, abs=0.02)


def test_all_that_a_move_updates_is_what_the_position_has_afresh(released):
    network = quantised(released.models[MODEL].forward)
    games, rows = random_env(Xiangqi(), 60, plies=50)
    compared = 0
    for env in map(games.copy_of, rows):
        thread, afresh = (Deepening(network, new_table(1), Margins()) for _ in range(2))
        thread.set_root(env.setup(0).board, env.plies(0), 0)
        slices = thread.slices(env.observe(ROW).moves.tolist(), 1, range(8, 9))
        next(slices)  # it pauses somewhere down a line
        stack = thread._stack
        for ply in range(1, stack.state["ply"][0] + 1):
            if not stack.frames["move"][ply - 1]:  # a null move, which no game has
                break
            env.play(ROW, stack.frames["move"][ply - 1 : ply].copy())
            afresh.set_root(env.setup(0).board, env.plies(0), 0)
            frame, known = stack.frames[ply], afresh._stack
            kept = ["majors", "force", "general"]
            kept += [*(f"their_{name}" for name in kept), "in_check"]
            assert frame[kept] == known.frames[0][kept]
            assert stack.plies[ROOT + ply] == known.plies[ROOT]
            for view in np.flatnonzero(frame["summed"]):
                assert np.array_equal(stack.sums[ply, view], known.sums[0, view])
                compared += 1
    assert compared > 100


@pytest.mark.parametrize("side", ["w", "b"])
def test_a_side_with_nothing_to_attack_with_is_never_ahead(released, untrained, side):
    for predictor in (released, find_model(str(untrained)).predictor()):
        (best,) = think(predictor, f"2bakab2/9/9/9/9/9/9/9/9/3K3N1 {side}", depth=6).variations
        assert best.value >= 0 if side == "w" else best.value <= 0


@pytest.mark.parametrize("case", cases("mates"), ids=lambda case: case["fen"])
def test_an_untrained_network_finds_every_mate_and_its_distance(untrained, case):
    (best,) = think(find_model(str(untrained)).predictor(), case["fen"], depth=14).variations
    assert best.moves[0] in case["solutions"]
    assert best.mate == len(best.moves) == 2 * case["mate_in"] - 1
    assert replayed(case["fen"], best.moves).record({}).reason in ("checkmate", "stalemate")


CYCLES = [
    case for case in cases("rules") if (case.get("reason") or "").startswith(("perp", "repe"))
]


@pytest.mark.parametrize("case", CYCLES, ids=lambda case: case["name"])
def test_a_repetition_is_judged_inside_the_search_as_the_referee_judges_it(released, case):
    *history, last = case["moves"]
    mover = replayed(case["fen"], history).side
    verdict = {"1-0": 1, "1/2-1/2": 0, "0-1": -1}[case["result"]] * (1 - 2 * mover)
    (forced,) = think(released, case["fen"], history, only=last, depth=3).variations
    assert (forced.value, forced.mate) == (pytest.approx(verdict, abs=1e-4), 0)
    if verdict and len(replayed(case["fen"], history).now.moves) > 1:
        (chosen,) = think(released, case["fen"], history, depth=6).variations
        assert (chosen.value > 0.999) if verdict > 0 else (chosen.moves[0] != last)


def test_the_no_capture_limit_is_seen_coming_and_mate_comes_before_it(released):
    ahead, mate = "3k5/9/9/9/9/9/9/9/9/R3K4 b - - 118 90", cases("mates")[0]
    assert (
        think(released, ahead.replace("3k5", "3ak4").replace("R3K4", "R2K5"), depth=4)
        .variations[0]
        .value
        == 0
    )
    at_the_limit = mate["fen"].replace(" 0 1", " 119 90")
    assert think(released, at_the_limit, depth=4).variations[0].mate == 1


@pytest.mark.parametrize("threads", [1, 3])
def test_several_lines_are_distinct_legal_and_best_first(released, threads):
    games, rows = random_env(Xiangqi(), 4, plies=21)
    for fen, moves in map(games.since_last_capture, rows):
        found = think(released, fen, moves, lines=3, threads=threads, depth=5).variations
        assert len({line.moves[0] for line in found}) == min(3, len(replayed(fen, moves).now.moves))
        assert [line.value for line in found] == sorted(
            (line.value for line in found), reverse=True
        )
        assert all(line.depth == 5 and replayed(fen, [*moves, *line.moves]) for line in found)


def test_a_movetime_is_used_whole_and_a_resnet_keeps_the_tree(released):
    assert think(released, "", seconds=0.05).seconds >= 0.05
    assert think(tiny_model(*RESNET).predictor("cpu"), "", depth=2).nodes == 100


def test_an_agent_analyses_for_a_time(untrained, tmp_path):
    mate = cases("mates")[0]
    found = sparring.load(f"{untrained}:movetime=20").analyze(fen=mate["fen"])
    assert (found.moves[0].move, found.moves[0].proof, found.value) == (
        *mate["solutions"],
        "win",
        1,
    )
    assert sum(move.prior for move in found.moves) == pytest.approx(1)
    with pytest.raises(InputError, match="movetime is for xiangqi"):
        sparring.load(unpacked("kuhn", tmp_path)).analyze(movetime=10)
