import csv
import itertools
import random

import pytest
from scipy import stats

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.sweep.report import statistics
from sparring.sweep.report.tables import verdict
from tests.sweeps import VERIFIER, sweep, write_bundle


def test_a_paired_difference_agrees_with_scipy():
    rng = random.Random(0)
    ours, theirs = ({str(task): rng.random() for task in range(30)} for _ in range(2))
    expected = stats.ttest_rel([*ours.values()], [*theirs.values()])
    found = statistics.paired(ours | {"unshared": 1}, theirs)
    assert found["p"] == pytest.approx(expected.pvalue)
    assert found["interval"] == pytest.approx(list(expected.confidence_interval()))


def test_agreement_among_few_tasks_is_not_certainty():
    assert statistics.interval([0] * 8, 0, 1) == pytest.approx(
        list(stats.binomtest(0, 8).proportion_ci())
    )
    assert statistics.paired(dict.fromkeys("abc", 1), dict.fromkeys("abc", 0))["p"] == 0.25


def test_among_18_equal_checkpoints_a_difference_is_seldom_called_real():
    rng, alarms = random.Random(0), 0
    for _ in range(200):
        ease = {str(task): rng.random() for task in range(40)}
        first, *rest = ({t: float(rng.random() < p) for t, p in ease.items()} for _ in range(18))
        statistics.correct(gaps := [statistics.paired(other, first) for other in rest], 17)
        alarms += any(gap["real"] for gap in gaps)
    assert alarms <= 14


def test_pass_at_k_is_the_share_of_draws_with_a_pass():
    scores = [1, 0.5, 0, 1, 0.99]
    for k in range(1, 6):
        draws = [1 in draw for draw in itertools.combinations(scores, k)]
        assert statistics.pass_at(k, [scores]) == pytest.approx(sum(draws) / len(draws))


def test_none_is_best_at_the_floor_and_a_tie_above_it_is_called_a_tie(tmp_path):
    verifier = VERIFIER.replace("100 * right", "30 + 70 * right")
    places = write_bundle(tmp_path / "b", a={"verifier": verifier}), tmp_path / "out"
    idle = [write_checkpoint(tmp_path / name, {"": [answer()]}) for name in ("i", "j")]
    report = sweep(*places, *idle)
    assert (report["best"], report["floor"]["mean_score"]) == (None, 0.3)
    assert verdict(report) == "No checkpoint scores more than doing nothing does."
    assert 'class="best"' not in (tmp_path / "out/report.html").read_text()

    solve = {"": [call("write_file", path="answer.txt", content="SECRET-42"), answer()]}
    report = sweep(*places, *(write_checkpoint(tmp_path / name, solve) for name in ("x", "y")))
    assert (report["best"], report["tied_for_best"]) == ("x", ["x", "y"])
    assert "tied for first place" in verdict(report)


def test_the_report_clusters_by_task_names_the_best_and_keeps_text_as_text(tmp_path):
    hostile = "=1+1<script>"
    tasks = {f"t{n}": {"category": hostile if n else "easy"} for n in range(10)}
    solve = [call("write_file", path="answer.txt", content="SECRET-42"), answer()]
    models = [
        write_checkpoint(tmp_path / "-step_1", {"Do t0": solve, "": [answer()]}),
        write_checkpoint(tmp_path / "step_2", {"": solve}),
    ]
    report = sweep(write_bundle(tmp_path / "b", **tasks), tmp_path / "out", *models, samples=3)
    weak, strong = report["models"]
    assert weak["interval"] == pytest.approx([0, stats.t.interval(0.95, 9, 0.1, 0.1)[1]])
    assert weak["categories"] == {hostile: 0, "easy": 1}
    assert weak["pass_at_k"] == pytest.approx({"1": 0.1, "2": 0.1, "3": 0.1})
    assert strong["difference_from_first"]["mean"] == pytest.approx(0.9)
    assert verdict(report).startswith("step_2 scores 1.000")
    assert verdict(report).endswith("is real.")
    page = (tmp_path / "out/report.html").read_text()
    assert "<script" not in page and "http" not in page
    assert "=1+1&lt;script&gt;" in page and "Score against training step" in page
    header, *rows = csv.reader((tmp_path / "out/report.csv").read_text("utf-8-sig").splitlines())
    assert f"category:{hostile}" in header
    assert [row[:3] for row in rows] == [["'-step_1", "1", "0.1"], ["step_2", "2", "1.0"]]
