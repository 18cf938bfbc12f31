"""The conversation with an outside Xiangqi engine, over UCCI or UCI."""

import re
from collections.abc import Callable, Mapping, Sequence

from sparring.errors import InputError
from sparring.games.clock import TimeLeft
from sparring.games.player import Cause
from sparring.players.engines.options import EngineOptions
from sparring.players.engines.process import EngineError, EngineProcess

GREETING_SECONDS, STARTUP_SECONDS = 3, 60
OVERTIME_SECONDS = 1  # that an engine is waited for once its clock has run out
LONGEST_THOUGHT = 5  # times the silence that is allowed, for an engine that keeps reporting
LIMITS = ("depth", "nodes", "movetime")
FAIRY_NAME = re.compile(r"id name Fairy-Stockfish(?: (?:dev-)?([0-9]+))?")
FAIRY_LEARNED_CHASES = "220422"  # YYMMDD, after its release 14


class EngineSession:
    """Its constructor starts the engine, greets it and sets its options."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        options: Mapping[str, int],
        own_options: EngineOptions,
        move_timeout: float,
        on_wait: Callable[[], None],
    ) -> None:
        self._name = name
        self._options = options
        self._move_timeout = move_timeout
        self._engine = EngineProcess(name, command, on_wait)
        try:
            greeting = self._greeting()
            fairy = next(filter(None, map(FAIRY_NAME.match, greeting)), None)
            self.knows_chases = not fairy or _is_recent_fairy(fairy[1] or "")
            self._speaks_ucci = "uciok" not in greeting
            # Both of these take UCI's commands and milliseconds in UCCI too, unannounced.
            is_sparring = any(line.startswith("id name Sparring") for line in greeting)
            self._knows_uci = not self._speaks_ucci or bool(fairy) or is_sparring
            has_milliseconds = any(line.startswith("option usemillisec ") for line in greeting)
            self._ticks_a_second = 1000 if self._knows_uci or has_milliseconds else 1
            if self._ticks_a_second == 1 and options.get("movetime", 0) % 1000:
                raise InputError(
                    f"the engine {name} counts in whole seconds; give a movetime such as 1000"
                )
            has_variants = not self._speaks_ucci and any("UCI_Variant" in x for x in greeting)
            self._first_rank = 1 if has_variants else 0
            if has_milliseconds:
                self._engine.say("setoption usemillisec true")
            if has_variants:
                self._engine.say("setoption name UCI_Variant value xiangqi")
            self._set_options(greeting, own_options)
        except BaseException:
            self.close()
            raise

    def forget(self) -> None:
        """Its last game, with all that it has in its hash table."""
        self._engine.say("ucinewgame" if self._knows_uci else "setoption newgame", "isready")
        self._engine.expect("readyok", seconds=STARTUP_SECONDS)

    def best_move(self, fen: str, history: Sequence[str], left: TimeLeft | None) -> str:
        """Its answer with ranks from 0, which may be no move at all."""
        moves = f" moves {_renumbered(' '.join(history), self._first_rank)}" if history else ""
        black_moves = (fen.split()[1] == "b") != len(history) % 2
        self._engine.say(f"position fen {fen}{moves}", self._go(left, black_moves))
        if left:
            silence = seconds = left.own + OVERTIME_SECONDS
        else:
            movetime = self._options.get("movetime", 0) / 1000
            silence = movetime + self._move_timeout
            seconds = movetime + LONGEST_THOUGHT * self._move_timeout
        lines = self._engine.expect("bestmove", "nobestmove", seconds=seconds, silence=silence)
        keyword, *words = lines[-1].split()
        if keyword == "nobestmove" or not words:
            return keyword
        return _renumbered(words[0], -self._first_rank)

    def failure(self, what: str, cause: Cause) -> EngineError:
        return self._engine.failure(what, cause)

    def close(self) -> None:
        self._engine.close()

    def _greeting(self) -> list[str]:
        """What it declared in the protocol that it is left in. UCCI is tried first, since its
        ranks are always 0 to 9."""
        engine = self._engine
        engine.say("ucci", "isready")
        if engine.listen("ucciok", "readyok", seconds=GREETING_SECONDS) == "ucciok":
            lines = engine.take_lines()
            engine.expect("readyok", seconds=STARTUP_SECONDS)
            return lines
        engine.say("uci")
        lines = engine.expect("uciok", "ucciok", seconds=STARTUP_SECONDS)
        if lines[-1] == "uciok":
            return lines
        # It was only slow to load. If it knows UCI as well, it has now changed to that.
        engine.expect("readyok", seconds=STARTUP_SECONDS)
        engine.say("isready")
        later = engine.expect("readyok", seconds=STARTUP_SECONDS)
        return later if "uciok" in later else lines

    def _set_options(self, greeting: Sequence[str], own_options: EngineOptions) -> None:
        if "skill" in self._options:
            if not any(re.search("Skill.Level", line) for line in greeting):
                raise InputError(f"the engine {self._name} has no Skill Level; leave out skill=")
            option = "Skill_Level" if self._speaks_ucci else "name Skill Level value"
            self._engine.say(f"setoption {option} {self._options['skill']}")
        self._engine.say(*own_options.commands(self._name, greeting, ucci=self._speaks_ucci))
        self._engine.say("isready")
        self._engine.expect("readyok", seconds=STARTUP_SECONDS)

    def _go(self, left: TimeLeft | None, black_moves: bool) -> str:
        terms = {key: self._options[key] for key in LIMITS if key in self._options}
        if "movetime" in terms and not self._knows_uci:
            # A clock with one move to go is the nearest.
            ticks = terms.pop("movetime") * self._ticks_a_second // 1000
            terms |= {"time": ticks, "movestogo": 1}
        elif left:
            terms |= self._clock_terms(left, black_moves)
        return " ".join(["go", *(f"{key} {value}" for key, value in terms.items())])

    def _clock_terms(self, left: TimeLeft, black_moves: bool) -> dict[str, int]:
        """Rounded down, so that it never counts on time that it lacks; but 0 means no clock."""
        own = max(int(self._ticks_a_second * left.own), 1)
        other = max(int(self._ticks_a_second * left.opponent), 1)
        gain = int(self._ticks_a_second * left.increment)
        period = {"movestogo": left.moves_to_go} if left.moves_to_go else {}
        if self._speaks_ucci:
            return {
                "time": own,
                **period,
                "increment": gain,
                "opptime": other,
                "oppincrement": gain,
            }
        red, black = (other, own) if black_moves else (own, other)
        return {"wtime": red, "btime": black, "winc": gain, "binc": gain, **period}


def _is_recent_fairy(version: str) -> bool:
    """A release has a number, and any other build its date as DDMMYY."""
    if len(version) == 6:
        return version[4:] + version[2:4] + version[:2] >= FAIRY_LEARNED_CHASES
    return int(version or 0) > 14


def _renumbered(moves: str, shift: int) -> str:
    if not shift or moves == "0000":
        return moves
    return re.sub("[0-9]{1,2}", lambda rank: str(int(rank[0]) + shift), moves)
