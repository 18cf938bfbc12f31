import re
import subprocess
import sys
from pathlib import Path

import pytest

from sparring.config.setting_tables import flattened, read_toml
from sparring.errors import InputError
from sparring.runs.settings import validated
from sparring.runs.sources import PRESETS, preset_names, read_overrides
from sparring.training.evaluator.rating import available_opponents
from tests.commands import command
from tests.known import unpacked

FILE = '# \u8c61\u68cb\npreset = "connect_four"\n\n[training]\nbatch_size = 32\nwindow = 4096\n'


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_loads_with_its_game_and_opponents(name):
    settings = read_overrides(name).fresh()
    assert settings.build_algorithm().game.name == settings.game
    assert available_opponents(settings, {})[-1] == "best"


def test_the_gpu_preset_has_every_guard_on():
    training = read_overrides("xiangqi-gpu").fresh().training
    assert (training.label_smoothing, training.gradient_clip) == (0.05, 5)
    assert (training.batch_size, training.learning_rate, training.kl_target) == (2048, 1e-3, 0.02)
    assert training.mixed_precision and training.entropy_guard
    assert training.nonfinite_rollback and training.check_targets


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_set_overrides_the_file_which_overrides_its_preset(tmp_path, encoding, newline):
    path = tmp_path / "mine.toml"
    path.write_bytes(FILE.replace("\n", newline).encode(encoding))
    settings = read_overrides(str(path), ["training.window=5_000", "search.method=puct"]).fresh()
    assert (settings.game, settings.search.method) == ("connect_four", "puct")
    assert (settings.training.batch_size, settings.training.window) == (32, 5000)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("training.batchsize=1", "no setting training.batchsize .did you mean training.batch_size"),
        ("batch_size=1", "did you mean training.batch_size"),
        ("trainig.window=1", "did you mean training.window"),
        ("training.batch_size=big", "training.batch_size should be a valid integer, not 'big'"),
        ("training.batch_size=0", "greater than or equal to 2"),
        ("training.learning_rate=nan", "finite number"),
        ("training.mirror=1", "valid boolean"),
        ("training.window=100", "must hold min_samples"),
        ("training=3", "is a section"),
        ("network.blocks=2", "needs network.kind"),
        ("search.simulations=20000", "must be at most"),
        ("services.device=gpu", "services.device"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        read_overrides("xiangqi", [change]).fresh()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = ", "not valid TOML.*line|end of document"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ('preset = "../x"', "there is no preset"),
        ("#" * (2**20 + 1), "over the limit of 1 MB"),
    ],
    ids=["syntax", "nesting", "preset", "size"],
)
def test_a_wrong_file_is_named(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_overrides(str(tmp_path / "bad.toml"))


def test_the_manuals_reservoir_recipe_has_the_scale_of_a_large_machine():
    settings = read_overrides(
        str(Path(__file__).parents[2] / "examples/holdem-reservoir.toml")
    ).fresh()
    training = settings.training
    assert (training.iterations, settings.traversal.traversals) == (30_000, 1000)
    assert (settings.services.replicas, settings.traversal.units()) == (22, 22)
    assert (training.memory, training.min_samples) == (10_000_000, 200_000)
    assert (training.advantage_steps, training.batch_size) == (64, 16_384)


@pytest.mark.parametrize(
    ("preset", "change", "cause"),
    [
        ("holdem", "holdem.stacks=[100,500]", "more than big_blind"),
        ("holdem", "holdem.small_blind=100", "less than big_blind"),
        ("holdem", "holdem.bet_sizes=[2,1]", "must rise"),
        ("holdem", 'holdem.first_to_act=["button"]', "first_to_act"),
        ("holdem", "search.simulations=4", "no setting search.simulations"),
        ("holdem", "traversal.unit=100000", "traversal.unit"),
        ("leduc", "holdem.big_blind=200", "no setting holdem.big_blind"),
        ("leduc", "traversal.unit=1", "at most 2000 times unit"),
        ("leduc", "training.variant=both", "'bootstrapped' or 'reservoir'"),
        ("leduc", "algorithm=cfr", "for leduc_poker, algorithm should be alphazero or deepcfr"),
        ("xiangqi", "game=holdem", "for holdem, algorithm should be mccfr or deepcfr or search"),
    ],
)
def test_a_wrong_poker_setting_is_named(preset, change, cause):
    with pytest.raises(InputError, match=cause):
        read_overrides(preset, [change, "traversal.traversals=100000"]).fresh()


@pytest.mark.parametrize(
    ("algorithm", "parts"),
    [
        ("alphazero", [1, 6, 7]),
        ("deepcfr", [2, 6, 7]),
        ("mccfr", [3, 5, 6]),
        ("search", [3, 4, 5, 6]),
    ],
)
def test_the_manual_lists_every_setting_with_its_default(algorithm, parts):
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text().split("\n## ")
    rows = re.findall(
        r"^\| `([\w.]+)` \| `(.*?)` \|", "".join(page[n] for n in parts), re.MULTILINE
    )
    place = {"alphazero": 0, "deepcfr": 1}.get(algorithm, 2)
    listed = {key: (3 * values.split("`; `"))[place] for key, values in rows}
    defaults = validated({"algorithm": algorithm}, "")
    assert listed.keys() == flattened(defaults.model_dump()).keys()
    assignments = [f"{key}={value}" for key, value in listed.items() if key != "preset"]
    assert read_overrides(None, assignments).fresh() == defaults


def test_a_card_model_that_has_been_fitted_cannot_be_changed(tmp_path):
    words = "train", "holdem", "--run", unpacked("holdem", tmp_path), "--set", "cards.steps=7"
    assert "was trained with cards.steps" in command(*words, status=2).stderr


def test_the_settings_of_every_preset_validate_without_torch_or_numba():
    code = """
import sys
from sparring.runs.sources import PRESETS, preset_names, read_overrides
for name in preset_names():
    read_overrides(name).fresh()
sys.exit(" ".join({"torch", "numba"} & sys.modules.keys()) or 0)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("text", "preset"),
    [
        ("", "xiangqi"),
        ('game = "connect_four"\nsearch.root_moves = 7', "connect_four"),
        ('algorithm = "deepcfr"', "leduc"),
        ('algorithm = "deepcfr"\ngame = "holdem"', "holdem"),
        ('algorithm = "mccfr"', "holdem-blueprint"),
        ('game = "holdem"', "holdem-blueprint"),
    ],
)
def test_a_file_without_a_preset_gets_its_games_best_recipe(text, preset, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text)
    settings = read_overrides(str(path)).fresh()
    assert settings.differences(read_overrides(preset).fresh()).keys() == {"preset"}
    assert settings.services.replicas == settings.services.threads == "auto"


@pytest.mark.parametrize(
    ("changes", "method"),
    [([], "alpha_beta"), (["network.kind=resnet"], "gumbel"), (["search.method=puct"], "puct")],
)
def test_the_engine_teaches_unless_the_network_or_the_search_is_another(changes, method):
    settings = read_overrides("xiangqi", changes).fresh()
    assert settings.search.method == method
    assert (settings.selfplay.ending_share > 0) == (method == "alpha_beta")


@pytest.mark.parametrize(
    ("preset", "change", "cause"),
    [
        ("xiangqi-gpu", "search.method=alpha_beta", "needs the sparse network"),
        ("connect_four", "search.method=alpha_beta", "connect_four has no alpha-beta search"),
        ("connect_four", "selfplay.ending_share=0.1", "connect_four has no endings"),
    ],
)
def test_what_only_the_engine_can_do_is_refused_without_it(preset, change, cause):
    with pytest.raises(InputError, match=cause):
        read_overrides(preset, [change]).fresh()


def test_a_game_without_a_preset_gets_nothing_that_only_xiangqi_has():
    settings = read_overrides(None, ["game=othello"]).fresh()
    assert available_opponents(settings, {}) == ["random", "greedy", "first", "best"]
    assert (settings.selfplay.material_weight, settings.selfplay.max_plies) == (0, 500)


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_holds_only_what_differs_from_the_defaults(name):
    preset = read_toml(PRESETS / f"{name}.toml")
    chosen = {key: preset.pop(key) for key in ("algorithm", "game")}
    if kind := preset.get("network", {}).pop("kind", None):  # the defaults depend on it
        chosen["network"] = {"kind": kind}
    defaults = flattened(validated(chosen, name).model_dump())
    assert [key for key, value in flattened(preset).items() if defaults[key] == value] == []


def test_a_key_that_a_surplus_would_override_turns_it_off_without_a_preset_too():
    assert not read_overrides(None, ["search.simulations=32"]).fresh().services.spend_surplus
    assert read_overrides(None, ["search.root_moves=4"]).fresh().services.spend_surplus
