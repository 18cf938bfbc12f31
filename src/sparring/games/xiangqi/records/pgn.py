"""Reads PGN's main lines, in any of the three notations."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from sparring.errors import InputError
from sparring.games.xiangqi.notation import ICCS
from sparring.games.xiangqi.records.descriptive import CHINESE, NUMERALS, WXF
from sparring.games.xiangqi.records.replay import RESULTS, Record, Replay

MAX_NESTING = 100
SPOKEN_RESULTS = {
    "红[方先]?[胜勝]|紅[方先]?勝|黑方?负": "1-0",
    "黑[方先]?[胜勝]|[红紅][方先]?[负負]": "0-1",
}
SPOKEN_RESULTS["[红紅]先和|和[棋局]?"] = "1/2-1/2"
DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-")
QUOTES = dict.fromkeys(map(ord, "\u201c\u201d"), '"')
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"), " ")
TOKEN = re.compile(
    r"""
      \[ [ \t]* (?P<tag>\w{1,100}) [ \t]* "(?P<value>(?:\\.|[^\\\n]){0,2000}?)" [ \t]* \]
    | (?P<comment> \{[^}]{0,1000000}+\} | ;[^\n]* | ^%[^\n]* )
    | (?P<unclosed> \{ )
    | (?P<move> CHINESE | (?:WXF)(?![0-9A-Za-z.]|[-+=][1-9]) )
    | (?P<result> 1-0 | 0-1 | 1[/\u2044]2-1[/\u2044]2 | \* | (?:SPOKEN)(?!\w) )
    | (?P<noise> [0-9]{1,9}(?:[.、。]+|(?=\s|$)) | [.、。]+ | \$[0-9]+ | [!?+\#,]+ )
    | (?P<bracket> [()] )
    | (?P<word> [^\s(){;!?\#,]+ )
    """.replace("CHINESE", CHINESE)
    .replace("WXF", WXF)
    .replace("SPOKEN", "|".join(SPOKEN_RESULTS)),
    re.VERBOSE | re.MULTILINE,
)


@dataclass
class _Draft:
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    numbered: bool = False
    ending: str = ""


def normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(DASHES | QUOTES | INVISIBLE)


def parse_pgn(text: str) -> Iterator[Record]:
    return map(_judged, _drafts(normalised(text)))


def _drafts(text: str) -> Iterator[_Draft]:
    """Each game's main line. Stray text is passed over only before a game and after its result."""
    draft, depth, prose_end, strays = _Draft(), 0, 0, 0
    for token in TOKEN.finditer(text):
        kind, word = token.lastgroup, token[0].rstrip("+")
        is_tag, is_move = kind == "value", _is_move(token)
        within = bool(draft.tags or draft.moves or draft.numbered) and not draft.ending
        if is_move and not within and _is_mentioned(token, in_prose=token.start() < prose_end):
            continue
        begins = is_tag and (draft.moves or token["tag"] in draft.tags)
        if not depth and (begins or (draft.ending and (is_tag or is_move))):
            yield draft
            draft = _Draft()
        if is_tag and not depth:
            prose_end = 0
            draft.tags[token["tag"]] = re.sub(r'\\(["\\])', r"\1", token["value"])
        elif is_move and not depth:
            prose_end = 0
            draft.moves.append(word.replace("-", "").lower() if kind == "word" else word)
        elif kind == "word" and word.upper().startswith("[FEN"):
            raise InputError('the FEN tag should look like [FEN "..."], on one line')
        elif kind == "unclosed" and (within or (strays := strays + 1) > MAX_NESTING):
            raise InputError("a comment's { is never closed, or it is over a million characters")
        elif not within:
            # A first move number begins a game, so that a bad first move is not taken for a title.
            draft.numbered |= word == "1." and not draft.ending
            if word == "1.":
                prose_end = 0
            elif kind == "word" and token.start() >= prose_end:
                prose_end = text.find("\n", token.end()) % (len(text) + 1)
        elif kind == "bracket":
            depth += 1 if word == "(" else -1
            if not 0 <= depth <= MAX_NESTING:
                raise InputError(f"a ) closes nothing, or variations nest over {MAX_NESTING} deep")
        elif kind == "result" and not depth:
            draft.ending = word
        elif kind == "word" and not depth:
            draft.moves.append(word)  # to be refused in its turn, after any earlier mistake
            break
    if depth:
        raise InputError("a variation's ( is never closed")
    if draft.tags or draft.moves:
        yield draft


def _is_move(token: re.Match[str]) -> bool:
    iccs = token.lastgroup == "word" and ICCS.fullmatch(token[0].rstrip("+"))
    return bool(iccs) or token.lastgroup == "move"


def _is_mentioned(move: re.Match[str], *, in_prose: bool) -> bool:
    """A sentence may mention a move; with another after it, it is the start of a game."""
    following = TOKEN.search(move.string, move.end())
    if following and _is_move(following):
        return False
    gap = move.string[move.end() : following.start()] if following else "\n"
    opens_prose = following and following.lastgroup == "word" and "\n" not in gap
    numbered = move.string[max(move.start() - 4, 0) : move.start()].rstrip().endswith("1.")
    return in_prose or bool(opens_prose and move.lastgroup == "move" and not numbered)


def _judged(draft: _Draft) -> Record:
    tags = {tag.upper(): value.strip() for tag, value in draft.tags.items()}
    replay = Replay(tags.get("FEN", ""))
    gap = _first_out_of_turn(draft.moves, int(replay.now.players[0]))
    for ply, move in enumerate(draft.moves):
        if ply == gap:
            raise InputError(
                f"ply {ply + 1}: {move} is written as the other side's; is one missing?"
            )
        replay.play(move)
    said = (_result(text) for text in (draft.ending, tags.get("RESULT", "")))
    return replay.record(draft.tags, next(filter(None, said), "*"))


def _first_out_of_turn(moves: list[str], first_side: int) -> int | None:
    """Red's numbers are Chinese and Black's Arabic, where a record has both. The same words often
    fit either side, so without this a game that had lost a move could read as another game."""
    styles = [None if move.isascii() else move[-1] not in NUMERALS for move in moves]
    if not {True, False} <= set(styles):
        return None
    wrong = [style not in (None, (ply + first_side) % 2) for ply, style in enumerate(styles)]
    return next((ply for ply in range(len(moves)) if all(wrong[ply : ply + 2])), None)


def _result(text: str) -> str:
    spoken = (result for words, result in SPOKEN_RESULTS.items() if re.fullmatch(words, text))
    return next(spoken, plain if (plain := text.replace("\u2044", "/")) in RESULTS else "")
