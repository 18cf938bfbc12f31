"""The learner's data-parallel ranks. Tensors on GPUs travel by NCCL, and all else by a `Star`.

Rank 0 is the learner. For each batch it announces a job and shares its weights; every rank then
works on its own rows, and the gradients are summed on rank 0. The other ranks keep nothing between
jobs. So ingestion, the guards and checkpoints are rank 0's alone, however many ranks there are.
"""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, distributed
from torch.distributed import PrefixStore, Store, TCPStore  # type: ignore[attr-defined]

from sparring.errors import RankError
from sparring.kernels.arrays import Array, Arrays, row_major
from sparring.networks.star import Star

JOIN_TIMEOUT, WORK_TIMEOUT = timedelta(minutes=10), timedelta(minutes=2)
JOB, CHECK, DISMISSED = "job", "check", "dismissed"


class Ranks:
    def __init__(self) -> None:
        """Joins the group that `torchrun` describes in the environment."""
        self.rank, self.size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        local = int(os.environ["LOCAL_RANK"])
        has_gpu = torch.cuda.device_count() > local
        if has_gpu:
            torch.cuda.set_device(local)
        with _failures_named():
            host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
            store = self._store(host, port)
            self._star = self._joined_star(store, host)
            store.set(f"gpu/{self.rank}", "yes" if has_gpu else "")
            # All must choose alike, and NCCL needs a GPU for each.
            self._has_nccl = all(store.get(f"gpu/{rank}") for rank in range(self.size))
            if self._has_nccl:
                distributed.init_process_group(
                    "nccl", timeout=WORK_TIMEOUT, world_size=self.size, rank=self.rank, store=store
                )
            self._meet()  # or rank 0 could close the store while another still reads it

    def rows(self, count: int) -> slice:
        """This rank's share of a batch."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def announce(self, job: str, arrays: Arrays) -> None:
        data = safetensors.numpy.save(
            {**row_major(arrays), JOB: np.frombuffer(job.encode(), np.uint8)}
        )
        self.share(torch.tensor([len(data)]))
        self.share(torch.frombuffer(bytearray(data), dtype=torch.uint8))

    def jobs(self) -> Iterator[tuple[str, Arrays]]:
        """On the other ranks: what rank 0 announces, until it dismisses them."""
        while True:
            with _failures_named():
                self._star.wait_for_centre()
            size = self.share(torch.tensor([0]))
            data = self.share(torch.empty(int(size), dtype=torch.uint8))
            arrays = safetensors.numpy.load(data.numpy().tobytes())
            job = arrays.pop(JOB).tobytes().decode()
            if job == DISMISSED:
                return
            if job == CHECK:
                self._meet()
            else:
                yield job, arrays

    def check(self) -> None:
        """Raises if a rank has died, which an idle learner would otherwise not notice."""
        self.announce(CHECK, {})
        self._meet()

    def dismiss(self) -> None:
        with contextlib.suppress(RankError):
            self.announce(DISMISSED, {})

    def leave(self) -> None:
        self._star.close()
        if self._has_nccl:  # or else torch's threads may abort the process as it exits
            distributed.destroy_process_group()

    def share(self, tensor: Tensor) -> Tensor:
        """Every rank's becomes rank 0's."""
        return self._exchange(tensor, partial(distributed.broadcast, src=0), self._star.share)

    @torch.no_grad()
    def share_weights(self, weights: Sequence[Tensor]) -> None:
        shared = self.share(flattened(weights))
        if self.rank:
            for weight, part in zip(weights, shaped_like(shared, weights), strict=True):
                weight.copy_(part)

    def collect(self, tensor: Tensor) -> Tensor:
        """Rank 0's becomes the sum over the ranks, and the others' are spoiled."""
        return self._exchange(tensor, partial(distributed.reduce, dst=0), self._star.collect)

    def add_up(self, tensor: Tensor) -> Tensor:
        """Every rank's becomes the sum."""
        return self._exchange(tensor, distributed.all_reduce, self._star.add_up)

    def _exchange(
        self, tensor: Tensor, by_nccl: Callable[[Tensor], object], by_star: Callable[[Array], None]
    ) -> Tensor:
        with _failures_named():
            if self._has_nccl and tensor.is_cuda:
                by_nccl(tensor)
            else:
                on_host = tensor.detach().cpu()
                by_star(on_host.numpy())
                if not tensor.is_cpu:
                    tensor.copy_(on_host)
        return tensor

    def _meet(self) -> None:
        self.add_up(torch.zeros(1))

    def _joined_star(self, store: Store, host: str) -> Star:
        seconds = WORK_TIMEOUT.total_seconds()
        if self.rank:
            return Star.at_point((host, int(store.get("star"))), self.rank, seconds)
        family, address = _resolved(host, 0)
        with socket.create_server(address, family=family) as server:
            store.set("star", str(server.getsockname()[1]))
            return Star.at_centre(server, self.size, seconds)

    def _store(self, host: str, port: int) -> Store:
        """Left to itself, torch listens on every interface, whatever the address is."""
        family, address = _resolved(host, port)
        if ipaddress.ip_address(address[0]).is_loopback:
            os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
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


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    return family, address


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
    except (RuntimeError, OSError) as error:
        cause = " ".join(str(error).split())[:200]
        raise RankError(
            f"a rank of the learner died or stalled; start them all again, and they resume from "
            f"the checkpoint ({cause})"
        ) from None
