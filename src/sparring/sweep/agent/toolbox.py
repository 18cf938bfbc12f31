"""An episode's tools. Whatever goes wrong in one costs the model an observation, and no more."""

import codecs
import errno
import functools
from typing import Any

from sparring.sweep.agent import bash_filter
from sparring.sweep.agent.clerks import Clerks
from sparring.sweep.agent.parsers import Call
from sparring.sweep.agent.tool_config import ToolConfig
from sparring.sweep.sandbox.guest.file_tools import Refusal, shortened
from sparring.sweep.sandbox.jail import Outcome, Output
from sparring.sweep.sandbox.walls import Cell
from sparring.sweep.settings import SweepSettings

BASH = ("bash", "--noprofile", "--norc")
BASH_CHARACTERS, LONGEST_SCRIPT, MOST_SECONDS = 8000, 100_000, 600
MACHINES_FAULTS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)  # never the model's loss


class Toolbox:
    """Each `bash` call has a sandbox to itself, so nothing of the model's runs between calls."""

    def __init__(
        self, clerks: Clerks, cell: Cell, config: ToolConfig, settings: SweepSettings
    ) -> None:
        self._jail = clerks.jail
        self._file_tool = functools.partial(clerks.ask, cell.workspace)
        self._cell = cell
        self._defaults = config.defaults
        self._agent = settings.agent
        self._characters = settings.budgets.observation_characters

    async def observe(self, call: Call) -> str:
        try:
            if call.name not in self._defaults:
                raise Refusal(f"there is no tool {call.name}; use {', '.join(self._defaults)}")
            if not isinstance(call.arguments, dict):
                raise Refusal("a call's arguments are a JSON object")
            given = {key: value for key, value in call.arguments.items() if value is not None}
            arguments = self._defaults[call.name] | given
            if call.name != "bash":
                return (await self._file_tool(call.name, arguments, self._characters))[1]
            observation = await self._bash(arguments)
        except (Refusal, OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno in MACHINES_FAULTS:
                raise
            observation = f"Error: {error}"
        return shortened(observation, self._characters)

    async def _bash(self, arguments: dict[str, Any]) -> str:
        if not self._agent.allow_bash:
            raise Refusal("the bash tool is turned off")
        forms = [
            key for key in ("command", "script", "path") if str(arguments.get(key, "")).strip()
        ]
        if len(forms) != 1 or not isinstance(text := arguments[forms[0]], str):
            raise Refusal("give exactly one of command, script and path, as text")
        try:
            if not (seconds := min(float(arguments["timeout"]), MOST_SECONDS)) > 0:
                raise ValueError
        except (TypeError, ValueError, OverflowError):
            raise Refusal("timeout must be a number of seconds above 0") from None
        if len(text.encode()) > LONGEST_SCRIPT:
            raise Refusal(f"that is over {LONGEST_SCRIPT:,} bytes; write it to a file first")
        words, objection = await self._prepared(forms[0], text)
        if objection and self._agent.bash_filter:
            raise Refusal(f"{objection} is not allowed here")
        return _described(await self._jail.run(self._cell, words, seconds), text)

    async def _prepared(self, form: str, text: str) -> tuple[list[str], str | None]:
        """The command to run, and what training would object to in it."""
        python = self._jail.walls.python
        if form == "path":
            whole = {"path": text, "limit": LONGEST_SCRIPT}
            found, script = await self._file_tool("read_file", whole, 2 * LONGEST_SCRIPT)
            if not found:
                raise Refusal(script.removeprefix("Error: "))
            if (path := f"./{text.strip()}").endswith(".py"):
                return [python, path], bash_filter.python_objection(script)
            return [*BASH, path], bash_filter.shell_objection(script)
        if form == "command" and (code := bash_filter.here_document(text)):
            return [python, "-c", code], bash_filter.python_objection(code)
        if form == "command" and (code := bash_filter.code_argument(text)):
            return [*BASH, "-c", "--", text], bash_filter.python_objection(code)
        return [*BASH, "-c", "--", text], bash_filter.shell_objection(text)


def _described(outcome: Outcome, command: str) -> str:
    stdout, stderr = _text(outcome.stdout), _text(outcome.stderr)
    if stdout is None or stderr is None:
        raise Refusal(f"bash {outcome.breach or 'wrote output that is not UTF-8 text'}")
    parts = filter(None, (stdout, stderr and f"[stderr]\n{stderr}"))
    output = "\n\n".join(parts) or "(no output)"
    if len(output) > BASH_CHARACTERS:
        output = f"{output[:BASH_CHARACTERS]}\n...(truncated)"
    if outcome.breach:
        return f"Error: bash {outcome.breach}\n{output}"
    nothing_matched = outcome.code == 1 and "grep" in command and not stderr
    if outcome.code and not nothing_matched:
        return f"Error: bash exited with code {outcome.code}\n{output}"
    return output


def _text(output: Output) -> str | None:
    try:
        whole = output.size == len(output.head)
        text = codecs.getincrementaldecoder("utf-8")().decode(output.head, final=whole)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n").strip()
