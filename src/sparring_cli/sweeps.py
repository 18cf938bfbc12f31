"""`sparring eval`: what each command calls, and its exit status."""

import contextlib
import functools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sparring.config.setting_tables import parse_assignment, table_of
from sparring.errors import StoppedError
from sparring.runtime.processes.interrupts import Interrupts
from sparring.runtime.progress_bar import progress_bar
from sparring.sweep.against import compare_with_training
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.file_errors import explaining_file_errors
from sparring.sweep.models import checked_models
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import checked_games, plan_preflight, plan_sweep
from sparring.sweep.preflight import preflight, preflight_passed
from sparring.sweep.report.compare import compare
from sparring.sweep.report.files import refresh_report
from sparring.sweep.run import run_sweep, sweep_succeeded
from sparring.sweep.scoring.rescore import rescore
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import ignored_variables, read_settings
from sparring.sweep.tasks.audit import audit
from sparring_cli import sweep_wording as wording

FLAGS = {  # the setting behind each, where its name is another
    "endpoints": "vllm.endpoints",
    "launch": "vllm.command",
    "swap": "vllm.swap",
    "sandbox": "sandbox.kind",
    "python": "sandbox.python",
    "servers": "verl.servers",
    "overwrite": "replace_other",
    "no_score": "score",
}
MEANINGS: dict[str, dict[bool, object]] = {
    "swap": {True: "always", False: "never"},
    "no_score": {True: False, False: None},
    "overwrite": {True: True, False: None},
    "validate_only": {True: True, False: None},
    "pick": {True: True, False: None},
    "watch": {True: True, False: None},
}
INTERRUPTED, SECONDS_A_LINE = 130, 30

Outcome = tuple[Mapping[str, object], Callable[[Any], None], bool]  # result, printer, success


def perform(command: str, options: dict[str, Any]) -> int:
    as_json, file, changes = (options.pop(key, None) for key in ("json", "config", "changes"))
    act = _action(command, options)
    values = {k: MEANINGS[k].get(v) if k in MEANINGS else v for k, v in options.items()}
    flags = [table_of(FLAGS.get(k, k), v) for k, v in values.items() if v not in (None, [])]
    settings = read_settings(os.environ, file, [*map(parse_assignment, changes or []), *flags])
    try:
        with explaining_file_errors():
            result, show, succeeded = act(settings)
    except StoppedError as error:
        _print_message(str(error))
        return INTERRUPTED
    if as_json:
        print(json.dumps(result))
    else:
        show(result)
    return 0 if succeeded else 1


def _action(command: str, options: dict[str, Any]) -> Callable[[SweepSettings], Outcome]:
    """It takes the options that are not settings."""
    if command == "compare":
        return functools.partial(_compare, *(options.pop(key) for key in ("a", "b", "task")))
    if against := options.pop("against", None):
        return functools.partial(_check_against, against)
    return COMMANDS[command]


def _run(settings: SweepSettings) -> Outcome:
    if ignored := ignored_variables(os.environ):
        _print_message(f"these have no effect: {', '.join(ignored)}")
    if settings.validate_only:
        checked_games(settings)
        return checked_models(settings).listing(), wording.show_checkpoints, True
    plan = plan_sweep(settings)
    with _callbacks("episodes") as callbacks:
        report = run_sweep(plan, callbacks)
    lacks_pick = settings.pick and "pick" not in report
    return report, wording.show_report, sweep_succeeded(report) and not lacks_pick


def _check(settings: SweepSettings) -> Outcome:
    plan = plan_preflight(settings)
    with _callbacks("verifiers") as callbacks:
        result = preflight(plan, callbacks)
    return result, wording.show_check, preflight_passed(result)


def _compare(a: str, b: str, task: str | None, settings: SweepSettings) -> Outcome:
    return compare(OutputFolder(settings.output), a, b, task), wording.show_wins, True


def _check_against(trajectory: Path, settings: SweepSettings) -> Outcome:
    result = compare_with_training(plan_preflight(settings), trajectory.expanduser())
    return result, wording.show_comparison, result["matches"]


def _audit(settings: SweepSettings) -> Outcome:
    result = audit(settings)
    return result, wording.show_audit, result["complete"]


def _score(settings: SweepSettings) -> Outcome:
    with _callbacks("verifiers") as callbacks:
        return rescore(settings, callbacks), wording.show_report, True


def _report(settings: SweepSettings) -> Outcome:
    output = OutputFolder(settings.output)
    report, written = refresh_report(output, settings.tensorboard, _print_message)
    return report, functools.partial(wording.show_report, written=written), True


COMMANDS = {"run": _run, "check": _check, "audit": _audit, "score": _score, "report": _report}


def _print_message(line: str) -> None:
    print(wording.printable(line), file=sys.stderr, flush=True)


@contextlib.contextmanager
def _callbacks(what: str) -> Iterator[Callbacks]:
    interrupts, last_line = Interrupts(), (time.monotonic(), 0.0)

    def on_progress(share: float) -> None:
        nonlocal last_line
        if interrupts.seen:
            raise StoppedError("stopped; what was finished is kept, and the same command resumes")
        show(share)
        due = time.monotonic() > last_line[0] + SECONDS_A_LINE and share != last_line[1]
        if due and not sys.stderr.isatty():
            last_line = (time.monotonic(), share)
            _print_message(f"{what}: {share:.0%}")

    with progress_bar(what) as show:
        yield Callbacks(_print_message, on_progress)
