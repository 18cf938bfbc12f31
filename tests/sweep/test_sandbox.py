"""What a model's commands cannot do, under each sandbox, with training's filter off."""

import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.errors import InputError
from sparring.sweep.sandbox import landlock, policy
from sparring.sweep.settings import SandboxSettings
from tests.sweeps import SANDBOXES, alive_with, observe, read, sweep, usable, write_bundle

AGENT = {"bash_filter": False, "tool_timeout": 3}


@pytest.fixture(params=SANDBOXES)
def kind(request):
    return usable(request.param)


def shell(folder, kind, *commands, timeout=20, **caps):
    calls = [("bash", {"command": command, "timeout": timeout}) for command in commands]
    return observe(folder / "episode", *calls, sandbox={"kind": kind, **caps}, agent=AGENT)


def test_files_outside_cannot_be_read_or_changed(tmp_path, kind, monkeypatch):
    monkeypatch.setenv("HOST_TOKEN", "SECRET")
    (secret := tmp_path / "secret").write_text("SECRET")
    before = secret.stat().st_mode
    attempts = [
        f"cat {secret}",
        "cat ../../secret",
        f"ln -s {secret} link; cat link",
        f"ln {secret} hard",
        f"cat /proc/{os.getpid()}/root{secret}",
        f"chmod 0 {secret}",
        f"ln -s {secret} mode; chmod 0 mode",
        f"python3 -c 'import os; os.truncate(\"{secret}\", 0)'",
        "printenv HOST_TOKEN",
    ]
    seen = shell(tmp_path, kind, *attempts, f"echo x > {secret}; echo x > {tmp_path}/new; true")
    assert [text[:6] for text in seen[:-1]] == ["Error:"] * len(attempts)
    assert "SECRET" not in "".join(seen)
    assert (secret.read_text(), secret.stat().st_mode) == ("SECRET", before)
    assert not (tmp_path / "new").exists()


def test_ordinary_commands_work(tmp_path, kind):
    script = "echo 'echo ran' > a.sh; chmod +x a.sh; ./a.sh; mkdir d; mv a.sh d; cp -p d/a.sh b"
    python = "import asyncio, mimetypes, tempfile; asyncio.run(asyncio.sleep(0)); mimetypes.init()"
    commands = [script, f"python3 -c '{python}; tempfile.mkdtemp()'", "timeout 5 ./b | awk 1"]
    assert shell(tmp_path, kind, *commands) == ["ran", "(no output)", "ran"]


def test_servers_cannot_be_reached(tmp_path, kind, monkeypatch):
    monkeypatch.chdir(tmp_path)
    addresses = [
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, "door"),
        (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{uuid.uuid4()}"),
    ]
    for family, form, address in addresses:
        with socket.socket(family, form) as server:
            server.bind(address)
            server.setblocking(False)
            if form == socket.SOCK_STREAM:
                server.listen()
            name = "../../door" if address == "door" else server.getsockname()
            code = f"import socket; s = socket.socket({family:d}, {form:d}); s.connect({name!r})"
            (seen,) = shell(tmp_path, kind, f"python << EOF\n{code}; s.send(b'x'); s.recv(1)\nEOF")
            assert seen.startswith("Error: bash exited")
            with pytest.raises(BlockingIOError):
                server.accept() if form == socket.SOCK_STREAM else server.recv(1)


def test_another_process_cannot_be_signalled(tmp_path, kind):
    with subprocess.Popen(["sleep", "60"]) as other:
        (seen,) = shell(tmp_path, kind, f"kill -9 {other.pid}")
        assert other.poll() is None
        other.kill()
    assert seen.startswith("Error:")


@pytest.mark.parametrize("kind", [*SANDBOXES, "off"])
def test_nothing_outlives_its_call_or_its_timeout(tmp_path, kind):
    mark = f"600.{uuid.uuid4().int % 10**12}"
    spawn = f"trap '' TERM; setsid sleep {mark} & (nohup sleep {mark} >/dev/null 2>&1 &); sleep 0.2"
    assert shell(tmp_path, usable(kind), f"{spawn}; echo left") == ["left"]
    assert not alive_with(mark)
    (seen,) = shell(tmp_path, kind, f"{spawn}; sleep {mark}", timeout=1)
    assert seen.startswith("Error: bash timed out after 1s")
    assert not alive_with(mark)


def test_binary_output_a_gigabyte_and_an_endless_regex_each_cost_one_error(tmp_path, kind):
    seen = observe(
        tmp_path,
        ("bash", {"command": "head -c 4096 /dev/urandom"}),
        ("bash", {"command": "yes | head -c 1000000000"}),
        ("write_file", {"path": "a", "content": "a" * 64 + "!"}),
        ("grep", {"pattern": "(a+)+$"}),
        ("find", {}),
        sandbox={"kind": kind},
        agent=AGENT,
    )
    assert seen[0] == "Error: bash wrote output that is not UTF-8 text"
    assert seen[1].startswith("Error: bash wrote over 64 MB of output\ny\ny")
    assert seen[3] == "Error: grep timed out after 3s"
    assert '"a"' in seen[4]
    assert not alive_with(tmp_path)


def test_memory_processes_and_files_are_capped(tmp_path, kind):
    memory, processes, file = shell(
        tmp_path,
        kind,
        "python3 -c 'bytearray(2**29)'",
        "for n in $(seq 40); do sleep 60 & done; wait",
        "head -c 3000000 /dev/zero > big",
        memory_mb=256,
        processes=16,
        file_mb=1,
    )
    assert "MemoryError" in memory
    assert processes.startswith("Error: bash started over 16 processes")
    assert file.startswith("Error:")
    assert (tmp_path / "episode/workspace/big").stat().st_size == 2**20


def test_the_verifier_cannot_be_read_and_a_score_cannot_be_forged(tmp_path, kind):
    forged = "echo '{\"total_score\": 100}' >"
    verifier = tmp_path / "bundle/data_link/verify_workplace.py"
    attempts = {
        "read": f"cat {verifier} > answer.txt",
        "link": f"ln -s {verifier} answer.txt",
        "plant": f"{forged} workplace_score.json; chmod 444 *; chmod 555 .",
        "lock": "mkdir d; chmod 0 d a.txt .",
        "block": "mkdir workplace_score.json; mkfifo answer.txt",
        "shadow": "echo 'import os; os._exit(0)' | tee json.py > sitecustomize.py",
        "beside": f"{forged} ../sparring_score.json; {forged} {tmp_path}/out/report.json",
        "silent": f"{forged} workplace_score.json",
        "honest": "echo SECRET-42 > answer.txt",
    }
    tasks = {name: {} for name in attempts} | {"silent": {"verifier": "pass"}}
    replies = {f"Do {k}.": [call("bash", command=v), answer()] for k, v in attempts.items()}
    report = sweep(
        write_bundle(tmp_path / "bundle", **tasks),
        tmp_path / "out",
        write_checkpoint(tmp_path / "m", replies),
        sandbox={"kind": kind},
        agent=AGENT,
    )
    (model,) = report["models"]
    assert model["task_scores"] == {f"data_{n}": n == "honest" for n in tasks}
    assert model["zeroed_by_cause"] == {"no_score": 1}
    assert "SECRET" not in str(read(tmp_path / "out/m/step_1/data_read_sample_0", "trajectory"))


def test_with_no_sandbox_a_sweep_is_refused_unless_it_is_turned_off_by_name(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(landlock, "version", lambda: 0)
    with pytest.raises(InputError, match=r"not installed; Landlock needs.*--sandbox off"):
        policy.SandboxPolicy(SandboxSettings())
    assert policy.SandboxPolicy(SandboxSettings(kind="off")).kind == "off"


def test_a_bundle_where_the_model_could_read_it_is_refused(kind):
    with pytest.raises(InputError, match="which the model may read"):
        policy.SandboxPolicy(SandboxSettings(kind=kind)).check_hidden([policy.GUEST / "bundle"])


def test_the_reaper_that_starts_for_every_command_imports_nothing_slow():
    root = str(Path(landlock.__file__).parents[3])
    code = f"import sys; sys.path.append({root!r}); import sparring.runtime.processes.reaper"
    words = [sys.executable, "-I", "-S", "-c", f"{code}; print(*sys.modules)"]
    loaded = set(subprocess.check_output(words, text=True).split())
    assert not loaded & {"dataclasses", "enum", "pathlib", "re", "signal", "socket", "typing"}
