import pytest

from sparring.errors import InputError
from sparring.storage.resumable_folder import PURPOSES, REPLIES, ResumableFolder
from tests.processes import contents

TERMS = {"game": "kuhn"}


@pytest.fixture(params=PURPOSES, ids=lambda purpose: purpose.record)
def folder(request, tmp_path):
    return ResumableFolder(tmp_path / "new/output", request.param)


def hold(folder, terms=TERMS):
    with folder.held(terms):
        return folder.record()["terms"]


def test_a_folder_resumes_under_its_own_terms_and_no_others(folder):
    folder.check(TERMS)
    assert not folder.path.exists()
    assert hold(folder) == hold(folder) == TERMS
    before = contents(folder.path)
    with pytest.raises(InputError, match="was begun with game = kuhn, not leduc"):
        hold(folder, {"game": "leduc"})
    assert contents(folder.path) == before


def test_a_folder_has_one_holder(folder):
    with folder.held(TERMS), pytest.raises(InputError, match="another command is writing"):
        hold(folder)


def test_somebody_elses_folder_is_refused_but_one_that_a_crash_left_is_not(folder):
    folder.path.mkdir(parents=True)
    folder.record_path.with_suffix(".json.partial").write_text('{"form')
    (folder.path / "notes.txt").touch()
    with pytest.raises(InputError, match="holds other files"):
        hold(folder)
    (folder.path / "notes.txt").unlink()
    assert hold(folder) == TERMS


def test_a_folder_of_replies_in_format_1_keeps_its_game(tmp_path):
    (tmp_path / "replies.json").write_text('{\n "format": 1,\n "game": "kuhn"\n}')
    assert hold(ResumableFolder(tmp_path, REPLIES)) == TERMS
