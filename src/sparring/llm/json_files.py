"""Reads JSON files that users supply, and encodes JSON that may hold a model's text."""

import json
from pathlib import Path
from typing import Any

from sparring.config.text_files import read_text
from sparring.errors import InputError


def read_object(path: Path, limit_mb: int = 32) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path, limit_mb=limit_mb))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    if not isinstance(value, dict):
        raise InputError(f"{path} should hold a JSON object")
    return value


def encoded(value: object, indent: int | None = None) -> bytes:
    """JSON in UTF-8, where half a surrogate pair, which a model can write, stays escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return text.encode(errors="backslashreplace") + b"\n"
