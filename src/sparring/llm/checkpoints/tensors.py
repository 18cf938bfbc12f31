"""What a safetensors file holds, found without loading it."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LONGEST_HEADER, BLOCK = 100 * 2**20, 2**20


class Tensor(NamedTuple):
    name: str
    file: Path
    shape: str
    start: int
    end: int

    def digest(self) -> str:
        hashed = hashlib.sha256()
        for block in self._blocks():
            hashed.update(block)
        return hashed.hexdigest()

    def is_zero(self) -> bool:
        return all(block.count(0) == len(block) for block in self._blocks())

    def _blocks(self) -> Iterator[bytes]:
        with self.file.open("rb") as file:
            file.seek(self.start)
            for start in range(self.start, self.end, BLOCK):
                if not (block := file.read(min(self.end - start, BLOCK))):
                    return
                yield block


def tensors_in(path: Path) -> list[Tensor]:
    try:
        with path.open("rb") as file:
            length = min(int.from_bytes(file.read(8), "little"), LONGEST_HEADER)
            header = json.loads(file.read(length))
        header.pop("__metadata__", None)
        return [
            Tensor(
                name, path, str(about["shape"]), *(8 + length + n for n in about["data_offsets"])
            )
            for name, about in header.items()
        ]
    except (ValueError, AttributeError, KeyError, TypeError):
        return [Tensor(path.name, path, "", 0, 0)]  # vLLM will say what is wrong with it
