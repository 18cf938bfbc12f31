"""Brings a stored record of any released format to today's, in memory.

Past `upgrade`, no code knows that there was an earlier release.
"""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

from sparring.errors import InputError

FORMAT = 6
"""Of everything that Sparring stores, on disk or in Redis."""

Record = dict[str, Any]

VERIFIER_FAILURES = {"verifier_crashed", "verifier_stopped", "no_score", "bad_score"}

UNSTATED_IN_1: Mapping[str, Record] = {
    "services": {"inference_replicas": 1, "threads": 1, "cores": 0, "spend_surplus": False},
    "checkpoints": {"milestones_mb": 512},
    "evaluation": {"ladder": []},
    "holdem": {"raise_choices": []},
}
"""Settings that a run of format 1 may lack, with the values that it ran by."""

UNSTATED_IN_ALPHAZERO_1: Mapping[str, Record] = {
    "network": {"extra_features": False},
    "training": {"decay_samples": 0, "averaging": 0.0, "muon": False, "extra_loss": ""},
    "network_options": {},
    "loss_options": {},
    "search_options": {},
}

UNSTATED_IN_ALPHAZERO_2: Mapping[str, Record] = {
    "network": {"ending_features": False},
    "search": {"random_moves": 0.03},  # which only a search that it lacked reads
    "selfplay": {"ending_share": 0.0, "material_samples": 0},
}

UNSTATED_IN_5: Mapping[str, Mapping[str, Record]] = {
    "alphazero": {"network": {"policy_head": "dense"}, "training": {"backend": "auto"}},
    "deepcfr": {
        "network": {"kind": "perceptron"},
        "traversal": {"overlap": False},
        "training": {"extra_loss": ""},
        "network_options": {},
        "loss_options": {},
    },
}
"""By algorithm."""

USUAL_STEP_IN_1, LONG_STEP_IN_1 = 5, 120  # seconds between two lines of metrics


class Kind(Enum):
    GAMES = auto()  # a line of a tournament's games.jsonl
    JOB = auto()  # of the evaluator
    SCORE = auto()  # of a sweep's sample
    SWEEP_REPORT = auto()
    SWEEP_GAMES = auto()  # what one model scored in a sweep's games
    TOURNAMENT = auto()  # tournament.json
    EXPERIMENT = auto()  # experiment.json
    RUN = auto()  # run.json, and the spec on Redis
    MODEL = auto()  # a model file's header, with its `weights`
    ANNOUNCED = auto()  # announced.json
    CHECKPOINT = auto()  # checkpoint.json
    TRAINER = auto()  # the `arrays` of a checkpoint's trainer
    METRICS = auto()  # a line of metrics.jsonl, with the `previous` line as it was upgraded
    REPLIES = auto()  # replies.json
    OTHER = auto()  # whatever has had one shape in every format


def upgrade(kind: Kind, record: Record, source: object) -> Record:
    """`source` names the record in an error."""
    found = record.get("format")
    if found is None:
        raise InputError(f"{source} is damaged, or is not Sparring's: it has no format number")
    if found not in range(1, FORMAT + 1):
        raise InputError(
            f"{source} has format {found!r:.20}, and this Sparring reads formats up to {FORMAT}; "
            "if a newer release wrote it, upgrade"
        )
    for number in range(int(found), FORMAT):
        if step := STEPS[number].get(kind):
            try:
                record = step(record)
            except (AttributeError, KeyError, TypeError, ValueError):
                raise InputError(f"{source} is damaged: it lacks what it should hold") from None
    return record | {"format": FORMAT}


def chunk_format(stated: int) -> int:
    """A chunk of format 1 has no such field, which protobuf reads as 0."""
    return stated or 1


def loose_job_files(folder: Path) -> list[Path]:
    """Format 1 kept each of the evaluator's jobs in a file. These come before its ledger."""
    return sorted(folder.glob("[0-9]*.json"), key=lambda path: int(path.stem))


def _games_from_1(line: Record) -> Record:
    games = [game for game in line["games"] if not _was_lost_by_the_machine(game)]
    return line | {"games": [_with_white_tag(_with_fair_chase(line, game)) for game in games]}


def _was_lost_by_the_machine(game: Record) -> bool:
    """Format 1 stored a failure of Sparring or of its machine as a player's crash or hang."""
    causes = game.get("forfeits", ())
    return any(re.match("(crash|hang): (?!the engine )", cause) for cause in causes)


def _with_fair_chase(line: Record, game: Record) -> Record:
    """Format 1 let Fairy-Stockfish lose by the chase rule, which it does not know."""
    if game.get("ending") != "perpetual_chase":
        return game
    loser = line["b"] if game["result"] > 0 else line["a"]
    if loser.partition(":")[0] != "fairy-stockfish":
        return game
    result = r'(?m)^(\[Result ")?(?:1-0|0-1)("\])?$'
    return game | {"result": 0, "text": re.sub(result, r"\g<1>1/2-1/2\g<2>", game.get("text", ""))}


def _with_white_tag(game: Record) -> Record:
    if "ending" not in game or "text" not in game:
        return game
    return game | {"text": re.sub(r"(?m)^\[Red (.*)$", r"\g<0>\n[White \1", game["text"])}


def _job_from_1(job: Record) -> Record:
    """Format 1 gave an exploitability to an LLM that had answered in few states or in none."""
    found = job.get("exploit_result", {})
    if 2 * found.get("unanswered_states", 0) <= found.get("states", 0):
        return job
    made_up = ("exploitability", "interval", "first_player_value", "costliest")
    return job | {"exploit_result": {key: found[key] for key in found if key not in made_up}}


def _sweep_games_from_1(scores: Record) -> Record:
    """The same. Here it shows in replies that were mostly illegal, and an interval of no width."""
    if scores["illegal_rate"] <= 0.5:
        return scores
    figures = scores["exploitability"].items()
    own = {game: found for game, found in figures if len(set(found["interval"])) > 1}
    return scores | {"exploitability": own}


def _score_from_1(record: Record) -> Record:
    """Format 1 left a sample unscored if its verifier failed on it. Where the fault may be the
    machine's or the task's, it stays so until it is verified again."""
    if record["cause"] not in VERIFIER_FAILURES:
        return record
    if re.match("ModuleNotFoundError|SyntaxError|bwrap: |exit status (-9|137)$", record["detail"]):
        return record
    return record | {"score": 0.0, "score_of_listed": 0.0}


def _sweep_report_from_1(report: Record) -> Record:
    """One whose figures the steps above change is `stale`, and has to be made again."""
    models = report["models"]
    left_out = any(VERIFIER_FAILURES & model["unscored_by_cause"].keys() for model in models)
    games = [model["games"] for model in models if model.get("games")]
    stale = left_out or any(_sweep_games_from_1(scores) != scores for scores in games)
    added: Record = {"token_exact": True, "games": None}
    added |= {"zeroed_by_cause": {}, "zeroed_examples": {}}
    return {"tied_for_best": [], **report, "models": [added | m for m in models], "stale": stale}


def _run_from_1(run: Record) -> Record:
    return run | {"settings": _settings_from_1(run["settings"])}


def _experiment_from_1(experiment: Record) -> Record:
    variants = {name: _settings_from_1(had) for name, had in experiment["variants"].items()}
    return _without_code_from_1(experiment) | {"variants": variants}


def _settings_from_1(settings: Record) -> Record:
    unstated = dict(UNSTATED_IN_1)
    if settings["algorithm"] == "alphazero":
        unstated |= UNSTATED_IN_ALPHAZERO_1
    complete = settings | {name: old | settings.get(name, {}) for name, old in unstated.items()}
    # Format 1 gave hold'em's sections to Deep CFR in every game.
    unused = () if settings["game"] == "holdem" else ("holdem", "cards")
    return {name: table for name, table in complete.items() if name not in unused}


def _model_from_1(model: Record) -> Record:
    weights = _without_module_prefix(model["weights"])
    return {"untrained": False} | _run_from_1(model) | {"weights": weights}


def _trainer_from_1(trainer: Record) -> Record:
    return trainer | {"arrays": _without_module_prefix(trainer["arrays"])}


def _without_module_prefix(arrays: Record) -> Record:
    """Format 1 put it before the names in a plug-in's network. The order of the names, which a
    model's digest depends on, is the same without it."""
    return {re.sub(r"^(newest\.)?module\.", r"\1", name): array for name, array in arrays.items()}


def _announced_from_1(announced: Record) -> Record:
    return {"streams": {}, "cleared": False} | announced


def _checkpoint_from_1(checkpoint: Record) -> Record:
    notes = checkpoint["trainer"]
    if "debt" in notes:  # AlphaZero's
        notes = {"owed_for": 0, "studied": 0, "effort": 1.0} | notes
    elif "barrier" in notes:  # Deep CFR's
        notes = {"effort": 1.0, "open_effort": 1.0} | notes
    return checkpoint | {"trainer": notes}


def _metrics_from_1(line: Record) -> Record:
    """A line of format 1 may have only the clock, which also ran while the run was stopped."""
    if "seconds" in line:
        return line
    previous = line["previous"]
    seconds = max(line["time"] - previous.get("time", line["time"]), 0)
    if seconds > LONG_STEP_IN_1:
        seconds = 0
    elif line.get("samples_per_second") == 0:  # its learner has just started
        usual = max(previous.get("seconds", 0), USUAL_STEP_IN_1)
        seconds = min(seconds, usual)
    return line | {"seconds": seconds}


def _without_code_from_1(record: Record) -> Record:
    """Format 1 did not note plug-ins' code, so whatever it is at the next use stands for it."""
    return record | {"code": {}}


def _tournament_from_1(record: Record) -> Record:
    others = {key: value for key, value in record.items() if key != "conditions"}
    return _without_code_from_1(others | {"terms": record["conditions"]})


def _replies_from_1(record: Record) -> Record:
    return {"terms": {"game": record["game"]}}


def _run_from_2(run: Record) -> Record:
    return run | {"settings": _settings_from_2(run["settings"])}


def _experiment_from_2(experiment: Record) -> Record:
    """AlphaZero's defaults have changed, so the same file would now mean other settings."""
    variants = {name: _settings_from_2(had) for name, had in experiment["variants"].items()}
    pinned = [name for name, had in variants.items() if had["algorithm"] == "alphazero"]
    return experiment | {"variants": variants, "pinned": pinned}


def _settings_from_2(settings: Record) -> Record:
    unstated = UNSTATED_IN_ALPHAZERO_2 if settings["algorithm"] == "alphazero" else {}
    return settings | {name: old | settings[name] for name, old in unstated.items()}


def _run_from_4(run: Record) -> Record:
    return run | {"settings": _settings_from_4(run["settings"])}


def _experiment_from_4(experiment: Record) -> Record:
    variants = {name: _settings_from_4(had) for name, had in experiment["variants"].items()}
    pinned = [name for name, had in variants.items() if had["algorithm"] == "search"]
    return experiment | {"variants": variants, "pinned": [*experiment.get("pinned", ()), *pinned]}


def _checkpoint_from_4(checkpoint: Record) -> Record:
    """Format 4 did not number AlphaZero's games."""
    notes = checkpoint["trainer"]
    return checkpoint | {"trainer": {"games": 0} | notes if "debt" in notes else notes}


def _settings_from_4(settings: Record) -> Record:
    """Format 4 left the first street to the blueprint."""
    if settings["algorithm"] != "search":
        return settings
    labels = {"turns_first": 200} | settings["labels"]
    return settings | {"labels": labels, "preflop": {"flops_first": 40, "pace": 0.0, "decks": 6}}


def _run_from_5(run: Record) -> Record:
    return run | {"settings": _settings_from_5(run["settings"])}


def _experiment_from_5(experiment: Record) -> Record:
    """A ResNet's default head has changed, and so has the preset `holdem-gpu`."""
    variants = {name: _settings_from_5(had) for name, had in experiment["variants"].items()}
    pinned = [
        name
        for name, had in variants.items()
        if had.get("network", {}).get("kind") == "resnet" or had["preset"] == "holdem-gpu"
    ]
    return experiment | {"variants": variants, "pinned": [*experiment.get("pinned", ()), *pinned]}


def _sweep_report_from_5(report: Record) -> Record:
    """Format 5 had only bundles, whose scores are from 0 to 1."""
    return report | {"scale": [0.0, 1.0], "behaviour": {}, "flags": []}


def _checkpoint_from_5(checkpoint: Record) -> Record:
    """Format 5 learned each round of Deep CFR at once."""
    notes = checkpoint["trainer"]
    return checkpoint | {"trainer": {"waiting": None} | notes if "barrier" in notes else notes}


def _settings_from_5(settings: Record) -> Record:
    unstated = dict(UNSTATED_IN_5.get(settings["algorithm"], {}))
    if settings["algorithm"] == "alphazero" and settings["services"]["device"].startswith("cuda"):
        unstated["training"] = {"backend": "compiled"}  # the sparse network ignored the device
    return settings | {name: old | settings.get(name, {}) for name, old in unstated.items()}


STEPS: Mapping[int, Mapping[Kind, Callable[[Record], Record]]] = {
    1: {
        Kind.GAMES: _games_from_1,
        Kind.JOB: _job_from_1,
        Kind.SCORE: _score_from_1,
        Kind.SWEEP_REPORT: _sweep_report_from_1,
        Kind.SWEEP_GAMES: _sweep_games_from_1,
        Kind.TOURNAMENT: _tournament_from_1,
        Kind.REPLIES: _replies_from_1,
        Kind.EXPERIMENT: _experiment_from_1,
        Kind.RUN: _run_from_1,
        Kind.MODEL: _model_from_1,
        Kind.ANNOUNCED: _announced_from_1,
        Kind.CHECKPOINT: _checkpoint_from_1,
        Kind.TRAINER: _trainer_from_1,
        Kind.METRICS: _metrics_from_1,
    },
    2: {Kind.RUN: _run_from_2, Kind.MODEL: _run_from_2, Kind.EXPERIMENT: _experiment_from_2},
    3: {},  # format 4 added solutions, and runs with learned values
    4: {
        Kind.RUN: _run_from_4,
        Kind.MODEL: _run_from_4,
        Kind.EXPERIMENT: _experiment_from_4,
        Kind.CHECKPOINT: _checkpoint_from_4,
    },
    5: {
        Kind.RUN: _run_from_5,
        Kind.MODEL: _run_from_5,
        Kind.EXPERIMENT: _experiment_from_5,
        Kind.CHECKPOINT: _checkpoint_from_5,
        Kind.SWEEP_REPORT: _sweep_report_from_5,
    },
}
"""By the format that they start from. Each leads to the next."""
