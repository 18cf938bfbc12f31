import numpy as np

from sparring.xiangqi.labels.endings import set_up_endings
from sparring.xiangqi.rules import armies
from sparring.xiangqi.rules.board import ADVISOR, CANNON, CHARIOT, ELEPHANT, HORSE, SOLDIER
from sparring.xiangqi.rules.encoding import ARMIES
from sparring.xiangqi.rules.game import Xiangqi, XiangqiEnv

ENCODING = Xiangqi().encoding.with_extra_features(endings=True)


def described(observation):
    found = ENCODING.features(observation[None], np.zeros(1, np.int32), np.zeros(0, np.uint16))
    return sorted(int(feature) - ARMIES for feature in found.active if feature >= ARMIES)


def meanings(board):
    """What each of its features should stand for, in their order."""

    def numbers(sign, *kinds):
        return tuple(int(np.sum(board == sign * kind)) for kind in kinds)

    forces = {sign: numbers(sign, SOLDIER, HORSE, CANNON, CHARIOT) for sign in (1, -1)}
    guards = {sign: numbers(sign, ADVISOR, ELEPHANT) for sign in (1, -1)}
    few = [sign for sign in (1, -1) if sum(forces[sign]) <= 3]
    found = [("siege", sign, forces[sign], guards[-sign]) for sign in few]
    found += [("screen", sign, forces[sign], *map(bool, guards[sign])) for sign in few]
    if max(map(sum, forces.values())) <= 2:
        found.append(("duel", forces[1], forces[-1]))
    return found


def test_each_feature_stands_for_one_set_of_pieces_and_each_set_has_one():
    env, rows = XiangqiEnv(1000), np.arange(1000, dtype=np.int32)
    set_up_endings(env, rows, np.random.default_rng(0))
    pairs = set()
    for observation in env.observe(rows).observations:
        pairs.update(zip(described(observation), meanings(observation[:90]), strict=True))
    features, sets = map(set, zip(*pairs, strict=True))
    assert len(features) == len(sets) == len(pairs) > 500
    assert max(features) < armies.END == len(ENCODING.feature_groups) - ARMIES


def test_full_armies_have_none():
    assert described(XiangqiEnv(1).observe(np.zeros(1, np.int32)).observations[0]) == []
