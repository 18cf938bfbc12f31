import numpy as np
import pytest

from sparring.games.game import ROW
from sparring.xiangqi.rules.game import XiangqiEnv
from tests.builders import random_experience, tiny_settings


def learned(trainer, fen):
    """The target that it keeps, of a position that self-play valued at 0."""
    (env := XiangqiEnv(1)).set_up(0, fen, [])
    arrays = {"observations": env.observe(ROW).observations, "values": np.zeros(1, np.float32)}
    trainer.ingest(random_experience(1) | arrays)
    return trainer.unsaved_memory()[0]["values"][-1]


def trainer_with(*changes):
    settings = tiny_settings("selfplay.material_weight=0.5", *changes)
    return settings.build_algorithm().trainer(None, "cpu", 0)


def test_a_chariot_outweighs_three_soldiers():
    trainer = trainer_with("selfplay.material_samples=0")
    lead = learned(trainer, "3k5/9/9/p1p1p4/9/9/9/9/8R/4K4 w")
    assert lead == pytest.approx(0.5 * 0.8 * np.tanh(6 / 9))
    assert learned(trainer, "3k5/9/9/p1p1p4/9/9/9/9/8R/4K4 b") == -lead


def test_material_fades_to_nothing():
    trainer = trainer_with("selfplay.material_samples=4")
    targets = np.array([learned(trainer, "3k5/9/9/9/9/9/9/9/8R/4K4 w") for _ in range(6)])
    assert targets / targets[0] == pytest.approx([1, 0.75, 0.5, 0.25, 0, 0])
