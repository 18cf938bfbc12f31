import os

import pytest

from sparring.config.text_files import read_text
from sparring.errors import InputError
from sparring.runs.sources import read_overrides

SETTINGS = '# 象棋\npreset = "connect_four"\nseed = 7\n[training]\nbatch_size = 32 # 小批\n'


@pytest.mark.parametrize("word", ["旧", "甲", "玥", "喆", "模型", "第一次", "基线"])
@pytest.mark.parametrize("form", ["{}", "{}|/data/step_1\n", "a|/{}/x", "# {}\nseed = 3\n"])
@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_short_file_with_one_chinese_word_is_read_right(tmp_path, word, form, encoding):
    (path := tmp_path / "list").write_bytes(form.format(word).encode(encoding))
    assert read_text(path, limit_mb=1) == form.format(word)


def test_gbk_after_a_long_run_of_ascii_is_read_right(tmp_path):
    text = "a|/x\n" * 100_000 + "b|/模型\n"
    (path := tmp_path / "list").write_bytes(text.encode("gbk"))
    assert read_text(path, limit_mb=1) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\r\n", "\r", "\n\n\n", " \t\n  "])
def test_settings_read_the_same_however_they_were_saved(tmp_path, encoding, end):
    (path := tmp_path / "mine.toml").write_bytes(
        f"\n{SETTINGS}".replace("\n", end).encode(encoding)
    )
    overrides = read_overrides(str(path))
    assert overrides.preset == "connect_four"
    assert overrides.changes == {"seed": 7, "training": {"batch_size": 32}}


def test_no_break_and_full_width_spaces_are_spaces_except_in_a_string(tmp_path):
    text = '\u3000seed\xa0=\xa07 # it\'s\ngame = "a\xa0b"\u3000\nlong = """\nc\u3000d"""'
    (path := tmp_path / "mine.toml").write_bytes(text.encode())
    assert read_overrides(str(path)).changes == {"seed": 7, "game": "a\xa0b", "long": "c\u3000d"}


def test_a_pipe_is_read_like_a_file(tmp_path):
    source, sink = os.pipe()
    os.write(sink, "模型\r\n".encode("gbk"))
    os.close(sink)
    (path := tmp_path / "pipe").symlink_to(f"/dev/fd/{source}")
    assert read_text(path, limit_mb=1) == "模型\n"
    os.close(source)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a\0b", "is not text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "is not text"),
        (b"seed = 1 # \xff\xff", "is not text"),
        pytest.param(b" " * (2**20 + 1), "over the limit of 1 MB", id="too large"),
    ],
)
def test_what_is_not_text_or_is_too_large_is_refused(tmp_path, data, cause):
    (path := tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_text(path, limit_mb=1)
