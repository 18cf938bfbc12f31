"""One vLLM server, by its HTTP interface."""

import contextlib
import hashlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.errors import SparringError
from sparring.llm.checkpoints.adapter import MERGE_HINT
from sparring.llm.http import HttpClient, NotServedError, RejectedError
from sparring.llm.json_files import encoded
from sparring.llm.settings import VllmSettings

# Shorter than a block of the prefix cache, so that both answers are computed in the same way.
PROBE_PROMPT, PROBE_TOKENS = list(range(100, 108)), 4
# On a CPU, vLLM packs a matrix for its kernels and leaves an empty parameter in its place.
CHECKSUM_OF_NOTHING = hashlib.sha256().hexdigest()


@dataclass(frozen=True)
class Generation:
    ids: list[int]
    logprobs: list[float] | None


@dataclass(frozen=True)
class ServedModel:
    name: str
    context: int | None
    root: str
    parent: str  # of a LoRA adapter, the name of its base model


class VllmClient:
    def __init__(self, http: HttpClient, url: str, settings: VllmSettings) -> None:
        self.url = url.rstrip("/")
        self._http = http
        self._settings = settings
        self._failed_connections_at_swap: int | None = None

    async def models(self, retries: int) -> list[ServedModel]:
        reply = await self._call("/v1/models", None, retries, 30)
        try:
            lengths = {entry["id"]: entry.get("max_model_len") for entry in reply["data"]}
            return [
                ServedModel(
                    str(entry["id"]),
                    # An adapter's entry has no length of its own.
                    entry.get("max_model_len") or lengths.get(entry.get("parent")),
                    str(entry.get("root") or ""),
                    str(entry.get("parent") or ""),
                )
                for entry in reply["data"]
            ]
        except (KeyError, TypeError):
            raise RejectedError(f"{self.url}/models is not a list of models") from None

    async def check_health(self) -> None:
        await self._call("/health", None, 0, 30)

    async def generate(
        self, prompt: Sequence[int], max_tokens: int, fields: Mapping[str, Any]
    ) -> Generation:
        body = {**fields, "prompt": prompt, "max_tokens": max_tokens, "return_token_ids": True}
        settings = self._settings
        reply = await self._call(
            "/v1/completions", body, settings.retries, settings.request_timeout
        )
        if self._failed_connections_at_swap not in (None, self._failed_connections()):
            raise SparringError(
                f"{self.url} was down for a while, and a restart brings back the weights that "
                "it was started with; run the sweep again to swap these in and resume"
            )
        try:
            choice = reply["choices"][0]
            if (reason := choice.get("finish_reason")) in ("abort", "error"):
                raise RejectedError(f"{self.url} ended a generation with {reason}")
            ids = choice["token_ids"]
            logprobs = choice["logprobs"]["token_logprobs"] if "logprobs" in fields else None
            whole = all(type(token) is int and 0 <= token < 2**31 for token in ids)
            if whole and 0 < len(ids) == len(logprobs or ids):
                return Generation(ids[:max_tokens], logprobs[:max_tokens] if logprobs else None)
        except (KeyError, IndexError, TypeError, AttributeError):
            pass
        raise RejectedError(
            f"{self.url} did not answer with token ids; it needs vLLM's return_token_ids"
        )

    async def has_swap_route(self) -> bool:
        """Sends an empty request, which a server that has the route rejects as malformed."""
        try:
            await self._call("/collective_rpc", {}, 0, 30)
        except SparringError as error:
            return not isinstance(error, NotServedError)
        return True

    def forget_swap(self) -> None:
        """From here until the next swap, it does not matter whether the server has restarted."""
        self._failed_connections_at_swap = None

    async def swap(self, checkpoint: Path) -> None:
        """The prefix cache would otherwise go on serving the old weights' activations."""
        self._failed_connections_at_swap = self._failed_connections()
        async with self._paused():
            await self._load(checkpoint)
            cleared = await self._call("/reset_prefix_cache", {}, 2, 60)
        if isinstance(cleared, dict) and cleared.get("success") is False:
            raise SparringError(f"{self.url} could not clear its prefix cache: it is in use")

    async def parameters_left_out(self, checkpoint: Path) -> set[str]:
        """Sets every parameter to zero, loads the checkpoint, and names those that are still zero.

        Raises `NotServedError`, with nothing changed, if the server has no `/weight_checker`.
        """
        async with self._paused():
            await self._weight_checker("reset")
            zeroed = (await self._weight_checker("checksum"))["checksums"]
            await self._load(checkpoint)
            loaded = (await self._weight_checker("checksum"))["checksums"]
        # A key is the worker's place and then the name, as in `dp0:pp0:pcp0:tp1:lm_head.weight`.
        return {
            key.rpartition(":")[2]
            for key, checksum in loaded.items()
            if checksum == zeroed.get(key) and checksum != CHECKSUM_OF_NOTHING
        }

    async def _weight_checker(self, action: str) -> Any:
        seconds = self._settings.start_timeout
        return await self._call("/weight_checker", {"action": action}, 0, seconds)

    async def _load(self, checkpoint: Path) -> None:
        request = {"method": "reload_weights", "kwargs": {"weights_path": str(checkpoint)}}
        await self._call("/collective_rpc", request, 0, self._settings.start_timeout)

    @contextlib.asynccontextmanager
    async def _paused(self) -> AsyncIterator[None]:
        """So that no request runs on half-loaded weights. Older servers cannot pause."""
        try:
            with contextlib.suppress(NotServedError):
                # The default mode would abort the requests of a shared server's other users.
                await self._call("/pause?mode=wait", {}, 0, self._settings.start_timeout)
            yield
        except BaseException:
            with contextlib.suppress(SparringError):
                await self._call("/resume", {}, 0, 10)
            raise
        with contextlib.suppress(NotServedError):
            await self._call("/resume", {}, 2, 60)

    def _failed_connections(self) -> int:
        return self._http.failed_connections[f"{self.url}/completions"]

    async def _call(self, route: str, body: object, retries: int, seconds: float) -> Any:
        return await self._http.call(
            self.url.removesuffix("/v1") + route,
            None if body is None else encoded(body),
            key=os.environ.get("VLLM_API_KEY", ""),
            retries=retries,
            seconds=seconds,
        )


@dataclass(frozen=True)
class Replica:
    """A server that holds the checkpoint, and the name under which it does."""

    client: VllmClient
    served: ServedModel

    async def probe(self, name: str = "") -> Generation:
        """A few greedy tokens with their probabilities, which tell one model from another."""
        fields = {"temperature": 0, "logprobs": 0, "model": name or self.served.name}
        return await self.client.generate(PROBE_PROMPT, PROBE_TOKENS, fields)

    async def check_adapter_applies(self) -> None:
        """vLLM skips, without an error, an adapter's tensors whose names match no layer."""
        if await self.probe(self.served.parent) == await self.probe():
            raise SparringError(
                "vLLM gives the same probabilities with the LoRA adapter as without: it is "
                f"untrained, or vLLM cannot apply it to this model; {MERGE_HINT}"
            )
