import csv
import json

import pytest

from benchmarks.toy_checkpoints import write_checkpoint
from sparring.errors import InputError
from tests.browser import browsing, expect, sparring_ui
from tests.builders import tiny_model
from tests.sweeps import SOLVE, logged, sweep, write_bundle


def test_each_checkpoint_gets_a_rating_an_exploitability_and_an_illegal_rate(tmp_path):
    (run := tmp_path / "run.safetensors").write_bytes(tiny_model("game=connect_four").encode())
    bundle, output, log = (
        write_bundle(tmp_path / "bundle", a={}),
        tmp_path / "out",
        tmp_path / "log",
    )
    models = [
        write_checkpoint(tmp_path / "step_10", SOLVE, chat="I pass.", log=str(log)),
        write_checkpoint(tmp_path / "step_20", SOLVE | {"unused": []}, log=str(log)),
    ]
    games = {"ladder": ["random", str(run)], "exploit": ["kuhn"], "games": 4, "samples": 2}
    games |= {"simulations": 4}
    report = sweep(bundle, output, *models, games=games)
    mute, legal = (model["games"] for model in report["models"])
    assert (mute["illegal_rate"], mute["ladder"]["forfeits"], mute["ladder"]["bound"]) == (
        1,
        8,
        "upper",
    )
    assert (legal["illegal_rate"], legal["ladder"]["forfeits"], legal["ladder"]["games"]) == (
        0,
        0,
        8,
    )
    assert mute["ladder"]["value"] < legal["ladder"]["value"]
    assert legal["exploitability"] == {"kuhn": {"value": 1, "interval": [1, 1]}}
    asked = logged(log, "chat")
    assert len(asked) == mute["replies"] + legal["replies"]
    assert (asked[0]["chat"]["top_k"], asked[0]["chat"]["max_tokens"]) == (20, 4096)

    page = (output / "report.html").read_text()
    for title in ("Score", "Elo in connect_four", "Exploitability in kuhn", "Illegal-move rate"):
        assert f"<h2>{title} against training step</h2>" in page
    rows = list(csv.DictReader((output / "report.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["illegal_rate"]) for row in rows] == [1, 0]

    # As after a crash in the middle of the games, and with a server that has a new name.
    (result,) = output.glob("step_20/games/*/result.json")
    result.unlink()
    (result.parent / "ladder/games.jsonl").write_text("")
    assert sweep(bundle, output, *models, games=games) == report
    assert json.loads(result.read_text())["replies"] == legal["replies"]
    assert (len(logged(log, "chat")), len(logged(log, "request"))) == (len(asked), 4)

    with sparring_ui(output) as server, browsing() as browser:
        browser.goto(f"{server.url}/#/sweep/out")
        # Only one model has an exploitability, and one point makes no chart.
        expect(browser.locator('[data-chart="Illegal-move rate"] circle')).to_have_count(2)
        expect(browser.locator('[data-chart="Elo in connect_four"]')).to_have_count(1)
        expect(browser.locator('[data-chart^="Exploitability"]')).to_have_count(0)
        browser.get_by_role("link", name="step_20").click()
        expect(browser.get_by_text("Step through the games")).to_be_visible()


def test_a_sweep_may_have_games_and_no_tasks(tmp_path):
    model = write_checkpoint(tmp_path / "m", SOLVE)
    report = sweep("", tmp_path / "out", model, games={"exploit": ["kuhn"], "samples": 1})
    assert (report["tasks"], report["failures"]) == (0, {})
    assert report["models"][0]["games"]["replies"] == 12


@pytest.mark.parametrize(
    ("games", "cause"),
    [
        ({"exploit": ["holdem"]}, "games: .* small game"),
        ({"ladder": ["random"], "game": "kuhn"}, "put kuhn.* in games.exploit"),
        ({"ladder": ["random", "random"]}, "named twice"),
        ({"ladder": ["runs/none"]}, "games: .*runs/none"),
    ],
)
def test_bad_games_are_refused_before_anything_starts(tmp_path, games, cause):
    with pytest.raises(InputError, match=cause):
        sweep("", tmp_path / "out", write_checkpoint(tmp_path / "m", SOLVE), games=games)
    assert not (tmp_path / "out").exists()
