"""How a user names a chat model: `--llm NAME=URL`, and then `NAME:model=ID,option=value`."""

import importlib.util
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from sparring.errors import InputError, SparringError, quoted
from sparring.llm.urls import check_url

Llms: TypeAlias = Mapping[str, str]
"""URLs by name. Only an operator fills it, so no RPC can name a server."""

SENT = {  # to the server as they are: the least and the most
    "temperature": (0.0, 2.0),
    "top_p": (0.0, 1.0),
    "top_k": (-1, 10**6),
    "max_tokens": (1, 2**21),
    "max_completion_tokens": (1, 2**21),
}
KEPT = {"concurrency": (1, 1024), "retries": (0, 100), "timeout": (1, 86_400)}
SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
OPTIONS = ("model", *SENT, "reasoning_effort", "legal_moves", *KEPT)
MAX_SPEC = 1000  # characters


@dataclass(frozen=True)
class ChatModel:
    url: str  # under which chat/completions is
    key_variable: str
    id: str
    fields: Mapping[str, object] = field(default_factory=dict)  # of every request
    legal_moves: bool = True  # whether a game's prompt lists them
    concurrency: int = 32
    retries: int = 7
    timeout: float = 3600  # seconds


def find_llms(definitions: Sequence[str]) -> Llms:
    llms = {}
    for definition in definitions:
        name, _, url = (part.strip() for part in definition.partition("="))
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name) or not url:
            raise InputError("--llm takes NAME=URL, as in local=http://127.0.0.1:8000/v1")
        if name in llms:
            raise InputError(f"--llm names {name} twice")
        check_url(url, f"--llm {name}")
        if re.search("[?#]", url):
            raise InputError(f"--llm {name}: a URL may have no query; a key goes in {_key(name)}")
        url = url.rstrip("/").removesuffix("/chat/completions")
        llms[name] = url if url.count("/") > 2 else f"{url}/v1"
    if llms and not importlib.util.find_spec("aiohttp"):
        raise SparringError("--llm needs aiohttp; in Sparring's folder, run: pip install '.[llm]'")
    return llms


def parse_chat_model(text: str, llms: Llms) -> ChatModel:
    name, _, listed = text.partition(":")
    if len(text) > MAX_SPEC or not text.isprintable():
        raise InputError(f"an LLM's spec is one line of at most {MAX_SPEC:,} characters")
    if name not in llms:
        raise InputError(f"no LLM is named {quoted(name)}; name it with --llm {name:.60}=URL")
    items = (item.partition("=") for item in listed.split(",") if item.strip())
    options = {key.strip(): value.strip() for key, _, value in items}
    if unknown := [key for key in options if key not in OPTIONS]:
        raise InputError(
            f"{name} has no option {quoted(unknown[0])}; it takes {', '.join(OPTIONS)}"
        )
    if not options.get("model"):
        raise InputError(f"{name} needs the id that its server knows a model by: {name}:model=ID")
    if (lists := SWITCH.get(options.get("legal_moves", "on").lower())) is None:
        raise InputError(f"legal_moves is on or off, not {quoted(options['legal_moves'])}")
    fields: dict[str, object] = {
        key: _number(key, options[key], *SENT[key]) for key in SENT if key in options
    }
    fields |= {key: options[key] for key in options.keys() & {"reasoning_effort"}}
    kept = {key: int(_number(key, options[key], *KEPT[key])) for key in KEPT if key in options}
    return ChatModel(llms[name], _key(name), options["model"], fields, lists, **kept)


def without_transport(text: str) -> str:
    """A spec less the options that cannot change a reply, so that it names the same player."""
    name, _, listed = text.partition(":")
    items = (item for item in listed.split(",") if item.partition("=")[0].strip() not in KEPT)
    return f"{name}:{','.join(items)}"


def names_chat_model(text: str) -> bool:
    return bool(re.match(r"[\w-]+:(.*,)?\s*model\s*=", text[:MAX_SPEC]))


def _key(name: str) -> str:
    """Each server has a variable of its own, so that none is sent another's key."""
    return f"{name.upper().replace('-', '_')}_API_KEY"


def _number(key: str, text: str, least: float, most: float) -> float:
    try:
        value = type(least)(text)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        kind = "a whole number" if isinstance(least, int) else "a number"
        raise InputError(f"{key} must be {kind} from {least:,} to {most:,}, not {quoted(text)}")
    return value
