"""Any ledger's lines, as plain records."""

from sparring.storage.ledger import Ledger
from sparring.storage.upgrade import Kind


def append_line(path, record):
    Ledger(path, Kind.OTHER, dict).append(record)


def read_lines(path):
    return iter(Ledger(path, Kind.OTHER, dict))
