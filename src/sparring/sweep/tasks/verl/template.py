"""A chat template used as verl's agent loops use it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.errors import InputError
from sparring.llm.checkpoints.chat_template import UNUSABLE, ChatTemplate
from sparring.llm.checkpoints.checkpoint import Checkpoint

# By `model_type`. A template puts a newline after a reply's last token, which the model does not
# write. verl puts it back for these, and for no others.
NEWLINE_RESTORED = (
    *("qwen2", "qwen3", "qwen3_moe", "qwen3_5", "qwen3_5_moe"),
    *("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe"),
)
JOINED_OTHERWISE = ("minimax", "glm4_moe", "glm_moe", "glm4v", "gemma4", "gpt_oss", "deepseek_v")


class VerlTemplate(ChatTemplate):
    def __init__(
        self, checkpoint: Checkpoint, arguments: Mapping[str, Any], *, with_tools: bool
    ) -> None:
        model_type = str(checkpoint.config.get("model_type"))
        if with_tools and model_type.startswith(JOINED_OTHERWISE):
            raise InputError(
                f"{checkpoint.name}: verl joins the turns of a {model_type} model by rules of "
                "their own, which a sweep cannot match; only its single turns can be swept"
            )
        self._with_tools = with_tools
        super().__init__(checkpoint.path, arguments)
        self.stop_ids = []  # only the checkpoint's own
        self._restores_newline = model_type in NEWLINE_RESTORED

    def observation_ids(self, observations: Sequence[str], last: int) -> list[int]:
        """A tool's text that spells a control token becomes that token, as in training."""
        following = self._after_reply(observations).partition(self._turn_end)[2]
        newline = self._after_reply([]).partition(self._turn_end)[2]
        ids = self.encode(following.removeprefix(newline))
        if self._restores_newline and last == self.turn_end:
            return self.encode(newline) + ids
        return ids

    def encode(self, text: str) -> list[int]:
        return super().encode(UNUSABLE.sub("\ufffd", text))

    def _find_turn_end(self) -> tuple[str, int]:
        if self._with_tools:
            return super()._find_turn_end()
        return self._tokenizer.eos_token, self._tokenizer.eos_token_id
