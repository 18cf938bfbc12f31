"""The two messages that open an episode."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.config.text_files import read_text
from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import Message
from sparring.sweep.settings import AgentSettings

TASK = "{task}"
SYSTEM = """\
You work in a folder of files, the workspace, through tools. Paths are relative to its top.
Look before you change anything, and use commands or a short script on files too large to read.
Only the files that you leave behind are marked. When they are right, reply without a tool call.
"""
EXAMPLES = {
    "qwen3_coder": "<function=list_dir>\n<parameter=path>\n.\n</parameter>\n</function>",
    "hermes": '{"name": "list_dir", "arguments": {"path": "."}}',
}


@dataclass(frozen=True)
class Prompts:
    system: str
    user: str

    def with_tools(self, schemas: Sequence[Mapping[str, Any]]) -> "Prompts":
        """For a chat template that would leave them out."""
        lines = (json.dumps(schema["function"], ensure_ascii=False) for schema in schemas)
        return Prompts("\n".join([self.system, "", "The tools:", *lines]), self.user)

    def messages(self, task: str) -> list[Message]:
        return [
            {"role": "system", "content": self.system},
            {"role": "user", "content": self.user.replace(TASK, task)},
        ]


def read_prompts(agent: AgentSettings, *, native_calls: bool = False) -> Prompts:
    system = SYSTEM
    system += "" if agent.allow_bash else "The bash tool is turned off.\n"
    system += f"Aim to finish in {agent.max_steps} turns.\n" if agent.max_steps else ""
    if not native_calls:
        system += f"Call a tool like this:\n<tool_call>\n{EXAMPLES[agent.parser]}\n</tool_call>"
    system, user = (
        read_text(Path(name).expanduser(), limit_mb=1) if name else ours
        for name, ours in ((agent.system_prompt, system), (agent.user_prompt, TASK))
    )
    if TASK not in user:
        raise InputError(f"{agent.user_prompt} needs {TASK} where the task belongs")
    return Prompts(system, user)
