"""Copies between the host and a GPU that do not wait for the work that is queued there.

An ordinary copy waits until the GPU has finished all that came before it, so the GPU then idles
while the host prepares more. One through pinned memory only joins the queue.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sparring.kernels.arrays import Array


def sent(values: Array | Tensor, device: torch.device) -> Tensor:
    """On the CPU it shares the array's memory."""
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(values)
    if device.type == "cuda":
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def moved(module: nn.Module, device: torch.device) -> nn.Module:
    """`module.to(device)`, by such copies."""
    module._apply(lambda tensor: sent(tensor, device))  # type: ignore[no-untyped-call]
    return module


def fetching(*tensors: Tensor) -> Callable[[], list[Array]]:
    """Queues their copies to the host. The function waits for those, and for no later work."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    copied = None
    if tensors[0].is_cuda:
        copied = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        copied.record(torch.cuda.current_stream(tensors[0].device))

    def fetched() -> list[Array]:
        if copied:
            copied.synchronize()
        return [copy.numpy() for copy in copies]

    return fetched
