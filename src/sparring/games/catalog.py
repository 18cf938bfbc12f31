"""Games by name."""

import functools

from sparring.games.game import Game


@functools.cache
def load_game(name: str) -> Game:
    """Compiled Xiangqi, or any suitable OpenSpiel game by its game string."""
    if name == "xiangqi":
        from sparring.games.xiangqi.game import Xiangqi

        return Xiangqi()
    from sparring.games.openspiel.perfect import OpenSpielGame

    return OpenSpielGame(name)
