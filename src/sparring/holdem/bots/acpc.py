"""A client of the Annual Computer Poker Competition's dealer, protocol 2.0.0."""

import re
import socket
import time
from collections.abc import Callable

from sparring.errors import SparringError, UnavailableError, quoted
from sparring.holdem.bots.remote_match import RemoteMatch
from sparring.holdem.rules.betting import CALL, FOLD

CONNECT_SECONDS, RETRY_SECONDS = 30, 0.2
MAX_LINE = 8192
STATE = re.compile(r"MATCHSTATE:([01]):([0-9]+):([^:]*):(\w*)\|(\w*)([\w/]*)", re.ASCII)


def play(match: RemoteMatch, address: tuple[str, int], tell: Callable[[str], None]) -> None:
    """Until the dealer hangs up. It takes no second connection, so a lost one ends the match."""
    match.warm_up()
    hand, is_open = None, False
    with _connected(address, tell) as connection, connection.makefile("rb") as lines:
        try:
            connection.sendall(b"VERSION:2.0.0\r\n")
            while True:
                data = lines.readline(MAX_LINE)
                if not data.endswith(b"\n") and len(data) < MAX_LINE:
                    break  # the dealer has hung up
                line = data.decode(errors="replace").strip()
                if not line or line.startswith(("#", ";")):
                    continue
                if not (found := STATE.fullmatch(line)):
                    raise SparringError(f"{quoted(line)} is no state of heads-up ACPC poker")
                seat, number, betting, *holes, board = found.groups()
                if number != hand:
                    match.unfinished += is_open
                    match.begin(int(seat))
                    hand, is_open = number, True
                match.follow(betting, raise_letter="r")
                match.see(holes, board.replace("/", ""))
                if match.is_to_act():
                    action = match.decide()
                    word = {FOLD: "f", CALL: "c"}.get(action, f"r{action}")
                    connection.sendall(f"{line}:{word}\r\n".encode())
                elif match.is_over() and is_open:
                    match.finish()
                    is_open = False
        except ConnectionError:
            pass
    if is_open or hand is None:
        match.unfinished += is_open
        raise UnavailableError(
            f"the dealer hung up {'in the middle of a' if is_open else 'before the first'} hand; "
            "see its log"
        )


def _connected(address: tuple[str, int], tell: Callable[[str], None]) -> socket.socket:
    """The dealer may be started a little after its players."""
    deadline, where = time.monotonic() + CONNECT_SECONDS, f"{address[0]}:{address[1]}"
    waiting = False
    while True:
        try:
            connection = socket.create_connection(address, CONNECT_SECONDS)
        except (OSError, UnicodeError) as error:
            if not isinstance(error, ConnectionRefusedError) or time.monotonic() > deadline:
                raise UnavailableError(f"cannot reach a dealer at {where}: {error}") from None
            if not waiting:
                tell(f"no dealer listens at {where}; trying for {CONNECT_SECONDS} seconds")
            waiting = True
            time.sleep(RETRY_SECONDS)
        else:
            connection.settimeout(None)  # the dealer keeps the clocks
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
