"""Runs and a sweep as a release stored them, with the answers that it gave. Never rewrite these:
a new format gets a new folder."""

import json
import shutil
import tomllib

import pytest

import sparring
from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.algorithms.algorithm import Question
from sparring.config.setting_tables import flattened
from sparring.errors import InputError
from sparring.experiments.experiment import Experiment
from sparring.runs.folder import RunFolder, find_model
from sparring.runs.history import History
from sparring.runs.model_file import read_model
from sparring.runs.sources import read_overrides
from sparring.runs.status import find_status
from sparring.storage.files import read_json
from sparring.storage.upgrade import FORMAT, Kind, upgrade
from sparring.sweep.report.tables import cautions, tables
from tests.chat_server import chat_server, first_move
from tests.commands import command, command_json
from tests.known import STORED, STORED_2, STORED_3, STORED_6, STORED_LATER, unpacked
from tests.ledgers import read_lines
from tests.processes import program
from tests.rows import sweep_rows
from tests.sweeps import sweep

ANSWERS = json.loads((STORED / "answers.json").read_text())
LATER_ANSWERS = json.loads((STORED_LATER / "answers.json").read_text())
RUNS = [(STORED, *item) for item in ANSWERS.items()]
RUNS += [(STORED_LATER, *item) for item in LATER_ANSWERS.items()]
RUNS += [(STORED_2, *item) for item in json.loads((STORED_2 / "answers.json").read_text()).items()]
RUNS += [(STORED_6, *item) for item in json.loads((STORED_6 / "answers.json").read_text()).items()]
RUNS += [(STORED_3, *item) for item in json.loads((STORED_3 / "answers.json").read_text()).items()]


@pytest.mark.parametrize(("stored", "name", "known"), RUNS)
def test_a_stored_run_shows_its_progress_and_its_weights_mean_what_they_did(
    stored, name, known, tmp_path
):
    run = unpacked(name, tmp_path, stored)
    status, model = find_status(str(run)), find_model(str(run))
    assert (status.version, status.samples) == (known["version"], known["samples"])
    assert status.rating.best_version == find_model(f"{run}:best").version
    assert History(RunFolder(run).metrics, Kind.METRICS).lines()
    assert all(read_model(path).run_id == model.run_id for path in run.glob("evaluator/**/*.safe*"))

    question = Question(simulations=1, **{"fen": "", **known["question"]})
    moves = model.settings.build_algorithm().analyse(model.predictor("cpu"), question).moves
    probs = {move.move: move.prior or move.probability for move in moves}
    assert {move: probs[move] for move in known["shares"]} == pytest.approx(
        known["shares"], abs=1e-4
    )


UNSTATED_BY_A5F9E74 = {
    "services.inference_replicas": 1,
    "services.threads": 1,
    "services.cores": 0,
    "services.spend_surplus": False,
    "checkpoints.milestones_mb": 512,
    "evaluation.ladder": [],
}
UNSTATED_BY_FORMAT_2 = {
    "network.ending_features": False,
    "search.random_moves": 0.03,
    "selfplay.ending_share": 0.0,
    "selfplay.material_samples": 0,
}
UNSTATED_BY_FORMAT_5 = {
    "alphazero": {"network.policy_head": "dense", "training.backend": "auto"},
    "deepcfr": {
        "network.kind": "perceptron",
        "traversal.overlap": False,
        "training.extra_loss": "",
    },
}
OLD_ALPHAZERO = {
    "network.extra_features": False,
    "training.decay_samples": 0,
    "training.averaging": 0.0,
    "training.muon": False,
    "training.extra_loss": "",
}


@pytest.mark.parametrize(
    ("stored", "name", "unstated"),
    [
        (STORED, "xiangqi", UNSTATED_BY_A5F9E74 | OLD_ALPHAZERO),
        (STORED, "connect_four", UNSTATED_BY_A5F9E74 | OLD_ALPHAZERO),
        (STORED, "kuhn", UNSTATED_BY_A5F9E74),
        (STORED, "holdem", UNSTATED_BY_A5F9E74 | {"holdem.raise_choices": []}),
        (STORED_LATER, "xiangqi", {"training.extra_loss": ""}),
        (STORED_LATER, "blueprint", {}),
        (STORED_2, "connect_four", {}),
        (STORED_2, "kuhn", {}),
    ],
)
def test_a_stored_run_keeps_its_own_settings_whatever_todays_defaults_are(
    stored, name, unstated, tmp_path
):
    run = unpacked(name, tmp_path, stored)
    had = json.loads((run / "run.json").read_text())["settings"]
    if (stored, name) == (STORED, "kuhn"):  # which never read them
        del had["holdem"], had["cards"]
    resumed = RunFolder(run).plan(read_overrides(had["preset"]), None)
    if had["algorithm"] == "alphazero":
        unstated = unstated | UNSTATED_BY_FORMAT_2
    unstated = unstated | UNSTATED_BY_FORMAT_5.get(had["algorithm"], {})
    assert flattened(resumed.settings.model_dump()) == flattened(had) | unstated
    assert find_model(str(run)).settings == resumed.settings


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_run_trains_on_with_its_memory(name, tmp_path):
    folder, known = RunFolder(unpacked(name, tmp_path)), ANSWERS[name]
    endless = ["training.iterations=0"] * (name in ("kuhn", "holdem"))
    settings, store = folder.plan(read_overrides(name, endless), None).settings, folder.checkpoints
    algorithm, model = settings.build_algorithm(), find_model(str(folder.path))
    trainer = algorithm.trainer(model.weights, "cpu", 0)
    trainer.restore(*store.trainer_state(*store.verified_newest()))
    assert trainer.state().notes.items() >= store.verified_newest()[1].trainer.items()
    imported = sum(len(part["counts"]) for part in folder.imports.parts())
    assert imported == folder.imports.total("samples") >= (name == "xiangqi")

    actor = algorithm.actor(model.predictor("cpu"), [0], lambda: next(iter(trainer.open_work())))
    added, metrics = 0, None
    while not metrics:
        if trainer.can_train():
            metrics = trainer.train()
        elif experience := actor.step():
            added += trainer.ingest(experience.arrays)
    assert known["memory"] <= metrics["memory"] <= known["memory"] + added


def test_a_stored_sweep_resumes_with_nothing_to_redo_and_the_same_report(tmp_path):
    folder = unpacked("sweep", tmp_path)
    replies = {
        "old": [answer()],
        "new": [call("bash", command="echo SECRET-42 > answer.txt"), answer("好")],
    }
    models = [f"{n}={write_checkpoint(tmp_path / n, {'': said})}" for n, said in replies.items()]
    episodes = {path: path.read_bytes() for path in folder.glob("output/*/*/*/trajectory.json")}
    stored = json.loads((folder / "output/report.json").read_text())
    report = sweep(folder / "bundle", folder / "output", *models, samples=1)
    added = {"token_exact": True, "games": None, "zeroed_by_cause": {}, "zeroed_examples": {}}
    assert report["models"] == [model | added for model in stored["models"]]
    assert len(episodes) == 4
    assert all(path.read_bytes() == text for path, text in episodes.items())


def test_a_stored_report_of_a_bundle_can_be_shown_as_it_is(tmp_path):
    stored = unpacked("sweep", tmp_path) / "output/report.json"
    report = read_json(stored, kind=Kind.SWEEP_REPORT)
    assert tables(report)[0].title == "Scores"
    assert cautions(report)[0].startswith("Doing nothing scores")


def test_a_stored_pick_among_rows_resumes_with_nothing_to_redo_and_the_same_winner(tmp_path):
    folder, log = unpacked("rows", tmp_path, STORED_6), tmp_path / "log"
    stored = json.loads((folder / "out/report.json").read_text())
    job = {"data": [str(folder / "rows.jsonl")], "reward": str(folder / "reward.py")}
    job["output"] = str(folder / "out")
    replies = {"poor": {"": ["no"]}, "good": {"hard": ["no"], "": ["yes"]}}
    models = [write_checkpoint(tmp_path / n, said, log=str(log)) for n, said in replies.items()]
    report = sweep_rows(job, *models, pick=True)
    assert (report["pick"], report["models"]) == (stored["pick"], stored["models"])
    assert not log.exists()


def test_a_stored_match_with_an_llm_resumes_from_its_games_or_its_replies(tmp_path):
    folder = unpacked("llm_match", tmp_path)
    stored = json.loads((folder / "results.json").read_text())["matches"][0]
    replies = [line for path in folder.glob("replies/*/*") for line in read_lines(path)]
    with chat_server(m=lambda _: 500) as server:
        options = {"game": "tic_tac_toe", "games": 4, "llms": server.llms, "output": folder}
        found = sparring.match("llm:model=m", "random", **options).to_dict()
        assert {key: found[key] for key in stored} == stored

        # Without its games `random` moves anew, and only a prompt that is new is asked.
        (folder / "games.jsonl").unlink()
        server.models["m"] = first_move
        assert sparring.match("llm:model=m", "random", **options).games == 4
    now = [line for path in folder.glob("replies/*/*") for line in read_lines(path)]
    asked = [(line["game"], line["prompt"]) for line in now]
    assert len(set(asked)) == len(asked) == len(replies) + len(server.requests)
    assert len(server.requests) < len(replies)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("xiangqi_tournament", "xiangqi greedy random fairy-stockfish:depth=1 --simulations=4"),
        ("holdem_tournament", "equity always-call random"),
        ("leduc_tournament", "cfr random --game=leduc"),
    ],
)
def test_a_stored_tournament_resumes_with_its_games_and_takes_more(name, words, tmp_path):
    program("fairy-stockfish")
    folder = unpacked(name, tmp_path, STORED_LATER)  # it has its own copy of the model
    stored, lines = (
        json.loads((folder / "results.json").read_text()),
        (folder / "games.jsonl").read_text(),
    )
    games, words = stored["matches"][0]["games"], ["tournament", *words.split(), "-o", folder]
    found = command_json(*words, "--games", games, cwd=tmp_path)
    assert (folder / "games.jsonl").read_text() == lines
    for key in ("ratings", "matches"):
        for had, has in zip(stored[key], found[key], strict=True):
            if "mbb_per_hand" in had:  # its interval was too narrow
                del had["interval"]
            assert {field: has[field] for field in had} == had
    more = command_json(*words, "--games", games + 2, cwd=tmp_path)
    assert {match["games"] for match in more["matches"]} == {games + 2}
    assert (folder / "games.jsonl").read_text().startswith(lines)
    assert json.loads((folder / "tournament.json").read_text())["format"] == FORMAT
    for pgn in folder.glob("games.pgn"):
        assert pgn.read_text().count("[White ") == more["games"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("connect_four_tournament", "connect_four greedy random --simulations=4 --games=4"),
        ("holdem_tournament", "equity always-call random --games=10"),
    ],
)
def test_a_tournament_of_format_2_has_nothing_to_redo_and_the_same_figures(name, words, tmp_path):
    folder = unpacked(name, tmp_path, STORED_2)
    stored = json.loads((folder / "results.json").read_text())
    lines = (folder / "games.jsonl").read_text()
    found = command_json("tournament", *words.split(), "-o", folder, cwd=tmp_path)
    assert (folder / "games.jsonl").read_text() == lines
    assert (found["ratings"], found["games"]) == (stored["ratings"], stored["games"])


def test_hands_that_were_stored_as_forfeits_for_want_of_memory_are_played_again(tmp_path):
    folder = unpacked("failed_match", tmp_path, STORED_LATER)
    assert (folder / "games.jsonl").read_text().count("MemoryError") == 10
    found = command_json("match", "equity", "random", "--games=20", "--output", folder)
    assert (found["games"], found["forfeits"]) == (20, [0, 0])
    assert len(tomllib.loads((folder / "games.phhs").read_text())) == 20


def test_a_stored_loss_of_fairy_stockfish_by_the_chase_rule_is_a_draw():
    text = '[Red "greedy"]\n[Result "1-0"]\n\n1. H2-E2\n1-0\n\n'
    lost = {"number": 1, "result": -1, "ending": "perpetual_chase", "text": text}
    crashed = {"number": 0, "result": -1, "forfeits": ["crash: the engine e exited", ""]}
    games = [lost, lost | {"result": 1}, crashed]
    line = {"format": 1, "a": "fairy-stockfish:depth=1", "b": "greedy", "games": games}
    drawn, won, kept = upgrade(Kind.GAMES, line, "")["games"]
    assert (drawn["result"], won["result"], kept) == (0, 1, crashed)
    assert drawn["text"].count("1/2-1/2") == 2


def test_a_stored_exploitability_of_an_llm_that_never_answered_is_dropped():
    found = {"exploitability": 1.0, "interval": [1, 1], "states": 12, "unanswered_states": 12}
    job = upgrade(Kind.JOB, {"format": 1, "exploit_result": found}, "")
    assert job["exploit_result"] == {"states": 12, "unanswered_states": 12}
    scores = {"format": 1, "exploitability": {"kuhn": {"interval": [1, 1]}}, "illegal_rate": 0.9}
    assert upgrade(Kind.SWEEP_GAMES, scores, "")["exploitability"] == {}


@pytest.mark.parametrize("release", [STORED_LATER, STORED_2])
def test_a_stored_experiment_has_nothing_to_redo_and_the_same_figures(tmp_path, release):
    folder = unpacked("experiment", tmp_path, release)
    stored = json.loads((folder / "results.json").read_text())
    found = command_json("experiment", release / "experiment.toml", "--output", folder)
    assert not (folder / "runs").exists()
    for had, has in zip(stored["variants"], found["variants"], strict=True):
        for point, same in zip(had["curve"], has["curve"], strict=True):
            assert same == point | {"interval": pytest.approx(point["interval"])}
    assert has["difference_from_first"]["verdict"] == had["difference_from_first"]["verdict"]


def test_a_stored_variant_keeps_its_defaults_and_a_change_to_it_is_still_refused(tmp_path):
    folder, text = (
        unpacked("experiment", tmp_path, STORED_2),
        (STORED_2 / "experiment.toml").read_text(),
    )
    (path := tmp_path / "more.toml").write_text(f"{text}[variants.new]\n")
    settings = Experiment(path, folder, [])._settings
    assert (
        settings["preset"].selfplay.material_samples
        == 0
        < settings["new"].selfplay.material_samples
    )
    path.write_text(text.replace("1e-4", "2e-4"))
    with pytest.raises(InputError, match=r"slow was trained with training\.learning_rate"):
        Experiment(path, folder, [])


def test_a_folder_of_a_newer_format_is_refused(tmp_path):
    record = unpacked("leduc_tournament", tmp_path, STORED_LATER) / "tournament.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": FORMAT + 1}))
    said = command("tournament", "cfr", "random", "--game=leduc", "-o", record.parent, status=2)
    assert f"has format {FORMAT + 1}, and this Sparring reads formats up to {FORMAT}" in said.stderr


def test_a_stored_mccfr_model_means_what_it_did():
    agent = sparring.load(STORED / "mccfr.safetensors")
    known = json.loads((STORED / "mccfr.json").read_text())
    moves = agent.analyze(**known["question"]).moves
    assert {move.move: move.probability for move in moves} == pytest.approx(known["shares"])


@pytest.mark.parametrize("stored", [STORED_LATER, STORED_6])
def test_a_stored_resnet_keeps_its_head_and_a_new_run_starts_from_it(stored, tmp_path):
    path = unpacked("resnet", tmp_path, stored) / "model.safetensors"
    known = json.loads((stored / "resnet.json").read_text())
    moves = sparring.load(path).analyze(**known["question"]).moves
    assert {move.move: move.prior for move in moves} == pytest.approx(known["shares"], abs=1e-5)
    model = read_model(path)
    settings = read_overrides("xiangqi-gpu", ["network.blocks=1"]).fresh(model.settings)
    trainer = settings.build_algorithm().trainer(model.weights, "cpu", 0)
    assert trainer.weights().keys() == model.weights.keys()
    assert (trainer.weights()["policy.bias"] == model.weights["policy.bias"]).all()


def test_a_stored_round_that_waits_for_its_fit_is_learned(tmp_path):
    folder = RunFolder(unpacked("leduc", tmp_path, STORED_6))
    store = folder.checkpoints
    while not store.verified_newest()[1].trainer["waiting"]:  # as if it had been killed earlier
        shutil.rmtree(store.paths()[-1])
    model = find_model(str(folder.path))
    trainer = model.settings.build_algorithm().trainer(model.weights, "cpu", 0)
    trainer.restore(*store.trainer_state(*store.verified_newest()))
    before = trainer.state().notes
    trainer.train()
    after = trainer.state().notes
    assert (bool(before["waiting"]), after["waiting"]) == (True, None)
    assert after["memories"]["policy"]["seen"] > before["memories"]["policy"]["seen"]


def test_a_stored_sparse_run_that_named_a_gpu_still_trains_on_the_cpu(tmp_path):
    run = json.loads((unpacked("xiangqi", tmp_path) / "run.json").read_text())
    run["settings"]["services"]["device"] = "cuda"
    assert upgrade(Kind.RUN, run, "")["settings"]["training"]["backend"] == "compiled"
