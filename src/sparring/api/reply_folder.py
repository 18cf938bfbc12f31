"""An output folder that keeps an LLM's replies and nothing else."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sparring.api.arguments import PathLike, text
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.players.llm.replies import FOLDER, RECORD
from sparring.storage.files import check_unused, check_writable, locked, read_json, write_json


@contextlib.contextmanager
def kept_replies(output: PathLike | None, game: GameEntry) -> Iterator[Path | None]:
    """Holds the folder, and gives the place for the replies in it."""
    if output is None:
        yield None
        return
    check_writable(folder := Path(text("output", output)))
    if not (record := folder / RECORD).is_file():
        check_unused(folder, RECORD)
        folder.mkdir(parents=True, exist_ok=True)
        write_json(record, {"game": game.rules})
    if (had := read_json(record, "game")["game"]) != game.rules:
        raise InputError(f"{folder} holds replies in {had}; choose another --output")
    with locked(folder, f"another command is writing in {folder}; choose another --output"):
        yield folder / FOLDER
