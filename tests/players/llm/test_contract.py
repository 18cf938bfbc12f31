import pytest

from sparring.errors import InputError
from sparring.games.situation import Situation
from sparring.llm.chat_model import find_llms, parse_chat_model
from sparring.players.llm.contract import prompt_for, read_answer

SITUATION = Situation("Rules.", "View.", [], {"h2e2": 1, "bxc3": 2, "Bxc3": 3, "x(0 1)": 4})


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Final answer: h2e2", 1),
        ("**Final Answer:** `H2E2`.\r\n", 1),
        ("Final answer: bxc3\nNo, wait.\nFinal answer: Bxc3", 3),
        ("final answer: x(0,1)", 4),
        ("Final answer\uff1ah2e2\u3002", 1),
        ("Final Answer: $\\boxed{h2e2}$", 1),
        ('Final answer:\n\n"h2e2".', 1),
        ("<think>Final answer: bxc3</think>Final answer: h2e2", 1),
        ("Final answer: h2e2\n<think>Final answer: bxc3", 1),
        ("Final answer: h2e2</think>I give up.", None),
        ("<think>Final answer: h2e2", None),
        ("Final answer: BXC3", None),
        ("Final answer: h2e2 or bxc3", None),
        ("I play h2e2.", None),
        ("Final answer: \\(\\boxed{\\text{x(0,1)}}\\).", 4),
        ("*Final answer:* h2e2", 1),
        ("My final answer is: **h2e2**", 1),
        ("Final answer:\n\\[\n\\boxed{h2e2}\n\\]\nGood luck.", 1),
        ("Final answer: h2e2\nI hope that my final answer is good.", 1),
        ("Final answer: bxc3\nNo: the final answer is h2e2.", 1),
        ("The final answer is not h2e2.", None),
        ("The final answer is h2e2 if it is legal.", None),
        ("Final answer: (h2e2) or (bxc3)", None),
        ("Final Answer: The final answer is h2e2. I hope it is correct.", 1),
        ("### Final Answer\nh2e2", 1),
        ("Final answer:\n```text\nh2e2\n```", 1),
        ("Final answer - h2e2!", 1),
        ("The centre matters, so $\\boxed{\\text{h2e2}}$.", 1),
        ("Either \\boxed{h2e2} or \\boxed{bxc3}.", None),
        ("", None),
    ],
)
def test_only_the_last_final_answer_outside_thinking_counts(reply, action):
    reading = read_answer(reply, SITUATION)
    assert (reading.action, bool(reading.refusal)) == (action, action is None)


def test_the_legal_moves_are_one_line_that_can_be_left_out():
    assert "\nLegal moves: h2e2, bxc3, Bxc3, x(0 1)\n" in prompt_for(SITUATION, legal_moves=True)
    assert "h2e2" not in prompt_for(SITUATION, legal_moves=False)


def test_a_models_id_may_hold_slashes_and_colons():
    llms = find_llms(["my-box=http://127.0.0.1:9"])
    model = parse_chat_model("my-box:model=org/qwen:7b,temperature=0.5,legal_moves=off", llms)
    assert (model.url, model.id) == ("http://127.0.0.1:9/v1", "org/qwen:7b")
    assert (model.fields, model.legal_moves) == ({"temperature": 0.5}, False)
    assert model.key_variable == "MY_BOX_API_KEY"


@pytest.mark.parametrize(
    ("definition", "spec", "cause"),
    [
        ("a", "a:model=x", "takes NAME=URL"),
        ("a=ftp://127.0.0.1", "a:model=x", "should look like"),
        ("a=http://me:secret@127.0.0.1", "a:model=x", "may not hold a password"),
        ("a=http://127.0.0.1", "b:model=x", "no LLM is named"),
        ("a=http://127.0.0.1", "a", "needs the id"),
        ("a=http://127.0.0.1", "a:model=x,url=http://127.0.0.2", "has no option"),
        ("a=http://127.0.0.1", "a:model=x,temperature=nan", "must be a number from"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(definition, spec, cause):
    with pytest.raises(InputError, match=cause):
        parse_chat_model(spec, find_llms([definition]))
