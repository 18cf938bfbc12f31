"""Hold'em as the rest of Sparring knows it."""

import functools
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from sparring.errors import InputError
from sparring.games.entry import Baseline, GameEntry
from sparring.games.player import MatchKind
from sparring.games.registry import HOLDEM
from sparring.games.situation import Situation
from sparring.holdem.rules.table import Table
from sparring.holdem.search.streets import NO_SEARCH, SEARCHES, first_searched_street, usual_search
from sparring.holdem.values.names import NO_VALUES, turn_error, turns_learned

if TYPE_CHECKING:
    from sparring.holdem.blueprint.game import Holdem


class HoldemEntry(GameEntry):
    arenas = MappingProxyType({MatchKind.HOLDEM: "sparring.holdem.arena:HoldemArena"})
    baselines = tuple(
        Baseline(name, MatchKind.HOLDEM, "sparring.holdem.baselines:start_baseline")
        for name in ("random", "always-call", "always-fold", "equity")
    )
    algorithms = MappingProxyType(
        {
            "mccfr": "sparring.holdem.blueprint.mccfr.settings:MccfrRun",
            "deepcfr": "sparring.holdem.blueprint.deepcfr.settings:HoldemDeepCfrRun",
            "search": "sparring.holdem.values.settings:SearchRun",
        }
    )
    loaded_model = "sparring.holdem.loaded_model:LoadedHoldemModel"
    model_options = MappingProxyType({"search": first_searched_street})
    spiel_notation = "sparring.holdem.spiel_notation:HoldemNotation"
    is_playable_in_page = True
    record_format = "phh"
    sides = ("the big blind", "the small blind")

    def __init__(self, table: Table) -> None:
        super().__init__(HOLDEM)
        self.rules = f"{HOLDEM} ({table.rules()})"
        self.table = table

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(Table())

    def holdem(self) -> "Holdem":
        return _holdem(self.table.model_dump_json())

    def solves_as_it_plays(self, options: Mapping[str, int]) -> bool:
        return options.get("search", NO_SEARCH) != NO_SEARCH

    def usual_options(self, weights: Mapping[str, Any]) -> Mapping[str, str]:
        search = usual_search(weights)
        return {} if SEARCHES[search] == NO_SEARCH else {"search": search}

    def check_options(self, options: Mapping[str, int], weights: Mapping[str, Any]) -> None:
        if options.get("search") == SEARCHES["flop"] and not turns_learned(weights):
            raise InputError(NO_VALUES)

    def value_error(self, weights: Mapping[str, Any]) -> float | None:
        return turn_error(weights)

    def check_recordable(self) -> None:
        from sparring.holdem.rules.phh import check_writable

        check_writable(self.table)

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        from sparring.holdem.text_view import situation

        return situation(self.holdem().betting, history, turn.visible_cards[index])


def holdem_of(entry: GameEntry) -> "Holdem":
    """For the parts that hold'em's own entry names, which are handed no other."""
    assert isinstance(entry, HoldemEntry)
    return entry.holdem()


@functools.lru_cache(maxsize=4)
def _holdem(table: str) -> "Holdem":
    from sparring.holdem.blueprint.game import Holdem

    return Holdem(Table.model_validate_json(table))
