"""Games by name. An entry says what its game is, and loads the rules only when asked."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.errors import InputError
from sparring.games.player import MatchKind
from sparring.games.situation import Situation
from sparring.holdem.rules.table import Table

if TYPE_CHECKING:
    from sparring.games.game import Game
    from sparring.games.opening import BookLine, Opening
    from sparring.holdem.blueprint.game import Holdem
    from sparring.openspiel.hidden import SpielGame

XIANGQI, HOLDEM = "xiangqi", "holdem"
PLUGIN_GROUP = "sparring.games"  # of entry points


class GameEntry:
    """Each kind of match has a method that gives the rules in its form, or raises `InputError`."""

    kinds: tuple[MatchKind, ...]  # that it may allow, the usual one first
    record_format = ""  # "pgn" or "phh", if its games can be saved
    is_openspiel = False

    def __init__(self, name: str) -> None:
        self.name = name
        self.rules = name  # all that two players must agree on to meet

    def board_game(self) -> "Game":
        raise self._wrong_preset()

    def holdem(self) -> "Holdem":
        raise self._wrong_preset()

    def spiel_game(self) -> "SpielGame":
        raise self._wrong_preset()

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        """One of a turn's games in words. `history` is the actions that its player was told of."""
        raise NotImplementedError

    def check_recordable(self) -> None:
        """Raise `InputError` if its `record_format` cannot describe its games."""

    def format_game(self, actions: Iterable[int], tags: Mapping[str, str]) -> str:
        """A board game in the `record_format`, or "" if there is none."""
        return ""

    def opening(self, fen: str, moves: Sequence[str]) -> "Opening":
        """Of a board game, from moves as people write them."""
        raise self._wrong_preset()

    def recorded_lines(self, path: Path, limit_mb: int) -> "list[BookLine] | None":
        """The games in a file of its records, or None for any other file."""
        return None

    def _wrong_preset(self) -> InputError:
        return InputError(
            f'{self.name} needs its own preset; in a file, write preset = "{self.name}"'
        )


class _XiangqiEntry(GameEntry):
    kinds, record_format = (MatchKind.BOARD,), "pgn"

    def board_game(self) -> "Game":
        from sparring.xiangqi.rules.game import Xiangqi

        return Xiangqi()

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        from sparring.xiangqi.text_view import situation

        return situation(turn.env, int(turn.rows[index]), history)

    def format_game(self, actions: Iterable[int], tags: Mapping[str, str]) -> str:
        from sparring.xiangqi.records.writing import format_played

        return format_played(actions, tags)

    def opening(self, fen: str, moves: Sequence[str]) -> "Opening":
        from sparring.xiangqi.records.book import opening_of

        return opening_of(fen, moves)

    def recorded_lines(self, path: Path, limit_mb: int) -> "list[BookLine] | None":
        from sparring.xiangqi.records.book import recorded_lines

        return recorded_lines(path, limit_mb)


class _HoldemEntry(GameEntry):
    kinds, record_format = (MatchKind.HOLDEM,), "phh"

    def __init__(self, table: Table) -> None:
        super().__init__(HOLDEM)
        self.rules = f"{HOLDEM} ({table.rules()})"
        self._table = table.model_dump_json()

    def holdem(self) -> "Holdem":
        return _holdem(self._table)

    def check_recordable(self) -> None:
        from sparring.holdem.rules.phh import check_writable

        check_writable(self.holdem().betting.table)

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        from sparring.holdem.text_view import situation

        return situation(self.holdem().betting, history, turn.visible_cards[index])


class _OpenSpielEntry(GameEntry):
    kinds, is_openspiel = (MatchKind.BOARD, MatchKind.OPENSPIEL, MatchKind.LARGE), True

    def board_game(self) -> "Game":
        return _board_game(self.name)

    def spiel_game(self) -> "SpielGame":
        return _spiel_game(self.name)

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        from sparring.openspiel.player import SpielTurn
        from sparring.openspiel.text_view import situation

        is_hidden = isinstance(turn, SpielTurn)
        return situation(turn.states()[index] if is_hidden else turn.env.state(turn.rows[index]))

    def opening(self, fen: str, moves: Sequence[str]) -> "Opening":
        from sparring.games.opening import Opening
        from sparring.openspiel.perfect import OpenSpielEnv

        env = self.board_game().env(1)
        assert isinstance(env, OpenSpielEnv)
        env.set_up(0, fen, moves)
        return Opening("", tuple(env.state(0).history()))


def find_game(name: str, table: Table | None = None) -> GameEntry:
    """Xiangqi, hold'em at a table, or any OpenSpiel game by its game string."""
    if name == XIANGQI:
        return _XiangqiEntry(name)
    return _HoldemEntry(table or Table()) if name == HOLDEM else _OpenSpielEntry(name)


def load_game(name: str) -> "Game":
    return find_game(name).board_game()


@functools.lru_cache(maxsize=4)
def _holdem(table: str) -> "Holdem":
    from sparring.holdem.blueprint.game import Holdem

    return Holdem(Table.model_validate_json(table))


@functools.cache
def _board_game(name: str) -> "Game":
    from sparring.openspiel.perfect import OpenSpielGame

    return OpenSpielGame(name)


@functools.lru_cache(maxsize=4)
def _spiel_game(name: str) -> "SpielGame":
    from sparring.openspiel.hidden import SpielGame

    return SpielGame(name)
