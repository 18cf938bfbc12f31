"""Reads YAML files that users supply."""

import json
from pathlib import Path
from typing import Any

import yaml

from sparring.config.text_files import read_text
from sparring.errors import InputError

MAX_VALUES = 20_000  # aliases can make a small file stand for billions


def read_yaml(path: Path) -> dict[str, Any]:
    """Empty, unless the file holds a table."""
    try:
        document = yaml.safe_load(read_text(path, limit_mb=1))
        values = [document]
        for value in values:
            inner = value.values() if isinstance(value, dict) else value
            values += inner if isinstance(value, dict | list) else []
            if len(values) > MAX_VALUES:
                raise InputError(f"{path} has over {MAX_VALUES:,} values")
        return dict(json.loads(json.dumps(document))) if isinstance(document, dict) else {}
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except (yaml.YAMLError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not YAML of plain values: {cause:.300}") from None
