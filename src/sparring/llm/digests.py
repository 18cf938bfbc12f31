"""Short SHA-256 digests of values and files. Stored fingerprints are made of them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from sparring.llm.json_files import encoded

DIGEST_LENGTH = 16


def digest(value: object) -> str:
    return hashlib.sha256(encoded(value)).hexdigest()[:DIGEST_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_digest(folder: Path, paths: Iterable[Path]) -> str:
    return digest(sorted((str(path.relative_to(folder)), file_digest(path)) for path in paths))
