"""Where board games begin: after random plies, or as a book says."""

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparring.config.text_files import read_text
from sparring.errors import InputError
from sparring.games.entry import GameEntry
from sparring.games.game import ROW, Game
from sparring.games.opening import BookLine, Opening, begin_at
from sparring.games.random_play import random_moves
from sparring.kernels.arrays import Actions

OPENING_PLIES = 4
DRAWN_AT_ONCE = 256
DEFAULT_BOOK_PLIES, MAX_BOOK_MEGABYTES = 20, 32
LINES_CHECKED = 1000  # of a book, even if fewer are needed
# In quotes as EPD has them, in braces as PGN does, or to the end of the line.
COMMENT = re.compile(r'"[^"]*"|\{[^}]*\}|(?:[#;]|(?<!\S)//).*')
# A spreadsheet's cells. Its quotes and semicolons would otherwise turn moves into a comment.
MOVE_OR_FEN = r'(?:(?:[0-9]+\.+ ?)?\w[\w.+=-]{2,4}[0-9一二三四五六七八九](?![^\s,;"])|\w+/\w+/\w+/)'
QUOTED_CELL = re.compile(rf'(?:^|(?<=[\t,;])) *"({MOVE_OR_FEN}[^"]*)"')
CELL_AFTER_FEN = re.compile(rf"^(\S+/\S+ [wrb](?: -| [0-9]+)*)[\t,;] *(?={MOVE_OR_FEN})")
# Some games' moves hold commas, as 3,4 and x(0,1) do.
SEPARATOR = re.compile(rf";(?={MOVE_OR_FEN})|(?:(?<![0-9]),|,(?![0-9]))(?![^()]*\))")
HEADINGS = {"sep=", "opening", "openings", "line", "lines", "move", "moves", "fen", "position"}
RESULTS = ("1-0", "0-1", "1/2-1/2", "*")
MOVE_NUMBER = re.compile(r"(?<!\S)[0-9]+\.+")


@dataclass(frozen=True)
class Book:
    lines: Sequence[BookLine]
    plies: int = DEFAULT_BOOK_PLIES  # each line is cut to so many

    def digest(self) -> str:
        lines = [(line.fen, list(line.moves[: self.plies])) for line in self.lines]
        return hashlib.sha256(repr(lines).encode()).hexdigest()[:16]


def read_book(game: GameEntry, path: Path, plies: int) -> Book:
    """A file of the game's records, or of one opening a line."""
    if (recorded := game.recorded_lines(path, MAX_BOOK_MEGABYTES)) is not None:
        return Book(recorded, plies)
    text = read_text(path, limit_mb=MAX_BOOK_MEGABYTES)
    return parse_book(text.split("\n"), str(path), plies)


def parse_book(texts: Iterable[str], source: str, plies: int = DEFAULT_BOOK_PLIES) -> Book:
    """Each line is moves, a FEN or EPD, or `FEN moves ...`."""
    lines = []
    for number, text in enumerate(texts, start=1):
        plain = COMMENT.sub(" ", _without_cells(unicodedata.normalize("NFKC", text)))
        words = [word for word in MOVE_NUMBER.sub(" ", plain).split() if word not in RESULTS]
        words = list(
            itertools.dropwhile(("position", "fen", "startpos", "moves").__contains__, words)
        )
        place = f"{source}, line {number}"
        if words and words[0].count("/") > 2:
            # It follows the FEN's six fields at the latest. After that it is an EPD's own text.
            moves = words[words.index("moves") + 1 :] if "moves" in words[:7] else []
            side = [word for word in words[1:2] if word != "moves"]
            lines.append(BookLine(" ".join([words[0], *side]), moves, place))
        elif words and (lines or not _is_heading(words)):
            lines.append(BookLine("", words, place))
    if not lines:
        raise InputError(f"{source} holds no opening")
    return Book(lines, plies)


def _is_heading(words: Sequence[str]) -> bool:
    """A spreadsheet's first row. Excel may put its `sep=,` before that."""
    return all(word.lower() in HEADINGS for word in words)


def _without_cells(line: str) -> str:
    unquoted = QUOTED_CELL.sub(r"\1", line)
    return SEPARATOR.sub(" ", CELL_AFTER_FEN.sub(r"\1 moves ", unquoted))


def choose_openings(game: GameEntry, count: int, seed: int, book: Book | None) -> list[Opening]:
    """All differ until there are no more. Asking for more of them leaves the first as they were."""
    rules, rng = game.board_game(), np.random.default_rng(seed)
    found: dict[bytes, Opening] = {}
    wanted = max(count, LINES_CHECKED) if book else count
    for position, opening in _from_book(game, book, rng) if book else _random(rules, rng):
        found.setdefault(position, opening)
        if len(found) == wanted:
            break
    return list(itertools.islice(itertools.cycle(found.values() or [Opening()]), count))


def _random_lines(game: Game, count: int, rng: np.random.Generator) -> dict[bytes, Actions]:
    """By the position that each reaches."""
    env, rows = game.env(count), np.arange(count, dtype=np.int32)
    paths, now = np.zeros((count, OPENING_PLIES), np.uint16), env.observe(rows)
    for ply in range(OPENING_PLIES):
        paths[rows, ply] = actions = random_moves(now, rng)
        env.play(rows, actions)
        rows = rows[env.observe(rows).endings == 0]
        now = env.observe(rows)
    return {seen.tobytes(): paths[row] for row, seen in zip(rows, now.observations, strict=True)}


def _random(game: Game, rng: np.random.Generator) -> Iterator[tuple[bytes, Opening]]:
    seen: set[bytes] = set()
    while True:
        lines = _random_lines(game, DRAWN_AT_ONCE, rng)
        if lines.keys() <= seen:
            return
        seen.update(lines)
        yield from ((key, Opening("", tuple(path.tolist()))) for key, path in lines.items())


def _from_book(
    game: GameEntry, book: Book, rng: np.random.Generator
) -> Iterator[tuple[bytes, Opening]]:
    """A line whose game is over, such as a short game in a collection, is passed over."""
    rules, finished = game.board_game(), []
    for line in (book.lines[index] for index in rng.permutation(len(book.lines))):
        try:
            opening = game.opening(line.fen, line.moves[: book.plies])
        except InputError as error:
            raise InputError(f"{line.place}: {error}") from None
        now = begin_at(rules, [opening]).observe(ROW)
        if now.endings[0]:
            finished.append(line)
        else:
            yield now.observations.tobytes() + now.players.tobytes(), opening
    if len(finished) == len(book.lines):
        hint = "; lower --book-plies" if finished[0].moves else ""
        raise InputError(
            f"{finished[0].place}: the game has ended, and no other line goes on{hint}"
        )
