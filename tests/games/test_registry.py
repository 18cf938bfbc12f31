import subprocess
import sys
from pkgutil import resolve_name

import pytest

from sparring.games.registry import entry_classes
from sparring.matches.arena import Arena
from sparring.players.loaded_model import LoadedModel


@pytest.mark.parametrize("entry", entry_classes().values())
def test_every_part_that_an_entry_names_exists(entry):
    for kind, reference in entry.arenas.items():
        assert issubclass(resolve_name(reference), Arena)
        assert resolve_name(reference).kind == kind
    assert {baseline.kind for baseline in entry.baselines} == set(entry.arenas)
    assert issubclass(resolve_name(entry.loaded_model), LoadedModel)
    references = [baseline.start for baseline in entry.baselines]
    references += [entry.spiel_notation, entry.engine_player, *entry.algorithms.values()]
    assert all(callable(resolve_name(reference)) for reference in references if reference)


def test_naming_a_game_loads_no_other_game_and_no_compiler():
    program = (
        "import sys; from sparring.games.registry import find_game; find_game('xiangqi');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "sparring.xiangqi.entry" in loaded
    assert not {"sparring.holdem", "sparring.openspiel", "numba", "torch", "pyspiel"} & set(loaded)
