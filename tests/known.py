"""Known answers, and real records where the reference folder is present."""

import json
import os
import tarfile
from pathlib import Path

DATA = Path(__file__).parent / "data"
STORED = DATA / "stored/format-1"
STORED_LATER = DATA / "stored/format-1-b5440a0"  # with the keys and folders that it added
STORED_2 = DATA / "stored/format-2"
STORED_3 = DATA / "stored/format-3"
STORED_4 = DATA / "stored/format-4"
STORED_5 = DATA / "stored/format-5"
STORED_6 = DATA / "stored/format-6"
RECORDS = Path(__file__).parents[2] / "shared/data/xiangqi/records"


def cases(name):
    return json.loads((DATA / f"{name}.json").read_text())["cases"]


def sized(full):
    """`make test-oracles` compares that many cases, and `make test` the first tenth."""
    return full if os.environ.get("SPARRING_TEST_ORACLES") else full // 10


def unpacked(name, folder, stored=STORED):
    with tarfile.open(stored / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / name
