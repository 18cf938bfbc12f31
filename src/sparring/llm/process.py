"""One vLLM process that we start and stop."""

import asyncio
import contextlib
import json
import os
import shlex
import shutil
import signal
import time
from collections.abc import Mapping
from pathlib import Path

from sparring.errors import InputError, SparringError
from sparring.llm.adapter import Adapter
from sparring.llm.client import Replica, VllmClient
from sparring.llm.http import HttpClient
from sparring.llm.settings import VllmSettings
from sparring.runtime.processes.environment import users_environment
from sparring.runtime.processes.reaper import with_reaper
from sparring.runtime.rpc.listener import Listener, free_port

POLL_SECONDS, GRACE_SECONDS = 0.2, 15
LOG_LINES = 30


def launch_command(settings: VllmSettings) -> list[str]:
    try:
        words = shlex.split(settings.command)
    except ValueError as error:
        raise InputError(f"vllm.command: {error}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(
            f"the launch command {settings.command!r} is not installed; install vLLM, "
            "name another with --launch, or use --endpoint"
        )
    return words


class VllmProcess:
    def __init__(self, http: HttpClient, settings: VllmSettings, log: Path) -> None:
        self._port = free_port(Listener("127.0.0.1", 0))
        self.client = VllmClient(http, f"http://127.0.0.1:{self._port}/v1", settings)
        self._settings = settings
        self._log = log
        self._name = f"sparring-{os.urandom(4).hex()}"  # so that no other server passes for it
        self._process: asyncio.subprocess.Process | None = None

    async def start(
        self, arguments: list[str], variables: Mapping[str, str], adapter: Adapter | None
    ) -> Replica:
        options = [
            "--host",
            "127.0.0.1",
            "--port",
            str(self._port),
            "--served-model-name",
            self._name,
        ]
        name = f"{self._name}-lora" if adapter else self._name
        if adapter:
            # In JSON, as vLLM's NAME=PATH form cannot hold a path with `=` or `,` in it.
            module = json.dumps({"name": name, "path": str(adapter.path)})
            options += ["--enable-lora", "--lora-modules", module]
            options += ["--max-lora-rank", str(adapter.max_rank())]
        words = [*launch_command(self._settings), *arguments, *options, *self._settings.arguments]
        with self._log.open("wb") as log:
            self._process = await asyncio.create_subprocess_exec(
                *with_reaper(words),
                env={**users_environment(), **variables},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + self._settings.start_timeout
        while time.monotonic() < deadline:
            self.check_alive()
            with contextlib.suppress(SparringError):
                await self.client.check_health()
                if served := [m for m in await self.client.models(0) if m.name == name]:
                    return Replica(self.client, served[0])
            await asyncio.sleep(POLL_SECONDS)
        raise SparringError(f"vLLM was not healthy after {self._settings.start_timeout:g} s")

    def is_alive(self) -> bool:
        return self._process is not None and self._process.returncode is None

    def check_alive(self) -> None:
        if self._process and not self.is_alive():
            raise SparringError(f"vLLM exited with status {self._process.returncode}")

    async def stop(self) -> None:
        """Afterwards its workers are gone too."""
        for number, timeout in ((signal.SIGINT, GRACE_SECONDS), (signal.SIGTERM, None)):
            if self._process and self.is_alive():
                with contextlib.suppress(ProcessLookupError, TimeoutError):
                    os.kill(self._process.pid, number)
                    await asyncio.wait_for(self._process.wait(), timeout)

    def log_tail(self) -> str:
        with self._log.open("rb") as file:
            file.seek(max(self._log.stat().st_size - 2**16, 0))
            lines = file.read().decode(errors="replace").splitlines()[-LOG_LINES:]
        shown = ("".join(filter(str.isprintable, line))[:300] for line in lines)
        return "\n  ".join([f"the end of {self._log}:", *shown])
