"""Replicas that we start, give one checkpoint after another, and stop."""

import asyncio
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from sparring.errors import SparringError, counted
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import HttpClient
from sparring.llm.settings import VllmSettings
from sparring.llm.vllm.architecture import context_length
from sparring.llm.vllm.client import Replica
from sparring.llm.vllm.devices import Devices
from sparring.llm.vllm.process import VllmProcess
from sparring.llm.vllm.swap import swap_in
from sparring.runtime.concurrency import gather_or_cancel

MEMORY_TOLERANCE_MB = 1024


class ManagedServers:
    def __init__(
        self,
        http: HttpClient,
        settings: VllmSettings,
        on_message: Callable[[str], None],
        *,
        max_model_len: int,
        max_num_seqs: int,
        logs: Path,
    ) -> None:
        """The two limits are upper bounds: the model or `settings` may lower them."""
        self._http = http
        self._settings = settings
        self._max_model_len = max_model_len
        self._max_num_seqs = max_num_seqs
        self._logs = logs
        self._on_message = on_message
        self._devices = Devices(settings)
        self._processes: list[VllmProcess] = []
        self._replicas: list[Replica] = []
        self._holding: Checkpoint | None = None
        self._idle_memory: dict[str, int] | None = None
        self._started = False
        self._can_swap: bool | None = None  # unknown until the first try

    async def serve(self, checkpoint: Checkpoint) -> list[Replica]:
        if self._holding == checkpoint:
            return self._replicas
        held, self._holding = self._holding, None
        if not (held and await self._swapped(held, checkpoint)):
            await self.stop()
            await self._await_memory()
            await self._start(checkpoint)
        self._holding = checkpoint
        return self._replicas

    def check_alive(self) -> None:
        for process in self._processes:
            process.check_alive()

    def log_tail(self) -> str:
        dead_first = sorted(self._processes, key=VllmProcess.is_alive)
        return dead_first[0].log_tail() if dead_first else ""

    async def stop(self) -> None:
        await gather_or_cancel(process.stop() for process in self._processes)
        self._processes, self._holding = [], None

    async def _swapped(self, held: Checkpoint, checkpoint: Checkpoint) -> bool:
        if self._settings.swap == "never" or self._can_swap is False:
            return False
        if held.path == checkpoint.path:  # written again, so what it held cannot be compared
            return False
        if held.adapter or not await asyncio.to_thread(checkpoint.can_replace, held):
            return False
        try:
            self.check_alive()
            await gather_or_cancel(
                swap_in(replica, checkpoint, [held]) for replica in self._replicas
            )
        except SparringError as error:
            # If none ever worked, this vLLM cannot swap, as vllm-ascend 0.23 cannot.
            self._can_swap = bool(self._can_swap)
            when = "" if self._can_swap else " for this and each later checkpoint"
            self._on_message(
                f"{checkpoint.name}: the swap failed, so vLLM starts afresh{when}: {error}"
            )
            return False
        self._can_swap = True
        self._on_message(
            f"{checkpoint.name}: swapped its weights into the running vLLM, whose log goes on"
        )
        return True

    async def _start(self, checkpoint: Checkpoint) -> None:
        settings, size = self._settings, self._devices.tensor_parallel(checkpoint)
        pins, longest = self._devices.pins(size), context_length(checkpoint.text_config)
        options = {
            "tensor-parallel-size": size,
            "max-model-len": min(self._max_model_len, longest or self._max_model_len),
            # A hybrid model needs a block of state for each, and has no room for vLLM's default.
            "max-num-seqs": min(self._max_num_seqs, settings.max_num_batched_tokens),
            "max-num-batched-tokens": settings.max_num_batched_tokens,
            "gpu-memory-utilization": settings.gpu_memory_utilization,
            "generation-config": "vllm",  # or the checkpoint's own could cap a turn's tokens
            "seed": secrets.randbelow(2**31),  # or a restarted server would repeat its samples
        }
        arguments = [str(checkpoint.path)]
        arguments += [word for name, value in options.items() for word in (f"--{name}", str(value))]
        if settings.enforce_eager:
            arguments.append("--enforce-eager")
        swapping = {} if settings.swap == "never" else {"VLLM_SERVER_DEV_MODE": "1"}
        logs = [self._logs / f"{checkpoint.name}-{number}.log" for number in range(len(pins))]
        how = f"on {counted(len(pins), 'replica')}"
        if checkpoint.adapter:
            how += ", with its LoRA adapter"
        self._on_message(f"{checkpoint.name}: starting vLLM {how}; see {logs[0]}")
        for log in logs:
            log.touch()
        self._processes = [VllmProcess(self._http, settings, log) for log in logs]
        self._replicas = await gather_or_cancel(
            process.start(arguments, {**pin, **swapping}, checkpoint.adapter)
            for process, pin in zip(self._processes, pins, strict=True)
        )
        if checkpoint.adapter:
            await self._replicas[0].check_adapter_applies()

    async def _await_memory(self) -> None:
        """A driver frees a dead process's memory some time after it has gone."""
        if not self._devices.names:
            return
        if not self._started:
            self._started = True
            self._idle_memory = await asyncio.to_thread(self._devices.used_megabytes)
            return
        if (idle := self._idle_memory) is None:
            await asyncio.sleep(self._settings.cooldown)
            return
        deadline = time.monotonic() + self._settings.release_timeout
        while True:
            used = await asyncio.to_thread(self._devices.used_megabytes) or idle
            busy = [name for name in used if used[name] > idle[name] + MEMORY_TOLERANCE_MB]
            if not busy:
                return
            if time.monotonic() > deadline:
                raise SparringError(
                    f"device {busy[0]} still has {used[busy[0]]:,} MB in use after "
                    f"{self._settings.release_timeout:g} s; it had {idle[busy[0]]:,} before"
                )
            await asyncio.sleep(0.5)
