"""The models that a run keeps for good: versions 1, 2, 3, 5, 8, 13 and so on."""

from pathlib import Path

from sparring.runs.checkpoints import version_name
from sparring.storage.files import write_whole

MB = 2**20


class Milestones:
    def __init__(self, run: Path) -> None:
        self.path = run / "milestones"

    def paths(self) -> dict[int, Path]:
        """By version, oldest first."""
        files = (path for path in self.path.glob("v*.safetensors") if path.stem[1:].isdecimal())
        return dict(sorted((int(path.stem[1:]), path) for path in files))

    def offer(self, version: int, model: bytes, budget_mb: int) -> None:
        """Keep the first version at or after each Fibonacci number, since a crash may skip some."""
        room = budget_mb * MB // len(model)
        if not room or max(self.paths(), default=0) >= _fibonacci_floor(version):
            return
        self.path.mkdir(exist_ok=True)
        write_whole(self.path / f"{version_name(version)}.safetensors", model)
        while len(paths := self.paths()) > room:
            paths[_least_missed(list(paths))].unlink()

    def clear(self) -> None:
        for path in self.paths().values():
            path.unlink()


def _fibonacci_floor(number: int) -> int:
    low, high = 1, 2
    while high <= number:
        low, high = high, low + high
    return low


def _least_missed(versions: list[int]) -> int:
    """The one whose neighbours are closest by ratio. The oldest and the newest go last."""
    inner = range(1, len(versions) - 1)
    return versions[min(inner, key=lambda i: versions[i + 1] / versions[i - 1], default=0)]
