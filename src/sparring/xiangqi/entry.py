"""Xiangqi as the rest of Sparring knows it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sparring.games.entry import BOARD_ARENA, BOARD_BASELINES, MOVETIMES, GameEntry
from sparring.games.player import MatchKind
from sparring.games.situation import Situation
from sparring.xiangqi.engine.limits import MAX_THREADS

if TYPE_CHECKING:
    from sparring.games.game import BatchedEnv, Game
    from sparring.games.opening import BookLine, Opening


class XiangqiEntry(GameEntry):
    arenas = MappingProxyType({MatchKind.BOARD: BOARD_ARENA})
    baselines = BOARD_BASELINES
    algorithms = MappingProxyType({"alphazero": "sparring.xiangqi.settings:XiangqiRun"})
    loaded_model = "sparring.xiangqi.loaded_model:LoadedXiangqiModel"
    model_options = MappingProxyType({"movetime": MOVETIMES, "threads": (1, MAX_THREADS)})
    engine_player = "sparring.xiangqi.uci.outside_player:EnginePlayer"
    spiel_notation = "sparring.xiangqi.spiel_notation:XiangqiNotation"
    is_playable_in_page = True
    record_format = "pgn"
    sides = ("Red", "Black")

    def board_game(self) -> "Game":
        from sparring.xiangqi.rules.game import Xiangqi

        return Xiangqi()

    def situation(self, turn: Any, index: int, history: Sequence[int]) -> Situation:
        from sparring.xiangqi.text_view import situation

        return situation(turn.env, int(turn.rows[index]), history)

    def board_view(self, env: "BatchedEnv") -> list[int]:
        from sparring.xiangqi.rules.game import XiangqiEnv

        assert isinstance(env, XiangqiEnv)
        squares: list[int] = env.setup(0).board.tolist()
        return squares

    def format_game(self, actions: Iterable[int], tags: Mapping[str, str]) -> str:
        from sparring.xiangqi.records.writing import format_played

        return format_played(actions, tags)

    def opening(self, fen: str, moves: Sequence[str]) -> "Opening":
        from sparring.xiangqi.records.book import opening_of

        return opening_of(fen, moves)

    def recorded_lines(self, path: Path, limit_mb: int) -> "list[BookLine] | None":
        from sparring.xiangqi.records.book import recorded_lines

        return recorded_lines(path, limit_mb)
