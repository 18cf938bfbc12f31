import queue
import random
import re
import subprocess
import sys

import psutil
import pytest

from benchmarks.referee import Contestant, RefereeClock, play_game
from sparring.runtime.machine import cores
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.xiangqi.records.replay import replayed
from sparring.xiangqi.uci import protocol
from sparring.xiangqi.uci.orders import FLAGS, NUMBERS, read_order
from sparring.xiangqi.uci.protocol import Engine
from tests.builders import tiny_model
from tests.known import DATA, cases
from tests.processes import SPARRING, program, sparring


class Console:
    def __init__(self):
        self.said = queue.SimpleQueue()
        self.engine = Engine(tiny_model(), self.said.put)

    def ask(self, *lines, until="bestmove"):
        for line in lines:
            self.engine.hear(line)
        replies = [self.said.get(timeout=200)]
        while not re.search(until, replies[-1]):
            replies.append(self.said.get(timeout=200))
        return replies


@pytest.fixture
def console():
    yield (opened := Console())
    opened.engine.finish(patient=False)


def talk(model, *lines):
    replies = sparring("engine", model, stdin="\r\n".join(lines)).stdout.splitlines()
    return [line for line in replies if not line.startswith(("id ", "option "))]


def test_the_most_threads_that_it_advertises_do_not_keep_it_from_answering(untrained):
    words = dying_with_parent([*SPARRING, "engine", str(untrained)])
    with psutil.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        try:
            print("setoption name Threads value 256", file=engine.stdin)
            print("go infinite", file=engine.stdin, flush=True)
            assert any(" pv " in line for line in engine.stdout)
            assert engine.num_threads() < 2 * cores() + 16  # libraries have a few of their own
            print("stop\nquit", file=engine.stdin, flush=True)
            assert "bestmove" in engine.stdout.read()
        finally:
            engine.kill()


def test_a_spec_gives_the_simulations_of_a_bare_go(untrained):
    *_, info, _ = talk(f"{untrained}:simulations=7", "uci", "go")
    assert " nodes 7 " in info


def test_the_engine_greets_counts_and_mates(untrained):
    perft, mate = cases("perft")[1], cases("mates")[0]
    replies = talk(
        untrained,
        *("ucci", "setoption usemillisec true", "", "isready"),
        *(f"position fen {perft['fen']}", "go perft 3"),
        *(f"position fen {mate['fen']}", "go nodes 200"),
        *(f"position fen {mate['fen']} moves {mate['solutions'][0]}", "go nodes 5"),
        *("quit", "isready"),
    )
    assert [line for line in replies if not line.startswith("info depth")] == [
        "ucciok",
        "readyok",
        f"Nodes searched: {perft['counts']['3']}",
        f"bestmove {mate['solutions'][0]}",
        "nobestmove",
        "bye",
    ]


def test_the_engine_reports_a_bad_position_and_does_not_answer_for_another(untrained):
    replies = talk(
        untrained,
        *("position startpos moves h2e2 h2e2", "go nodes 5", "position fen 9/9", "frobnicate"),
        "position startpos moves " + "b0c2 " * 20_000,
        *("position startpos moves" + " b0c2 b9c7 c2b0 c7b9" * 3, "go nodes x", "go nodes 50"),
    )
    expected = ["ply 2: h2e2 is not legal", "was refused", "nobestmove", "bad FEN", "frobnicate"]
    expected += ["65536 bytes", "whole number", "^bestmove ", "^bestmove "]
    said = [line for line in replies if not re.match(r"info (depth|string \d+ nodes)", line)]
    assert all(re.search(part, line) for part, line in zip(expected, said, strict=True))
    assert " nodes 50 " in replies[-2]


def test_a_line_without_the_word_position_sets_the_board(console):
    lines = (DATA / "field/cyclone_fen.uci").read_text().splitlines()
    assert console.ask(*lines)[-1] == "bestmove a4e4"
    fen = lines[2].removeprefix("fen ")
    for line in (
        fen,
        f"FEN {fen}",
        f"Position fen {fen}",
        f"position {fen}",
        f"fen {fen} moves a4a5 e9e8 a5a4 e8e9",
    ):
        assert console.ask("position startpos", line, "go nodes 100")[-1] == "bestmove a4e4"
    reply = console.ask("startpos moves h2e2", "go nodes 5")[-1]
    assert replayed("", ["h2e2", reply.split()[1]]).moves
    assert console.ask("moves h9g7", "go nodes 5")[-1] == "bestmove (none)"


def test_the_greeting_is_answered_before_numpy_is_imported(untrained):
    command = [sys.executable, "-X", "importtime", *SPARRING[1:], "engine", untrained]
    lines = subprocess.run(
        command, input=b"uci\nquit\n", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True
    ).stdout.decode()
    assert lines.index("uciok") < re.search(r"\| +numpy\n", lines).start()
    assert (lines.count("uciok"), "\nbye" in lines) == (1, False)


def test_a_missing_run_ends_the_engine_while_its_input_is_open(tmp_path):
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SPARRING, "engine", tmp_path / "none"], **pipes) as engine:
        assert engine.wait(120) == 2
        assert b"there is no run folder" in engine.stderr.read()


def test_a_spec_gives_the_time_of_a_bare_go():
    said = []
    (engine := Engine(tiny_model(), said.append, {"movetime": 40, "threads": 2})).hear("go")
    engine.finish()
    assert int(re.search(r" time (\d+)", said[-2])[1]) >= 40
    assert len(engine._engine._search._threads) == min(2, cores())


def test_an_option_out_of_range_is_brought_within_it_and_says_so(console, monkeypatch):
    monkeypatch.setattr(protocol, "memory_limit", lambda: 40 * 2**20)
    asked = "uci", "setoption name Hash value 99999999", "setoption name Threads value 0", "isready"
    assert console.ask(*asked, until="readyok")[-3:-1] == [
        "info string Hash is set to 20; here it is 16 to 20",
        f"info string Threads is set to 1; here it is 1 to {cores()}",
    ]


def test_a_deep_perft_is_counted_in_parts_and_can_be_stopped(console, monkeypatch):
    assert console.ask("go perft 7", "stop")[0] == "info string error: perft was stopped"
    monkeypatch.setattr(protocol, "PERFT_DEPTH_AT_ONCE", 1)
    for case in cases("perft")[:4]:
        replies = console.ask(f"position fen {case['fen']}", "go perft 3", until="Nodes")
        assert replies[-1] == f"Nodes searched: {case['counts']['3']}"


def test_multipv_gives_distinct_legal_lines_and_the_tree_is_kept_after_a_move(console):
    replies = console.ask("uci", "setoption name MultiPV value 3", "go nodes 2000")
    lines = [line.partition(" pv ")[2].split() for line in replies[-4:-1]]
    assert [re.search(r"multipv (\d)", line)[1] for line in replies[-4:-1]] == ["1", "2", "3"]
    assert len({line[0] for line in lines}) == 3
    assert replies[-1] == f"bestmove {lines[0][0]}"
    assert all(len(replayed("", line).moves) > 1 for line in lines)

    replies = console.ask(f"position startpos moves {lines[0][0]}", "go nodes 500")
    assert 10 < int(re.search(r"(\d+) nodes were kept", "".join(replies))[1]) < 2000
    assert replayed("", [lines[0][0], *replies[-4].partition(" pv ")[2].split()])
    assert "kept" not in "".join(console.ask("ucinewgame", "go nodes 5"))


def test_a_kept_tree_stays_sound_through_a_whole_game(console):
    moves, kept = [], 0
    while len(moves) < 60 and len(replayed("", moves).now.moves):
        replies = console.ask(f"position startpos moves {' '.join(moves)}", "go nodes 300")
        line = replies[-2].partition(" pv ")[2].split()
        assert replayed("", moves + line)
        moves, kept = moves + line[:2], kept + any("kept" in reply for reply in replies)
    assert kept > 3


@pytest.mark.parametrize("case", cases("mates")[:4], ids=lambda case: case["fen"])
def test_a_mate_is_found_and_counted_in_moves(console, case):
    replies = console.ask("uci", f"position fen {case['fen']}", "go nodes 20000")
    assert replies[-1].split()[1] in case["solutions"]
    moves, line = re.search(r"score mate ([1-3]) .* pv (.*)", replies[-2]).groups()
    assert len(line.split()) == 2 * int(moves) - 1
    assert replayed(case["fen"], line.split()).record({}).reason in ("checkmate", "stalemate")
    console.engine.hear("quit")
    assert console.said.empty()  # `bye` is UCCI's alone


@pytest.mark.parametrize(
    ("go", "release"),
    [("infinite", "stop"), ("depth infinite", "stop"), ("ponder time 100", "ponderhit")],
)
def test_an_open_search_answers_isready_and_moves_only_when_told(console, go, release):
    mate = cases("mates")[0]
    console.ask(f"position fen {mate['fen']}", f"go {go}", until="^info depth.* score 1000 ")
    assert all(line.startswith("info") for line in console.ask("isready", until="readyok")[:-1])
    assert console.ask(release)[-1] == f"bestmove {mate['solutions'][0]}"
    assert console.ask("position startpos", "go infinite", "stop")[-1].startswith("bestmove ")


def test_stop_is_heard_past_commands_that_wait_their_turn(console):
    console.ask("go depth 25", until="^info depth")
    assert console.ask("setoption MultiPV 2", "position startpos", "stop")[-1].startswith("bestm")
    assert " multipv 2 " in console.ask("go wtime 9000.5 movestogo -1 nodes 900")[-2]


def test_banned_moves_are_avoided_unless_there_is_no_other(console):
    lone = "position fen 3k5/9/9/9/9/9/9/9/p8/4K4 w"
    assert console.ask(lone, "banmoves e0e1", "go nodes 50")[-1] == "bestmove e0f0"
    assert console.ask(lone, "go nodes 50 searchmoves e0e1")[-1] == "bestmove e0e1"
    replies = console.ask(lone, "banmoves e0e1 e0f0 a0a1", "go nodes 0")
    assert "a0a1 is not legal" in replies[0]
    assert replies[-1] in ("bestmove e0e1", "bestmove e0f0")


@pytest.mark.parametrize(
    ("words", "unit", "least", "most"),
    [
        ("wtime 1000 btime 60000", 1, 1, 3),
        ("wtime 60000 btime 100 binc 5000", 1, 0, 0.05),
        ("btime -20", 1, -1, 0),
        ("time 60 increment 1", 1, 2, 4),
        ("time 60000 movestogo 1 opptime 1", 0.001, 30, 59),
        ("movetime 1000", 1, 1, 1),
    ],
)
def test_blacks_time_for_a_move_comes_from_its_own_clock(words, unit, least, most):
    assert least <= read_order(words.split(), 1, unit=unit, overhead=0.05, spec={}).seconds <= most


def test_any_commands_get_answers_and_leave_it_able_to_move(console):
    rng = random.Random(0)
    commands = "uci ucci isready position go go stop ponderhit banmoves setoption ucinewgame x"
    words = [*FLAGS, *NUMBERS, "startpos", "fen", "moves", "searchmoves", "h2e2", "a0a0", "name"]
    words += ["value", "MultiPV", "usemillisec", "0", "1", "-1", "9" * 30, "²", "\0", "9/9", "w"]
    for _ in range(1500):
        line = [rng.choice(commands.split()), *rng.choices(words, k=rng.randrange(5))]
        assert console.engine.hear(" ".join(line))
        console.engine.hear("stop")
    console.ask("position startpos", "isready", until="^$|readyok")
    console.engine.finish()
    while not console.said.empty():
        console.said.get()
    assert replayed("", console.ask("go nodes 3")[-1].split()[1:2]).moves


@pytest.mark.parametrize("protocol", ["uci", "ucci"])
def test_an_outside_referee_gets_only_legal_moves(untrained, protocol):
    ours, fairy = [*SPARRING, "engine", str(untrained)], [program("fairy-stockfish")]
    with Contestant(ours, protocol) as red, Contestant(fairy, "ucci") as black:
        assert play_game([red, black], RefereeClock(0.5, 0.01, enforced=False), []).fault is None
