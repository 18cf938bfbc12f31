"""An OpenSpiel game from its game string, or the reason why not."""

import contextlib
import difflib
import os
import threading
from collections.abc import Iterator
from typing import Any

import pyspiel

from sparring.errors import InputError, quoted
from sparring.openspiel.plugins import plugin_names, register_plugin
from sparring.openspiel.trial import check_rules

ELSEWHERE = "use an OpenSpiel game string, or install the package that adds it"
_STDERR_LOCK = threading.Lock()


def load_spiel(name: str) -> Any:
    known = pyspiel.registered_names()
    if (short := name.partition("(")[0]) not in known:
        if short not in (added := plugin_names()):
            close = difflib.get_close_matches(short, [*known, *added], n=1)
            hint = f"did you mean {close[0]}?" if close else ELSEWHERE
            raise InputError(f"there is no game {quoted(short)}; {hint}")
        register_plugin(short)
    try:
        with quiet_stderr():
            game = pyspiel.load_game(name)
    except (pyspiel.SpielError, ValueError, IndexError) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"OpenSpiel cannot load {quoted(name)}: {reason}") from error
    if not (type(game).__module__.startswith("pyspiel") or shared_flaw(game)):
        check_rules(game)
    return game


@contextlib.contextmanager
def quiet_stderr() -> Iterator[None]:
    """OpenSpiel prints every error that it raises."""
    with _STDERR_LOCK:
        saved = os.dup(2)
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def shared_flaw(game: Any) -> str | None:
    """What rules a game out for both algorithms."""
    kind, kinds = game.get_type(), pyspiel.GameType
    if game.num_players() != 2:
        return "it is not for two players"
    if kind.utility != kinds.Utility.ZERO_SUM:
        return "it is not zero-sum"
    if kind.dynamics != kinds.Dynamics.SEQUENTIAL:
        return f"its players move at the same time; try turn_based_simultaneous_game(game={game})"
    return None
