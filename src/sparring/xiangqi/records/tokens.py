"""The words of a record, as PGN has them and as people type them."""

import re
import unicodedata
from collections.abc import Mapping

from sparring.errors import quoted
from sparring.xiangqi.records.coordinates import PIECE_SAN, SOLDIER_SAN, SQUARE_PAIR
from sparring.xiangqi.records.descriptive import CHINESE, NUMERALS, WXF

PLAINER = {
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-"),
    **dict.fromkeys(map(ord, "\u201c\u201d"), '"'),
    **dict.fromkeys(map(ord, "\ufeff\u200b\x1a"), " "),
    ord("\u2044"): "/",
}
# PGN's ; begins a comment, but Chinese has its own, which only separates.
PUNCTUATION = re.compile(f"\uff1b|(?<=[进進退平][{NUMERALS}1-9\uff11-\uff19]);")

# The lines above the moves, as dpxq and XQStudio write them and then as PlayOK does.
HEADERS = {"标题": "Title", "赛事": "Event", "地点": "Site", "日期": "Date", "轮次": "Round"}
HEADERS |= {"红方": "Red", "黑方": "Black", "布局": "Opening"}
HEADERS |= {"標題": "Title", "賽事": "Event", "地點": "Site", "輪次": "Round", "紅方": "Red"}
HEADERS |= {key.upper(): key for key in ("Red", "Black", "Result", "Date", "Event", "Site")}
FIRST_TAGS = tuple(f'\n[{tag} "' for tag in ("Game", "Event", "Red", "FEN"))

_RED, _BLACK, _WINS, _LOSES = "[红紅][方先]?", "黑[方先]?", "[胜勝]", "(?:[负負]|认输|認輸)"
SPOKEN_RESULTS = {
    f"{_RED}{_WINS}|{_BLACK}{_LOSES}|先{_WINS}": "1-0",
    f"{_BLACK}{_WINS}|{_RED}{_LOSES}|先{_LOSES}": "0-1",
    f"(?:{_RED}|先)?和[棋局]?|0\\.5-0\\.5": "1/2-1/2",
}
TAGGED_RESULTS = {"1-0|2-0": "1-0", "0-1|0-2": "0-1", "1/2-1/2|1-1": "1/2-1/2"}
_SPOKEN = "|".join(SPOKEN_RESULTS)
_RANK = "[1-9A-Za-z]{1,9}"
_KEY = "|".join(key for key in HEADERS if not key.isascii())
_WXF_KEY = "|".join(["FORMAT", *filter(str.isascii, HEADERS)])
_FIRST_MOVE = rf"(?<!\S)1[.、][ \t]*(?:{CHINESE}|{WXF}|{SQUARE_PAIR})"
# A paste may have lost its line breaks, so a header's value ends where anything else begins.
_VALUE = rf"(?:(?! (?:{_KEY}|[结結]果):|{_FIRST_MOVE}|(?:{_RANK}/){{9}})[^\n]){{0,2000}}"
_MOVE_END = r"(?=\+*(?:[\s(){};!?#,。、]|\Z))"
KINDS = {
    "tagged": r'\[[ \t]*(?P<tag>\w{1,100})[ \t]*"(?P<value>(?:\\.|[^\\\n]){0,2000}?)"[ \t]*\]',
    # A comment that runs into the next game's tags has lost its end.
    "comment": rf"\{{(?:(?!{'|'.join(map(re.escape, FIRST_TAGS))})[^}}]){{0,200000}}+\}}"
    r"|;[^\n]*|^%[^\n]*|(?<!\S)START[ \t]*\{",
    "unclosed": r"\{",
    "loose_fen": rf"(?:[^\s/]{{0,10}}[:=])?(?P<fen>(?:{_RANK}/){{9}}{_RANK}(?: [wrb]\b)?"
    r"(?: - - [0-9]+ [0-9]+)?)(?: moves\b)?",
    "loose_result": rf"[结結]果:[ \t]*(?P<said>{_SPOKEN}|1-0|0-1|1/2-1/2)",
    "header": rf"(?P<key>{_KEY})[ \t]*:(?P<text>{_VALUE})"
    rf"|^[ \t]*(?P<wxf_key>{_WXF_KEY})(?:[ \t]+|$)(?!{CHINESE}|{WXF})"
    r"(?P<wxf_text>[^;\n]{0,2000})",
    "diagram": r"(?:初始|开始)局面:",
    "footer": r"\}[ \t]*END\b|棋[谱譜]由[^\n]{0,200}|^[ \t]*[-=_]{8,200}[ \t]*$",
    "misplaced": r"\[(?i:FEN|DhtmlXQ_movelist\])",
    "date": r"(?:19|20)[0-9]{2}[-./][0-9]{1,2}[-./][0-9]{1,2}",
    "move": rf"{CHINESE}|(?:{WXF})(?![0-9A-Za-z.]|[-+=][1-9])",
    "squares": rf"(?:(?P<pair>{SQUARE_PAIR})|{PIECE_SAN}){_MOVE_END}",
    "soldier": rf"{SOLDIER_SAN}(?!,[0-9]){_MOVE_END}",
    "result": rf"1-0|0-1|1/2-1/2|\*|(?:{_SPOKEN})(?!\w)|\((?:{_SPOKEN})\)",
    "number": r"[0-9]{1,9}[.、。]+|第[0-9]{1,9}回合:?|^[ \t]*[0-9]{1,9}\)",
    "noise": r"[0-9]{1,9}(?=\s|$)|[.、。]+|\$[0-9]+|[!?+#,]+",
    "bracket": r"[()]",
    "word": r"[^\s(){;!?#,]+",
}
_ANY_KIND = "|".join(f"(?P<{kind}>{form})" for kind, form in KINDS.items())
TOKEN = re.compile(rf"(?=\S|^[ \t])(?:{_ANY_KIND})", re.MULTILINE)
NEXT_HEADER_OR_FIRST_MOVE = re.compile(
    rf"^[ \t]*(?:(?:{_KEY}):|(?P<first>{_FIRST_MOVE}))", re.MULTILINE
)
LONGEST_PREFACE = 20_000  # characters between a header and the first move

Token = re.Match[str]


def normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", PUNCTUATION.sub(" ", text)).translate(PLAINER)


def result_warnings(text: str) -> list[str]:
    """A few Chinese words in GBK can be taken for Big5, and the result would be lost unnoticed."""
    if text.isascii() or result_of(text) or text.strip() == "未知":
        return []
    return [f"the result {quoted(text)} is not understood; if it is garbled, save it as UTF-8"]


def result_of(text: str) -> str:
    """ "1-0", "0-1", "1/2-1/2", or "" if the text is none of them."""
    forms = (SPOKEN_RESULTS | TAGGED_RESULTS).items()
    return next((result for form, result in forms if re.fullmatch(form, text.strip("() "))), "")


def following(token: Token) -> tuple[str | None, bool]:
    """The next token's kind, and whether it is on the same line."""
    if not (found := TOKEN.search(token.string, token.end())):
        return None, False
    return found.lastgroup, "\n" not in token.string[token.end() : found.start()]


def number_of(token: Token) -> int:
    return int(token[0].strip(" \t.、。)第回合:"))


def is_decimal(number: Token) -> bool:
    return number.string[number.end() : number.end() + 1].isdigit()


def begins_line(token: Token) -> bool:
    before = token.string[max(token.start() - 100, 0) : token.start()]
    return before.rstrip(" \t").endswith("\n")


def has_prose_after(token: Token) -> bool:
    """On its line, itself included."""
    words = TOKEN.finditer(token.string, token.start(), line_end(token))
    return any(word.lastgroup in ("word", "unclosed") for word in words)


def precedes_first_move(token: Token) -> bool:
    end = token.end() + LONGEST_PREFACE
    ahead = NEXT_HEADER_OR_FIRST_MOVE.search(token.string, token.end(), end)
    return bool(ahead and ahead["first"])


def line_end(token: Token) -> int:
    end = token.string.find("\n", token.end())
    return len(token.string) if end < 0 else end


def tag_value(tags: Mapping[str, str], name: str) -> str:
    """Whatever the case in which the record wrote its name, which is given in capitals."""
    return {tag.upper(): value for tag, value in tags.items()}.get(name, "")
