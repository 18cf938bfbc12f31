"""The evaluator's `Solve` and `WatchSolve`."""

import json

import sparring
from sparring.v1.evaluator_pb2 import SolveRequest, WatchSolveRequest
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from tests.commands import command
from tests.holdem.solver.spots import CALLER, FLOP, RAISER, RIVER, flags
from tests.processes import Service, eventually, refusal


def test_the_command_the_rpc_and_python_agree(redis, tmp_path):
    moves, shares = ["check", "r1000"], []
    ours = sparring.solve(**RIVER, target=0.01, on_progress=shares.append).to_dict(moves)
    assert shares == sorted(shares)
    assert 0 == shares[0] < shares[-1] < 1
    printed = command("solve", *flags(RIVER), "--target=0.01", "--moves=x,bet1000", "--json").stdout
    assert json.loads(printed) == ours
    with Service("evaluator", EvaluatorServiceStub, redis, "--folder", tmp_path) as service:
        reply = eventually(
            lambda: service.stub.Solve(SolveRequest(**RIVER, target=0.01, moves=moves))
        )
        wrong = refusal(service.stub.Solve, SolveRequest(**RIVER, moves=["r999"]))
    assert (reply.value, reply.actions) == (ours["value"], ["fold", "call", "r5000", "r19000"])
    assert [hole.probabilities for hole in reply.strategy] == ours["strategy"]["probabilities"]
    assert "choose from check, r1000, r2000, r19000" in str(wrong)


def test_a_flop_is_watched_saved_opened_and_solved_further(redis, tmp_path):
    more = {"rake": "5%,100", "locks": ["allin=call:QQ,88; fold"], "allin_threshold": 2}
    moves = ["x", "x", "Ks"]
    ours = sparring.solve(**FLOP, **more, target=0.01).to_dict(moves)
    with Service("evaluator", EvaluatorServiceStub, redis, "--folder", tmp_path) as service:
        solve, watch = service.stub.Solve, service.stub.WatchSolve
        request = SolveRequest(**FLOP, **more, target=0.01, output="mine")
        first, *_, last = eventually(lambda: [*watch(WatchSolveRequest(spot=request))])
        assert first.plan.table_bytes < (tmp_path / "solutions/mine.solution").stat().st_size
        assert (last.solution.value, last.solution.second_value) == (
            ours["value"],
            ours["second_value"],
        )

        reply, at = solve(SolveRequest(load="mine", moves=moves, csv=True)), ours["strategy"]
        assert (reply.iterations, reply.frequencies) == (ours["iterations"], at["frequencies"])
        assert [hole.action_values for hole in reply.strategy] == at["action_values"]
        assert [hole.equity for hole in reply.strategy] == at["equities"]
        assert len(reply.csv.splitlines()) == len(at["holes"]) + 2
        assert solve(SolveRequest(load="mine", target=0.002)).iterations > reply.iterations

        assert refusal(solve, SolveRequest(load="other"))[0] == "NOT_FOUND"
        assert "a solution's name" in refusal(solve, SolveRequest(**FLOP, output="../mine"))[1]

        long = FLOP | {"stack": 3000, "ranges": [RAISER, CALLER], "target": 1e-5}
        call = watch(WatchSolveRequest(spot=SolveRequest(**long, output="left")))
        assert next(news for news in call if news.progress).progress < 1
        call.cancel()
        assert eventually(lambda: solve(SolveRequest(load="left"))).iterations > 0
