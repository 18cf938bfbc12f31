"""The tools' schemas and defaults, from our YAML or from the one that training used."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.errors import InputError, quoted
from sparring.llm.yaml_files import read_yaml
from sparring.sweep.sandbox.guest.file_tools import TOOLS

DEFAULT_TOOLS = Path(__file__).with_name("tools.yaml")
NAMES = (*TOOLS, "bash")
DEFAULTS = {  # the key in a tool's `config`, the parameter that it stands in for, and its value
    "list_dir": ("list_limit", "limit", 200),
    "read_file": ("read_limit", "limit", 8000),
    "grep": ("grep_limit", "limit", 200),
    "find": ("find_limit", "limit", 200),
    "bash": ("bash_timeout", "timeout", 20),
}
# The keys that verl keeps at each level of a schema, in the order in which it renders them.
TOOL_KEYS = ("type", "function")
FUNCTION_KEYS = ("name", "description", "parameters", "strict")
PARAMETERS_KEYS = ("type", "properties", "required")
PROPERTY_KEYS = ("type", "description", "enum")


@dataclass(frozen=True)
class ToolConfig:
    schemas: list[dict[str, Any]]
    defaults: dict[str, dict[str, float]]  # for every tool that is offered
    types: dict[str, dict[str, str]]


def read_tool_config(name: str) -> ToolConfig:
    path = Path(name).expanduser() if name else DEFAULT_TOOLS
    config = ToolConfig([], {}, {})
    entries = read_yaml(path).get("tools")
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} should have `tools:`, a list of one or more")
    for number, entry in enumerate(entries, start=1):
        try:
            schema = _as_in_training(entry["tool_schema"])
            function = schema["function"]
            tool, types = function["name"], parameter_types(schema)
            given = dict(entry.get("config") or {})
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError(
                f"{path}: tool {number} needs tool_schema.function, with a name and "
                "parameters.properties"
            ) from None
        if tool not in NAMES or tool in config.types:
            known = f"each is one of {', '.join(NAMES)}, once"
            raise InputError(f"{path}: tool {number} is named {quoted(str(tool))}; {known}")
        config.schemas.append(schema)
        config.types[tool], config.defaults[tool] = types, _defaults(tool, given, path)
    return config


def parameter_types(schema: dict[str, Any]) -> dict[str, str]:
    properties = schema["function"].get("parameters", {}).get("properties", {})
    return {key: str(value.get("type", "string")) for key, value in properties.items()}


def _as_in_training(schema: dict[str, Any]) -> dict[str, Any]:
    function = schema["function"]
    parameters = function["parameters"]
    properties = {
        name: _kept(about, PROPERTY_KEYS) for name, about in parameters["properties"].items()
    }
    parameters = _kept(parameters | {"properties": properties}, PARAMETERS_KEYS)
    function = _kept(function | {"parameters": parameters}, FUNCTION_KEYS)
    return _kept(schema | {"function": function}, TOOL_KEYS)


def _kept(table: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: table[key] for key in keys if table.get(key) is not None}


def _defaults(tool: str, given: dict[str, Any], path: Path) -> dict[str, float]:
    if tool not in DEFAULTS:
        return {}
    key, parameter, usual = DEFAULTS[tool]
    value = given.get(key, usual)
    if type(value) not in (int, float) or not value > 0:
        raise InputError(f"{path}: {key} should be a number above 0, not {value!r:.40}")
    return {parameter: value}
