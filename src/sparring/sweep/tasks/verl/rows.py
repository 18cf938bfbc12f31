"""Rows in verl's format, from parquet, JSON or JSONL."""

import datetime
import decimal
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, cast

from sparring.config.text_files import read_text
from sparring.errors import InputError, quoted
from sparring.llm.checkpoints.chat_template import Message
from sparring.llm.digests import digest
from sparring.sweep.settings import VerlSettings

MAX_ROWS, MAX_MB, MAX_DEPTH = 1_000_000, 2048, 32
BATCH_ROWS = 1024
SINGLE_TURN, TOOL_AGENT = "single_turn_agent", "tool_agent"
MEDIA_COLUMNS = ("images", "videos", "audios")
OTHER_COLUMNS = ("reward_model", "extra_info", "agent_name", *MEDIA_COLUMNS)
SPACES = re.compile(r"\s*")


class RowContent(TypedDict):
    messages: list[Message]
    ground_truth: Any
    extra_info: dict[str, Any]


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    id: str  # its source, and its number among that source's rows
    category: str  # its data_source
    digest: str
    uses_tools: bool
    file: Path
    place: int  # in the file, from 0
    packed: bytes  # its content as JSON, which is a fraction of the size of the objects

    def content(self) -> RowContent:
        return cast(RowContent, json.loads(self.packed))


def read_rows(names: Sequence[str], settings: VerlSettings) -> list[Row]:
    paths = [Path(name).expanduser().resolve() for name in names]
    path, times = Counter(paths).most_common(1)[0]
    if times > 1:
        raise InputError(f"--data names {path} more than once")
    maker, rows, size = _RowMaker(settings), list[Row](), 0
    for path in paths:
        before = len(rows)
        for place, record in enumerate(_records(path, settings)):
            try:
                rows.append(maker.row(record, path, place))
            except InputError as error:
                raise InputError(f"{path}: row {place} {error}") from None
            size += len(rows[-1].packed)
            if len(rows) > MAX_ROWS or size > MAX_MB * 2**20:
                raise InputError(f"{path}: a sweep takes {MAX_ROWS:,} rows, of {MAX_MB} MB in all")
        if len(rows) == before:
            raise InputError(f"{path} has no rows")
    return rows


class _RowMaker:
    """Its errors go on from "row N"."""

    def __init__(self, settings: VerlSettings) -> None:
        self._settings = settings
        self._counts = Counter[str]()

    def row(self, record: object, file: Path, place: int) -> Row:
        if not isinstance(record, dict):
            raise InputError("is not an object")
        if media := [column for column in MEDIA_COLUMNS if record.get(column)]:
            raise InputError(f"has {media[0]}, and a sweep takes only text")
        messages = _messages(_column(record, self._settings.prompt_key), self._settings.prompt_key)
        source = _column(record, self._settings.source_key)
        if not isinstance(source, str) or not source:
            raise InputError(f"should have text as its {self._settings.source_key}")
        reward_model = _column(record, "reward_model")
        if not isinstance(reward_model, dict) or "ground_truth" not in reward_model:
            raise InputError("should have an object with ground_truth as its reward_model")
        extra_info = record.get("extra_info") or {}
        if not isinstance(extra_info, dict):
            raise InputError("should have an object as its extra_info")
        agent = record.get("agent_name") or self._settings.default_agent
        if agent not in (SINGLE_TURN, TOOL_AGENT):
            raise InputError(
                f"has the agent_name {quoted(str(agent))}, a loop of the job's own; "
                f"a sweep can match only {SINGLE_TURN} and {TOOL_AGENT}"
            )
        content = RowContent(
            messages=messages, ground_truth=reward_model["ground_truth"], extra_info=extra_info
        )
        packed = _packed(content)
        for_tools = [extra_info.get("tools_kwargs"), extra_info.get("tool_selection")]
        uses_tools = agent == TOOL_AGENT
        episode_terms = _packed([messages, for_tools if uses_tools else None]).decode()
        return Row(self._id(source), source, digest(episode_terms), uses_tools, file, place, packed)

    def _id(self, source: str) -> str:
        """A file of another source can be added later, and every row keeps its id."""
        name = re.sub(r"[^A-Za-z0-9_]+", "-", source).strip("-")[-100:] or "row"
        self._counts[name] += 1
        return f"{name}-{self._counts[name] - 1}"


def _column(record: dict[str, Any], name: str) -> Any:
    if record.get(name) is None:
        raise InputError(f"has no {name}; verl's rows have prompt, data_source and reward_model")
    return record[name]


def _messages(value: object, column: str) -> list[Message]:
    wanted = f'should have chat messages as its {column}, as in [{{"role": "user", "content": …}}]'
    if not isinstance(value, list) or not value:
        raise InputError(wanted)
    for message in value:
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise InputError(wanted)
        content = message.get("content")
        if isinstance(content, list):
            if not all(isinstance(part, dict) and part.get("type") == "text" for part in content):
                raise InputError("has a message with more than text, and a sweep takes only text")
        elif not isinstance(content, str) and not message.get("tool_calls"):
            raise InputError(f"has a message in its {column} whose content is not text")
    return value


def _packed(value: object) -> bytes:
    packed = json.dumps(value, separators=(",", ":"), default=_as_text).encode()
    if packed.count(b"[") + packed.count(b"{") > MAX_DEPTH:
        _check_depth(value)
    return packed


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        tables = [item.values() for item in level if isinstance(item, dict)]
        lists = [item for item in level if isinstance(item, list | tuple)]
        level = [inner for items in (*tables, *lists) for inner in items]
    if level:
        raise InputError(f"is nested over {MAX_DEPTH} deep")


def _as_text(value: object) -> str:
    if isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        return str(value)
    raise InputError(f"holds {type(value).__name__}, which a sweep cannot pass on")


def _records(path: Path, settings: VerlSettings) -> Iterator[object]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _parquet_records(path, [settings.prompt_key, settings.source_key, *OTHER_COLUMNS])
    if suffix in (".json", ".jsonl"):
        return _json_records(path)
    raise InputError(f"{path} should be a .parquet, .json or .jsonl file, as in verl")


def _parquet_records(path: Path, columns: list[str]) -> Iterator[object]:
    import pyarrow.parquet

    try:
        with path.open("rb") as opened, pyarrow.parquet.ParquetFile(opened) as file:
            present = [name for name in file.schema_arrow.names if name in columns]
            for batch in file.iter_batches(BATCH_ROWS, columns=present, use_threads=False):
                yield from batch.to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause!s:.200}") from None


def _json_records(path: Path) -> Iterator[object]:
    """One list of rows, or one row after another. verl takes both under either suffix."""
    text, decoder, at = read_text(path, limit_mb=MAX_MB), json.JSONDecoder(), 0
    while (spaces := SPACES.match(text, at)) and spaces.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, spaces.end())
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON: {error}") from None
        except RecursionError:
            raise InputError(f"{path} is nested over {MAX_DEPTH} deep") from None
        yield from value if isinstance(value, list) else [value]
