"""`sparring train`."""

import json
import signal
from contextlib import AbstractContextManager
from pathlib import Path

from sparring.errors import counted
from sparring.players.registry import find_engines
from sparring.reports.runs import rating_lines
from sparring.runs.status import status_json
from sparring.runtime.rpc.listener import Listener
from sparring.training.launcher.train import TrainConfig, run_training
from sparring_cli.suggestions import suggestions
from sparring_web.site import serving_page


def train(config: TrainConfig, as_json: bool) -> None:
    try:
        folder, status, _ = run_training(config, _serve_page)
    except KeyboardInterrupt:  # die of it, so that a shell's loop ends too
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise
    if as_json:
        print(json.dumps({"run": str(folder.path)} | status_json(status)))
        return
    print(f"\n{folder.path} holds version {status.version}, after {status.samples:,} samples.")
    if learned := status.metrics.get("imports_learned"):
        positions = counted(folder.imports.total("samples"), "imported position")
        print(f"Those are of self-play. It has made {learned:.0%} of its passes over {positions}.")
    if accuracy := status.metrics.get("held_out_accuracy"):
        print(f"It picks the move played in {accuracy:.1%} of positions from held-out games.")
    if status.HasField("rating"):
        print(*rating_lines(status.rating), sep="\n")
    engines, preset = find_engines(config.wiring.engines), config.overrides.source
    iterations = status.metrics.get("iterations", 0)
    steps = suggestions(folder.path, folder.stored()[1], iterations, preset, engines)
    print("\nNext:", *steps, sep="\n  ")


def _serve_page(run: Path, listener: Listener) -> AbstractContextManager[str]:
    return serving_page([run], listener, flag="--ui-port")
