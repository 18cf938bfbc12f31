"""Writes small XQF, CBR and CBL files, from the start position."""

import struct

FIRST_RANK = "RNBAKABNR"
RED = [(file, 0, FIRST_RANK[file]) for file in range(8, -1, -1)] + [(7, 2, "C"), (1, 2, "C")]
RED += [(file, 3, "P") for file in (8, 6, 4, 2, 0)]
BLACK = [(8 - file, 9 - rank, letter) for file, rank, letter in RED]
RED_WINS, BLOCK = 1, 4096


def points(move):
    return [(ord(move[at]) - ord("a"), int(move[at + 1])) for at in (0, 2)]


def xqf(moves, red=""):
    """Version 1.0, which is not scrambled."""
    header, name = bytearray(1024), red.encode("gbk")
    header[:3], header[0x33] = b"XQ\x0a", RED_WINS
    header[0x10:0x30] = bytes(10 * file + rank for file, rank, _ in RED + BLACK)
    header[0x130 : 0x131 + len(name)] = bytes([len(name)]) + name
    steps = [struct.pack("<4BI", 0x18, 0x20, 0xF0 * bool(moves), 0xFF, 0)]
    for ply, move in enumerate(moves, start=1):
        source, target = (10 * file + rank for file, rank in points(move))
        more = 0xF0 * (ply < len(moves))
        steps.append(struct.pack("<4BI", source + 0x18, target + 0x20, more, 0, 0))
    return bytes(header) + b"".join(steps)


def cbr(moves, red="", comment=""):
    """The comment is on the first move."""
    header, name = bytearray(2214), red.encode("utf-16-le")
    header[:15], header[1076 : 1076 + len(name)] = b"CCBridge Record", name
    header[2076], header[2116] = RED_WINS, 1
    for side, army in ((0x10, RED), (0x20, BLACK)):
        for file, rank, letter in army:
            header[2120 + 9 * (9 - rank) + file] = side + 1 + "RNBAKCP".index(letter)
    steps = [bytes(4)]
    for ply, move in enumerate(moves, start=1):
        text = comment.encode("utf-16-le") * (ply == 1)
        squares = (9 * (9 - rank) + file for file, rank in points(move))
        steps.append(bytes([(ply == len(moves)) + 4 * bool(text), 0, *squares]))
        steps.append(struct.pack("<i", len(text)) + text if text else b"")
    return bytes(header) + b"".join(steps)


def cbl(records, index_size=128, filler=b"\0"):
    header = bytearray(66_624 + 276 * index_size)
    header[:15], header[60:64] = b"CCBridgeLibrary", struct.pack("<i", index_size)
    body = b""
    for number, record in enumerate(records):
        padded = record + filler * (-len(record) % BLOCK)
        entry = (7, len(body) // BLOCK, len(padded) // BLOCK, len(record))
        struct.pack_into("<4I", header, 66_624 + 276 * number, *entry)
        body += padded
    return bytes(header) + body
