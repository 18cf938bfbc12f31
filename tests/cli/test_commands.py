import importlib.metadata
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sparring.runs.folder import RunFolder
from sparring.runs.sources import read_overrides
from sparring.xiangqi.records.reading import read_records
from tests.builders import tiny_model
from tests.commands import command, command_json
from tests.known import cases, unpacked
from tests.processes import SPARRING, any_port, contents, sparring, unprivileged

HUGE = "--set network.kind=resnet --set network.width=2048 --set network.blocks=100"
HUGE += " --set training.batch_size=65536"  # too much for a machine of any size


def test_help_imports_nothing_heavy():
    code = "import sys, sparring_cli.main; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"torch", "numba", "numpy", "grpc"} & set(loaded)
    assert "train" in sparring("--help").stdout


def test_record_prints_one_json_object(tmp_path):
    case = next(case for case in cases("rules") if case["reason"] == "perpetual_chase")
    (tmp_path / "game.pgn").write_text(f'[FEN "{case["fen"]}"]\n\n{" ".join(case["moves"])} *\n')
    (game,) = command_json("record", tmp_path / "game.pgn")["games"]
    assert (game["start_fen"], game["moves"]) == (case["fen"], case["moves"])
    assert (game["result"], game["reason"]) == ("0-1", "perpetual_chase")


def test_match_prints_one_json_object_with_its_zeros_and_saves_its_games(untrained, tmp_path):
    flags = ["--games", 2, "--pgn", tmp_path / "games.pgn"]
    result = command_json("match", f"{untrained}:simulations=2", "greedy", *flags)
    first, second = read_records(tmp_path / "games.pgn")
    assert first.tags["Black"] == second.tags["Red"] == "greedy"
    assert first.moves[:4] == second.moves[:4]
    assert (first.result == "0-1") + (second.result == "1-0") == result["losses"]
    assert result["wins"] + result["draws"] + result["losses"] == result["games"] == 2
    assert result["interval"][0] <= result["elo"] <= result["interval"][1]


def test_status_says_so_when_nothing_answers():
    assert "no learner answers" in command("status", f"127.0.0.1:{any_port()}", status=1).stderr


def test_version_is_the_packages():
    assert sparring("--version").stdout == f"sparring {importlib.metadata.version('sparring')}\n"


def test_a_reader_that_has_gone_is_no_failure(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words = [*SPARRING, "status", unpacked("kuhn", tmp_path)]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "line",
    [
        "train kuhn --run locked/new --port 0",
        "train kuhn --run locked/kuhn --port 0",
        "serve evaluator --folder locked/new --port 0",
        "export locked/kuhn -o locked/policy.json",
    ],
)
def test_a_read_only_folder_is_named_as_the_cause(tmp_path, line):
    for folder in (unpacked("kuhn", tmp_path / "locked"), tmp_path / "locked"):
        folder.chmod(0o555)
    done = sparring(*line.split(), status=2, prefix=unprivileged(), cwd=tmp_path, timeout=60)
    assert re.search(r"cannot write in locked\S*: \S+ is read-only", done.stderr)


@pytest.mark.parametrize("part", ["checkpoints", "evaluator/ratings.jsonl"])
def test_a_run_that_is_read_only_in_part_is_refused_unchanged(tmp_path, part):
    (locked := (run := unpacked("kuhn", tmp_path)) / part).chmod(0o555)
    before, flags = contents(run), ["--run", run, "--port", 0, "--seed", 8]
    done = sparring("train", "kuhn", *flags, status=2, prefix=unprivileged(), timeout=60)
    assert (str(locked) in done.stderr, contents(run)) == (True, before)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_output_to_a_full_disk_is_one_line_of_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*SPARRING, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error: No space left on device\n")


def test_a_folder_with_a_gbk_name_holds_a_run_like_any_other(tmp_path):
    home = tmp_path / os.fsdecode("\u8c61\u68cb".encode("gbk"))
    run = unpacked("kuhn", tmp_path / "plain").parent.rename(home) / "kuhn"
    before = command_json("status", run)
    flags = ["--port", 0, "--samples", before["samples"] + 1, "--set", "training.iterations=0"]
    flags += ["--set", "training.final_policy_steps=1", "--set", "evaluation.games=2"]
    after = command("train", "kuhn", "--run", run, *flags).stdout
    assert "Next:" in after
    assert command_json("status", run)["samples"] > before["samples"]
    assert command_json("match", run, "random", "--games", 2)["a"].endswith(
        r"\xcf\xf3\xc6\xe5/kuhn"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "train xianqi",
            "there is no preset 'xianqi'; choose connect_four, holdem, holdem-blueprint, ",
        ),
        ("train missing.toml", "cannot read missing.toml"),
        ("train xiangqi --set training.windw=5", "did you mean training.window"),
        ("train xiangqi --run old --set training.window=-1", "training.window should be"),
        ("train xiangqi --set game=kuhn_poker", "hidden information"),
        ('train xiangqi --set evaluation.opponents=["gredy"]', "no player 'gredy'"),
        ("train xiangqi --set network.kind=resnet --set services.device=cuda:63", "cuda:63"),
        ("train xiangqi --minutes 0", "--minutes must be above 0"),
        ("train xiangqi --model cut.safetensors", "cut.safetensors is damaged"),
        ("train xiangqi --model small.safetensors --set network.width=8", "width = 16, not"),
        ("train xiangqi --redis redis://127.0.0.1:{free}", "cannot use --redis"),
        ("train xiangqi --port {taken}", "Address already in use"),
        ("train xiangqi --engine mine=/no/such/engine", "there is no program"),
        ("train xiangqi --run .", "holds other files but no run"),
        ("train connect_four --run old", "old was trained on xiangqi, not connect_four"),
        ("train kuhn --run kuhn --set network.width=32", "not 32; choose another --run"),
        (f"train xiangqi {HUGE}", "network.width = 2048, network.blocks = 100"),
        (f"serve learner xiangqi --run new {HUGE}", "network.width = 2048, network.blocks = 100"),
        ("train poker.toml", 'add a first line such as preset = "leduc"'),
        ("train poker.toml --set game=holdem", 'add a first line such as preset = "holdem"'),
        ("train connect_four --set game=holdem", 'preset = "holdem"'),
        ("serve learner xiangqi --run new --set seed=x", "seed should be a valid integer"),
        ("serve selfplay --inference 127.0.0.1:1,host:2", "'host:2' is not IPV4:PORT"),
        ("serve learner --run new", "new holds no run"),
        (
            "train leduc --set game=tiny_hanabi",
            "Deep CFR cannot play 'tiny_hanabi': it is not zero",
        ),
        ("train leduc --run old", "old was trained on xiangqi, not leduc"),
        ("train holdem --model small.safetensors", "trained on xiangqi, not holdem"),
        ("exploit small.safetensors", "no fixed policy to exploit"),
        ("export small.safetensors --format csv -o x", "choose openspiel, botzone or onnx"),
        ("match equity random --phh nowhere/x.phhs", "cannot write nowhere/x.phhs"),
        ("match small.safetensors equity", "equity does not play xiangqi"),
        ("match old greedy", "old has no checkpoint yet"),
        ("match cut.safetensors greedy", "cut.safetensors is damaged"),
        ("match greedy random --sprt 5", "sprt takes ELO0,ELO1"),
        ("tournament greedy random -o old", "old holds other files but no tournament"),
        ("tournament greedy nobody -o new", "no run folder or checkpoint nobody"),
        ("experiment poker.toml -o new", "there is no setting training.iterations"),
        ("engine nowhere", "no run folder or checkpoint nowhere"),
        ("status nowhere", "neither a run folder nor HOST:PORT"),
        ("import bad.pgn --run new", "bad.pgn, game 1: bad FEN '9/9'"),
        ("record bad.pgn", "bad.pgn, game 1: bad FEN '9/9'"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_changes_nothing(tmp_path, line, cause):
    old = RunFolder(tmp_path / "old")
    with old.hold():
        old.adopt(old.plan(read_overrides("xiangqi"), None))
    (tmp_path / "small.safetensors").write_bytes(tiny_model().encode())
    (tmp_path / "cut.safetensors").write_bytes(tiny_model().encode()[:-9])
    (tmp_path / "bad.pgn").write_text('[FEN "9/9"]')
    (tmp_path / "poker.toml").write_text("[training]\niterations = 2")
    unpacked("kuhn", tmp_path)
    before = contents(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = line.format(free=any_port(), taken=taken.getsockname()[1]).split()
        port = ["--port", "0"] if words[0] == "train" and "--port" not in words else []
        # These change their process, or listen to its input, before they refuse.
        run = sparring if words[0] in ("serve", "engine") else command
        done = run(*words, *port, status=2, cwd=tmp_path)
    assert cause in done.stderr
    assert (done.stdout, contents(tmp_path)) == ("", before)
