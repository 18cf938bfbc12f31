import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.algorithms.alphazero.memory import ReplayMemory
from sparring.algorithms.alphazero.origins import Origins
from sparring.algorithms.alphazero.samples import Samples
from sparring.games.registry import load_game


def numbered(first, count):
    """Samples in which every column tells the sample's number."""
    numbers = np.arange(first, first + count)
    counts = (1 + numbers * 7 % 11).astype(np.int32)
    observations = np.repeat(numbers % 100, 92).reshape(-1, 92).astype(np.int8)
    moves = np.repeat(numbers, counts).astype(np.uint16)
    return Samples(observations, counts, numbers.astype(np.float32), moves, moves.astype("f2"))


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 60), st.lists(st.integers(1, 80), min_size=1, max_size=20))
def test_the_window_holds_exactly_the_newest_samples_whole(window, chunks):
    memory, added = ReplayMemory(load_game("xiangqi").encoding, window), 0
    for count in chunks:
        origins = Origins.unknown(count)._replace(games=np.arange(added, added + count))
        memory.add(numbered(added, count), origins)
        added += count
        held = min(window, added)
        assert len(memory) == held
        assert same(memory.newest(held), numbered(added - held, held))
        assert memory.newest_origins(held).games.tolist() == [*range(added - held, added)]
    rows = memory.drawn_rows(1500, 999, np.random.default_rng(0))
    drawn = memory.samples(rows)
    assert np.array_equal(memory.origins(rows).games, drawn.values)
    assert set(drawn.values) == set(range(added - held, added))
    assert np.array_equal(drawn.moves, np.repeat(drawn.values, drawn.counts))
    assert np.array_equal(drawn.policy, drawn.moves)
    assert np.array_equal(drawn.observations[:, 0], drawn.values % 100)
