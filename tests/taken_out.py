"""Compares an agent's torch module and its ONNX file with what `analyze` says."""

import numpy as np
import onnxruntime
import pytest
import scipy.special
import torch

from tests.commands import command_json


def check_taken_out(agent, positions, folder=None):
    """With a folder, the file too."""
    encoded, module = [agent.encode(**position) for position in positions], agent.module()
    batch = {k: np.concatenate([each.inputs[k] for each in encoded]) for k in module.inputs}
    with torch.no_grad():
        found = module(**{name: torch.from_numpy(array) for name, array in batch.items()})
    outputs = [each.numpy() for each in (found if isinstance(found, tuple) else [found])]
    policies = scipy.special.softmax(outputs[0], axis=1)
    for position, each, policy in zip(positions, encoded, policies, strict=True):
        moves = agent.analyze(**position, simulations=1).moves
        said = {move.move: move.probability or move.prior or 0 for move in moves}
        assert {m: policy[c] for m, c in each.columns.items()} == pytest.approx(said, abs=1e-5)
    if folder:
        facts = command_json("export", agent.name, "--format", "onnx", "-o", folder / "agent.onnx")
        assert (facts["inputs"], facts["outputs"]) == ([*module.inputs], [*module.outputs])
        session = onnxruntime.InferenceSession(folder / "agent.onnx")
        for rows in (slice(1), slice(None)):
            theirs = session.run(None, {name: array[rows] for name, array in batch.items()})
            for ours, other in zip(outputs, theirs, strict=True):
                assert other == pytest.approx(ours[rows], abs=1e-4)
    return outputs
