"""`sparring eval`: what each command calls, and its exit status."""

import contextlib
import errno
import functools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sparring.config.setting_tables import parse_assignment, table_of
from sparring.errors import InputError, SparringError, StoppedError, quoted
from sparring.runtime.interrupts import Interrupts
from sparring.runtime.progress_bar import progress_bar
from sparring.sweep.audit import audit
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.checkpoint_list import listing_of
from sparring.sweep.output import OutputFolder
from sparring.sweep.plan import Plan, checked_checkpoints
from sparring.sweep.preflight import preflight
from sparring.sweep.report.files import make_report, write_report
from sparring.sweep.run import run_sweep
from sparring.sweep.scoring.rescore import rescore
from sparring.sweep.settings import SweepSettings
from sparring.sweep.sources import WITHOUT_EFFECT, read_settings
from sparring_cli import sweep_wording as wording

FLAGS = {  # the setting behind each, where its name is another
    "endpoints": "vllm.endpoints",
    "launch": "vllm.command",
    "swap": "vllm.swap",
    "sandbox": "sandbox.kind",
    "python": "sandbox.python",
    "overwrite": "replace_other",
    "no_score": "score",
}
MEANINGS: dict[str, dict[bool, object]] = {
    "swap": {True: "always", False: "never"},
    "no_score": {True: False, False: None},
    "overwrite": {True: True, False: None},
    "validate_only": {True: True, False: None},
}
INTERRUPTED, SECONDS_A_LINE = 130, 30

Outcome = tuple[Mapping[str, object], Callable[[Any], None], bool]  # result, printer, success


def perform(command: str, options: dict[str, Any]) -> int:
    as_json, file, changes = (options.pop(key, None) for key in ("json", "config", "changes"))
    values = {k: MEANINGS[k].get(v) if k in MEANINGS else v for k, v in options.items()}
    flags = [table_of(FLAGS.get(k, k), v) for k, v in values.items() if v not in (None, [])]
    settings = read_settings(os.environ, file, [*map(parse_assignment, changes or []), *flags])
    try:
        result, show, succeeded = COMMANDS[command](settings)
    except StoppedError as error:
        _print_message(str(error))
        return INTERRUPTED
    except UnicodeEncodeError as error:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        raise InputError(
            f"this locale cannot spell {quoted(error.object, 200)}; set PYTHONUTF8=1"
        ) from None
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EROFS) or not error.filename:
            raise
        raise InputError(
            f"cannot use {error.filename}: it or its folder is read-only, or closed to this user"
        ) from None
    if as_json:
        print(json.dumps(result))
    else:
        show(result)
    return 0 if succeeded else 1


def _run(settings: SweepSettings) -> Outcome:
    if idle := [name for name in WITHOUT_EFFECT if name in os.environ]:
        _print_message(f"these have no effect: {', '.join(idle)}")
    checkpoints = checked_checkpoints(settings)
    if settings.validate_only:
        return listing_of(checkpoints), wording.show_checkpoints, True
    OutputFolder(settings.output)
    plan = Plan(settings, checkpoints)
    with _callbacks("episodes") as callbacks:
        report = run_sweep(plan, callbacks)
    played = any(model["stop_reasons"] for model in report["models"])
    return report, wording.show_report, played and not report["failures"]


def _check(settings: SweepSettings) -> Outcome:
    plan = Plan(settings, checked_checkpoints(settings, required=False))
    try:
        plan.check_launch()
    except SparringError as error:  # a bundle may be checked on a machine that will not run it
        _print_message(f"warning: {error}")
    with _callbacks("verifiers") as callbacks:
        result = preflight(plan, callbacks)
    return result, wording.show_check, not any(task["problem"] for task in result["tasks"])


def _audit(settings: SweepSettings) -> Outcome:
    return (result := audit(settings)), wording.show_audit, result["complete"]


def _score(settings: SweepSettings) -> Outcome:
    with _callbacks("verifiers") as callbacks:
        return rescore(settings, callbacks), wording.show_report, True


def _report(settings: SweepSettings) -> Outcome:
    output = OutputFolder(settings.output)
    if os.access(output.path, os.W_OK):
        return write_report(output), wording.show_report, True
    report = make_report(output)
    _print_message(f"warning: {output.path} is read-only, so the report's files were not written")
    return report, functools.partial(wording.show_report, written=False), True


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
