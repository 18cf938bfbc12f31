"""A checkpoint's tokenizer and chat template: the prompt's ids, and those of observations."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sparring.errors import InputError
from sparring.runtime.processes.environment import set_defaults

Message = dict[str, str]

MASK = "\ufdd0"  # a noncharacter, put inside a control token's spelling so that it stays text
UNUSABLE = re.compile(f"[{MASK}\ud800-\udfff]")
REPLY_PLACEHOLDER, OBSERVATION_PLACEHOLDER = "what-the-model-said", "what-the-tool-said"
THINKING: Mapping[str, Any] = {"enable_thinking": True}


class ChatTemplate:
    def __init__(self, checkpoint: Path, arguments: Mapping[str, Any] = THINKING) -> None:
        """`arguments` are for `apply_chat_template`."""
        set_defaults({"TRANSFORMERS_VERBOSITY": "error", "TOKENIZERS_PARALLELISM": "false"})
        from transformers import AutoTokenizer

        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(
                checkpoint, local_files_only=True, trust_remote_code=False
            )
            self._backend = self._tokenizer.backend_tokenizer
        except Exception as error:  # each file format fails in its own way
            raise InputError(f"cannot load the tokenizer of {checkpoint}: {error!s:.300}") from None
        if not self._tokenizer.chat_template and "chat_template" not in arguments:
            raise InputError(f"{checkpoint} has no chat template")
        self._path, self._arguments = checkpoint, arguments
        self._backend.no_truncation()
        self._backend.no_padding()
        round_trip = self._backend.decode(self.encode(REPLY_PLACEHOLDER))
        if REPLY_PLACEHOLDER not in round_trip.replace(" ", ""):
            raise InputError(
                f"the tokenizer of {checkpoint} loses plain text, so its vocabulary is missing "
                "or damaged; copy tokenizer.json from the base model"
            )
        added = self._backend.get_added_tokens_decoder().items()
        self._controls = {t.content: n for n, t in added if t.special or t.content[0] == "<"}
        spellings = sorted(filter(lambda text: text[1:], self._controls), key=len, reverse=True)
        self._control = re.compile(f"({'|'.join(map(re.escape, spellings)) or '(?!)'})")
        self._turn_end, self.turn_end = self._find_turn_end()
        self.stop_ids = [self.turn_end]

    def _find_turn_end(self) -> tuple[str, int]:
        """The token that ends a reply, and its id."""
        ending = self._control.search(self._after_reply([OBSERVATION_PLACEHOLDER]))
        if not ending or OBSERVATION_PLACEHOLDER not in ending.string[ending.end() :]:
            raise InputError(f"the chat template of {self._path} cannot show a tool's result")
        return ending[0], self._controls[ending[0]]

    def shows_tools(self, tools: Sequence[Mapping[str, Any]]) -> bool:
        messages = [{"role": "user", "content": REPLY_PLACEHOLDER}]
        return self._render(messages, tools) != self._render(messages)

    def masked(self, text: str) -> str:
        """Text from outside, in which nothing will become a control token."""
        return self._control.sub(lambda m: m[0][0] + MASK + m[0][1:], UNUSABLE.sub("\ufffd", text))

    def prompt_ids(self, messages: list[Message], tools: Sequence[Mapping[str, Any]]) -> list[int]:
        return self.encode(self._render(messages, tools))

    def observation_ids(self, observations: Sequence[str], last: int) -> list[int]:
        """What follows a reply whose last id was `last`, up to where the next reply begins."""
        text = self._after_reply([*map(self.masked, observations)]).partition(self._turn_end)[2]
        ending = [] if last == self.turn_end else [self.turn_end]
        return ending + self.encode(text)

    def decode(self, ids: Sequence[int]) -> str:
        content = ids[:-1] if ids[-1] in (self.turn_end, self._tokenizer.eos_token_id) else ids
        return self.text(content)

    def text(self, ids: Sequence[int], *, special: bool = True) -> str:
        return str(self._backend.decode(ids, skip_special_tokens=not special))

    def _after_reply(self, observations: Sequence[str]) -> str:
        """Templates refuse a lone tool message, so it is rendered after a stand-in exchange."""
        messages = [
            {"role": "user", "content": "?"},
            {"role": "assistant", "content": REPLY_PLACEHOLDER},
        ]
        messages += [{"role": "tool", "content": text} for text in observations]
        return self._render(messages, reply_next=bool(observations)).partition(REPLY_PLACEHOLDER)[2]

    def _render(
        self,
        messages: list[Message],
        tools: Sequence[Mapping[str, Any]] = (),
        *,
        reply_next: bool = True,
    ) -> str:
        try:
            text = self._tokenizer.apply_chat_template(
                messages,
                tools=list(tools) or None,
                tokenize=False,
                add_generation_prompt=reply_next,
                **self._arguments,
            )
        except Exception as error:  # a template may raise anything
            raise InputError(f"the chat template of {self._path} fails: {error!s:.300}") from None
        return str(text)

    def encode(self, text: str) -> list[int]:
        if MASK not in text:
            return list(self._backend.encode(text, add_special_tokens=False).ids)
        ids: list[int] = []
        for piece in filter(None, self._control.split(text)):
            control = self._controls.get(piece)
            ids += self._encode_literally(piece.replace(MASK, "")) if control is None else [control]
        return ids

    def _encode_literally(self, text: str) -> list[int]:
        """The tokenizer's own steps, without the one that looks for added tokens."""
        normalizer, splitter = self._backend.normalizer, self._backend.pre_tokenizer
        text = normalizer.normalize_str(text) if normalizer else text
        words = [word for word, _ in splitter.pre_tokenize_str(text)] if splitter else [text]
        return [token.id for word in words for token in self._backend.model.tokenize(word)]
