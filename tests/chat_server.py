"""A chat-completions server on loopback, whose replies come from a function."""

import asyncio
import contextlib
import threading

from aiohttp import web


def legal_moves(prompt):
    (line,) = (line for line in prompt.split("\n") if line.startswith("Legal moves: "))
    return line.removeprefix("Legal moves: ").split(", ")


def first_move(prompt):
    return f"Final answer: {legal_moves(prompt)[0]}"


class ChatServer:
    """Each model is a function of the last message's text. It returns the reply's text, a whole
    message, or a status to fail with. `refusal` may give a whole response for a request first."""

    def __init__(self, models, key, seconds):
        self.models, self.requests, self.most_at_once = models, [], 0
        self.refusal = lambda body: None
        self._key, self._seconds, self._open = key, seconds, 0

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    async def listing(self, request):
        self._check_key(request)
        return web.json_response({"data": [{"id": name} for name in self.models]})

    async def complete(self, request):
        self._check_key(request)
        if (body := await request.json())["model"] not in self.models:
            raise web.HTTPNotFound(text="no such model")
        if (refusal := self.refusal(body)) is not None:
            return refusal
        self._open += 1
        self.most_at_once = max(self.most_at_once, self._open)
        await asyncio.sleep(self._seconds)
        self._open -= 1
        if isinstance(reply := self.models[body["model"]](body["messages"][-1]["content"]), int):
            return web.json_response({"error": "scripted"}, status=reply)
        self.requests.append(body)
        message = {"role": "assistant"} | ({"content": reply} if isinstance(reply, str) else reply)
        usage = {"prompt_tokens": 50 * len(body["messages"]), "completion_tokens": 7}
        choice = {"message": message, "finish_reason": message.pop("finish_reason", "stop")}
        return web.json_response({"choices": [choice], "usage": usage})

    def _check_key(self, request):
        given = request.headers.get("Authorization", "")
        if self._key and given != f"Bearer {self._key}":
            raise web.HTTPUnauthorized(text=f"bad key: {given}")


@contextlib.contextmanager
def chat_server(key="", seconds=0, **models):
    server, app, loop = (
        ChatServer(models, key, seconds),
        web.Application(),
        asyncio.new_event_loop(),
    )
    app.router.add_get("/v1/models", server.listing)
    app.router.add_post("/v1/chat/completions", server.complete)
    loop.run_until_complete((runner := web.AppRunner(app, access_log=None)).setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    server.llms = {"llm": server.url}
    (thread := threading.Thread(target=loop.run_forever)).start()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
