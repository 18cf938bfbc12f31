"""vLLM servers that are already running, and that we neither start nor stop."""

from collections.abc import Callable, Sequence
from pathlib import Path

from sparring.errors import InputError, SparringError
from sparring.llm.checkpoints.adapter import MERGE_HINT
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.http import HttpClient
from sparring.llm.settings import VllmSettings
from sparring.llm.vllm.client import Replica, VllmClient
from sparring.llm.vllm.swap import swap_in
from sparring.runtime.concurrency import gather_or_cancel

FIRST_CONTACT_RETRIES = 2


class Endpoints:
    def __init__(
        self, http: HttpClient, settings: VllmSettings, on_message: Callable[[str], None]
    ) -> None:
        self._clients = [VllmClient(http, url, settings) for url in settings.endpoints]
        self._swapping = settings.swap == "always"
        self._on_message = on_message
        self._listed: list[Replica] = []
        self._swappable: list[Checkpoint] = []
        self._swapped: Checkpoint | None = None

    async def check(self, checkpoints: Sequence[Checkpoint]) -> None:
        """Before any episode: that each checkpoint is served, or could be swapped in."""
        if not checkpoints:
            return
        self._listed = []
        for client in self._clients:
            served = await client.models(FIRST_CONTACT_RETRIES)
            if self._swapping:
                served = served[:1]  # its base model
            self._listed += [Replica(client, model) for model in served]
            if self._swapping and not await client.has_swap_route():
                raise InputError(
                    f"{client.url} has no route for swapping weights; start it with "
                    "VLLM_SERVER_DEV_MODE=1, or leave out --swap and serve each checkpoint by name"
                )
        for checkpoint in checkpoints:
            if not self._replicas(checkpoint):
                names = ", ".join(sorted({replica.served.name for replica in self._listed}))
                raise InputError(
                    f"no endpoint serves {checkpoint.name}; they list {names or 'nothing':.300}. "
                    "Use that name, or --swap"
                )
            if self._swapping:
                self._check_swap(checkpoint, checkpoints[0])
                self._swappable.append(checkpoint)
            else:
                self._check_adapter(checkpoint)

    async def serve(self, checkpoint: Checkpoint) -> list[Replica]:
        if self._swapping:
            self._swapped = checkpoint
            try:
                await gather_or_cancel(
                    swap_in(replica, checkpoint, self._swappable) for replica in self._listed
                )
            except SparringError as error:
                hint = "the server must see the same path, and vllm-ascend 0.23 cannot swap"
                raise SparringError(f"cannot swap its weights in ({hint}): {error}") from None
        replicas = self._replicas(checkpoint)
        if checkpoint.adapter:
            await gather_or_cancel(replica.check_adapter_applies() for replica in replicas)
        return replicas

    def check_alive(self) -> None:
        """We cannot see these processes, so a dead one shows only as failed requests."""

    def log_tail(self) -> str:
        return ""

    async def stop(self) -> None:
        if self._swapped:
            self._on_message(
                f"the endpoints were last given {self._swapped.path}, whatever they list"
            )
        self._swapped = None

    def _replicas(self, checkpoint: Checkpoint) -> list[Replica]:
        return [r for r in self._listed if self._swapping or r.served.name == checkpoint.name]

    def _check_adapter(self, checkpoint: Checkpoint) -> None:
        if not (adapter := checkpoint.adapter):
            return
        for replica in self._replicas(checkpoint):
            if not replica.served.parent:
                raise InputError(
                    f"{checkpoint.name} has a LoRA adapter, and {replica.client.url} serves a base "
                    f"model under that name; start it with `--enable-lora --lora-modules "
                    f"{checkpoint.name}={adapter.path}` and another --served-model-name, "
                    f"or {MERGE_HINT}"
                )

    def _check_swap(self, checkpoint: Checkpoint, first: Checkpoint) -> None:
        roots = (Path(replica.served.root) for replica in self._listed)
        visible = (root for root in roots if root.is_absolute() and (root / "config.json").exists())
        for other in (first, *(Checkpoint("", root) for root in visible)):
            if not checkpoint.can_replace(other):
                raise InputError(
                    f"{checkpoint.name} cannot be swapped for {other.path}: "
                    "it is quantised, or has another architecture, tokenizer or tied embeddings"
                )
