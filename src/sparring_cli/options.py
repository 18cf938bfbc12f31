"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option


class Form(StrEnum):
    text = "text"
    json = "json"


LogFormat = Annotated[Form, Option(envvar="SPARRING_LOG_FORMAT", help="Of the services' logs.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int | None, Option(envvar="SPARRING_SEED", help="Short for --set seed=S.")]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set", envvar="SPARRING_SET", metavar="KEY=VALUE", help="Change a setting; repeatable."
    ),
]
Learners = Annotated[
    int | None,
    Option(
        envvar="SPARRING_LEARNERS",
        min=1,
        max=64,
        help="Data-parallel ranks of the learner, on this machine.",
    ),
]
Model = Annotated[
    str | None,
    Option(envvar="SPARRING_MODEL", metavar="CHECKPOINT", help="Weights to start a new run from."),
]
EngineDefinitions = Annotated[
    list[str] | None,
    Option(
        "--engine",
        envvar="SPARRING_ENGINE",
        metavar="NAME=COMMAND",
        help="Name a UCI or UCCI engine as a player; repeatable.",
    ),
]
LlmDefinitions = Annotated[
    list[str] | None,
    Option(
        "--llm",
        envvar="SPARRING_LLM",
        metavar="NAME=URL",
        help="Name a chat server, so that NAME:model=ID is a player; repeatable.",
    ),
]
Judge = Annotated[
    str | None, Option(metavar="RUN", help="Board games: a run that says what each move cost.")
]
Kept = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="DIR",
        help="Keep it there; the same one resumes.  [default: with an LLM or a judge, a new one]",
    ),
]
Simulations = Annotated[int, Option(min=1, max=20_000, help="A move, in board games.")]
Game = Annotated[str | None, Option(help="Or its preset, where no player says which.")]
Clock = Annotated[
    str | None,
    Option(metavar="SECONDS+INCREMENT", help="Each side's time, as in 10+0.1, 1:30+1 or 40/60."),
]
Book = Annotated[
    Path | None, Option(metavar="FILE", help="Openings: PGN, or a FEN or moves on each line.")
]
BookPlies = Annotated[int, Option(min=0, help="Each line of the book is cut to so many.")]
MoveTimeout = Annotated[
    float, Option(metavar="SECONDS", help="An engine that is silent for so long forfeits.")
]
Workers = Annotated[
    int | None,
    Option(min=1, help="Processes that play.  [default: one a core, if that is quicker]"),
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="Where it is kept; the same one resumes.")
]
Ranks = Annotated[
    str | None,
    Option(metavar="0-9|1-10", help="How ranks count in a game that is legal both ways."),
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        parser=str.lower,
        help="utf-8, utf-16, gbk, big5 or windows-1252.  [default: detected]",
    ),
]
