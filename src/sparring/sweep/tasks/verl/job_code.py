"""The files of a job's reward and tools, found by following their imports.

The sandbox gets these and not the folders around them, which may hold the answers, or keys.
"""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.llm.digests import digest, file_digest
from sparring.sweep.sandbox.policy import SandboxPolicy
from sparring.sweep.settings import SweepSettings
from sparring.sweep.tasks.verl.job_config import Interpolated

PACKAGE_PREFIX, INIT = "pkg://", "__init__.py"
DEFAULT_REWARD = {"module": "verl.utils.reward_score", "name": "default_compute_score"}
NAMED_REWARD = re.compile(r"(.+):([^\W\d]\w*)")


@dataclass
class JobCode:
    """What a worker loads: a reward, or tools."""

    order: dict[str, Any]  # for the worker
    what: str  # for messages
    # Files by module. The first come before installed modules, and the others after them.
    modules: dict[str, str] = field(default_factory=dict)
    fallbacks: dict[str, str | None] = field(default_factory=dict)  # a bare folder has no file
    readable: set[Path] = field(default_factory=set)
    sources: set[Path] = field(default_factory=set)  # whose change would change a result

    def digest(self) -> str:
        """Without the paths, so that the job's folder may move."""
        terms = {key: value for key, value in self.order.items() if key != "file"}
        return digest([terms, sorted(map(file_digest, self.sources))])


def reward_code(settings: SweepSettings, policy: SandboxPolicy) -> JobCode:
    order = {"role": "reward", "kwargs": settings.verl.reward_kwargs}
    if not settings.reward:
        code = JobCode(order | DEFAULT_REWARD, "verl's own reward")
        return _with_imports(code, settings, policy, modules=[DEFAULT_REWARD["module"]])
    named = NAMED_REWARD.fullmatch(settings.reward)
    place, name = named.groups() if named else (settings.reward, "compute_score")
    what = f"the reward {settings.reward}"
    if place.startswith(PACKAGE_PREFIX):
        module = place.removeprefix(PACKAGE_PREFIX).replace("/", ".")
        code = JobCode(order | {"module": module, "name": name}, what)
        return _with_imports(code, settings, policy, modules=[module])
    file = _python_file(place)
    code = JobCode(order | {"file": str(file), "name": name}, what)
    return _with_imports(code, settings, policy, file=file)


def tool_code(settings: SweepSettings, policy: SandboxPolicy) -> JobCode:
    config, functions = settings.agent.tool_config, settings.verl.function_tools
    if not config and not functions:
        raise InputError(
            "some rows are for tool_agent, and there are no tools; "
            "give --job-config, or set agent.tool_config or verl.function_tools"
        )
    entries = _tool_entries(Path(config).expanduser()) if config else []
    file = _python_file(functions) if functions else None
    order = {"role": "tools", "classes": entries, "file": file and str(file)}
    code = JobCode(order, f"the tools of {' and '.join(filter(None, (config, functions)))}")
    modules = [entry["class_name"].rpartition(".")[0] for entry in entries]
    return _with_imports(code, settings, policy, file=file, modules=["verl", *modules])


def _tool_entries(path: Path) -> list[dict[str, Any]]:
    entries = Interpolated(path).get("tools")
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} should have `tools:`, a list of one or more")
    for number, entry in enumerate(entries, start=1):
        name = entry.get("class_name") if isinstance(entry, dict) else None
        if not isinstance(name, str) or "." not in name:
            raise InputError(f"{path}: tool {number} needs a class_name, as in module.Class")
        if not isinstance(entry.get("config"), dict) or entry["config"].get("type") != "native":
            raise InputError(f"{path}: tool {number} needs a config with `type: native`")
    return entries


def _python_file(name: str) -> Path:
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    return path


def _with_imports(
    code: JobCode,
    settings: SweepSettings,
    policy: SandboxPolicy,
    *,
    file: Path | None = None,
    modules: Sequence[str] = (),
) -> JobCode:
    own = [settings.verl.folder, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    roots = [Path(name).expanduser().resolve() for name in own] + policy.editable_roots("verl")
    waiting, seen = list(modules), set[str]()
    if file:
        code.readable.add(file)
        code.sources.add(file)
        waiting += _imported(file, "")
    while waiting:
        parts = waiting.pop().split(".")
        for name in (".".join(parts[:count]) for count in range(1, len(parts) + 1)):
            if name not in seen:
                seen.add(name)
                waiting += _add_module(code, name, roots, file.parent if file else None)
    return code


def _add_module(code: JobCode, name: str, roots: list[Path], beside: Path | None) -> Iterable[str]:
    """If it is under a root, or `beside` the file. Returns the names that it imports."""
    parts = name.split(".")
    stems = [root.joinpath(*parts) for root in roots]
    others = [beside.joinpath(*parts)] if beside else []
    if file := _module_file(stems):
        code.modules[name] = str(file)
    elif file := _module_file(others):  # verl's own math_verify.py imports the package of that name
        code.fallbacks[name] = str(file)
    else:
        if any(map(Path.is_dir, stems + others)):
            code.fallbacks[name] = None
        return ()
    # A package may load its other files by name, so all of it can be read.
    code.readable.add(file.parent if file.name == INIT else file)
    code.sources.add(file)
    if name == "verl" or (name.startswith("verl.") and "reward_score" not in name):
        return ()  # hundreds of files, which have no bearing on a score
    return _imported(file, name if file.name == INIT else name.rpartition(".")[0])


def _module_file(stems: list[Path]) -> Path | None:
    files = (file for stem in stems for file in (stem / INIT, stem.with_name(f"{stem.name}.py")))
    return next(filter(Path.is_file, files), None)


def _imported(file: Path, package: str) -> Iterator[str]:
    """Some of these names are not those of modules."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return  # the job's Python may be newer than ours, and will say so if it is not
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            for alias in node.names:
                yield ".".join(filter(None, (base, node.module, alias.name)))
