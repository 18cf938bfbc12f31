"""What a sandboxed command may access, and the command line that enforces it."""

import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sparring.errors import InputError
from sparring.runtime.processes.reaper import with_reaper
from sparring.sweep.sandbox import landlock
from sparring.sweep.settings import SandboxSettings

GUEST = Path(__file__).resolve().parent / "guest"
SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
ETC = (
    *("alternatives", "debian_version", "fonts", "group", "ld.so.cache", "localtime"),
    *("mime.types", "nsswitch.conf", "os-release", "passwd", "ssl/certs", "ssl/openssl.cnf"),
)
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
ISOLATE = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
ASK_PYTHON = "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix]))"
ASK_ROOTS = """
import importlib.util, json, os, sys
found = importlib.util.find_spec(sys.argv[1])
above = [os.path.dirname(os.path.dirname(found.origin))] if found and found.origin else []
print(json.dumps(sys.path + above))
"""


@dataclass(frozen=True)
class ExecSpec:
    """Where one command runs, and what it gets beyond the policy's defaults."""

    workspace: Path  # the working folder
    scratch: Path  # HOME and TMPDIR
    readable: Sequence[Path] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    port: int = 0  # the one on loopback that it may connect to, under Landlock


class SandboxPolicy:
    def __init__(self, settings: SandboxSettings) -> None:
        self.settings = settings
        self.kind = _choose(settings.kind)
        self.python, *prefixes = _ask_python(settings.python or sys.executable, ASK_PYTHON)
        roots = [*(Path("/", name) for name in SYSTEM), *(Path("/etc", name) for name in ETC)]
        roots += [*map(Path, prefixes), Path(self.python).parent, GUEST]
        self._readable = [path for path in dict.fromkeys(roots) if path.exists()]

    def check_hidden(self, folders: Iterable[Path]) -> None:
        roots = [root.resolve() for root in self._readable if self.kind != "off"]
        for folder, root in itertools.product(folders, roots):
            if folder.is_relative_to(root):
                raise InputError(f"{folder} is in {root}, which the model may read; move it out")

    def editable_roots(self, package: str) -> list[Path]:
        """The folders outside the sandbox that the interpreter imports from, as after
        `pip install -e`, and the one that holds this package."""
        roots = map(Path, _ask_python(self.python, ASK_ROOTS, package))
        return [root for root in roots if not any(map(root.is_relative_to, self._readable))]

    def landlock_order(self, spec: ExecSpec, words: Sequence[str]) -> dict[str, object]:
        """For the fork server."""
        readable, writable = self._paths(spec)
        return {
            "words": self._capped(words),
            "cwd": str(spec.workspace),
            "variables": self.variables(spec),
            "readable": [*readable, "/proc/cpuinfo", "/proc/meminfo"],
            "writable": [*writable, *DEVICES],
            "port": spec.port,
        }

    def command(self, spec: ExecSpec, words: Sequence[str]) -> list[str]:
        """Under bubblewrap, or with no sandbox."""
        capped, (readable, writable) = self._capped(words), self._paths(spec)
        if self.kind == "off":
            return with_reaper(capped)
        file = self.settings.file_mb * 1024
        mounts = ["--proc", "/proc", "--dev", "/dev", "--bind", str(spec.scratch), "/dev/shm"]
        mounts += ["--perms", "1777", "--size", str(file * 1024), "--tmpfs", "/tmp"]
        for option, paths in (("--ro-bind", readable), ("--bind", writable)):
            mounts += [word for path in paths for word in (option, path, path)]
        mounts += ["--remount-ro", "/", "--remount-ro", "/dev", "--remount-ro", "/proc"]
        return [_bubblewrap(), *ISOLATE, *mounts, "--chdir", str(spec.workspace), "--", *capped]

    def _capped(self, words: Sequence[str]) -> list[str]:
        memory, file = self.settings.memory_mb * 1024, self.settings.file_mb * 1024
        limits = f"ulimit -c 0 -d {memory} -f {file}; ulimit -Sn 1024"
        return ["bash", "-c", f'{limits}; exec "$@"', "-", *words]

    def _paths(self, spec: ExecSpec) -> tuple[list[str], list[str]]:
        """Those that it may read, and those that it may write."""
        readable = [*map(str, (*self._readable, *spec.readable))]
        return readable, [str(spec.workspace), str(spec.scratch)]

    def variables(self, spec: ExecSpec) -> dict[str, str]:
        return {
            "PATH": f"{Path(self.python).parent}:/usr/local/bin:/usr/bin:/bin",
            **dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), str(spec.scratch)),
            **dict.fromkeys(("PWD", "NANOCLAW_WORKSPACE"), str(spec.workspace)),
            **dict.fromkeys(("PYTHONUTF8", "PYTHONNOUSERSITE", "GIT_CONFIG_NOSYSTEM"), "1"),
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(GUEST / "startup"),
            **spec.variables,
        }


def _bubblewrap() -> str:
    return shutil.which("bwrap") or "bwrap"


def _bubblewrap_problem() -> str | None:
    trial = ["--ro-bind", "/", "/", "--proc", "/proc", "--size", "4096", "--tmpfs", "/dev"]
    try:
        done = subprocess.run([_bubblewrap(), *ISOLATE, *trial, "true"], capture_output=True)
    except OSError:
        return "bubblewrap is not installed"
    return f"bubblewrap fails ({done.stderr.decode().strip():.200})" if done.returncode else None


def _landlock_problem() -> str | None:
    usable = landlock.version() >= landlock.LEAST_VERSION
    return None if usable else "Landlock needs Linux 6.2 or later on x86-64 or Arm, with it enabled"


def _choose(wanted: str) -> str:
    if wanted == "off":
        return wanted
    problems = []
    for kind, find_problem in (
        ("bubblewrap", _bubblewrap_problem),
        ("landlock", _landlock_problem),
    ):
        if wanted in (kind, "auto"):
            if not (problem := find_problem()):
                return kind
            problems.append(problem)
    raise InputError(
        f"there is no sandbox: {'; '.join(problems)}. "
        "`--sandbox off` lets the model's commands do whatever you can"
    )


def _ask_python(name: str, *question: str) -> list[str]:
    try:
        words = [str(Path(name).expanduser()), "-I", "-c", *question]
        answer = subprocess.run(words, capture_output=True, timeout=30, stdin=subprocess.DEVNULL)
        return list(json.loads(answer.stdout))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise InputError(f"sandbox.python: {name} does not run as a Python interpreter") from None
