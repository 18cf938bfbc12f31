"""Release b5440a0, taken from the repository's history, as a peer and as an opponent in hold'em."""

import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.stack import SPARRING
from sparring.games.player import MatchKind
from sparring.holdem.entry import holdem_of
from sparring.holdem.player import Options, StrategyPlayer
from sparring.holdem.rules.translation import Translations
from sparring.kernels.arrays import Array, Ints
from sparring.players.seat import Seat
from sparring.players.specs import PlayerSpec

COMMIT = "b5440a0"
SERVER = Path(__file__).with_name("released_strategy.py")


def unpacked_release(source: Path) -> dict[str, str]:
    """Returns the variables under which Python imports it."""
    source.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=SERVER.parents[1])
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    return _environment(source)


def trained_blueprint(source: Path, run: Path, minutes: int) -> None:
    """Unpacks the release in `source`, and has it train its `holdem-blueprint`."""
    words = ["train", "holdem-blueprint", "--run", run, "--minutes", minutes, "--port", 0]
    subprocess.check_output([*SPARRING, *map(str, words)], env=unpacked_release(source))


@dataclass(frozen=True)
class ReleasedSpec(PlayerSpec):
    """Its `name` is a spec as that release reads it."""

    source: Path

    @property
    def kinds(self) -> Sequence[MatchKind]:
        return [MatchKind.HOLDEM]

    @property
    def searches(self) -> bool:
        return True

    def identity(self) -> str:
        return f"a player of {COMMIT}"

    def start(self, seat: Seat) -> StrategyPlayer:
        return StrategyPlayer(holdem_of(seat.game).betting, _strategy(self.source, self.name))


class _Strategy:
    def __init__(self, source: Path, spec: str) -> None:
        command, pipe = [sys.executable, "-P", str(SERVER), spec], subprocess.PIPE
        self._server = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=_environment(source))

    def card_features(self, visible_cards: Array) -> Any:
        return self._call("card_features", visible_cards)

    def translate(self, memories: Ints, states: Ints, actions: Ints) -> Translations:
        return Translations(*self._call("translate", memories, states, actions))

    def options(self, memories: Ints, states: Ints, features: Array) -> Options:
        return Options(*self._call("options", memories, states, features))

    def _call(self, method: str, *arguments: Array) -> Any:
        assert self._server.stdin
        assert self._server.stdout
        pickle.dump((method, arguments), self._server.stdin)
        self._server.stdin.flush()
        return pickle.load(self._server.stdout)


_strategy = functools.cache(_Strategy)  # one process for all of a worker's batches


def _environment(source: Path) -> dict[str, str]:
    folders = [source / "src", *(source / "services").iterdir()]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
