"""The controller that spends surplus self-play, so that neither side waits for the other."""

from sparring.algorithms.trainer import Supply

MOST_CHANGE = 2.0  # in one adjustment


def adjusted(effort: float, supply: Supply, busy_target: float, most: float) -> float:
    """Effort is how many times the settings' self-play goes into one step of the learner.

    Self-play that is held half the time could make twice what the learner takes. The square root
    damps the change, since the shares are of a span that is longer than one adjustment.
    """
    demand = supply.learner_busy / max(1 - supply.selfplay_held, 0.05) / busy_target
    change = min(max(demand**0.5, 1 / MOST_CHANGE), MOST_CHANGE)
    return float(max(min(effort * change, most), 1))
