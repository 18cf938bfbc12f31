"""An episode's tools. A tool's failure becomes an error observation, and the episode goes on."""

import codecs
import errno
import functools
from typing import Any

from sparring.sweep.agent import bash_filter
from sparring.sweep.agent.file_tool_pool import FileToolPool
from sparring.sweep.agent.parsers import Call
from sparring.sweep.agent.tool_config import ToolConfig
from sparring.sweep.sandbox.guest.file_tools import ToolError, shortened
from sparring.sweep.sandbox.policy import ExecSpec
from sparring.sweep.sandbox.runner import CapturedStream, ExecResult
from sparring.sweep.settings import SweepSettings

BASH = ("bash", "--noprofile", "--norc")
BASH_CHARACTERS, MAX_SCRIPT_BYTES, MAX_SECONDS = 8000, 100_000, 600
HOST_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)  # not the model's fault


class Toolbox:
    """Each `bash` call has a sandbox to itself, so nothing of the model's runs between calls."""

    def __init__(
        self, file_tools: FileToolPool, spec: ExecSpec, config: ToolConfig, settings: SweepSettings
    ) -> None:
        self._sandbox = file_tools.sandbox
        self._file_tool = functools.partial(file_tools.call, spec.workspace)
        self._spec = spec
        self._defaults = config.defaults
        self._agent = settings.agent
        self._characters = settings.budgets.observation_characters

    async def observe(self, call: Call) -> str:
        try:
            if call.name not in self._defaults:
                raise ToolError(f"there is no tool {call.name}; use {', '.join(self._defaults)}")
            if not isinstance(call.arguments, dict):
                raise ToolError("a call's arguments are a JSON object")
            given = {key: value for key, value in call.arguments.items() if value is not None}
            arguments = self._defaults[call.name] | given
            if call.name != "bash":
                return (await self._file_tool(call.name, arguments, self._characters))[1]
            observation = await self._bash(arguments)
        except (ToolError, OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno in HOST_ERRORS:
                raise
            observation = f"Error: {error}"
        return shortened(observation, self._characters)

    async def _bash(self, arguments: dict[str, Any]) -> str:
        if not self._agent.allow_bash:
            raise ToolError("the bash tool is turned off")
        forms = [
            key for key in ("command", "script", "path") if str(arguments.get(key, "")).strip()
        ]
        text = arguments[forms[0]] if len(forms) == 1 else None
        if not isinstance(text, str):
            raise ToolError("give exactly one of command, script and path, as text")
        try:
            seconds = min(float(arguments["timeout"]), MAX_SECONDS)
            if not seconds > 0:
                raise ValueError
        except (TypeError, ValueError, OverflowError):
            raise ToolError("timeout must be a number of seconds above 0") from None
        if len(text.encode()) > MAX_SCRIPT_BYTES:
            raise ToolError(f"that is over {MAX_SCRIPT_BYTES:,} bytes; write it to a file first")
        words, violation = await self._prepared(forms[0], text)
        if violation and self._agent.bash_filter:
            raise ToolError(f"{violation} is not allowed here")
        return _described(await self._sandbox.run(self._spec, words, seconds), text)

    async def _prepared(self, form: str, text: str) -> tuple[list[str], str | None]:
        """The command to run, and the rule of the bash filter that it breaks, if any."""
        python = self._sandbox.policy.python
        if form == "path":
            whole = {"path": text, "limit": MAX_SCRIPT_BYTES}
            found, script = await self._file_tool("read_file", whole, 2 * MAX_SCRIPT_BYTES)
            if not found:
                raise ToolError(script.removeprefix("Error: "))
            path = f"./{text.strip()}"
            if path.endswith(".py"):
                return [python, path], bash_filter.python_violation(script)
            return [*BASH, path], bash_filter.shell_violation(script)
        if form == "command" and (code := bash_filter.here_document(text)):
            return [python, "-c", code], bash_filter.python_violation(code)
        if form == "command" and (code := bash_filter.code_argument(text)):
            return [*BASH, "-c", "--", text], bash_filter.python_violation(code)
        return [*BASH, "-c", "--", text], bash_filter.shell_violation(text)


def _described(result: ExecResult, command: str) -> str:
    stdout, stderr = _text(result.stdout), _text(result.stderr)
    if stdout is None or stderr is None:
        raise ToolError(f"bash {result.limit_hit or 'wrote output that is not UTF-8 text'}")
    parts = filter(None, (stdout, f"[stderr]\n{stderr}" if stderr else ""))
    output = "\n\n".join(parts) or "(no output)"
    if len(output) > BASH_CHARACTERS:
        output = f"{output[:BASH_CHARACTERS]}\n...(truncated)"
    if result.limit_hit:
        return f"Error: bash {result.limit_hit}\n{output}"
    nothing_matched = result.code == 1 and "grep" in command and not stderr
    if result.code and not nothing_matched:
        return f"Error: bash exited with code {result.code}\n{output}"
    return output


def _text(output: CapturedStream) -> str | None:
    try:
        whole = output.size == len(output.head)
        text = codecs.getincrementaldecoder("utf-8")().decode(output.head, final=whole)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n").strip()
