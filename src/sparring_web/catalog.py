"""The page's runs, tournaments, sweeps and solutions. A request names one; it gives no path."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from sparring.errors import NotFoundError, printable, quoted
from sparring.matches.folder import RECORD
from sparring.runs.folder import RunFolder
from sparring.sweep.output import GAMES, OURS, STEP

DEPTH, MOST_FOLDERS = 3, 5000
SOLUTIONS = ("*.solution", "solutions/*.solution", "evaluator/solutions/*.solution")


class Catalog:
    def __init__(self, roots: Sequence[Path]) -> None:
        for root in roots:
            if not root.is_dir():
                raise NotFoundError(f"there is no folder {root}")
        self.roots = [root.resolve() for root in roots]
        self.runs: dict[str, Path] = {}
        self.sweeps: dict[str, Path] = {}
        self.tournaments: dict[str, Path] = {}
        self.solutions: dict[str, Path] = {}

    def refresh(self) -> None:
        found = defaultdict[str, dict[str, Path]](dict)
        for root in self.roots:
            for path, kind in _walk(root):
                base = root.parent if len(self.roots) > 1 or path == root else root
                _add_unique(found[kind], printable(path.relative_to(base)), path)
        self.runs, self.sweeps, self.tournaments = found["run"], found["sweep"], found["tournament"]
        self.solutions = found["solution"]

    def run(self, name: str) -> RunFolder:
        return RunFolder(self._path(name, "runs"))

    def sweep(self, name: str) -> Path:
        return self._path(name, "sweeps")

    def tournament(self, name: str) -> Path:
        return self._path(name, "tournaments")

    def solution(self, name: str) -> Path:
        return self._path(name, "solutions")

    def _path(self, name: str, kind: str) -> Path:
        if name not in getattr(self, kind):
            self.refresh()
        if not (path := getattr(self, kind).get(name)):
            raise NotFoundError(f"there is no {kind[:-1]} {quoted(name)}")
        return Path(path)


def _add_unique(paths: dict[str, Path], name: str, path: Path) -> None:
    """Two folders can have one name: under two roots, or in two encodings."""
    if path not in paths.values():
        names = (name if count == 1 else f"{name} ({count})" for count in itertools.count(1))
        paths[next(free for free in names if free not in paths)] = path


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    """Each with its kind. Nothing behind a link is looked at."""
    queue = [(root, 0)]
    for path, depth in queue:
        with contextlib.suppress(OSError):
            saved = sorted(file for pattern in SOLUTIONS for file in path.glob(pattern))
            yield from ((file, "solution") for file in saved if _is_within(file, path))
            if RunFolder(path).holds_run():
                yield path, "run"
                jobs = RunFolder(path).evaluator.glob(f"jobs/*/{RECORD}")
                yield from ((record.parent, "tournament") for record in sorted(jobs))
            elif (path / RECORD).is_file():
                yield path, "tournament"
            elif (path / OURS / "sweep.json").exists() or any(path.glob(f"*/{STEP}/*_sample_0")):
                yield path, "sweep"
                ladders = sorted(path.glob(f"*/{GAMES}/*/*/{RECORD}"))
                yield from ((r.parent, "tournament") for r in ladders if _is_within(r, path))
            elif (path / "experiment.json").is_file():
                queue += [
                    (run, depth) for run in sorted(path.glob("runs/*/*")) if _is_within(run, path)
                ]
                queue += [(p, depth) for p in path.glob("tournament") if _is_within(p, path)]
            elif depth < DEPTH and len(queue) < MOST_FOLDERS:
                inside = (p for p in sorted(path.iterdir()) if p.is_dir() and not p.is_symlink())
                queue += [(p, depth + 1) for p in inside if not p.name.startswith(".")]
