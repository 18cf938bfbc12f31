"""`--pick`: its rule on tables of scores, and whole sweeps."""

import json
import os
import shutil

import numpy as np
import pytest

from benchmarks.pick import simulate
from benchmarks.toy_checkpoints import write_checkpoint
from sparring.errors import InputError
from sparring.sweep.pick.race import Contest, affordable_rounds, follow, race
from sparring.sweep.report.tables import cautions, verdict
from tests import forked
from tests.rows import planned, row, sweep_rows, write_job
from tests.sweeps import LAUNCH, logged


def raced(tables, *, greedy=False, rounds=3):
    """Each checkpoint's table is [tasks, samples]."""
    tasks = len(next(iter(tables.values())))

    def scores(name, places, samples):
        return tables[name][np.ix_(places, samples)]

    return follow(race(Contest([*tables], tasks, 1, greedy, rounds), scores))


def drawn(random, chances, tasks):
    return {str(n): 1.0 * (random.random((tasks, 40)) < p) for n, p in enumerate(chances)}


@pytest.mark.parametrize("seed", range(24))
def test_the_episodes_that_score_the_winner_have_no_part_in_choosing_it(seed):
    random = np.random.default_rng(seed)
    tables = drawn(
        random, random.uniform(0.3, 0.6, random.integers(2, 25)), random.integers(2, 600)
    )
    terms = {"greedy": seed % 2 == 0, "rounds": 1 + seed % 3}
    rounds, winner, _ = raced(tables, **terms)
    spent = [
        (n, t, s) for step in rounds for n in step.names for t in step.tasks for s in step.samples
    ]
    assert len(spent) == len(set(spent))
    fresh = np.ix_(rounds[-1].tasks, rounds[-1].samples)
    assert winner.score == pytest.approx(tables[winner.name][fresh].mean())
    tables[winner.name][fresh] = 0
    _, again, _ = raced(tables, **terms)
    assert (again.name, again.contenders, again.score) == (winner.name, winner.contenders, 0)
    assert again.interval[0] < 1e-9 < again.interval[1]


def test_one_that_is_clearly_behind_gets_no_more_episodes_and_a_twin_is_a_contender():
    tables = drawn(np.random.default_rng(0), [0.1, 0.7], 200)
    rounds, winner, _ = raced(tables | {"twin": tables["1"]})
    assert [step.names for step in rounds[1:-1]] == [["1", "twin"]] * 3
    assert (winner.name, winner.contenders) == ("1", ["twin"])


def test_lacking_the_scores_of_hard_tasks_is_no_gain():
    better, gappy = np.ones((100, 40)), np.ones((100, 40))
    better[:15], gappy[:15], gappy[15:20] = 0, np.nan, 0
    assert raced({"gappy": gappy, "better": better}).winner.name == "better"
    assert raced({"a": better * np.nan, "b": better * np.nan}).winner is None


def test_dear_loads_mean_fewer_rounds():
    assert [affordable_rounds(18, load, 100) for load in (0, 80, 600)] == [3, 2, 1]


def test_in_simulation_it_beats_one_sample_of_everything_and_does_not_overstate():
    found = simulate(150)
    assert found.right > found.right_by_one + 0.1
    assert found.episodes <= 7200
    assert abs(found.bias) < 0.005 < found.bias_by_one
    assert found.covered > 0.9


@pytest.fixture
def contest(tmp_path):
    """Of 24 tasks, `good` and `twin` solve 20, and `poor` none."""
    job = write_job(tmp_path, [row(f"{n}: {'hard' if n < 4 else 'easy'}") for n in range(24)])
    able, log = {"hard": ["no"], "": ["yes"]}, tmp_path / "log"
    scripts = {"poor": {"": ["no"]}, "good": able, "twin": able}
    return job, [write_checkpoint(tmp_path / n, s, log=str(log)) for n, s in scripts.items()], log


def test_a_greedy_pick_holds_back_tasks_and_resumes_and_a_plain_run_fills_in(contest, tmp_path):
    job, models, log = contest
    report = sweep_rows(job, *models, pick=True)
    pick = report["pick"]
    assert (pick["name"], pick["contenders"], report["best"]) == ("good", ["twin"], "good")
    assert pick["episodes"] == 3 * 18 + 6 == len(logged(log, "request"))
    _, good, twin = (model["task_scores"] for model in report["models"])
    assert pick["score"] == np.mean([good[task] for task in good.keys() - twin.keys()])
    assert "6 held-back tasks" in verdict(report)
    assert [model["unscored"] for model in report["models"]] == [0, 0, 0]

    shutil.rmtree(next((tmp_path / "out/twin/step_1").iterdir()))
    assert sweep_rows(job, *models, pick=True)["pick"] == pick
    assert len(logged(log, "request")) == 61

    held_back = int(min(good.keys() - twin.keys()).removeprefix("quiz-"))
    rows = (tmp_path / "rows.jsonl").read_text()
    (tmp_path / "rows.jsonl").write_text(rows.replace(f'"{held_back}: ', '"changed: '))
    with pytest.raises(InputError, match="made with other task"):
        sweep_rows(job, *models, pick=True)
    (tmp_path / "rows.jsonl").write_text(rows)

    filled = sweep_rows(job, *models)
    assert [model["scored"] for model in filled["models"]] == [24, 24, 24]
    assert (filled["pick"], len(logged(log, "request"))) == (pick, 73)


def test_a_checkpoint_that_fails_is_left_out_and_said_to_be(contest, tmp_path):
    job, (poor, good, _), _ = contest
    broken = write_checkpoint(tmp_path / "broken", {"": ["yes"]}, statuses=[400])
    report = sweep_rows(job, broken, poor, good, pick=True)
    assert (report["pick"]["name"], report["pick"]["left_out"]) == ("good", ["broken"])
    assert list(report["failures"]) == ["broken"]
    with pytest.raises(InputError, match="two checkpoints"):
        planned(job, {"models": [str(good)], "pick": True})


def test_a_checkpoint_that_came_after_a_pick_leads_the_verdict(contest, tmp_path):
    job, (poor, good, _), _ = contest
    sweep_rows(job, poor, good, pick=True)
    said = verdict(sweep_rows(job, write_checkpoint(tmp_path / "later", {"": ["yes"]})))
    assert said.startswith("later scores 1.000")
    assert said.endswith("An earlier pick, among 2 of them, chose good.")


FUSSY = """
def compute_score(solution_str, ground_truth, extra_info, **_):
    if extra_info.get("odd") and solution_str == "1":
        raise NotImplementedError
    return 1 if int(solution_str) == int(ground_truth) else -1
"""


def test_breaking_the_reward_does_not_beat_a_wrong_answer(tmp_path):
    job = write_job(tmp_path, [row(f"{n}?", str(n % 3)) for n in range(24)], FUSSY)
    mute, tries = (write_checkpoint(tmp_path / f"says_{said}", {"": [said]}) for said in "x1")
    assert sweep_rows(job, mute, tries, pick=True)["pick"]["name"] == "says_1"
    report = sweep_rows(job, mute, tries)
    assert [model["mean_score"] for model in report["models"]] == [0, pytest.approx(-1 / 3)]
    assert report["best"] == "says_1"
    assert "ranked as if -1" in " ".join(cautions(report))


def test_there_is_no_winner_if_the_reward_fails_on_every_sample(tmp_path):
    job = write_job(tmp_path, [row(f"{n}?", "1") for n in range(8)], FUSSY)
    models = (write_checkpoint(tmp_path / said, {"": [said]}) for said in "xy")
    assert "pick" not in sweep_rows(job, *models, pick=True)


def test_the_verdict_says_how_many_held_back_tasks_had_no_score(tmp_path):
    rows = [row(f"{n}?", "1", extra_info={"odd": False}) for n in range(24)]
    job = write_job(tmp_path, rows, FUSSY)
    models = [write_checkpoint(tmp_path / f"says_{said}", {"": [said]}) for said in "01"]
    wrong, right = (model["task_scores"] for model in sweep_rows(job, *models, pick=True)["models"])
    for task in sorted(right.keys() - wrong.keys() - {"quiz-0"})[:2]:
        rows[int(task.removeprefix("quiz-"))]["extra_info"]["odd"] = True
    report = sweep_rows(write_job(tmp_path, rows, FUSSY), *models, pick=True)
    assert "leaves out 2 of them" in verdict(report)


def test_nodes_share_a_sampled_pick_and_one_takes_over_what_the_other_cannot_serve(tmp_path):
    job, log = (
        write_job(tmp_path, [row("hard"), *(row(f"{n}") for n in range(3))]),
        tmp_path / "log",
    )
    scripts = {"good": {"hard": ["no"], "": ["yes"]}, "poor": {"": ["no"]}}
    models = [write_checkpoint(tmp_path / n, script, log=str(log)) for n, script in scripts.items()]
    words = ["eval", "run", "--json", "--data", *job["data"], "--reward", job["reward"], "--pick"]
    words += ["--output", job["output"], "--set", "pick_rounds=1"]
    words += ["--set", "sampling.temperature=1", *(f"--model={model}" for model in models)]
    without_poor = f"""sh -c 'case $0 in */poor) exit 1;; esac; exec {LAUNCH} "$0" "$@"'"""
    nodes = []
    try:
        for rank, launch in (("0", without_poor), ("1", LAUNCH)):
            variables = os.environ | {"INFER_NNODES": "2", "RANK": rank}
            with (tmp_path / rank).open("w") as stdout:
                nodes.append(forked.start(*words, "--launch", launch, env=variables, stdout=stdout))
        statuses = [node.wait() for node in nodes]
    finally:
        for node in nodes:
            node.kill()
    first, second = (json.loads((tmp_path / rank).read_text())["pick"] for rank in "01")
    assert (first, statuses) == (second, [0, 0])
    rounds = [(len(step["checkpoints"]), step["samples"]) for step in first["rounds"]]
    assert rounds == [(2, 1), (2, 3), (1, 2)]
    assert first["episodes"] == len(logged(log, "request")) == 4 * 10
    assert (first["name"], first["score"], first["scored_on"]) == ("good", 0.75, "fresh_samples")
