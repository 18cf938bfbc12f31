import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import sparring
from sparring.errors import InputError
from sparring.experiments.experiment import Experiment
from sparring.experiments.measures import choose_measurer
from sparring.experiments.settings import Measure, read_experiment
from sparring.experiments.statistics import differences
from sparring.players.specs import ModelSpec
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring_web.catalog import _walk
from tests.builders import tiny_model
from tests.processes import SPARRING, contents, eventually

EXAMPLES = sorted((Path(__file__).parents[2] / "examples/experiments").glob("*.toml"))
KUHN = """preset = "kuhn"
seeds = 1
budget.cpu_minutes = 0.05
measure.milestones = 2
[settings]
"training.iterations" = 0
training.final_policy_steps = 200
[variants.preset]
"""


def written(tmp_path, text):
    (path := tmp_path / "experiment.toml").write_text(text)
    return path


def difference(values, first, higher_is_better):
    return differences([values], first, higher_is_better)[0]


def test_a_difference_has_welchs_interval_and_needs_three_seeds():
    first, other = [1.0, 1.2, 0.9], [2.0, 2.6, 2.2]
    found = difference(other, first, higher_is_better=False)
    theirs = stats.ttest_ind(other, first, equal_var=False).confidence_interval()
    assert (found.interval, found.verdict) == (pytest.approx(list(theirs)), "worse")
    assert difference(other, first, higher_is_better=True).verdict == "better"
    assert difference([100, 100.1], first[:2], True).verdict == "too few seeds"
    assert difference([1.0] * 3, [1.0] * 3, True).verdict == "no clear difference"


def test_a_variant_is_seldom_told_from_itself():
    seeds = np.random.default_rng(0).normal(size=(1000, 2, 3)).tolist()
    verdicts = [difference(*pair, True).verdict for pair in seeds]
    assert 0.94 <= verdicts.count("no clear difference") / 1000 < 0.99


def test_nineteen_variants_that_change_nothing_seldom_get_any_verdict():
    experiments = np.random.default_rng(0).normal(size=(200, 20, 5)).tolist()
    verdicts = [{d.verdict for d in differences(rest, first, True)} for first, *rest in experiments]
    assert sum(found != {"no clear difference"} for found in verdicts) <= 0.05 * 200


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_valid(path):
    file = read_experiment(path)
    assert len({file.overrides(name, 0).fresh().model_dump_json() for name in file.variants}) > 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("", "[variants.b]\ntraining.learning_rat = 1", "variant b: .*mean training.learning_rate"),
        ("", "[variants.b]\nseed = 1", "cannot set seed"),
        ("", "[variants.b]\nservices.replicas = 0", "would play no game"),
        ("", "[variants.b]\npreset = 'leduc'", "plays leduc_poker, and the first plays kuhn_poker"),
        ("", "[variants.b]\nservices.device = 'cuda:99'", "variant b: .*(CUDA|cuda)"),
        ("", "[variants.'../b']", "cannot be called '../b'"),
        ("", "[variants.lr0.1]\nnetwork.width = 8", 'as in .variants."lr0.1"'),
        ("[variants.preset]", "", "from 1 to 20 tables"),
        ("seeds = 1", "seeds = [1, 1]", "a list of different seeds"),
        ("seeds = 1", "seed = 1", "did you mean seeds"),
        ("seeds = 1", "budget.samples = 5", "exactly one of"),
        ("seeds = 1", "measure.pool = ['greedy']", "greedy does not play kuhn_poker"),
        ('preset = "kuhn"', "", "names no preset"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_trained(tmp_path, old, new, cause):
    path = written(tmp_path, KUHN.replace(old, new) if old else KUHN + new)
    with pytest.raises(InputError, match=cause):
        Experiment(path, tmp_path / "out", [])
    assert not (tmp_path / "out").exists()


def test_an_experiment_resumes_after_a_kill_and_then_has_nothing_to_do(tmp_path):
    path, output = written(tmp_path, KUHN), tmp_path / "out"
    models = output / "models/preset/seed-0"
    words = [*SPARRING, "experiment", str(path), "--output", str(output)]
    with subprocess.Popen(dying_with_parent(words)) as killed:
        first = eventually((models / "1.safetensors").read_bytes)
        killed.kill()
    result = sparring.experiment(path, output=output)
    early, last = result.variants[0].curve
    assert (models / "1.safetensors").read_bytes() == first
    assert (early.budget, last.budget) == (0.025, 0.05)
    assert 0 < early.samples[0] <= last.samples[0]
    assert last.mean == sparring.exploit(output / "runs/preset/seed-0").exploitability < 0.4
    assert json.loads((models / "spent.json").read_text())["spent"] >= 0.05
    assert "too few seeds" in (output / "table.md").read_text()
    assert (output / "curves.png").read_bytes().startswith(b"\x89PNG")

    before = contents(output / "runs")
    assert sparring.experiment(path, output=output) == result
    with pytest.raises(InputError, match=r"was trained with training.batch_size = 1024, not 8"):
        sparring.experiment(written(tmp_path, KUHN + "training.batch_size = 8"), output=output)
    assert contents(output / "runs") == before

    assert result.variants[0].ended_early == []
    (models / "spent.json").write_text('{"format": 1, "spent": 0.01, "samples": 9}')
    assert sparring.experiment(written(tmp_path, KUHN), output=output).variants[0].ended_early == [
        0
    ]
    assert "preset did not spend its budget" in (output / "table.md").read_text()
    assert [kind for _, kind in _walk(tmp_path)] == ["run"]


def test_the_pool_measures_every_model_on_one_scale(tmp_path):
    def spec(label, seed, simulations):
        model = tiny_model(preset="connect_four", seed=seed)
        return ModelSpec(label, label, {"simulations": simulations}, model)

    models = [spec("a", 1, 2), spec("twin", 1, 2), spec("b", 1, 64)]
    measure = Measure(pool=["reference"], games=30)
    measurer = choose_measurer(measure, models[0].model.settings, {}, tmp_path)
    elo = measurer.measure(models, [spec("pool", 2, 8)], lambda _: None)
    assert elo["a"] == elo["twin"] < elo["pool"] == 0 < elo["b"]
