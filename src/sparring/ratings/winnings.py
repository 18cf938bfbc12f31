"""Mean winnings, with a 95% interval."""

from collections.abc import Sequence

from sparring.kernels.arrays import Array
from sparring.ratings.intervals import skewed_interval

FEWEST_DEALS = 10  # that say anything


def mbb_estimate(
    hands: Array, most: float, most_put: Sequence[float] = (0, 0), luck_left: float = 1
) -> tuple[float, list[float]]:
    """`hands` [deals, plays] holds what was won, `most` is what one hand can win, and `most_put`
    is the most that each player put in any of them. All are in big blinds. Where luck has been
    taken out of the winnings, a bet moves them by only the share `luck_left` of its size."""
    reach = luck_left * risk_of(most_put) / hands.shape[1]
    low, high = -most, most
    if len(hands) >= FEWEST_DEALS:
        low, high = skewed_interval(hands.mean(axis=1), low, high, reach)
    return _mbb(float(hands.mean())), [_mbb(low), _mbb(high)]


def risk_of(most_put: Sequence[float]) -> float:
    """The largest bet shows what one hand might have won or lost, even if no such bet was called.
    But a player that has put in nothing beyond its blind gives no sign that it ever would call."""
    return max(most_put) if min(most_put) > 1 else 0


def _mbb(blinds: float) -> float:
    return round(1000 * blinds, 1) + 0.0  # never -0.0
