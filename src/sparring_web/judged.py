"""A judge's figures, for a tournament that has since been run without the judge."""

import functools
from collections import defaultdict
from pathlib import Path

from sparring.games.opening import Opening
from sparring.matches.store import Names
from sparring.matches.tables import JUDGED
from sparring.storage.files import read_json
from sparring.v1.results_pb2 import JudgedMove, TournamentResult, ValueLoss
from sparring_web.played_games import stored_games


def add_earlier_judgement(result: TournamentResult, folder: Path) -> None:
    if result.judge or not (folder / JUDGED).exists():
        return
    result.judge, losses = _judgement(folder, (folder / JUDGED).stat().st_mtime_ns)
    for rating in result.ratings:
        if rating.player in losses:
            rating.value_loss.CopyFrom(losses[rating.player])


@functools.lru_cache(maxsize=4)
def _judgement(folder: Path, written: int) -> tuple[str, dict[str, ValueLoss]]:
    """The judge's name, and the loss of each player whose moves it saw."""
    from sparring.matches.judge import PlayedGame, value_loss  # brings in the search

    stored = read_json(folder / JUDGED, "judge", "moves")
    by_game = defaultdict[tuple[Names, int], list[JudgedMove]](list)
    for move in (JudgedMove(**fields) for fields in stored["moves"]):
        pair = min(move.player, move.opponent), max(move.player, move.opponent)
        by_game[pair, move.game].append(move)
    games, judged = [], []
    for pair, sheet in stored_games(folder).sheets.items():
        for record in sheet.details.values():
            if moves := by_game.get((pair, record.number)):
                opening = Opening(record.fen, tuple(record.actions[: moves[0].ply]))
                games.append(PlayedGame(*pair, record, opening))
                judged.append(moves)
    players = {name for pair, _ in by_game for name in pair}
    return stored["judge"], {name: value_loss(name, games, judged) for name in players}
