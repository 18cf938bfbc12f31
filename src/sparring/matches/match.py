"""A match is a tournament of two."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sparring.matches.arena import Arena
from sparring.matches.config import PlayConfig
from sparring.matches.store import Store
from sparring.matches.tournament import Entries, Tournament
from sparring.players.specs import PlayerSpec, has_llm
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import MatchResult

if TYPE_CHECKING:
    from sparring.matches.judge import Judge

SEARCHED_HANDS = 1000  # by default, if a hold'em player searches


class Match:
    """Its constructor makes every check that starts no program, and writes nothing."""

    def __init__(
        self, arena: Arena[Any], players: Sequence[PlayerSpec], config: PlayConfig, store: Store
    ) -> None:
        a, b = self._players = players
        if a.label == b.label:  # each side needs a name of its own in the records
            b = replace(b, label=f"{b.label} (2)")
        usual_games = SEARCHED_HANDS if a.searches or b.searches else arena.default_games
        config = config.checked(arena, players, usual_games)
        self.tournament = Tournament(arena, Entries([a, b], [(0, 1)]), config, store)

    def play(self, on_progress: ProgressCallback, judge: "Judge | None" = None) -> MatchResult:
        played = self.tournament.play(on_progress, judge)
        (match,) = played.matches
        if judge:
            losses = {rating.player: rating.value_loss for rating in played.ratings}
            match.judge = played.judge
            match.value_loss.extend([losses[match.a], losses[match.b]])
        elif not has_llm(self._players):  # nothing else in the result tells the two apart
            match.b = self._players[1].label
        return match
