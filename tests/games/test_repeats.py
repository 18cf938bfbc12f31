import numpy as np
import pytest

from sparring.games.repeats import distinct


@pytest.mark.parametrize("shape", [(0,), (1,), (4096,), (1000, 3)])
@pytest.mark.parametrize("step", [1, -(2**42)])
def test_keys_are_numbered_in_the_order_that_they_first_stand(shape, step):
    keys = step * np.random.default_rng(0).integers(3000 if len(shape) == 1 else 9, size=shape)
    seen = {}
    expected = [seen.setdefault(key.tobytes(), index) for index, key in enumerate(keys)]
    first, places = distinct(keys)
    assert (first.tolist(), first[places].tolist()) == ([*seen.values()], expected)
