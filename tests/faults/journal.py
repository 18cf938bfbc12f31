"""What Redis accepted, read from its own append-only file: no trimming can hide an entry there."""

from sparring.v1.streams_pb2 import Chunk


def accepted_chunks(folder):
    for path in sorted(folder.glob("appendonlydir/*.aof")):
        with path.open("rb") as file:
            for command in _commands(file):
                if command[0].upper() == b"XADD" and command[1].endswith(b":experience"):
                    yield Chunk.FromString(command[command.index(b"chunk") + 1])


def _commands(file):
    while header := file.readline():
        yield [file.read(int(file.readline()[1:]) + 2)[:-2] for _ in range(int(header[1:]))]
