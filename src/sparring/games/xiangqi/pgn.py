"""Reads PGN with ICCS moves, and judges each game's final position by the rules."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sparring.errors import InputError, quoted
from sparring.games.xiangqi.game import Xiangqi
from sparring.games.xiangqi.notation import ICCS, START_FEN, format_fen, parse_fen
from sparring.text_files import read_text

MAX_MEGABYTES, MAX_NESTING = 16, 100
DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-")
QUOTES = dict.fromkeys(map(ord, "\u201c\u201d"), '"')
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"), " ")
TOKEN = re.compile(
    r"""
      \[ [ \t]* (?P<tag>\w{1,100}) [ \t]* "(?P<value>(?:\\.|[^\\\n]){0,2000}?)" [ \t]* \]
    | (?P<comment> \{[^}]*\} | ;[^\n]* | ^%[^\n]* )
    | (?P<unclosed> \{ )
    | (?P<result> 1-0 | 0-1 | 1[/\u2044]2-1[/\u2044]2 | \* )
    | (?P<noise> [0-9]{1,9}(?:\.+|(?=\s|$)) | \.+ | \$[0-9]+ | [!?+\#,]+ )
    | (?P<bracket> [()] )
    | (?P<word> [^\s(){;!?\#,]+ )
    """,
    re.VERBOSE | re.MULTILINE,
)


@dataclass(frozen=True)
class Record:
    start_fen: str
    moves: list[str]
    result: str  # as the rules judge the final position: "*" if play could go on
    reason: str | None
    tags: dict[str, str]


@dataclass
class _Draft:
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    numbered: bool = False
    ended: bool = False


def read_records(path: Path) -> list[Record]:
    if path.suffix.lower() in (".xqf", ".cbr"):
        raise InputError(f"{path}: only PGN with ICCS moves can be read")
    text = unicodedata.normalize("NFKC", read_text(path, limit_mb=MAX_MEGABYTES))
    records: list[Record] = []
    try:
        for draft in _drafts(text.translate(DASHES | QUOTES | INVISIBLE)):
            records.append(_judged(draft))
    except InputError as error:
        raise InputError(f"{path}, game {len(records) + 1}: {error}") from None
    if not records:
        raise InputError(f"{path} holds no game: it has neither tags nor ICCS moves")
    return records


def _drafts(text: str) -> Iterator[_Draft]:
    """Each game's main line. Stray text is passed over only before a game and after its result."""
    draft, depth, prose_end = _Draft(), 0, 0
    for token in TOKEN.finditer(text):
        kind, word = token.lastgroup, token[0].rstrip("+")
        is_tag, is_move = kind == "value", kind == "word" and bool(ICCS.fullmatch(word))
        if is_move and token.start() < prose_end and _is_alone(token):
            continue
        begins = is_tag and (draft.moves or token["tag"] in draft.tags)
        if not depth and (begins or (draft.ended and (is_tag or is_move))):
            yield draft
            draft = _Draft()
        within = bool(draft.tags or draft.moves or draft.numbered) and not draft.ended
        if is_tag and not depth:
            prose_end = 0
            draft.tags[token["tag"]] = re.sub(r'\\(["\\])', r"\1", token["value"])
        elif is_move and not depth:
            prose_end = 0
            draft.moves.append(word.replace("-", "").lower())
        elif kind == "word" and word.upper().startswith("[FEN"):
            raise InputError('the FEN tag should look like [FEN "..."], on one line')
        elif not within:
            # A first move number begins a game, so that a bad first move is not taken for a title.
            draft.numbered |= word == "1." and not draft.ended
            if word == "1.":
                prose_end = 0
            elif kind == "word" and token.start() >= prose_end:
                prose_end = text.find("\n", token.end()) % (len(text) + 1)
        elif kind == "unclosed":
            raise InputError("a comment's { is never closed")
        elif kind == "bracket":
            depth += 1 if word == "(" else -1
            if not 0 <= depth <= MAX_NESTING:
                raise InputError(f"a ) closes nothing, or variations nest over {MAX_NESTING} deep")
        elif kind == "result" and not depth:
            draft.ended = True
        elif kind == "word" and not depth:
            raise InputError(
                f"ply {len(draft.moves) + 1}: {quoted(word)} is not an ICCS move such as h2e2"
            )
    if depth:
        raise InputError("a variation's ( is never closed")
    if draft.tags or draft.moves:
        yield draft


def _is_alone(move: re.Match[str]) -> bool:
    """A sentence may mention a move; with another after it, it is the start of a game."""
    following = TOKEN.search(move.string, move.end())
    return not following or not ICCS.fullmatch(following[0].rstrip("+"))


def _judged(draft: _Draft) -> Record:
    fen = next((value for tag, value in draft.tags.items() if tag.upper() == "FEN"), "").strip()
    start = format_fen(parse_fen(fen or START_FEN))
    game = Xiangqi()
    tables = game.tables(1)
    tables.set_up(0, start, draft.moves)
    final = tables.look(np.zeros(1, np.int32))
    reason = game.endings[final.endings[0]] or None
    for_red = final.results[0] * (1 - 2 * final.players[0])
    result = ("1/2-1/2", "1-0", "0-1")[for_red] if reason else "*"
    return Record(start, draft.moves, result, reason, draft.tags)
