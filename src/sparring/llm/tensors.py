"""What a safetensors file holds, found without loading it."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

LONGEST_HEADER, BLOCK = 100 * 2**20, 2**24


class Tensor(NamedTuple):
    name: str
    file: Path
    shape: str
    start: int
    end: int

    def digest(self) -> str:
        hashed = hashlib.sha256()
        with self.file.open("rb") as file:
            file.seek(self.start)
            while block := file.read(min(max(self.end - file.tell(), 0), BLOCK)):
                hashed.update(block)
        return hashed.hexdigest()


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
