"""Players that misbehave."""

import os
import shlex
import sys
import time
from dataclasses import dataclass

from sparring.games.player import MatchKind, Player
from sparring.players.specs import BaselineSpec

ENGINE = """import os, re, sys, time, pyffish
def shifted(text, by):
    return re.sub("[0-9]+", lambda rank: str(int(rank[0]) + by), text)
fault = ""
for line in sys.stdin:
    print(line, end="", file=open(sys.argv[0] + ".log", "a"))
    if line.startswith("setoption name Fault"):
        fault = line.split()[-1]
    elif line.startswith("position"):
        fen, _, moves = line.removeprefix("position fen ").strip().partition(" moves ")
    elif line.startswith("go"):
        if fault == "crash":
            exit("out of memory")
        time.sleep({"hang": 100, "slow": 0.3}.get(fault, 0))
        best = shifted(max(pyffish.legal_moves("xiangqi", fen, shifted(moves, 1).split())), -1)
        print("bestmove", "a0a9" if fault == "illegal" else best)
    elif line == "uci\\n":
        print("option name Fault type combo default no var crash var hang var illegal var slow")
        print("option name Hash type spin default 1 min 1 max 64")
        print("option name Log File type string default\\nuciok")
    elif line == "isready\\n":
        print("readyok")
"""
SCRIPTED_ENGINE = """import os, sys, time
{at_start}
for line in sys.stdin:
    print(line, end="", file=open(sys.argv[0] + ".log", "a"))
    if line.startswith("position"):
        fen, _, played = line.removeprefix("position fen ").strip().partition(" moves ")
        played = played.split()
    elif line.startswith("go"):
        {on_go}
    elif line == "quit\\n":
        break
    else:
        print({{"ucci": {greeting!r} + "ucciok", "isready": "readyok"}}.get(line.strip(), "info"))
"""


def faulty_engine(folder):
    """Its commands, and the file in which it keeps what it is told."""
    (script := folder / "engine.py").write_text(ENGINE)
    return {"e": [sys.executable, "-u", str(script)]}, folder / "engine.py.log"


def scripted_engine(folder, on_go, *, name="e", greeting="", at_start=""):
    """The same for a UCCI engine. `on_go` is one line, and has the `fen` and what was `played`."""
    source = SCRIPTED_ENGINE.format(on_go=on_go, greeting=greeting, at_start=at_start)
    (script := folder / f"{name}.py").write_text(source)
    return {name: [sys.executable, "-S", "-u", str(script)]}, folder / f"{name}.py.log"


def following(moves):
    """An `on_go` that plays its side of these moves, and then gives no move."""
    return f'print("bestmove", *{moves.split()!r}[len(played) :][:1])'


def engine_flags(*engines):
    return [f"--engine={name}={shlex.join(words)}" for e in engines for name, words in e.items()]


class Faulty(Player):
    def __init__(self, fault):
        self.fault = fault

    def act(self, turn):
        if self.fault == "raises":
            raise ValueError("a bug")
        if self.fault == "dies":
            os._exit(3)
        time.sleep(100 * (self.fault == "hangs"))
        return [77] * len(turn.rows) if self.fault == "cheats" else None


@dataclass(frozen=True)
class FaultySpec(BaselineSpec):
    @property
    def kinds(self):
        return list(MatchKind)

    def start(self, seat):
        return Faulty(self.name)


def faulty(fault):
    return FaultySpec(fault, fault, {})
