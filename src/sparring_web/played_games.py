"""A tournament's games, move by move, with an LLM's replies and the judge's opinion."""

import functools
import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from sparring.games.entry import GameEntry
from sparring.games.game import ROW
from sparring.games.opening import Opening, begin_at
from sparring.games.registry import find_game
from sparring.matches.folder import GAMES, RECORD, FolderStore
from sparring.matches.openings import OPENING_PLIES
from sparring.matches.records import GameRecord
from sparring.matches.store import Names
from sparring.matches.tables import JUDGED
from sparring.players.llm.replies import FOLDER, reply_file
from sparring.storage.files import read_json, read_lines

REPLY_KEYS = ("prompt", "reply", "reasoning", "refusal")


class ListedGame(TypedDict):
    a: str
    b: str
    number: int
    result: float  # A's
    ending: str
    forfeits: list[str]
    refused: int  # replies, of both players


class Step(TypedDict, total=False):
    """A decision. The last step of a board game has only the final position."""

    player: str
    opening: str  # "random" or "book", for a move that the player did not choose
    move: str
    view: str  # the position before the move, as text
    squares: list[int]  # or in Xiangqi, its 90 squares
    replies: list[dict[str, str]]
    better: str
    loss: float
    value: float


def stored_games(folder: Path) -> FolderStore:
    size = (folder / GAMES).stat().st_size if (folder / GAMES).exists() else 0
    return _read(folder, size, (folder / RECORD).stat().st_mtime_ns)


@functools.lru_cache(maxsize=2)
def _read(folder: Path, size: int, enrolled: int) -> FolderStore:
    """The page asks every few seconds, and the file of games only grows."""
    store = FolderStore(folder)
    store.read_games()
    return store


def find_games(
    store: FolderStore, players: set[str], refused: str
) -> list[tuple[Names, GameRecord]]:
    """Those of these players that have something to step through, an LLM's first.

    If `refused` names a player, only those in which a reply of that player's was refused.
    """
    found = []
    for pair, sheet in store.sheets.items():
        if not players <= set(pair):
            continue
        for record in sheet.details.values():
            refusals = dict(zip(pair, record.illegal_replies, strict=True))
            if refused and not refusals.get(refused):
                continue
            if record.actions or any(record.replies):
                found.append((pair, record))
    return sorted(found, key=lambda game: (not any(game[1].replies), game[1].number, game[0]))


def listed_game(pair: Names, record: GameRecord) -> ListedGame:
    return ListedGame(
        a=pair[0],
        b=pair[1],
        number=record.number,
        result=record.result,
        ending=record.ending,
        forfeits=list(record.forfeits),
        refused=sum(record.illegal_replies),
    )


def sides_of(store: FolderStore, record: GameRecord) -> list[str]:
    """A's and B's."""
    first, second = _game_of(store).sides
    return [first, second] if record.number % 2 == 0 else [second, first]


def steps_of(store: FolderStore, pair: Names, record: GameRecord) -> list[Step]:
    said = defaultdict[tuple[int, str], list[dict[str, Any]]](list)
    for player, opponent in itertools.permutations(pair):
        for line in read_lines(reply_file(store.path / FOLDER, player, opponent, record.number)):
            said[line["turn"], player].append(line)
    conditions = store.conditions()
    if "book" not in conditions:  # its games begin with a deal, and only the replies are kept
        return [
            Step(player=player, move=lines[-1]["move"], replies=_shown(lines))
            for (_, player), lines in sorted(said.items())
        ]
    steps = _board_steps(_game_of(store), pair, record)
    judged = _judged(store.path, pair, record)
    is_random = conditions["book"] == "none"
    opening_plies = OPENING_PLIES if is_random else record.opening_plies
    for step in steps[:-1][:opening_plies]:
        step["opening"] = "random" if is_random else "book"
    for ply, step in enumerate(steps):
        step["replies"] = _shown(said[ply, step["player"]])
        if opinion := judged.get(ply):
            step |= {
                "better": opinion.get("better", ""),
                "loss": opinion["loss"],
                "value": opinion["value"],
            }
    return steps


def _game_of(store: FolderStore) -> GameEntry:
    """The stored rules are the game's name, and then after a space what else must agree."""
    name, _, _ = store.conditions()["game"].partition(" (")
    return find_game(name)


def _board_steps(game: GameEntry, pair: Names, record: GameRecord) -> list[Step]:
    steps = []
    env = begin_at(game.board_game(), [Opening(record.fen)])
    for ply in range(len(record.actions) + 1):
        now = env.observe(ROW)
        step = Step(player=pair[(int(now.players[0]) + record.number) % 2])
        view = game.board_view(env)
        if isinstance(view, str):
            step["view"] = view
        else:
            step["squares"] = view
        for action in record.actions[ply : ply + 1]:
            step["move"] = env.move_text(0, action)
            env.play(ROW, np.array([action], np.uint16))
        steps.append(step)
    return steps


def _judged(folder: Path, pair: Names, record: GameRecord) -> dict[int, dict[str, Any]]:
    moves = read_json(folder / JUDGED, "moves")["moves"] if (folder / JUDGED).exists() else []
    return {
        move["ply"]: move
        for move in moves
        if move["game"] == record.number and {move["player"], move["opponent"]} == set(pair)
    }


def _shown(lines: list[dict[str, Any]]) -> list[dict[str, str]]:
    return [{key: str(line.get(key) or "") for key in REPLY_KEYS} for line in lines]
