"""What a GPU would show, on torch's `meta` device: nothing is left on the host by mistake, and the
host seldom waits. With CUDA, the same learners are also compared with the CPU's."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.builders import (
    RESNET,
    TINY_HOLDEM,
    LocalDeepCfr,
    holdem_model,
    random_experience,
    random_inputs,
    tiny_model,
    tiny_settings,
)

ATEN = torch.ops.aten
COPIES = {ATEN._to_copy.default, ATEN.to.dtype_layout, ATEN.to.device, ATEN.copy_.default}
READS = {ATEN._local_scalar_dense.default, ATEN.item.default}


class PretendDevice(TorchDispatchMode):
    """Refuses mixed devices as CUDA does, and gives zeros for whatever is read back."""

    def __init__(self):
        super().__init__()
        self.waits = self.bytes_sent = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if operation in READS and args[0].is_meta:
            self.waits += 1
            return 0.0
        if operation not in COPIES:
            assert len({tensor.device for tensor in tensors if tensor.ndim}) <= 1, operation
            return operation(*args, **kwargs)
        target = next((a for a in (*args, kwargs.get("device")) if isinstance(a, torch.device)), 0)
        if target == torch.device("cpu") and args[0].is_meta:
            self.waits += 1
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        if target == torch.device("meta") and not args[0].is_meta:
            self.bytes_sent += args[0].nbytes
        return operation(*args, **kwargs)


@pytest.mark.parametrize("variant", ["bootstrapped", "reservoir"])
def test_deep_cfr_sends_each_sample_once_and_waits_only_at_the_end_of_a_fit(variant):
    def one_round(steps):
        changes = [f"training.variant={variant}", f"training.advantage_steps={steps}"]
        changes += ["training.batch_size=8"]
        local = LocalDeepCfr("holdem", *TINY_HOLDEM, *changes)
        units = [local.do(unit).arrays for unit in local.trainer.open_work()]
        trainer = local.algorithm.trainer({"cards.error": np.zeros(1)}, "meta", 0)
        with PretendDevice() as device:
            for unit in units:
                trainer.ingest(unit)
            while trainer.can_train():
                trainer.train()
        with PretendDevice():
            trainer.restore(trainer.state(), [trainer.unsaved_memory()[0]])
        return device

    short, long = one_round(2), one_round(12)
    assert short.waits == long.waits > 0
    assert long.bytes_sent - short.bytes_sent == 10 * 8 * 4  # only the numbers of the rows drawn


@pytest.mark.parametrize(
    ("preset", "name"), [("xiangqi-gpu", "policy_value"), ("holdem", "policy")]
)
def test_inference_sends_no_features_and_waits_only_for_its_outputs(preset, name):
    if preset == "holdem":
        model, inputs = holdem_model(), {"observations": np.zeros((64, 63), np.uint8)}
        size = 64 * 63
    else:
        model, inputs = tiny_model(*RESNET, preset=preset), random_inputs(64)
        size = 64 * 90 + 4 * len(inputs["moves"])
    expected = model.predictor("cpu").predict(name, inputs).outputs
    with torch.no_grad(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "_has_compatible_shallow_copy_type", lambda *_: False)
        predictor = model.predictor("meta")
    with PretendDevice():
        predictor.predict(name, inputs)
    with PretendDevice() as device:
        outputs = predictor.predict(name, inputs).outputs
    assert {k: v.shape for k, v in outputs.items()} == {k: v.shape for k, v in expected.items()}
    assert (device.waits, device.bytes_sent) == (len(outputs), size)


@pytest.mark.parametrize("preset", ["xiangqi-sparse-gpu", "xiangqi-gpu"])
def test_alphazeros_learner_keeps_nothing_on_the_host(preset):
    small = RESNET if preset == "xiangqi-gpu" else []
    settings = tiny_settings(*small, "training.steps_per_version=4", preset=preset)
    trainer = settings.build_algorithm().trainer(None, "meta", 0)
    trainer.ingest(random_experience(300))
    with PretendDevice() as device:
        metrics = [trainer.train() for _ in range(4)][-1]
        trainer.restore(trainer.state(), [])
    assert (metrics["steps"], metrics["rollbacks"]) == (4, 0)
    assert device.bytes_sent


def learned(settings, device, experience):
    trainer = settings.build_algorithm().trainer(None, device, 0)
    trainer.ingest(experience)
    return [metrics for _ in range(60) if (metrics := trainer.train())], trainer


NO_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_CUDA)])
def test_the_torch_and_the_compiled_learner_reach_the_same_loss(device):
    experience = random_experience(300)
    (compiled, first), (by_torch, second) = (
        learned(tiny_settings(f"training.backend={backend}"), device, experience)
        for backend in ("compiled", "torch")
    )
    assert first._optimiser._by_hand
    assert not second._optimiser._by_hand
    assert compiled[-1]["value_loss"] < 0.7 * compiled[0]["value_loss"]
    for ours, theirs in zip(compiled, by_torch, strict=True):
        for name in ("policy_loss", "value_loss"):
            assert ours[name] == pytest.approx(theirs[name], rel=2e-3)


@pytest.mark.parametrize("backends", [("compiled", "torch"), ("torch", "compiled")])
def test_a_checkpoint_of_one_learner_carries_on_in_the_other(backends):
    before, after = (tiny_settings(f"training.backend={backend}") for backend in backends)
    _, first = learned(before, "cpu", random_experience(300))
    second = after.build_algorithm().trainer(first.weights(), "cpu", 1)
    second.restore(first.state(), [first.unsaved_memory()[0]])
    for _ in range(10):
        ours, theirs = first.train(), second.train()
    for name in ("steps", "memory", "policy_loss", "value_loss", "gradient_norm"):
        assert theirs[name] == pytest.approx(ours[name], rel=1e-3)
    assert all(not key.startswith(after.lasting_keys()) for key in before.differences(after))
