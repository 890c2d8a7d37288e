"""plait.cohort on one machine."""

import pytest
from command import plait as command
from study import add_subjects, assert_same_maps, statuses

import plait


def test_keywords_are_the_commands_options(tmp_path):
    root, out = tmp_path / "in", tmp_path / "out"
    add_subjects(root, 3)
    options = {"participant": ["00", "02"], "band": (None, 0.1), "fd_threshold": 0.5}
    table = plait.cohort("reho", root, out, columns="rot*", report=True, force=False, **options)
    words = ["--participant=00,02", "--band=0,0.1", "--fd-threshold=0.5", "--columns=rot*"]
    command("cohort", "reho", root, tmp_path / "other", *words)
    assert_same_maps(out, tmp_path / "other")
    assert table.read_text() == (tmp_path / "other" / table.name).read_text()
    assert len(list(out.rglob("*.html"))) == 2


@pytest.mark.parametrize("detrend", [True, False])
def test_detrend_may_be_a_boolean_as_for_one_scan(detrend, tmp_path):
    root, out = tmp_path / "in", tmp_path / "out"
    add_subjects(root, 1)
    plait.cohort("reho", root, out, detrend=detrend)
    command("cohort", "reho", root, tmp_path / "other", *["--detrend=1"] * detrend)
    assert_same_maps(out, tmp_path / "other")


def test_a_bad_option_raises_and_so_does_a_bad_scan_once_the_rest_are_done(tmp_path):
    root, out = tmp_path / "in", tmp_path / "out"
    add_subjects(root, 2)[0].write_text("no image")
    with pytest.raises(ValueError, match="odd"):
        plait.cohort("reho", root, out, box=4)
    with pytest.raises(RuntimeError, match="sub-00"):
        plait.cohort("reho", root, out)
    assert statuses(out) == ["failed", "done"]
