"""Finds a pattern's matches in a text that is read a block at a time."""

import re
from collections.abc import Iterable, Iterator

from sparring.errors import InputError

LOOKAHEAD, LOOKBEHIND = 2**18, 100  # characters; the first is over the longest comment
MAX_GAME_MEGABYTES = 16


class Scanner:
    """A match's `string` holds the text around it, which begins `offset` characters in."""

    def __init__(self, pattern: re.Pattern[str], blocks: Iterable[str]) -> None:
        self.offset = 0
        self._pattern, self._blocks = pattern, iter(blocks)
        self._text = ""
        self._position = self._game_start = 0
        self._has_all = False

    def __iter__(self) -> Iterator[re.Match[str]]:
        while True:
            found = self._pattern.search(self._text, self._position)
            horizon = len(self._text) - LOOKAHEAD
            if found and (self._has_all or found.start() < horizon):
                self._position = found.end()
                yield found
            elif self._has_all:
                return
            else:
                self._position = max(self._position, horizon)
                self._read_on()

    def skip_to(self, position: int) -> None:
        """A position in the latest match's `string`."""
        self._position = max(self._position, position)

    def note_new_game(self) -> None:
        self._game_start = self.offset + self._position

    def _read_on(self) -> None:
        if self.offset + len(self._text) - self._game_start > MAX_GAME_MEGABYTES * 2**20:
            raise InputError(f"its text is over the limit of {MAX_GAME_MEGABYTES} MB for one game")
        block, done = next(self._blocks, None), max(self._position - LOOKBEHIND, 0)
        self._text, self._has_all = self._text[done:] + (block or ""), block is None
        self.offset, self._position = self.offset + done, self._position - done
