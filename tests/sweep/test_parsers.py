import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.sweep.agent.parsers import PARSERS, hermes, qwen3_coder

KNOWN = json.loads((Path(__file__).parents[1] / "data/parser_cases.json").read_text())
TYPES = {KNOWN["tool"]: KNOWN["param_types"] | {"o": "object", "a": "array"}}
PIECES = [
    *("<tool_call>", "</tool_call>", "<function=f>", "</function>", "</parameter>", "<", ">", "\n"),
    *(f"<parameter={key}>" for key in "sinboa"),
    *("nan", "1e999", "b'x'", "{1}", "[" * 200, '{"name": "f", "arguments": ', "NaN", "{}", "}"),
]


@pytest.mark.parametrize("case", KNOWN["cases"], ids=lambda case: case["case"])
def test_the_parser_does_what_verl_does(case):
    found = [list(call) for call in qwen3_coder(case["text"], TYPES)]
    assert json.dumps(found) == json.dumps(case["verl"])


def test_hermes_takes_closed_calls_of_valid_json():
    good = '<tool_call>\n{"name": "f", "arguments": {"i": 1}}\n</tool_call>'
    text = f"{good}<tool_call>{{broken</tool_call>{good}{good.removesuffix('</tool_call>')}"
    assert hermes(text, TYPES) == [("f", {"i": 1})] * 2
    assert hermes(good.removesuffix("</tool_call>"), TYPES) == []


@settings(max_examples=300, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_whatever_a_model_writes_gives_calls_that_json_can_hold(text):
    for parse in PARSERS.values():
        calls = parse(f"<tool_call><function=f>{text}", TYPES)
        assert json.loads(json.dumps(calls, allow_nan=False)) == [list(call) for call in calls]
