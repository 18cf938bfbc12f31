"""What an LLM is asked, and how its answer is read. It is the same for every model."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from sparring.errors import quoted
from sparring.games.situation import Situation, move_name

VERSION = 1
"""Raise it when a prompt changes, so that games under two prompts are never mixed."""

ATTEMPTS = 4  # the first, and three retries
REQUEST = "Think as long as you need. Then end your reply with this line, with your move for X:"
ANSWER = re.compile(
    r"final answer[*_]*"
    r"(?:\s*[:\uff1a]|(?P<prose>[ \t]+is\b|[ \t]+[-\u2013\u2014] |[ \t]*$)[*_]*[ \t]*:?)"
    r"(?:[*_]+(?=\s))?\s*",
    re.IGNORECASE | re.MULTILINE,
)
BOXED = re.compile(r"\\boxed\{(?:[^{}]|\{[^{}]*\})*\}")  # how reasoning models mark an answer
# A code fence's language, bold, backticks, and the ending that Minerva's prompts taught many.
DECORATION = re.compile(r"```[a-z]+(?=\n(?!```))|\*\*|__|`| I hope it is correct\.")
LONGEST_ANSWER = 1000  # characters
FULL_STOPS = ".!\u3002\uff01"
WRAPPERS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"\$\$(.*)\$\$",
        r"\$(.*)\$",
        r"\\\[(.*)\\\]",
        r"\\\((.*)\\\)",
        r"\\(?:boxed|text|textbf|texttt|mathbf|mathrm|mathtt)\{(.*)\}",
        r"<(?:move|answer|action)>(.*)</(?:move|answer|action)>",
        r"\*(.*)\*",
        r"_(.*)_",
        r"\((.*)\)",
        r"\[(.*)\]",
        r'"(.*)"',
        r"'(.*)'",
        r"[\u201c\u2018\u300c\uff08](.*)[\u201d\u2019\u300d\uff09]",
    )
]
"""What may stand around a move, in any number of layers."""
BLOCK = re.compile(r"\$\$.*?\$\$|\\\[.*?\\\]|<(move|answer|action)>.*?</\1>", re.DOTALL)
"""A wrapper that may take several lines."""
MOST_LAYERS = 12
CUT_OFF = "it was cut off at its limit of tokens, before any `Final answer: X`"


class Reading(NamedTuple):
    action: int | None
    move: str = ""
    refusal: str = ""  # why there is no action


def prompt_for(situation: Situation, *, legal_moves: bool, refusal: str = "") -> str:
    lines = [situation.rules, "", situation.view]
    if situation.history is not None:
        lines.append(f"Moves so far: {', '.join(situation.history) or 'none'}")
    if legal_moves:
        lines.append(f"Legal moves: {', '.join(situation.moves)}")
    if refusal:
        lines += ["", f"Your last reply here was refused: {refusal}."]
    return "\n".join([*lines, "", REQUEST, "Final answer: X"])


def read_answer(reply: str, situation: Situation, finish_reason: str = "") -> Reading:
    spoken = DECORATION.sub("", without_thinking(reply))
    missing = "it had no line `Final answer: X` outside its thinking"
    reading = Reading(None, refusal=CUT_OFF if finish_reason == "length" else missing)
    for found in reversed(list(ANSWER.finditer(spoken))):
        said = move_name(_first_line(spoken[found.end() : found.end() + LONGEST_ANSWER]))
        named = _reading_of(said, situation) if said else reading
        # "The final answer is" may also begin a remark on an answer that was given before it.
        if named.action is not None or not found["prose"]:
            return named
    boxed = BOXED.findall(spoken) if finish_reason != "length" else []
    return _reading_of(move_name(boxed[0]), situation) if len(set(boxed)) == 1 else reading


def _reading_of(said: str, situation: Situation) -> Reading:
    for text in itertools.islice(_unwrapped(said), MOST_LAYERS):
        # Case tells chess's bxc3 from Bxc3, so it is ignored only where that leaves no doubt.
        alike = [move for move in situation.moves if move.casefold() == text.casefold()]
        if text in alike or len(alike) == 1:
            move = text if text in alike else alike[0]
            return Reading(situation.moves[move], move)
        if (action := situation.unlisted(text)) is not None:
            return Reading(action, text)
    return Reading(None, refusal=f"{quoted(said, 40)} is not a legal move")


def _first_line(text: str) -> str:
    block = BLOCK.match(text)
    end = block.end() if block else 0
    return text[:end] + text[end:].partition("\n")[0]


def _unwrapped(text: str) -> Iterator[str]:
    """The text, and then less of it each time: without a last full stop, or a wrapper."""
    while text:
        yield text
        if text[-1] in FULL_STOPS:
            text = text.rstrip(FULL_STOPS).rstrip()
            continue
        wrapped = next(filter(None, (wrapper.fullmatch(text) for wrapper in WRAPPERS)), None)
        text = wrapped[1].strip() if wrapped else ""


def without_thinking(reply: str) -> str:
    """A template may open the block itself, and a reply that is cut off never closes it."""
    spoken: list[str] = []
    for part in reply.split("</think>")[:-1]:
        before, opened, _ = part.partition("<think>")
        spoken = [*spoken, before] if opened else []
    return "\n".join([*spoken, reply.rpartition("</think>")[2].partition("<think>")[0]])
