"""A ClawBenchPro bundle: a manifest, and a folder for each task."""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted
from sparring.llm.digests import digest, file_digest, files_digest
from sparring.llm.json_files import read_object

MANIFEST, BUNDLE_FORMAT = "benchmark_manifest.json", "clawbenchpro-training-compatible-v1"
FILES = {"prompt": "prompts.md", "env_builder": "env_builder.py", "verifier": "verify_workplace.py"}
NAME = re.compile(r"(?!\.\.?\Z)[A-Za-z0-9._-]{1,200}")
MAX_TASKS = 100_000
NO_CATEGORY = "uncategorised"


@dataclass(frozen=True)
class BundleTask:
    id: str
    category: str
    folder: Path
    prompt_file: Path
    builder: Path
    verifier: Path

    def prompt(self) -> str:
        return read_text(self.prompt_file, limit_mb=4)

    @functools.cached_property
    def digest(self) -> str:
        """Of what an episode depends on. A changed verifier needs new scores, not new episodes."""
        sources = [
            path
            for path in self.folder.rglob("*")
            if path.is_file()
            and path not in (self.verifier, self.prompt_file, self.folder / "manifest.json")
            and not any(part.startswith(".") or part == "__pycache__" for part in self._parts(path))
        ]
        return digest([self.prompt(), self.builder.name, files_digest(self.folder, sources)])

    @functools.cached_property
    def verifier_digest(self) -> str:
        return digest(file_digest(self.verifier))

    @functools.cached_property
    def may_ask_judge(self) -> bool:
        code = b"".join(path.read_bytes() for path in {self.verifier, *self.folder.glob("*.py")})
        return b"MOCK_API" in code or b"openai" in code

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.folder).parts


def read_bundle(text: str) -> list[BundleTask]:
    if not text:
        raise InputError("name the bundle with --tasks or BASE_TASKS, or verl's rows with --data")
    folder = Path(text).expanduser().resolve()
    path = folder / MANIFEST
    manifest = read_object(path)
    if (found := manifest.get("format")) != BUNDLE_FORMAT:
        raise InputError(f"{path} has format {quoted(str(found))}, not {BUNDLE_FORMAT}")
    entries = manifest.get("tasks")
    if not isinstance(entries, list) or not 0 < len(entries) <= MAX_TASKS:
        raise InputError(f"{path}: tasks should be a list of 1 to {MAX_TASKS:,} tasks")
    if (count := manifest.get("task_count")) != len(entries):
        raise InputError(
            f"{path}: task_count should be the number {len(entries)}, not {count!r:.20}"
        )
    tasks = [_task(folder, entry, f"{path}: task {n}") for n, entry in enumerate(entries, start=1)]
    commonest, times = Counter(task.id for task in tasks).most_common(1)[0]
    if times > 1:
        raise InputError(f"{path} lists {commonest} more than once")
    return tasks


def _task(bundle: Path, entry: object, source: str) -> BundleTask:
    name = entry.get("task_id") if isinstance(entry, dict) else None
    if not isinstance(entry, dict) or not isinstance(name, str) or not NAME.fullmatch(name):
        raise InputError(f"{source} needs a task_id of letters, digits, '.', '_' and '-'")
    folder = (bundle / name).resolve()
    if not folder.is_dir():
        raise InputError(f"{source} has no folder {bundle / name}")
    own = folder / "manifest.json"
    named = (read_object(own).get("files") if own.exists() else None) or {}
    if not isinstance(named, dict):
        raise InputError(f"{own}: files should be an object")
    paths = []
    for role, default in FILES.items():
        file = str(named.get(role) or default)
        path = None if "\0" in file else (folder / file).resolve()
        if path is None or not path.is_relative_to(folder):
            raise InputError(f"{folder}: the {role} {quoted(file)} is outside the task's folder")
        if not path.is_file():
            raise InputError(f"{folder} lacks its {role}, {quoted(file)}")
        paths.append(path)
    return BundleTask(
        name, str(entry.get("source_category") or "").strip() or NO_CATEGORY, folder, *paths
    )
