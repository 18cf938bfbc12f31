"""One vLLM server, by its HTTP interface."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.errors import SparringError
from sparring_evaluator.sweep.documents import encoded
from sparring_evaluator.sweep.servers.http import Http, RejectedError
from sparring_evaluator.sweep.settings import Vllm


@dataclass(frozen=True)
class Generation:
    ids: list[int]
    logprobs: list[float] | None


@dataclass(frozen=True)
class Served:
    name: str
    context: int | None
    root: str


class Client:
    def __init__(self, http: Http, url: str, settings: Vllm) -> None:
        self.url = url.rstrip("/")
        self._http = http
        self._settings = settings
        self._refusals_at_swap: int | None = None

    async def models(self, retries: int) -> list[Served]:
        reply = await self._call("/v1/models", None, retries, 30)
        try:
            return [
                Served(str(entry["id"]), entry.get("max_model_len"), str(entry.get("root") or ""))
                for entry in reply["data"]
            ]
        except (KeyError, TypeError):
            raise RejectedError(f"{self.url}/models is not a list of models") from None

    async def check_health(self) -> None:
        await self._call("/health", None, 0, 30)

    async def generate(
        self, prompt: Sequence[int], most: int, fields: Mapping[str, Any]
    ) -> Generation:
        body = {**fields, "prompt": prompt, "max_tokens": most, "return_token_ids": True}
        settings = self._settings
        reply = await self._call(
            "/v1/completions", body, settings.retries, settings.request_timeout
        )
        if self._refusals_at_swap not in (None, self._refusals()):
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
                return Generation(ids[:most], logprobs and logprobs[:most])
        except (KeyError, IndexError, TypeError, AttributeError):
            pass
        raise RejectedError(
            f"{self.url} did not answer with token ids; it needs vLLM 0.11 or later"
        )

    async def swap(self, checkpoint: Path) -> None:
        """The prefix cache would otherwise go on serving the old weights' activations."""
        self._refusals_at_swap = self._refusals()
        order = {"method": "reload_weights", "kwargs": {"weights_path": str(checkpoint)}}
        await self._call("/collective_rpc", order, 0, self._settings.start_timeout)
        cleared = await self._call("/reset_prefix_cache", {}, 2, 60)
        if isinstance(cleared, dict) and cleared.get("success") is False:
            raise SparringError(f"{self.url} could not clear its prefix cache: it is in use")

    def _refusals(self) -> int:
        return self._http.refusals[f"{self.url}/completions"]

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

    client: Client
    served: Served
