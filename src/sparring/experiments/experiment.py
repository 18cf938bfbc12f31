"""One call of `sparring experiment`: its checks, its runs, their measurement and the report."""

import contextlib
import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from sparring.config.plugin_code import code_digest
from sparring.config.setting_tables import merged
from sparring.errors import InputError, SparringError
from sparring.experiments.measures import choose_measurer
from sparring.experiments.report import write_report
from sparring.experiments.results import CurvePoint, ExperimentResult, VariantResult
from sparring.experiments.settings import REFERENCE, REFERENCE_SEED, read_experiment
from sparring.experiments.statistics import differences, mean_interval
from sparring.experiments.trial import Trial
from sparring.matches.seating import run_arena
from sparring.players.registry import find_engines
from sparring.players.specs import ModelSpec
from sparring.runs.folder import RunFolder
from sparring.runs.plugins import plugin_code
from sparring.runs.settings import Settings, validated
from sparring.runs.sources import Overrides
from sparring.runtime.progress import ProgressCallback
from sparring.storage.resumable_folder import EXPERIMENT, ResumableFolder, Terms
from sparring.training.launcher.services import Wiring
from sparring.training.launcher.train import TrainConfig, plan_training

Stage = Callable[[str], contextlib.AbstractContextManager[ProgressCallback]]
"""Announces a part of the work, and gives what to tell of its progress."""


class Experiment:
    """Its constructor makes every check, and writes nothing."""

    def __init__(self, path: Path, output: Path, engines: Sequence[str]) -> None:
        self.warnings: list[str] = []
        self._file = file = read_experiment(path)
        code_digest.cache_clear()  # the runs are other processes, which read the code as it is now
        self._output = output
        self._engines = engines
        self._folder = ResumableFolder(output, EXPERIMENT)
        self._folder.check({})  # the terms come from the variants, whose checks look inside it
        self._settings: dict[str, Settings] = {}
        for name in file.variants:
            with _blamed(f"{path}, variant {name}"):
                self._settings[name] = self._checked_variant(name)
        self._check_resumable()
        with _blamed(f"{path}, [measure]"):
            first = next(iter(self._settings.values()))
            self._measurer = choose_measurer(file.measure, first, find_engines(engines), output)

    def run(self, stage: Stage) -> ExperimentResult:
        file, output = self._file, self._output
        # Seed by seed, so that a machine whose speed drifts treats all variants alike.
        trials = {(v, s): self._trial(v, s) for s in file.seed_list() for v in file.variants}
        reference = []
        if self._measurer.needs_reference:
            reference.append(self._trial(next(iter(file.variants)), REFERENCE_SEED))
        everyone = [*reference, *trials.values()]
        with self._folder.held(self._terms()):
            self._check_resumable()
            self._store()
            for number, trial in enumerate(everyone, start=1):
                if not trial.is_trained():
                    self._check_code_on_disk()
                    with stage(f"training {trial.name} ({number} of {len(everyone)})") as report:
                        _train(trial, report)
            models = {key: _players(trial) for key, trial in trials.items()}
            with stage("measuring") as report:
                measured = [spec for specs in models.values() for spec in specs]
                pool = [spec for trial in reference for spec in _players(trial)]
                values = self._measurer.measure(measured, pool, report)
            result = self._result(models, values)
            write_report(output, result)
        return result

    def _checked_variant(self, name: str) -> Settings:
        config = self._trial(name, self._file.seed_list()[0]).config
        plan = plan_training(RunFolder(self._output / "runs" / "unused"), config)
        settings = plan.run.settings.model_copy(update={"seed": 0})
        if not plan.sizing.selfplay:
            raise InputError("services.replicas is 0, so it would play no game")
        first = next(iter(self._settings.values()), settings)
        if (rules := settings.game_entry().rules) != first.game_entry().rules:
            raise InputError(f"it plays {rules}, and the first plays {first.game_entry().rules}")
        if run_arena(first).kind not in settings.match_kinds:
            raise InputError("its algorithm cannot be measured as the first's is; put it first")
        self.warnings += [f"warning: {name}: {warning}" for warning in plan.warnings]
        return settings

    def _terms(self) -> Terms:
        """What every run in the folder has in common."""
        measure = self._file.measure
        return {
            "game": next(iter(self._settings.values())).game_entry().rules,
            "budget": f"{self._file.budget.amount:.12g} {self._file.budget.unit}",
            "measure.milestones": measure.milestones,
            "measure.simulations": measure.simulations,
        }

    def _check_resumable(self) -> None:
        """Seeds and variants may be added, but what has been trained cannot change."""
        self._folder.check(self._terms())
        stored, output = self._folder.record(), self._output
        for name in (name for name in self._settings if name in stored["variants"]):
            earlier = validated(stored["variants"][name], str(self._folder.record_path))
            for key, (had, asked) in earlier.differences(self._settings[name]).items():
                raise InputError(
                    f"in {output}, {name} was trained with {key} = {had}, not {asked}; "
                    "give the variant a new name, or choose another --output"
                )
            self._check_code(name, stored["code"].get(name, {}))

    def _check_code(self, variant: str, earlier: Mapping[str, str]) -> None:
        """A plug-in may still be mended while no run of the variant has learned anything."""
        for plugin, digest in plugin_code(self._settings[variant], training=True).items():
            if earlier.get(plugin, digest) != digest and self._has_learned(variant):
                raise InputError(
                    f"in {self._output}, {variant} was trained with other code for {plugin}; "
                    "restore that, give the variant a new name, or choose another --output"
                )

    def _check_code_on_disk(self) -> None:
        """Each run imports its plug-ins anew, so an edit in mid-experiment would reach it."""
        code_digest.cache_clear()
        self._check_resumable()
        self._store()

    def _has_learned(self, variant: str) -> bool:
        runs = (self._output / "runs" / variant).glob("*")
        models = (self._output / "models" / variant).glob("*/*.safetensors")
        return any(models) or any(RunFolder(run).has_learned() for run in runs)

    def _store(self) -> None:
        stored = self._folder.record()
        for name, settings in self._settings.items():
            stored["variants"][name] = settings.model_dump()
            stored["code"][name] = plugin_code(settings, training=True)
        self._folder.update(stored)

    def _overrides(self, variant: str, seed: int) -> Overrides:
        """For a pinned variant, its stored settings stand in for the defaults."""
        asked, stored = self._file.overrides(variant, seed), self._folder.record()
        if variant not in stored.get("pinned", ()):
            return asked
        had = stored["variants"][variant] | {"preset": asked.preset}
        return dataclasses.replace(asked, changes=merged(had, asked.changes))

    def _trial(self, variant: str, seed: int) -> Trial:
        run = REFERENCE if seed == REFERENCE_SEED else f"seed-{seed}"
        name = f"{variant}/{run}"
        config = TrainConfig(
            overrides=self._overrides(variant, seed),
            run=self._output / "runs" / name,
            wiring=Wiring(engines=self._engines),
            quiet=True,
        )
        folder = self._output / "models" / name
        return Trial(name, config, folder, self._file.budget.unit, self._file.marks())

    def _result(
        self, models: Mapping[tuple[str, int], Sequence[ModelSpec]], values: Mapping[str, float]
    ) -> ExperimentResult:
        file, measurer = self._file, self._measurer
        curves = []
        for name in file.variants:
            by_milestone = zip(*(models[name, seed] for seed in file.seed_list()), strict=True)
            marked = zip(file.marks(), by_milestone, strict=True)
            curves.append([_point(*pair, values) for pair in marked])
        first, *others = (curve[-1].values for curve in curves)
        gaps = [None, *differences(others, first, measurer.higher_is_better)]
        variants = []
        for name, curve, gap in zip(file.variants, curves, gaps, strict=True):
            early = [seed for seed in file.seed_list() if self._trial(name, seed).ended_early()]
            last = models[name, file.seed_list()[0]][-1].model
            usual = last.settings.game_entry().usual_options(last.weights)
            variants.append(
                VariantResult(
                    name=name,
                    curve=curve,
                    difference_from_first=gap,
                    ended_early=early,
                    plays_with=",".join(map("=".join, usual.items())),
                )
            )
        return ExperimentResult(
            game=next(iter(self._settings.values())).game,
            measure=measurer.key,
            measure_label=measurer.label,
            higher_is_better=measurer.higher_is_better,
            budget_unit=file.budget.unit,
            seeds=file.seed_list(),
            variants=variants,
            forfeits=list(measurer.remarks),
        )


def _train(trial: Trial, on_progress: ProgressCallback) -> None:
    try:
        trial.train(on_progress)
    except SparringError as error:
        raise SparringError(
            f"{trial.name}: {error}. The other runs are kept; mend that, or remove the variant"
        ) from None


def _players(trial: Trial) -> list[ModelSpec]:
    labelled = ((f"{trial.name}/{n}", model) for n, model in enumerate(trial.models(), start=1))
    specs = (ModelSpec(label, label, {}, model).with_usual_options() for label, model in labelled)
    return [dataclasses.replace(spec, label=spec.name) for spec in specs]


def _point(budget: float, seeds: Sequence[ModelSpec], values: Mapping[str, float]) -> CurvePoint:
    found = [values[spec.label] for spec in seeds]
    return CurvePoint(
        budget=budget,
        mean=statistics.fmean(found),
        interval=mean_interval(found),
        values=found,
        samples=[spec.model.samples for spec in seeds],
    )


@contextlib.contextmanager
def _blamed(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
