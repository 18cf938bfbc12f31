"""The words of a record, as PGN has them and as people type them."""

import re
import unicodedata

from sparring.games.xiangqi.records.descriptive import CHINESE, NUMERALS, WXF

PLAINER = {
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-"),
    **dict.fromkeys(map(ord, "\u201c\u201d"), '"'),
    **dict.fromkeys(map(ord, "\ufeff\u200b\x1a"), " "),
    ord("\u2044"): "/",
}
# PGN's ; begins a comment, but Chinese has its own, which only separates.
PUNCTUATION = re.compile(f"\uff1b|(?<=[进進退平][{NUMERALS}1-9\uff11-\uff19]);")
WXF_BRACKETS = re.compile(r"^START\{(?=\s)|\}END$", re.MULTILINE)

_RED, _BLACK, _WINS, _LOSES = "[红紅][方先]?", "黑[方先]?", "[胜勝]", "(?:[负負]|认输|認輸)"
SPOKEN_RESULTS = {
    f"{_RED}{_WINS}|{_BLACK}{_LOSES}|先{_WINS}": "1-0",
    f"{_BLACK}{_WINS}|{_RED}{_LOSES}|先{_LOSES}": "0-1",
    f"(?:{_RED}|先)?和[棋局]?|0\\.5-0\\.5": "1/2-1/2",
}
TAGGED_RESULTS = {"1-0|2-0": "1-0", "0-1|0-2": "0-1", "1/2-1/2|1-1": "1/2-1/2"}
_SPOKEN = "|".join(SPOKEN_RESULTS)
_RANK = "[1-9A-Za-z]{1,9}"
KINDS = {
    "tagged": r'\[[ \t]*(?P<tag>\w{1,100})[ \t]*"(?P<value>(?:\\.|[^\\\n]){0,2000}?)"[ \t]*\]',
    # A comment that runs into the next game's tags has lost its end.
    "comment": r'\{(?:(?!\n\[(?:Game|Event|Red|FEN) ")[^}]){0,200000}+\}|;[^\n]*|^%[^\n]*',
    "unclosed": r"\{",
    "loose_fen": rf"(?:[^\s/]{{0,10}}[:=])?(?P<fen>(?:{_RANK}/){{9}}{_RANK}(?: [wrb]\b)?"
    r"(?: - - [0-9]+ [0-9]+)?)(?: moves\b)?",
    "loose_result": rf"[结結]果:[ \t]*(?P<said>{_SPOKEN}|1-0|0-1|1/2-1/2)",
    "move": rf"{CHINESE}|(?:{WXF})(?![0-9A-Za-z.]|[-+=][1-9])",
    "iccs": r"[a-iA-I][0-9]-?[a-iA-I][0-9](?=\+*(?:[\s(){;!?#,。、]|\Z))",
    "result": rf"1-0|0-1|1/2-1/2|\*|(?:{_SPOKEN})(?!\w)|\((?:{_SPOKEN})\)",
    "number": r"[0-9]{1,9}[.、。]+|第[0-9]{1,9}回合:?|^[ \t]*[0-9]{1,9}\)",
    "noise": r"[0-9]{1,9}(?=\s|$)|[.、。]+|\$[0-9]+|[!?+#,]+",
    "bracket": r"[()]",
    "word": r"[^\s(){;!?#,]+",
}
TOKEN = re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in KINDS.items()), re.MULTILINE)


def normalised(text: str) -> str:
    plain = unicodedata.normalize("NFKC", PUNCTUATION.sub(" ", text)).translate(PLAINER)
    return WXF_BRACKETS.sub("", plain) if "\nSTART{" in f"\n{plain}" else plain


def result_of(text: str) -> str:
    """ "1-0", "0-1", "1/2-1/2", or "" if the text is none of them."""
    forms = (SPOKEN_RESULTS | TAGGED_RESULTS).items()
    return next((result for form, result in forms if re.fullmatch(form, text.strip("() "))), "")
