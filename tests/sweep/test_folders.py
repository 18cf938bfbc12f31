"""Folders that are read-only, or whose names are not UTF-8."""

import os
import subprocess

import pytest

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.errors import InputError
from sparring.runtime.processes.die_with_parent import dying_with_parent
from sparring_cli.sweeps import perform
from tests.processes import SPARRING, program, sparring
from tests.sweeps import sweep, write_bundle

RIGHT = {"": [call("bash", command="echo SECRET-42 > answer.txt"), answer()]}
GBK = os.fsdecode("评测结果".encode("gbk"))


def without_privilege(*words):
    """Root could write whatever the modes say."""
    drop = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = dying_with_parent([*drop, *SPARRING, "eval", *map(str, words)])
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_read_only_results_are_reported_and_writing_them_is_refused(tmp_path):
    bundle, output = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    sweep(bundle, output, model := write_checkpoint(tmp_path / "m", RIGHT))
    places = ["--tasks", bundle, "--output", output]

    (output / "m/step_1").chmod(0o555)
    status, _, messages = without_privilege("run", *places, "--model", model, "--samples", 2)
    assert status == 2 and f"cannot write in {output}/m/step_1: it is read-only" in messages
    (output / "m/step_1/data_a_sample_0").chmod(0o555)
    status, _, messages = without_privilege("score", *places)
    assert status == 2 and "its folder is read-only" in messages

    output.chmod(0o555)
    status, shown, messages = without_privilege("report", "--output", output)
    assert status == 0 and "m scores 1.000" in shown and "Written" not in shown
    assert "is read-only, so the report's files were not written" in messages


def test_tasks_and_results_may_be_under_a_gbk_name(tmp_path, capsys):
    bundle, output = write_bundle(tmp_path / GBK / "bundle", a={}), tmp_path / GBK / "out"
    assert sweep(bundle, output, write_checkpoint(tmp_path / "m", RIGHT))["best"] == "m"
    for command in ("audit", "score", "report"):
        assert perform(command, {"tasks": str(bundle), "output": str(output)}) == 0
    assert capsys.readouterr().out.count("m scores 1.000") == 2


def test_a_path_that_the_locale_cannot_spell_is_refused(tmp_path):
    (config := tmp_path / "a.toml").write_text("output = '结果'", "utf-8")
    variables = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    messages = sparring("eval", "report", "--config", config, env=variables, status=2).stderr
    assert "set PYTHONUTF8=1" in messages


def test_a_checkpoint_under_a_gbk_name_is_refused_and_a_link_to_it_works(tmp_path):
    places = write_bundle(tmp_path / "bundle", a={}), tmp_path / "out"
    model = write_checkpoint(tmp_path / "m", RIGHT).rename(tmp_path / GBK)
    with pytest.raises(InputError, match=r"a name that is not UTF-8 .* `ln -s`"):
        sweep(*places, f"m={model}")
    (tmp_path / "link").symlink_to(model)
    assert sweep(*places, tmp_path / "link")["best"] == "link"
