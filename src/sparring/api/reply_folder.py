"""An output folder that keeps an LLM's replies and nothing else."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sparring.api.arguments import PathLike, text
from sparring.games.entry import GameEntry
from sparring.players.llm.replies import FOLDER
from sparring.storage.resumable_folder import REPLIES, ResumableFolder


@contextlib.contextmanager
def kept_replies(output: PathLike | None, game: GameEntry) -> Iterator[Path | None]:
    """Holds the folder, and gives the place for the replies in it."""
    if output is None:
        yield None
        return
    folder = ResumableFolder(Path(text("output", output)), REPLIES)
    with folder.held({"game": game.rules}):
        yield folder.path / FOLDER
