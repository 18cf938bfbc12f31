"""Stands in for `vllm serve`: the same arguments and routes, with replies from a script.

A checkpoint's `script.json` may hold `replies` (for each text that a prompt may contain, what to
say on each turn), `seconds` a turn, `statuses` to answer the first requests with, `crash_after` so
many requests, `refuse_swap`, `ignore_swap`, `left_out` (parameters that a swap misses), `without`
(routes that it lacks), and `log`, a file that gets a line for each request.
In games it plays the first legal move, or says its `chat`.
A LoRA adapter's folder may hold a script too; without one it has no effect. A prompt that is no
conversation gets a probability that depends on the replies.
"""

import argparse
import asyncio
import copy
import hashlib
import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path
from typing import Any

from aiohttp import web
from tokenizers import Tokenizer

SHAPES = json.loads((Path(__file__).parent / "vllm_replies.json").read_text())
CONTEXT = 40_000
PARAMETERS = ("model.embed_tokens.weight", "model.norm.weight")


class Server:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._tokenizer = Tokenizer.from_file(str(options.model / "tokenizer.json"))
        self._script = self._loaded = _script_of(options.model)
        self._turns: list[tuple[float, float]] = []
        self._requests = 0
        self._paused = False
        self._zeroed: set[str] = set()
        self._adapters = {module["name"]: Path(module["path"]) for module in options.lora_modules}

    def log(self, **record: Any) -> None:
        if log := self._script.get("log"):
            with Path(log).open("a") as file:
                file.write(json.dumps({"port": self._options.port, **record}) + "\n")

    async def health(self, _: web.Request) -> web.Response:
        return web.Response()

    async def models(self, _: web.Request) -> web.Response:
        reply, options = copy.deepcopy(SHAPES["models"]), self._options
        reply["data"][0].update(
            id=options.served_model_name,
            root=str(options.model),
            max_model_len=CONTEXT
            if options.max_model_len == "auto"
            else int(options.max_model_len),
        )
        base = reply["data"][0]
        reply["data"] += [
            base | {"id": name, "root": str(path), "parent": base["id"], "max_model_len": None}
            for name, path in self._adapters.items()
        ]
        return web.json_response(reply)

    async def complete(self, request: web.Request) -> web.Response:
        began, body, script = time.monotonic(), await request.json(), self._script
        adapter = self._adapters.get(body["model"])
        if adapter and (adapter / "script.json").exists():
            script = _script_of(adapter)
        prompt = self._tokenizer.decode(body["prompt"], skip_special_tokens=False)
        if "<|im_start|>" not in prompt:
            return _probed(script)
        self.log(request=body)
        self._requests += 1
        if self._requests > self._script.get("crash_after", self._requests):
            print("EngineCore encountered a fatal error", flush=True)
            os._exit(3)
        statuses = [503] if self._paused else script.get("statuses", [])
        if statuses or body["model"] not in (self._options.served_model_name, *self._adapters):
            return web.json_response(SHAPES["error"], status=statuses.pop(0) if statuses else 404)
        lines = next(said for cue, said in script["replies"].items() if cue in prompt)
        line = lines[min(prompt.count("<|im_start|>assistant"), len(lines)) - 1]
        ids = self._tokenizer.encode(line + "<|im_end|>").ids if isinstance(line, str) else line
        sent = ids[: body.get("max_tokens", 16)]
        choice = SHAPES["completion"]["choices"][0] | {
            "text": self._tokenizer.decode(sent),
            "token_ids": sent if body.get("return_token_ids") else None,
            "prompt_token_ids": body["prompt"],
            "finish_reason": "stop" if sent == ids else "length",
            "logprobs": {"token_logprobs": [-0.5] * len(sent)} if "logprobs" in body else None,
        }
        await asyncio.sleep(script.get("seconds", 0) - (time.monotonic() - began))
        self._turns.append((began, time.monotonic()))
        return web.json_response(SHAPES["completion"] | {"choices": [choice]})

    async def chat(self, request: web.Request) -> web.Response:
        body = await request.json()
        self.log(chat=body)
        moves = body["messages"][-1]["content"].partition("Legal moves: ")[2].split("\n")[0]
        said = self._script.get("chat", f"Final answer: {moves.split(', ')[0]}")
        return web.json_response({"choices": [{"message": {"role": "assistant", "content": said}}]})

    async def reload(self, request: web.Request) -> web.Response:
        if "method" not in (order := await request.json()):
            return web.json_response(SHAPES["error"], status=400)
        self.log(reload=order["kwargs"]["weights_path"], paused=self._paused)
        script = _script_of(Path(order["kwargs"]["weights_path"]))
        if "ignore_swap" not in script:
            self._loaded = script
            self._zeroed &= set(script.get("left_out", []))
        return web.json_response(SHAPES["reload"], status=500 if "refuse_swap" in script else 200)

    async def check_weights(self, request: web.Request) -> web.Response:
        if (await request.json())["action"] == "reset":
            self._zeroed = set(PARAMETERS)
            return web.json_response({"status": "reset"})
        held = {name: b"\0" if name in self._zeroed else b"\1" for name in PARAMETERS}
        held["lm_head.weight"] = b""  # as a CPU leaves a matrix that it has packed
        checksums = {
            f"dp0:pp0:pcp0:tp0:{name}": hashlib.sha256(data).hexdigest()
            for name, data in held.items()
        }
        return web.json_response({"checksums": checksums})

    async def pause(self, request: web.Request) -> web.Response:
        self._paused = request.path == "/pause"
        return web.json_response({"status": "paused" if self._paused else "resumed"})

    async def reset(self, _: web.Request) -> web.Response:
        self._script = self._loaded  # until now the old weights have spoken, from the cache
        return web.json_response(SHAPES["reset"])

    async def turns(self, _: web.Request) -> web.Response:
        return web.json_response(self._turns)


def _probed(script: Any) -> web.Response:
    logprob = -zlib.crc32(json.dumps(script["replies"]).encode()) / 2**32
    said = {"token_ids": [0], "logprobs": {"token_logprobs": [logprob]}}
    choice = SHAPES["completion"]["choices"][0] | said
    return web.json_response(SHAPES["completion"] | {"choices": [choice]})


def _script_of(model: Path) -> Any:
    return json.loads((model / "script.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", type=Path)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--served-model-name", required=True)
    parser.add_argument("--max-model-len", default="auto")
    parser.add_argument("--lora-modules", type=json.loads, nargs="+", default=[])
    parser.add_argument("--tensor-parallel-size", type=int)
    options = parser.parse_known_args()[0]
    server, app = Server(options), web.Application(client_max_size=2**26)
    if options.tensor_parallel_size:  # like vLLM's workers, it would outlive a killed server
        worker = [sys.executable, "-S", "-c", "import time; time.sleep(600)", str(options.model)]
        subprocess.Popen(worker, start_new_session=True)
    pins = {name: value for name, value in os.environ.items() if "VISIBLE_DEVICES" in name}
    threads, developing = os.environ.get("OMP_NUM_THREADS"), os.environ.get("VLLM_SERVER_DEV_MODE")
    server.log(
        started=sys.argv[1:], pins=pins, threads=threads, development_routes=developing == "1"
    )
    app.router.add_get("/health", server.health)
    app.router.add_get("/v1/models", server.models)
    app.router.add_get("/turns", server.turns)
    app.router.add_post("/v1/completions", server.complete)
    app.router.add_post("/v1/chat/completions", server.chat)
    if developing == "1":
        routes = {"/collective_rpc": server.reload, "/reset_prefix_cache": server.reset}
        routes |= {"/pause": server.pause, "/resume": server.pause}
        routes["/weight_checker"] = server.check_weights
        for route in routes.keys() - set(_script_of(options.model).get("without", [])):
            app.router.add_post(route, routes[route])
    web.run_app(app, host=options.host, port=options.port, print=None, shutdown_timeout=0.1)


if __name__ == "__main__":
    main()
