from dataclasses import replace

import numpy as np
import pytest

from sparring.runs.folder import RunFolder, find_model
from sparring.runs.model_file import read_model
from sparring.runs.sources import read_overrides
from sparring.runtime.bus.presence import latest_rating
from sparring.training.evaluator import rating as ladder
from sparring.training.evaluator.archive import Archive
from sparring.v1 import evaluator_pb2 as pb
from sparring.v1.evaluator_pb2_grpc import EvaluatorServiceStub
from sparring.v1.results_pb2 import MatchResult
from tests.builders import tiny_model
from tests.known import unpacked
from tests.matches.players import scripted_engine
from tests.processes import Service, eventually, is_healthy, refusal
from tests.services.stand_in import StandInLearner


def model(version, *changes):
    changes = ["evaluation.share=1", "evaluation.keep=1", *changes]
    return tiny_model(*changes, preset="connect_four", version=version, seed=version)


@pytest.fixture
def learner(redis):
    learner = StandInLearner(redis, model(1).settings)
    learner.publish(model(1))
    return learner


@pytest.fixture
def evaluator(redis, learner, tmp_path):
    folder = tmp_path / "evaluator"
    with Service("evaluator", EvaluatorServiceStub, redis, "--folder", folder) as service:
        eventually(lambda: is_healthy(service.address) and (folder / "best.safetensors").exists())
        yield service


def start(evaluator, **fields):
    return evaluator.stub.StartMatch(pb.StartMatchRequest(**fields)).job


def last_state(evaluator, job):
    *_, last = evaluator.stub.WatchJob(pb.WatchJobRequest(id=job.id), timeout=200)
    return last.job


def test_new_versions_are_rated_and_ratings_survive_a_restart(evaluator, learner, tmp_path):
    for version in (2, 3):
        learner.publish(model(version))
        eventually(lambda v=version: (found := latest_rating(learner.keys)) and found.version == v)
    evaluator.kill()
    evaluator.start()
    ratings = eventually(lambda: evaluator.stub.ListRatings(pb.ListRatingsRequest()).ratings)
    assert [rating.version for rating in ratings] == [2, 3]
    assert [match.b for match in ratings[0].matches] == ["random", "best (v1)"]
    last = evaluator.stub.ListRatings(pb.ListRatingsRequest()).elo_curve.versions[-1]
    assert (last.version, last.elo, last.interval) == (3, ratings[1].elo, ratings[1].elo_interval)
    assert read_model(tmp_path / "evaluator/best.safetensors").version == ratings[-1].best_version


def test_jobs_survive_kill_9_with_the_weights_that_they_were_given(evaluator, learner):
    fields = {"b": "greedy", "games": 20, "simulations": 8}
    done = last_state(evaluator, start(evaluator, a="latest", **fields))
    assert (done.state, done.match.a, done.match_result.games) == (pb.JOB_STATE_DONE, "v1", 20)
    endless = start(evaluator, a="best", b="first", games=10_000, simulations=20_000)
    again = start(evaluator, a="latest", **fields)
    eventually(
        lambda: (
            evaluator.stub.GetJob(pb.GetJobRequest(id=endless.id)).job.state == pb.JOB_STATE_RUNNING
        )
    )
    evaluator.kill()
    learner.publish(model(2))
    evaluator.start()
    eventually(lambda: evaluator.stub.ListRatings(pb.ListRatingsRequest()).ratings)
    evaluator.stub.CancelJob(pb.CancelJobRequest(id=endless.id))
    assert last_state(evaluator, again).match_result == done.match_result
    states = [job.state for job in evaluator.stub.ListJobs(pb.ListJobsRequest()).jobs]
    assert states == [pb.JOB_STATE_DONE, pb.JOB_STATE_CANCELLED, pb.JOB_STATE_DONE]
    assert evaluator.stub.CancelJob(pb.CancelJobRequest(id=done.id)).job == done


def test_a_tournament_and_a_sequential_test_are_jobs_too(evaluator, tmp_path):
    request = pb.StartTournamentRequest(
        players=["latest", "best", "mcts:simulations=200", "random"],
        anchor="best",
        games=10,
        simulations=2,
        openings=["3 3", "x0 o1", "5"],
    )
    done = last_state(evaluator, evaluator.stub.StartTournament(request).job)
    result = done.tournament_result
    assert (done.state, result.anchor, result.games) == (pb.JOB_STATE_DONE, "v1", 30)
    assert result.ratings[0].player == "mcts:simulations=200"
    assert (tmp_path / "evaluator/jobs/1/ratings.csv").exists()
    request.openings.append("9")
    assert "openings, line 4" in refusal(evaluator.stub.StartTournament, request)[1]
    job = start(evaluator, a="mcts:simulations=50", b="random", sprt=[0, 100])
    assert last_state(evaluator, job).match_result.sprt.result == "H1"


def test_a_request_can_name_neither_a_path_nor_a_program(evaluator, tmp_path):
    for name in (str(tmp_path / "evaluator/best.safetensors"), "../best", "true:depth=1", "v9", ""):
        code, _ = refusal(evaluator.stub.StartMatch, pb.StartMatchRequest(a=name, b="random"))
        assert code in ("NOT_FOUND", "INVALID_ARGUMENT")
    too_many = pb.StartMatchRequest(a="random", b="random", games=10_001)
    assert refusal(evaluator.stub.StartMatch, too_many)[0] == "INVALID_ARGUMENT"
    assert refusal(evaluator.stub.GetJob, pb.GetJobRequest(id="../1"))[0] == "NOT_FOUND"
    assert not evaluator.stub.ListJobs(pb.ListJobsRequest()).jobs


def test_a_version_that_is_merely_equal_seldom_becomes_the_best(redis, tmp_path):
    """Each has the first one's hold'em policy, with noise that favours none of them."""
    changes = "evaluation.share=1", "evaluation.lbr_hands=0", "evaluation.opponents=[]"
    stored = find_model(str(unpacked("holdem", tmp_path)))
    settings = read_overrides("holdem", [*changes, "evaluation.games=600"]).over(
        stored.settings.model_dump()
    )
    first, rng = (
        replace(stored, run_id="test", version=1, settings=settings),
        np.random.default_rng(0),
    )
    (learner := StandInLearner(redis, settings)).publish(first)
    folder = tmp_path / "evaluator"
    with Service("evaluator", EvaluatorServiceStub, redis, "--folder", folder) as evaluator:
        eventually((folder / "best.safetensors").exists)
        for version in range(2, 12):
            noisy = {
                name: (array * rng.normal(1, 0.2, array.shape)).astype(array.dtype)
                for name, array in first.weights.items()
            }
            learner.publish(replace(first, version=version, weights=noisy))
            eventually(lambda v=version: (new := latest_rating(learner.keys)) and new.version == v)
        ratings = evaluator.stub.ListRatings(pb.ListRatingsRequest()).ratings
    assert sum(rating.matches[-1].mbb_per_hand > 0 for rating in ratings) >= 2
    assert sum(rating.best_version == rating.version for rating in ratings) <= 1


def test_the_best_is_replaced_only_by_a_version_that_clearly_beats_it(tmp_path, monkeypatch):
    archive = Archive(tmp_path, "test")
    archive.begin(model(1))
    for version, scores, best in [
        (2, [4, 0, 10, 0, 6], 1),
        (3, [1, 0, 8, 0, 11], 3),
        (4, [9, 0, 9, 0, 2], 3),
    ]:
        rival = f"best (v{archive.find('best').version})"
        results = [MatchResult(b=rival, score=0.5, pair_scores=scores)]
        monkeypatch.setattr(ladder, "_play", lambda *_, results=results: results)
        assert ladder.rate(model(version), archive, {}, lambda _: None).best_version == best
    assert (archive.find("best").version, archive.find("first").version) == (3, 1)


def test_a_rating_plays_the_ladder_and_the_runs_milestones(tmp_path):
    run, changes = RunFolder(tmp_path), ['evaluation.ladder=["greedy", "mcts"]']
    (archive := Archive(run.evaluator, "test")).begin(model(1))
    for version in range(1, 10):
        run.milestones.offer(version, model(version).encode(), budget_mb=10)
    rating = ladder.rate(model(9, *changes), archive, {}, lambda _: None)
    opponents = ["random", "greedy", "milestone (v5)", "older milestone (v3)", "best (v1)"]
    assert [match.b for match in rating.matches] == opponents
    assert archive.find("v8").version == 8


@pytest.mark.parametrize("starts", [False, True])
def test_an_engine_that_fails_costs_a_rating_only_its_own_match(tmp_path, starts):
    engines = scripted_engine(tmp_path, "sys.exit()", name="broken")[0]
    rated = tiny_model('evaluation.opponents=["broken:depth=1", "random"]', version=2)
    archive = Archive(tmp_path, "test")
    archive.begin(tiny_model())
    rating = ladder.rate(
        rated, archive, engines if starts else {"broken": ["false"]}, lambda _: None
    )
    assert [(match.b, match.games) for match in rating.matches] == [("random", 4), ("best (v1)", 4)]
