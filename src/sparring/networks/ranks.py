"""The learner's data-parallel ranks, on `torch.distributed`.

Rank 0 is the learner. For each batch it announces a job and shares its weights; every rank then
works on its own rows, and the gradients are summed on rank 0. The other ranks keep nothing between
jobs. So ingestion, the guards and checkpoints are rank 0's alone, however many ranks there are.
"""

import contextlib
import ipaddress
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, distributed
from torch.distributed import PrefixStore, Store, TCPStore  # type: ignore[attr-defined]

from sparring.errors import RankError
from sparring.kernels.arrays import Arrays, row_major

JOIN_TIMEOUT, WORK_TIMEOUT = timedelta(minutes=10), timedelta(minutes=2)
IDLE_TIMEOUT = timedelta(days=7)  # a rank that dies closes its connections, which is seen at once
JOB, DISMISSED = "job", "dismissed"


class Ranks:
    def __init__(self) -> None:
        """Joins the group that `torchrun` describes in the environment."""
        self.rank, self.size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        local = int(os.environ["LOCAL_RANK"])
        has_gpu = torch.cuda.device_count() > local
        if has_gpu:
            torch.cuda.set_device(local)
        with _failures_named():
            store = self._store()
            store.set(f"gpu/{self.rank}", "yes" if has_gpu else "")
            # All must choose alike, and NCCL needs a GPU for each.
            all_have = all(store.get(f"gpu/{rank}") for rank in range(self.size))
            backend = "cpu:gloo,cuda:nccl" if all_have else "gloo"
            distributed.init_process_group(backend, None, WORK_TIMEOUT, self.size, self.rank, store)
            self._idle = distributed.new_group(backend="gloo", timeout=IDLE_TIMEOUT)

    def rows(self, count: int) -> slice:
        """This rank's share of a batch."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def announce(self, job: str, arrays: Arrays) -> None:
        data = safetensors.numpy.save(
            {**row_major(arrays), JOB: np.frombuffer(job.encode(), np.uint8)}
        )
        with _failures_named():
            size = torch.tensor([len(data)])
            distributed.broadcast(size, 0, self._idle, async_op=True).wait(WORK_TIMEOUT)
        self.share(torch.frombuffer(bytearray(data), dtype=torch.uint8))

    def jobs(self) -> Iterator[tuple[str, Arrays]]:
        """On the other ranks: what rank 0 announces, until it dismisses them."""
        while True:
            size = torch.tensor([0])
            with _failures_named():
                distributed.broadcast(size, 0, self._idle)
            data = self.share(torch.empty(int(size), dtype=torch.uint8))
            arrays = safetensors.numpy.load(data.numpy().tobytes())
            if (job := arrays.pop(JOB).tobytes().decode()) == DISMISSED:
                return
            if job:
                yield job, arrays

    def check(self) -> None:
        """Raises if a rank has died, which an idle learner would otherwise not notice."""
        self.announce("", {})

    def dismiss(self) -> None:
        with contextlib.suppress(RankError):
            self.announce(DISMISSED, {})

    def leave(self) -> None:
        """Or else torch's threads may abort the process as it exits."""
        del self._idle
        distributed.destroy_process_group()

    def share(self, tensor: Tensor) -> Tensor:
        """Every rank's becomes rank 0's."""
        with _failures_named():
            distributed.broadcast(tensor, 0)
        return tensor

    @torch.no_grad()
    def share_weights(self, weights: Sequence[Tensor]) -> None:
        shared = self.share(flattened(weights))
        if self.rank:
            for weight, part in zip(weights, shaped_like(shared, weights), strict=True):
                weight.copy_(part)

    def collect(self, tensor: Tensor) -> Tensor:
        """Rank 0's becomes the sum over the ranks, and the others' are spoiled."""
        with _failures_named():
            distributed.reduce(tensor, 0)
        return tensor

    def add_up(self, tensor: Tensor) -> Tensor:
        """Every rank's becomes the sum."""
        with _failures_named():
            distributed.all_reduce(tensor)
        return tensor

    def _store(self) -> Store:
        """Left to itself, torch listens on every interface, whatever the address is."""
        host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if ipaddress.ip_address(address[0]).is_loopback:
            for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
                os.environ.setdefault(variable, "lo" if sys.platform == "linux" else "lo0")
        serves = not self.rank and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
        listening = socket.create_server(address, family=family).detach() if serves else None
        store = TCPStore(
            host, port, is_master=serves, timeout=JOIN_TIMEOUT, master_listen_fd=listening
        )
        # torchrun's own store outlives a restart, and still has the last group's addresses.
        attempt = PrefixStore(os.environ["TORCHELASTIC_RESTART_COUNT"], store)
        attempt.set(f"joined/{self.rank}", "")
        attempt.wait([f"joined/{rank}" for rank in range(self.size)], JOIN_TIMEOUT)
        return attempt


def flattened(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])


def shaped_like(flat: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    """Views that undo `flattened`."""
    parts = flat.split([tensor.numel() for tensor in tensors])  # type: ignore[no-untyped-call]
    return [part.view(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]


@contextlib.contextmanager
def _failures_named() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:200]
        raise RankError(
            f"a rank of the learner died or stalled; start them all again, and they resume from "
            f"the checkpoint ({cause})"
        ) from None
