"""verl's rows and saved settings, as a sweep reads them."""

import json
import re

import pyarrow
import pyarrow.parquet
import pytest
import yaml

from sparring.errors import InputError
from sparring.sweep.settings import VerlSettings
from sparring.sweep.sources import read_settings
from sparring.sweep.tasks.verl.rows import read_rows
from tests.rows import row, write_rows

ROWS = [
    row("一?", source="openai/gsm8k"),
    row("b", source="other"),
    row("c", source="openai/gsm8k"),
]


def read(*paths):
    return read_rows([*map(str, paths)], VerlSettings())


def test_every_form_of_a_file_gives_the_same_rows(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    (tmp_path / "list.json").write_text(json.dumps(ROWS, indent=2))
    lines = "\r\n\r\n".join(json.dumps(item, ensure_ascii=False) for item in ROWS)
    (tmp_path / "windows.JSONL").write_text(lines, encoding="utf-16")
    write_rows(tmp_path / "lines.json", ROWS)
    found = [[(r.id, r.digest, r.content()) for r in read(path)] for path in tmp_path.iterdir()]
    assert found == [found[0]] * 4
    assert [name for name, *_ in found[0]] == ["openai-gsm8k-0", "other-0", "openai-gsm8k-1"]


def test_only_what_the_model_sees_is_in_a_rows_digest(tmp_path):
    rows = [row("a"), row("a", "no", extra_info={"index": 3}), row("b")]
    same, also, other = (r.digest for r in read(write_rows(tmp_path / "a.jsonl", rows)))
    assert same == also != other


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"reward_model": None}, "row 1 has no reward_model"),
        ({"data_source": None}, "row 1 has no data_source"),
        ({"prompt": "2 + 2?"}, "should have chat messages as its prompt"),
        ({"reward_model": {"style": "rule"}}, "with ground_truth"),
        ({"images": ["a.png"]}, "has images"),
        ({"prompt": [{"role": "user", "content": [{"type": "image"}]}]}, "only text"),
        ({"agent_name": "mine"}, "a loop of the job's own"),
        ({"extra_info": json.loads('{"a":' * 40 + "1" + "}" * 40)}, "nested over 32"),
    ],
)
def test_a_row_that_cannot_be_matched_is_named(tmp_path, change, said):
    with pytest.raises(InputError, match=said):
        read(write_rows(tmp_path / "a.jsonl", [row("a"), row("b") | change]))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.parquet", "version https://git-lfs", "cannot read"),
        ("a.jsonl", "\n", "has no rows"),
        ("a.jsonl", json.dumps(row("a")) + '\n{"prompt"', "not valid JSON.*line 2"),
        ("a.csv", "prompt", "should be a .parquet"),
    ],
)
def test_a_file_that_holds_no_rows_is_refused(tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=said):
        read(tmp_path / name)


def saved_job(folder, changes=()):
    job = {
        "data": {"val_files": ["test.parquet"], "max_response_length": 99},
        "reward": {"custom_reward_function": {"path": "r.py", "reward_kwargs": {"a": 1}}},
        "actor_rollout_ref": {
            "rollout": {
                "response_length": "${oc.select:data.max_response_length,512}",
                "val_kwargs": {"n": 4, "temperature": 0.6},
                "multi_turn": {"max_user_turns": 3, "tool_config_path": "tools.yaml"},
            }
        },
        "trainer": {"name": "run", "default_local_dir": "checkpoints/${trainer.name}"},
    }
    for key, value in dict(changes).items():
        *sections, last = key.split(".")
        table = job
        for section in sections:
            table = table.setdefault(section, {})
        table[last] = value
    (folder / "checkpoints/run").mkdir(parents=True)
    (folder / "hydra.yaml").write_text(yaml.dump({"hydra": {"runtime": {"cwd": str(folder)}}}))
    (folder / "config.yaml").write_text(yaml.dump(job))
    return {"job_config": str(folder / "config.yaml")}


def test_a_jobs_settings_come_between_the_variables_and_the_flags(tmp_path):
    variables = {"BASE_TASKS": "bundle", "ROLLOUT_TOP_K": "5", "OUTPUT_ROOT": "out"}
    settings = read_settings(variables, None, [saved_job(tmp_path), {"samples": 2}])
    assert (settings.tasks, settings.output, settings.samples) == ("", "out", 2)
    assert settings.data == [f"{tmp_path}/test.parquet"]
    assert settings.models == [f"{tmp_path}/checkpoints/run"]
    assert settings.reward == f"{tmp_path}/r.py:compute_score"
    assert settings.agent.tool_config == f"{tmp_path}/tools.yaml"
    assert (settings.sampling.temperature, settings.sampling.top_k) == (0.6, -1)
    assert (settings.budgets.response_tokens, settings.budgets.user_turns) == (99, 3)
    assert (settings.verl.reward_kwargs, settings.verl.long_prompts) == ({"a": 1}, "cut")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("reward.reward_model.enable", True),
        ("reward_model.enable", True),
        ("reward.reward_manager.name", "batch"),
        ("data.custom_cls.path", "mine.py"),
        ("data.val_max_samples", 50),
        ("data.val_files", "${oc.env:SPARRING_TEST_UNSET}/a.parquet"),
        ("actor_rollout_ref.rollout.agent.agent_loop_config_path", "loop.yaml"),
        ("actor_rollout_ref.rollout.multi_turn.format", "gpt-oss"),
    ],
)
def test_a_job_that_cannot_be_matched_is_refused_by_its_key(tmp_path, key, value):
    with pytest.raises(InputError, match=re.escape(key)):
        read_settings({}, None, [saved_job(tmp_path, {key: value})])
