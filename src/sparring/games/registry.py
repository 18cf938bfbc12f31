"""Games by name."""

import functools
from collections.abc import Iterable, Mapping

from sparring.games.game import Game


@functools.cache
def load_game(name: str) -> Game:
    """Compiled Xiangqi, or any suitable OpenSpiel game by its game string."""
    if name == "xiangqi":
        from sparring.games.xiangqi.game import Xiangqi

        return Xiangqi()
    from sparring.games.openspiel.perfect import OpenSpielGame

    return OpenSpielGame(name)


def pgn_of(game: Game, actions: Iterable[int], tags: Mapping[str, str]) -> str:
    """A game from its start, or "" if it is not Xiangqi."""
    if game.name != "xiangqi":
        return ""
    from sparring.games.xiangqi.records.writing import format_played

    return format_played(actions, tags)
