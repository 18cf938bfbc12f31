"""Bundles, sandboxes and servers for the tests of sweeps."""

import asyncio
import contextlib
import json
import os
import shlex
import subprocess
import urllib.request
from pathlib import Path

import psutil
import pytest

from benchmarks.toy_checkpoints import SCRIPTED_VLLM, answer, call
from sparring.errors import InputError
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring.sweep.agent.file_tool_pool import FileToolPool
from sparring.sweep.agent.parsers import Call
from sparring.sweep.agent.tool_config import read_tool_config
from sparring.sweep.agent.toolbox import Toolbox
from sparring.sweep.bundle import BUNDLE_FORMAT, MANIFEST
from sparring.sweep.callbacks import Callbacks
from sparring.sweep.plan import plan_sweep
from sparring.sweep.run import run_sweep
from sparring.sweep.sandbox.policy import ExecSpec, SandboxPolicy
from sparring.sweep.sandbox.runner import Sandbox
from sparring.sweep.settings import SandboxSettings
from sparring.sweep.sources import read_settings
from tests.processes import any_port, eventually

EXAMPLES = Path(__file__).parents[1] / "examples/bundle"
LAUNCH = shlex.join(SCRIPTED_VLLM)
SANDBOXES = ["bubblewrap", "landlock"]
SOLVE = {"": [call("write_file", path="answer.txt", content="SECRET-42"), answer()]}
GIVE_UP = {"": [answer()]}
VERIFIER = """
import json, os, sys
file = os.path.join(sys.argv[1], "answer.txt")
right = os.path.isfile(file) and "SECRET-42" in open(file).read()
json.dump({"total_score": 100 * right, "details": []}, open("workplace_score.json", "w"))
"""


def usable(kind):
    """A kernel or container may allow only one of the two."""
    try:
        SandboxPolicy(SandboxSettings(kind=kind))
    except InputError as error:
        pytest.skip(str(error))
    return kind


def write_bundle(folder, **tasks):
    """Each task may give its `prompt`, `builder`, `verifier` and `category`."""
    entries = []
    for name, parts in tasks.items():
        (task := folder / f"data_{name}").mkdir(parents=True, exist_ok=True)
        (task / "prompts.md").write_text(parts.get("prompt", f"Do {name}."))
        (task / "env_builder.py").write_text(parts.get("builder", "open('a.txt', 'w').write('a')"))
        (task / "verify_workplace.py").write_text(parts.get("verifier", VERIFIER))
        entries.append({"task_id": task.name, "source_category": parts.get("category", "base")})
    manifest = {"format": BUNDLE_FORMAT, "task_count": len(entries), "tasks": entries}
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return folder


def sweep(bundle, output, *models, messages=None, **changes):
    """In this process, on scripted servers that it starts."""
    given = {"tasks": str(bundle), "output": str(output), "models": [*map(str, models)]}
    settings = read_settings(os.environ, None, [given, {"vllm": {"command": LAUNCH}}, changes])
    callbacks = Callbacks(([] if messages is None else messages).append, lambda _: None)
    return run_sweep(plan_sweep(settings), callbacks)


def observe(folder, *calls, **changes):
    """What each (tool, arguments) says in one episode, in the workspace `folder`/workspace."""
    settings = read_settings({}, None, [changes])
    spec = ExecSpec(folder / "workspace", folder / "home")
    for path in (spec.workspace, spec.scratch):
        path.mkdir(parents=True, exist_ok=True)

    async def main():
        sandbox = Sandbox(SandboxPolicy(settings.sandbox))
        config = read_tool_config(settings.agent.tool_config)
        async with FileToolPool(sandbox, folder, settings.agent.tool_timeout) as file_tools:
            toolbox = Toolbox(file_tools, spec, config, settings)
            return [await toolbox.observe(Call(*call)) for call in calls]

    return asyncio.run(main())


@contextlib.contextmanager
def endpoint(model, name, port=0, flags=()):
    url = f"http://127.0.0.1:{(port := port or any_port())}"
    words = [*SCRIPTED_VLLM, str(model), "--port", str(port), "--served-model-name", name]
    server = subprocess.Popen(
        dying_with_parent([*words, *flags]), env=os.environ | {"VLLM_SERVER_DEV_MODE": "1"}
    )

    def is_up():
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"{url}/health").status == 200

    try:
        eventually(is_up)
        yield f"{url}/v1"
    finally:
        server.kill()
        server.wait()


def alive_with(text):
    """The command lines that mention the text."""
    lines = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return [line for line in lines if str(text) in " ".join(line)]


def logged(log, kind):
    *whole, _ = log.read_text().split("\n")  # a server may be in the middle of the last line
    return [line for line in map(json.loads, whole) if kind in line]


def read(sample, name):
    return json.loads((sample / f"{name}.json").read_text())


def passes_the_old_audit(sample):
    names = ("nanoclaw_metadata", "conversation_history", "trajectory")
    files = [read(sample, name) for name in names]
    objects = all(isinstance(file, dict) for file in files)
    return (sample / "workspace_after").is_dir() and objects and files[0]["status"] == "ready"
