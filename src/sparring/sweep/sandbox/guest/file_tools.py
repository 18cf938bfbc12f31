"""The eight tools that work on files. Each line in is [workspace, tool, arguments, most
characters], and each line out is [whether it worked, the observation]."""

from __future__ import annotations

import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Arguments = dict[str, object]


class ToolError(Exception):
    pass


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}...(truncated)...{text[-(limit // 2) :]}"


def text_of(arguments: Arguments, name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str):
        raise ToolError(f"{name} is required, as text")
    return value


def is_set(arguments: Arguments, name: str) -> bool:
    return str(arguments.get(name)).strip().lower() in ("true", "1", "yes", "y", "on")


def limit_of(arguments: Arguments) -> int:
    try:
        return min(max(int(str(arguments["limit"])), 0), 2**24)
    except ValueError:
        raise ToolError("limit must be a whole number") from None


def relative(text: str) -> Path:
    path = Path(text.strip())
    if path.is_absolute() or ".." in path.parts:
        raise ToolError(f"paths are relative to the workspace and have no '..': {text}")
    return path


def is_inside(path: Path) -> bool:
    return path.resolve().is_relative_to(Path.cwd())


def resolved(text: str) -> Path:
    path = relative(text)
    if not is_inside(path):
        raise ToolError(f"a link leads out of the workspace: {text}")
    return path.resolve().relative_to(Path.cwd())


def existing_file(arguments: Arguments) -> Path:
    path = resolved(text_of(arguments, "path"))
    if not path.is_file():
        raise ToolError(f"{'not a file' if path.exists() else 'no such file'}: {arguments['path']}")
    return path


def files_matching(pattern: object) -> Iterator[Path]:
    glob = str(pattern or "").strip() or "**/*"
    relative(glob)
    return (path for path in sorted(Path().glob(glob)) if is_inside(path) and path.is_file())


def listing(name: str, items: Iterable[object], arguments: Arguments, **first: str) -> str:
    limit = limit_of(arguments)
    found = list(itertools.islice(items, limit + 1))
    record = {**first, name: found[:limit], "truncated": len(found) > limit}
    return json.dumps(record, indent=2, ensure_ascii=False)


def list_dir(arguments: Arguments) -> str:
    path = resolved(str(arguments.get("path") or "."))
    if not path.exists():
        raise ToolError(f"no such path: {arguments['path']}")
    paths = [path]
    if path.is_dir():
        paths = sorted(path.rglob("*") if is_set(arguments, "recursive") else path.iterdir())
    entries = (
        {"path": str(entry), "type": "dir" if is_inside(entry) and entry.is_dir() else "file"}
        for entry in paths
    )
    return listing("entries", entries, arguments, path=str(path))


def read_file(arguments: Arguments) -> str:
    with existing_file(arguments).open(encoding="utf-8", errors="replace") as file:
        limit = limit_of(arguments)
        text = file.read(limit + 1)
    return text if len(text) <= limit else f"{text[:limit]}\n... truncated after {limit} characters"


def write_file(arguments: Arguments) -> str:
    path, content = resolved(text_of(arguments, "path")), text_of(arguments, "content")
    if path.exists():
        existing_file(arguments)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return "Success: file written."


def edit_file(arguments: Arguments) -> str:
    old, new = text_of(arguments, "old_text"), text_of(arguments, "new_text")
    path = existing_file(arguments)
    text = path.read_text(encoding="utf-8", errors="replace")
    if not old:
        raise ToolError("old_text is empty")
    count = text.count(old)
    if count == 0:
        raise ToolError("old_text is not in the file")
    if count > 1 and not is_set(arguments, "replace_all"):
        raise ToolError(f"old_text occurs {count} times; give more of it, or set replace_all")
    path.write_bytes(text.replace(old, new).encode())
    return f"Success: applied {count} edit(s)."


def apply_patch(arguments: Arguments) -> str:
    changes = arguments.get("changes_json")
    changes = json.loads(changes) if isinstance(changes, str) else changes
    if not isinstance(changes, list) or not changes:
        raise ToolError("changes_json must be a JSON array of one or more edits")
    lines = ["Success: patch applied."]
    for number, change in enumerate(changes, start=1):
        try:
            if not isinstance(change, dict):
                raise ToolError("an edit is a JSON object")
            lines.append(f"change #{number}: {edit_file(change)}")
        except (ToolError, OSError) as error:
            raise ToolError(f"{error} (change #{number})") from None
    return "\n".join(lines)


def grep(arguments: Arguments) -> str:
    try:
        pattern = re.compile(text_of(arguments, "pattern"))
    except re.error as error:
        raise ToolError(f"invalid regex: {error}") from None

    def matches() -> Iterator[object]:
        for path in files_matching(arguments.get("glob")):
            try:
                lines = path.read_bytes().decode(errors="replace").splitlines()
            except OSError:
                continue
            for number, line in enumerate(lines, start=1):
                if pattern.search(line):
                    yield {"path": str(path), "line": number, "text": line}

    return listing("matches", matches(), arguments)


def find(arguments: Arguments) -> str:
    return listing("files", map(str, files_matching(arguments.get("pattern"))), arguments)


def mkdir(arguments: Arguments) -> str:
    resolved(text_of(arguments, "path")).mkdir(parents=True, exist_ok=True)
    return f"Success: directory exists: {arguments['path']}."


TOOLS: dict[str, Callable[[Arguments], str]] = {
    tool.__name__: tool
    for tool in (list_dir, read_file, write_file, edit_file, apply_patch, grep, find, mkdir)
}


def observe(workspace: str, tool: str, arguments: Arguments) -> tuple[bool, str]:
    """Whether it worked, and what it says."""
    try:
        os.chdir(workspace)
        return True, TOOLS[tool](arguments)
    except ToolError as error:
        return False, f"Error: {error}"
    except Exception as error:
        return False, f"Error: {type(error).__name__}: {error}"


if __name__ == "__main__":
    for request in sys.stdin.buffer:
        *asked, characters = json.loads(request)
        worked, observation = observe(*asked)
        print(json.dumps([worked, shortened(observation, characters)]), flush=True)
