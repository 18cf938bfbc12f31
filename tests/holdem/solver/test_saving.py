"""Solutions on disk."""

import itertools
import json
import signal
import subprocess
import zipfile

import numpy as np
import psutil
import pytest

import sparring
from sparring.holdem.solver.solving import SolveJob, SolveOptions
from tests.commands import command, command_json
from tests.holdem.solver.spots import CALLER, FLOP, RAISER, RIVER, flags
from tests.known import STORED_4, unpacked
from tests.processes import SPARRING, eventually

LINES = [], ["r600"], ["x", "x", "Ks"], ["r600", "call", "3d", "x", "x", "As", "x"]


@pytest.fixture(scope="module")
def solved():
    return sparring.solve(**FLOP, rake="5%,100", locks={"allin": "call:QQ,88; fold"}, target=0.01)


@pytest.fixture
def saved(solved, tmp_path):
    solved.save(path := tmp_path / "a.solution")
    return path


def never_called(_):
    pytest.fail("it was solved again")


def test_a_saved_solution_shows_the_same_without_solving(solved, saved, tmp_path):
    before = saved.read_bytes()
    opened = sparring.solve(load=saved, on_progress=never_called)
    opened.save(copy := tmp_path / "copy")
    for moves in LINES:
        assert sparring.solve(load=saved).to_dict(moves) == solved.to_dict(moves)
        assert command_json("solve", "--load", copy, "--moves", ",".join(moves)) == solved.to_dict(
            moves
        )
    assert saved.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.solution", "copy"]


def test_a_solve_that_is_stopped_and_goes_on_is_the_same_as_one_that_is_not(tmp_path):
    def solve(iterations, **options):
        counter = itertools.count(1)
        job = SolveJob(FLOP, SolveOptions(target=1e-5, **options))
        return job.run(lambda _: None, lambda: next(counter) == iterations)

    solve(7, output=tmp_path / "a")
    assert solve(5, output=tmp_path / "a").to_dict(LINES[-1]) == solve(12).to_dict(LINES[-1])


@pytest.mark.parametrize("bits", [None, 16])
def test_a_lower_target_solves_it_further_and_saves_that(solved, saved, bits):
    further = sparring.solve(load=saved, target=0.002, bits=bits)
    assert further.exploitability <= 2.4 < solved.exploitability
    assert sparring.solve(load=saved, target=0.005, on_progress=never_called).value == further.value
    with pytest.raises(sparring.InputError, match="solved further"):
        solved.save(saved)


def test_a_loaded_spot_with_another_lock_is_solved_anew_and_leaves_its_file(solved, saved):
    before = saved.read_bytes()
    changed = sparring.solve(load=saved, locks={"r600": "fold"})
    assert changed.value > solved.value + 50
    assert changed.at(["allin"]).locked.all()
    with pytest.raises(sparring.InputError, match="holds the solution of another spot"):
        sparring.solve(load=saved, locks={"r600": "fold"}, output=saved)
    assert saved.read_bytes() == before


def test_a_loaded_spot_keeps_the_sizes_that_are_not_named(tmp_path):
    spot = FLOP | {"bets": "0.6; flop=0.25; second river=0.1", "rake": "5%", "allin-threshold": 0}
    command("solve", *flags(spot), "--target=100%", "-o", path := tmp_path / "a")
    words = "solve", "--load", path, "--bets=river=1", "--rake=none"
    found = command_json(*words, "--allin-threshold=none")
    assert found["strategy"]["actions"] == ["check", "r300", "r1500"]
    assert (found["spot"]["bets"], found["spot"]["rake"]) == ("0.6; flop=0.25; river=1", "")
    assert command_json("solve", "--load", path, "--bets=1")["spot"]["bets"] == "1"


def test_other_bits_make_a_file_of_that_width(saved, tmp_path):
    sparring.solve(load=saved, bits=16, output=tmp_path / "half")
    assert (tmp_path / "half").stat().st_size < 0.55 * saved.stat().st_size


def test_a_processor_without_16_bit_floats_opens_such_a_file_at_32(tmp_path, monkeypatch):
    half = sparring.solve(**FLOP, bits=16, target=0.05, output=tmp_path / "half")
    monkeypatch.setattr("sparring.holdem.solver.solving.has_halves", lambda: False)
    sparring.solve(load=tmp_path / "half", output=tmp_path / "full")
    assert sparring.solve(load=tmp_path / "full").to_dict(LINES[-1]) == half.to_dict(LINES[-1])
    assert (tmp_path / "full").stat().st_size > 1.8 * (tmp_path / "half").stat().st_size
    with pytest.raises(sparring.InputError, match="no 16-bit floats"):
        sparring.solve(**FLOP, bits=16)


def test_no_other_file_is_written_over(saved, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "is not a solution" in command("solve", *flags(FLOP), "-o", notes, status=2).stderr
    twice = "-o", tmp_path / "b", "--csv", tmp_path / "b"
    assert "both" in command("solve", "--load", saved, *twice, status=2).stderr
    assert "it is a solution" in command("solve", *flags(RIVER), "--csv", saved, status=2).stderr
    assert "no folder" in command("solve", *flags(FLOP), "-o", tmp_path / "a/b", status=2).stderr
    assert notes.read_text() == "mine"


def test_a_cut_or_damaged_file_is_refused_or_else_unchanged(solved, saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    for size in (0, 10, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:size])
        assert "cut short or damaged" in command("solve", "--load", saved, status=2).stderr
    places = [*rng.integers(len(whole), size=10), *rng.integers(-9000, 700, size=50)]
    refused = []
    for place in places:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        saved.write_bytes(damaged)
        try:
            assert sparring.solve(load=saved).to_dict(LINES[-1]) == solved.to_dict(LINES[-1])
        except sparring.InputError as error:
            refused.append(str(error))
    assert len(refused) > 25
    assert all("damaged" in cause for cause in refused)


def test_a_large_file_is_checked_as_its_parts_are_used(solved, saved, monkeypatch):
    monkeypatch.setattr("sparring.holdem.solver.solution_file.MOST_BYTES_CHECKED_AT_ONCE", 0)
    with zipfile.ZipFile(saved) as archive:
        place = archive.getinfo("sums/2/0").header_offset + 200
    damaged = bytearray(saved.read_bytes())
    damaged[place] ^= 1
    saved.write_bytes(damaged)
    opened = sparring.solve(load=saved)
    assert opened.to_dict(["x", "x", "Ks"]) == solved.to_dict(["x", "x", "Ks"])
    for _ in range(2):
        with pytest.raises(sparring.InputError, match="damaged, in its part 'sums/2/0'"):
            opened.at(["x", "x", "2s"])


def test_a_long_solve_is_saved_as_it_goes(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.holdem.solver.solving.SECONDS_BETWEEN_SAVES", 0)
    path = tmp_path / "a"

    def crash(_):
        if path.exists():
            raise MemoryError

    with pytest.raises(MemoryError):
        sparring.solve(**FLOP, output=path, on_progress=crash)
    assert sparring.solve(load=path).iterations == 1


def test_two_solves_cannot_write_one_file(tmp_path):
    def second(_):
        sparring.solve(**RIVER, output=tmp_path / "a")

    with pytest.raises(sparring.InputError, match="another solve is writing"):
        sparring.solve(**FLOP, output=tmp_path / "a", on_progress=second)


def interrupt_at(share):
    sent = []

    def on_progress(done):
        if done > share and not sent:
            sent.append(done)
            signal.raise_signal(signal.SIGINT)

    return on_progress


def test_ctrl_c_in_python_raises_with_the_solution_so_far(tmp_path):
    with pytest.raises(KeyboardInterrupt) as stopped:
        sparring.solve(**FLOP, output=tmp_path / "a", on_progress=interrupt_at(0.1))
    assert stopped.value.solution.exploitability > 1.2
    assert sparring.solve(load=tmp_path / "a").to_dict() == stopped.value.solution.to_dict()


def test_ctrl_c_shows_the_solution_so_far_and_saves_it_without_being_asked(solved, tmp_path):
    (tmp_path / "8h7h2h.solution").write_text("another")
    spot = flags(FLOP | {"stack": 3000, "ranges": [RAISER, CALLER], "target": 0.00001})
    words = [*SPARRING, "solve", *spot, "--json", "--threads=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as process:
        assert "MB of memory at 32 bits, and roughly" in process.stderr.readline()
        watched = psutil.Process(process.pid)
        began = watched.cpu_times().user
        eventually(lambda: watched.cpu_times().user > began + 2)
        process.send_signal(signal.SIGINT)
        printed, said = process.communicate()
    assert process.returncode == -signal.SIGINT
    assert "8h7h2h-2.solution keeps the solution so far" in said
    assert command_json("solve", "--load", tmp_path / "8h7h2h-2.solution") == json.loads(printed)


@pytest.mark.parametrize("name", ["flop", "turn"])
def test_a_solution_of_format_4_opens_and_goes_on(name, tmp_path):
    path = unpacked("solutions", tmp_path, STORED_4) / f"{name}.solution"
    known = json.loads((STORED_4 / "answers.json").read_text())[name]
    opened = sparring.solve(load=path)
    for moves, strategy in known["strategies"].items():
        at = opened.at(moves.split())
        assert (at.holes, at.actions) == (strategy["holes"], strategy["actions"])
        assert at.probabilities == pytest.approx(np.array(strategy["probabilities"]), abs=1e-5)
        assert at.action_values == pytest.approx(np.array(strategy["action_values"]), abs=0.05)
    further = sparring.solve(load=path, target=0.002)
    assert further.iterations > opened.iterations == known["iterations"]
    assert further.value == pytest.approx(known["value"], abs=2 * opened.exploitability)
