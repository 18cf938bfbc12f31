"""Shares and sums arrays of the host over the ranks, on a connection from each one to rank 0.

A step of a ResNet makes over twenty such exchanges. Each of gloo's passes through three threads,
which takes over a millisecond when every core is busy. These stay in the thread that asks.
"""

import socket

import numpy as np

from sparring.kernels.arrays import Array


class Star:
    """Its methods raise `OSError` if a rank has died, or is silent for too long."""

    def __init__(self, links: list[socket.socket], seconds: float, *, is_centre: bool) -> None:
        self._links, self._seconds, self._is_centre = links, seconds, is_centre
        for link in links:
            link.settimeout(seconds)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @classmethod
    def at_centre(cls, server: socket.socket, size: int, seconds: float) -> "Star":
        """The links are put in the order of the ranks, so that sums repeat exactly."""
        server.settimeout(seconds)
        links, rank = {}, np.zeros(1, np.int64)
        for _ in range(1, size):
            link = server.accept()[0]
            link.settimeout(seconds)
            _receive(link, rank)
            links[rank.item()] = link
        if sorted(links) != list(range(1, size)):
            raise ConnectionError("something other than a rank connected")
        return cls([links[number] for number in sorted(links)], seconds, is_centre=True)

    @classmethod
    def at_point(cls, centre: tuple[str, int], rank: int, seconds: float) -> "Star":
        link = socket.create_connection(centre, seconds)
        link.sendall(np.int64(rank).tobytes())
        return cls([link], seconds, is_centre=False)

    def share(self, array: Array) -> None:
        """Every rank's becomes rank 0's."""
        for link in self._links:
            if self._is_centre:
                link.sendall(array.data)
            else:
                _receive(link, array)

    def collect(self, array: Array) -> None:
        """Rank 0's becomes the sum."""
        for link in self._links:
            if self._is_centre:
                array += _receive(link, np.empty_like(array))
            else:
                link.sendall(array.data)

    def add_up(self, array: Array) -> None:
        """Every rank's becomes the sum."""
        self.collect(array)
        self.share(array)

    def wait_for_centre(self) -> None:
        """However long it takes to send something."""
        (link,) = self._links
        link.settimeout(None)
        link.recv(1, socket.MSG_PEEK)
        link.settimeout(self._seconds)

    def close(self) -> None:
        for link in self._links:
            link.close()


def _receive(link: socket.socket, array: Array) -> Array:
    room = array.data.cast("B")
    while room:
        if not (count := link.recv_into(room)):
            raise ConnectionError("its connection was closed")
        room = room[count:]
    return array
