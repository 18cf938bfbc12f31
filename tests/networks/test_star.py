import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sparring.networks.star import Star


@pytest.fixture
def stars():
    """Of three ranks, which join in the wrong order."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        last, middle = (Star.at_point(server.getsockname(), rank, 30) for rank in (2, 1))
        joined = [Star.at_centre(server, 3, 30), middle, last]
    yield joined
    for star in joined:
        star.close()


def test_every_rank_gets_the_sum_in_the_order_of_the_ranks_however_large_it_is(stars):
    arrays = np.random.default_rng(0).normal(size=(3, 2000, 1000)).astype(np.float32)
    wanted = arrays[0] + arrays[1] + arrays[2]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(Star.add_up, stars, arrays))
    assert (arrays == wanted).all()


def test_a_rank_that_is_gone_is_noticed_at_once_by_the_centre_and_the_others(stars):
    stars[1].close()
    with pytest.raises(ConnectionError):
        stars[0].collect(np.zeros(4))
    stars[0].close()
    stars[2].wait_for_centre()
    with pytest.raises(ConnectionError):
        stars[2].share(np.zeros(4))


def test_a_rank_that_is_silent_times_out():
    with socket.create_server(("127.0.0.1", 0)) as server:
        silent = Star.at_point(server.getsockname(), 1, 30)
        centre = Star.at_centre(server, 2, 0.05)
    with pytest.raises(TimeoutError):
        centre.collect(np.zeros(1))
    silent.close()
    centre.close()
