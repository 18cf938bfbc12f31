"""Players that misbehave."""

import os
import sys
import time
from dataclasses import dataclass

from sparring.core.player import MatchKind, Player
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


def faulty_engine(folder):
    """Its commands, and the file in which it keeps what it is told."""
    (script := folder / "engine.py").write_text(ENGINE)
    return {"e": [sys.executable, "-u", str(script)]}, folder / "engine.py.log"


class Faulty(Player):
    def __init__(self, fault):
        self.fault = fault

    def act(self, turn):
        if self.fault == "raises":
            raise ValueError("a bug")
        if self.fault == "dies":
            os._exit(3)
        time.sleep(100 * (self.fault == "hangs"))
        return [7777] * len(turn.rows) if self.fault == "cheats" else None


@dataclass(frozen=True)
class FaultySpec(BaselineSpec):
    @property
    def kinds(self):
        return list(MatchKind)

    def start(self, seat):
        return Faulty(self.name)


def faulty(fault):
    return FaultySpec(fault, fault, {})
