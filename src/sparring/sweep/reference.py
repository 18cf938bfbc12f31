"""A model that a sweep reaches through chat completions, to set beside the checkpoints."""

from dataclasses import dataclass

from sparring.llm.chat.model import ChatModel


@dataclass(frozen=True)
class Reference:
    """Its server renders the prompt and parses the tool calls, so it is not token-exact."""

    name: str
    chat: ChatModel
    step = None
