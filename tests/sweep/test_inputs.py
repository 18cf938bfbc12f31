import csv
import json
import re
from pathlib import Path

import pytest

from benchmarks.toy_checkpoints import write_checkpoint
from sparring.config.setting_tables import flattened, parse_assignment
from sparring.errors import InputError
from sparring.sweep.agent.prompts import read_prompts
from sparring.sweep.agent.tool_config import DEFAULT_TOOLS, read_tool_config
from sparring.sweep.checkpoint_list import listed_checkpoints
from sparring.sweep.plan import plan_sweep
from sparring.sweep.settings import AgentSettings, SweepSettings
from sparring.sweep.sources import VARIABLES, read_settings
from sparring.sweep.tasks.bundle import MANIFEST, read_bundle
from tests.commands import command
from tests.sweeps import write_bundle

ENCODINGS = ["utf-8-sig", "utf-16", "gbk"]


def test_a_flag_wins_over_the_file_and_the_file_over_a_variable(tmp_path):
    (file := tmp_path / "a.toml").write_text("samples = 3\nworkers = 3\nmodels = ['/file']")
    variables = {"N_RESP_PER_PROMPT": "2", "AGENT_NUM_WORKERS": "2", "MAX_TURNS": " 7\r"}
    variables |= {"MODEL_PATH": "/variable", "NANOCLAW_MAX_STEPS": "None", "INFER_TP": ""}
    settings = read_settings(variables, file, [{"samples": 4}])
    assert (settings.samples, settings.workers, settings.models) == (4, 3, ["/file"])
    assert (settings.budgets.assistant_turns, settings.budgets.user_turns) == (7, 7)
    assert [found.name for found in listed_checkpoints(read_settings(variables, None, []))] == [
        "variable"
    ]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_files_read_alike_however_they_were_saved(tmp_path, encoding):
    def saved(path, text):
        path.write_bytes(text.replace("\n", "\r\n\r\n").encode(encoding))
        return str(path)

    listing = saved(tmp_path / "list", '# 模型\n"a|/模型/x=1"\n b = /y \n/z/c/\n')
    assert [
        (c.name, str(c.path)) for c in listed_checkpoints(SweepSettings(model_list=listing))
    ] == [*(("a", "/模型/x=1"), ("b", "/y"), ("c", "/z/c"))]
    bundle = write_bundle(tmp_path / "bundle", a={"category": "中文"})
    manifest = json.loads((bundle / MANIFEST).read_text())
    saved(bundle / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False))
    assert read_bundle(str(bundle))[0].category == "中文"
    tools = read_tool_config(saved(tmp_path / "tools.yaml", "# 工具\n" + DEFAULT_TOOLS.read_text()))
    assert tools.types == read_tool_config("").types


@pytest.mark.parametrize("encoding", ["utf-8", *ENCODINGS])
@pytest.mark.parametrize("line", ["{}\r\n", "\n \n{}\n\n", " \t{}\t \n"])
def test_settings_and_their_model_list_read_alike_however_they_were_saved(tmp_path, encoding, line):
    def saved(name, *lines):
        (path := tmp_path / name).write_bytes("".join(map(line.format, lines)).encode(encoding))
        return path

    listing = saved("list", "# 第一次训练", "a | /模型/第一步", "' b|/y '", '"c"|"/z"')
    table = [
        "# 评测设置",
        f"model_list = '{listing}'",
        "output = '结果'",
        "[budgets]",
        "user_turns=3",
    ]
    settings = read_settings({}, saved("a.toml", *table), [])
    assert (settings.output, settings.budgets.user_turns) == ("结果", 3)
    found = {c.name: str(c.path) for c in listed_checkpoints(settings)}
    assert found == {"a": "/模型/第一步", "b": "/y", "c": "/z"}


@pytest.mark.parametrize("separator", ["|", "\t", ",", ";"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_model_list_may_come_from_a_spreadsheet(tmp_path, separator, quoting):
    def listed(*rows):
        with (path := tmp_path / "list.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
        return {
            c.name: str(c.path) for c in listed_checkpoints(SweepSettings(model_list=str(path)))
        }

    rows = [("Name", "Path", ""), ("a", "/x/lr=1,b=2;c", ""), ("", "", ""), ("", "/y/b", "")]
    assert listed(*rows, ("/z/c", "", "")) == {"a": "/x/lr=1,b=2;c", "b": "/y/b", "c": "/z/c"}
    with pytest.raises(InputError, match="line 2 has 3 columns"):
        listed(("a", "/x"), ("b", "/y", "the best"))
    assert listed(("Model", "Checkpoint"), ("a", "/x")) == {"a": "/x"}
    with pytest.raises(InputError, match="line 1: put the names' column before"):
        listed(("path", "name"), ("/x", "a"))


def test_a_comment_may_follow_a_path_unless_it_is_part_of_a_folders_name(tmp_path):
    (tmp_path / "run #2").mkdir()
    (tmp_path / "list").write_text(f"a|/x  # old\nb|{tmp_path}/run #2\n")
    found = listed_checkpoints(SweepSettings(model_list=str(tmp_path / "list")))
    assert [str(model.path) for model in found] == ["/x", f"{tmp_path}/run #2"]


def test_lists_in_variables_may_come_from_a_file_saved_on_windows():
    variables = {"MODEL_PATH_LIST": "\ufeff/a \r\n\r\n /b\r", "MODEL_NAME_LIST": "\ufeffx\r\ny\r"}
    found = listed_checkpoints(read_settings(variables, None, []))
    assert [(c.name, str(c.path)) for c in found] == [("x", "/a"), ("y", "/b")]


def test_a_name_with_a_slash_is_told_from_a_path_with_an_equals_sign(tmp_path, monkeypatch):
    def listed(item):
        (found,) = listed_checkpoints(SweepSettings(models=[item]))
        return found.name, found.path

    monkeypatch.chdir(tmp_path)
    (tmp_path / "m").mkdir()
    for item in ("org/name=/models/m", "org/name=m", "org/name = ~/m"):
        with pytest.raises(InputError, match="cannot be named 'org/name'"):
            listed(item)
    path = tmp_path / "runs/lr=0.1/step_5"
    assert listed("runs/lr=0.1/step_5") == listed(str(path)) == ("step_5", path)
    assert listed(f"a={path}") == ("a", path)


def test_the_tool_file_is_looked_for_in_the_working_folder_and_then_in_work_dir(
    tmp_path, monkeypatch
):
    def tools():
        variables = {"TOOL_CONFIG_PATH": "tools.yaml", "WORK_DIR": str(tmp_path / "verl")}
        return read_tool_config(read_settings(variables, None, []).agent.tool_config).types.keys()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "verl").mkdir()
    for folder, name in (("verl", "find"), (".", "grep")):
        schema = {"function": {"name": name, "parameters": {"properties": {}}}}
        text = json.dumps({"tools": [{"tool_schema": schema}]})
        (tmp_path / folder / "tools.yaml").write_text(text)
        assert tools() == {name}


def test_trainings_own_prompts_and_tools_are_used_as_they_are(tmp_path):
    (tmp_path / "system").write_text("Exact {bytes}")
    (tmp_path / "user").write_text("Task:\n{task}")
    agent = AgentSettings(
        system_prompt=str(tmp_path / "system"), user_prompt=str(tmp_path / "user")
    )
    assert [m["content"] for m in read_prompts(agent).messages("{x}")] == [
        *("Exact {bytes}", "Task:\n{x}")
    ]
    (file := tmp_path / "tools.yaml").write_text(
        "usual: &usual {read_limit: 50}\ntools:\n- class_name: a.B\n  config: *usual\n"
        "  tool_schema: {function: {name: read_file, parameters: {properties: {}}}}"
    )
    assert read_tool_config(str(file)).defaults == {"read_file": {"limit": 50}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tools: [", "not YAML"),
        ("- 1", "should have `tools:`"),
        ("tools: [{tool_schema: 1}]", "tool 1 needs"),
        ("tools: &a [*a]", "over 20,000 values"),
        ("tools: !!python/object/apply:os.getcwd []", "not YAML"),
        (DEFAULT_TOOLS.read_text().replace("name: find", "name: fetch"), "tool 7 is named 'fetch'"),
    ],
    ids=range(6),
)
def test_a_bad_tool_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "tools.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_tool_config(str(tmp_path / "tools.yaml"))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"MODEL_PATH": ""}, "name the checkpoints"),
        ({"MODEL_PATH_LIST": "m\nm"}, "2 checkpoints are named m"),
        ({"MODEL_PATH_LIST": "m\nm", "MODEL_NAME_LIST": "a"}, "has 1 names, and .* 2 paths"),
        ({"MODEL_NAME": ".."}, "cannot be named"),
        ({"MODEL_NAME": "a/b"}, "cannot be named"),
        ({"MODEL_PATH": "none"}, "there is no folder"),
        ({"MODEL_PATH": "bundle"}, "has no config.json"),
        ({"MODEL_PATH": "actor"}, "unmerged FSDP"),
        ({"INFER_NNODES": "2"}, "no rank; set one of VC_TASK_INDEX"),
        ({"INFER_NNODES": "2", "SLURM_PROCID": "2"}, "SLURM_PROCID should be from 0 to 1"),
        ({"INFER_NNODES": "2", "RANK": "1", "RESUME_SKIP_COMPLETED_MODELS": "0"}, "cannot be off"),
        ({"NPUS_PER_NODE": "6", "INFER_TP": "4"}, "does not divide 6"),
        ({"MAX_TURNS": "many"}, "MAX_TURNS: budgets.assistant_turns should be a whole number"),
        ({"ROLLOUT_TOP_P": "1.5"}, "ROLLOUT_TOP_P: sampling.top_p should be less"),
        ({"OVERWRITE_OUTPUT": "perhaps"}, "OVERWRITE_OUTPUT: overwrite should be 1, 0"),
        ({"BASE_TASKS": "m"}, f"cannot read .*{MANIFEST}"),
        ({"MOCK_API_BASE": "judge"}, "MOCK_API_BASE should look like"),
    ],
)
def test_bad_variables_are_refused_with_their_cause(tmp_path, monkeypatch, variables, cause):
    monkeypatch.chdir(tmp_path)
    write_checkpoint(tmp_path / "m", {})
    write_bundle(tmp_path / "bundle", a={})
    (tmp_path / "actor").mkdir()
    (tmp_path / "actor/model_world_size_8_rank_0.pt").touch()
    with pytest.raises(InputError, match=cause):
        usual = {"BASE_TASKS": "bundle", "MODEL_PATH": "m", "OUTPUT_ROOT": "out"}
        plan_sweep(read_settings(usual | variables, None, []))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "v2"}, "has format 'v2'"),
        ({"task_count": 3}, "task_count should be the number 1, not 3"),
        ({"tasks": [{"task_id": "../data_a"}]}, "task 1 needs a task_id"),
        ({"tasks": [{"task_id": "data_b"}]}, "task 1 has no folder"),
        ({"task_count": 2, "tasks": [{"task_id": "data_a"}] * 2}, "data_a more than once"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, change, cause):
    manifest = write_bundle(tmp_path, a={}) / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        read_bundle(str(tmp_path))


def test_validating_or_refusing_a_list_starts_and_writes_nothing(tmp_path):
    model = write_checkpoint(tmp_path / "m", {})
    flags = ["eval", "run", "--output", tmp_path / "out", "--model", model]
    assert "Valid: 1 checkpoint." in command(*flags, "--validate-only").stdout
    assert "no folder" in command(*flags, "--model", "b=/none", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_the_manual_lists_every_setting_with_its_default_and_variable():
    manual = (Path(__file__).parents[2] / "docs/sweep-reference.md").read_text()
    rows = re.findall(r"^\| `([a-z_.]+)` \| `(.*?)` \| `?(\w*)`? *\|", manual, re.MULTILINE)
    assert [row[0] for row in rows] == list(flattened(SweepSettings().model_dump()))
    assert {key: variable for key, _, variable in rows if variable} == VARIABLES
    layers = (parse_assignment(f"{key}={default}") for key, default, _ in rows)
    assert read_settings({}, None, layers).model_dump() == SweepSettings().model_dump()
