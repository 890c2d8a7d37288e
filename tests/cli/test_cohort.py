"""The cohort command."""

import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path

import nibabel
import numpy as np
import pytest
from by_hand import drifting, standardised
from command import PROGRAM, load, plait, save_table
from processes import started, wait_until
from study import (
    add_scan,
    add_subjects,
    assert_same_maps,
    confound_columns,
    read_table,
    recorded,
    save_image,
    statuses,
)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "fmriprep"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cohort(root, out):
    """Returns the messages."""

    def run(*options, scans=root, folder=out, status=0):
        return plait("cohort", "reho", scans, folder, *options, status=status).stderr

    return run


def beside(scan, pattern):
    (path,) = scan.parent.glob(pattern)
    return path


def output(out, subject, ending="boldmap.nii.gz"):
    name = f"sub-{subject:02}"
    return out / name / "func" / f"{name}_task-rest_space-T1w_stat-reho_{ending}"


def test_scans_are_found_and_filtered_and_an_ambiguous_match_is_refused(root, out, cohort):
    names = ["sub-1_ses-a_task-rest_run-1", "sub-1_ses-b_task-nback", "sub-10_task-rest"]
    t1w = [add_scan(root, name) for name in names]
    coarse, fine = (add_scan(root, names[2], f"space-MNI_res-{n}") for n in (2, 1))
    own = add_scan(root, names[2], "")
    shutil.copy(t1w[2], str(t1w[2]).replace("preproc", "smoothAROMAnonaggr"))
    add_scan(root / "sourcedata", "sub-2_task-rest")

    def listed(*options):
        done = plait("cohort", "reho", root, out, "--only", "list", *options)
        return [Path(line) for line in done.stdout.splitlines()]

    assert listed("--space", "T1w") == t1w
    assert listed("--space", "T1w", "--task", "rest") == [t1w[0], t1w[2]]
    assert listed("--participant", "1") == t1w[:2]
    assert listed("--participant", "sub-10,1,10", "--space", "T1w") == t1w
    assert listed("--space", "MNI:res-2") == [coarse]
    assert listed("--space", "MNI:res-1") == [fine]
    assert listed("--space", "func") == [own]
    assert "several spaces" in cohort(status=1)
    assert "res-1" in cohort("--space", "MNI", status=1)
    assert "nback" in cohort("--task", "motor", status=1)
    assert "sub" in cohort("--space", "T1w", "--participant", "1,3", status=1)
    shutil.copy(t1w[1], str(t1w[1]).removesuffix(".gz"))
    assert "same outputs" in cohort("--space", "T1w", status=1)
    assert "no scans" in cohort(scans=root / "sub-1", status=1)
    assert not out.exists()


def test_each_scan_gets_its_own_mask_confounds_and_repetition_time(
    root, out, cohort, device, tmp_path
):
    scans = add_subjects(root, 3)
    options = ["--columns", "rot*", "--fd-threshold", 0.5, "--dummy-scans", "auto"]
    options += ["--band", "0.01,0.1", "--device", device]
    atlas = save_image(tmp_path / "atlas.nii", np.ones((6, 5, 4), "u1"))
    cohort(*options, "--smooth", 5, "--report", "--regions", atlas)
    rows, masks = read_table(out / "stat-reho_summary.tsv"), []
    for i, (scan, row) in enumerate(zip(scans, rows, strict=True)):
        own = ["--mask", beside(scan, "*mask*"), "--confounds", beside(scan, "*.tsv"), "--tr", 2]
        plait("reho", scan, tmp_path / "w.nii", "--force", *options, *own)
        w, mask = load(tmp_path / "w.nii"), load(own[1]) > 0
        assert np.array_equal(load(output(out, i)), w)
        z = load(output(out, i, "desc-zscore_boldmap.nii.gz"))
        np.testing.assert_allclose(z, standardised(w, mask, widths=2.5), atol=1e-5)
        assert float(row.pop("mean")) == pytest.approx(w[mask].mean())
        name = f"sub-0{i}_task-rest_space-T1w"
        assert list(row.values()) == [name, "done", str(mask.sum()), "0", "50", "45", "13", "n/a"]
        masks.append(mask)
    coverage = load(out / "space-T1w_stat-reho_desc-coverage_boldmap.nii.gz")
    np.testing.assert_allclose(coverage, np.mean(masks, axis=0), atol=1e-6)
    endings = ["boldmap.json", "boldmap.nii.gz", "desc-count_boldmap.nii.gz"]
    endings += [f"desc-zscore_{end}" for end in ("boldmap.nii.gz", "boldmap.html", "regions.tsv")]
    assert set((out / "sub-00/func").iterdir()) == {output(out, 0, end) for end in endings}
    assert json.loads((out / "dataset_description.json").read_text())["DatasetType"] == "derivative"


def test_the_repetition_time_is_the_options_else_the_sidecars_else_the_headers(root, out, cohort):
    scans = add_subjects(root, 2)
    beside(scans[1], "*.json").unlink()
    for options, expected in ([], [2, 1]), (["--tr", 3], [3, 3]):
        cohort("--band", "0.01,0.1", *options)
        records = [json.loads(output(out, i, "boldmap.json").read_text()) for i in range(2)]
        assert [record["RepetitionTime"] for record in records] == expected


@pytest.mark.parametrize("analysis", ["correlation", "pca", "searchlight", "rsa"])
def test_every_analysis_gives_its_own_commands_map(analysis, root, out, tmp_path):
    scan = add_scan(root, "sub-01_ses-2_task-a_run-3", shape=(6, 5, 4, 48))
    table = save_table(tmp_path / "l.tsv", label=list("abc") * 16, run=np.repeat([1, 2], 24))
    (model := tmp_path / "model.txt").write_text("0 1 2\n1 0 3\n2 3 0\n")
    options = {"searchlight": ["--labels", table], "rsa": ["--labels", table, "--model", model]}
    options = ["--radius", 1, *options.get(analysis, [])]
    plait("cohort", analysis, root, out, *options)
    plait(analysis, scan, tmp_path / "one.nii", "--mask", beside(scan, "*mask*"), *options)
    name = f"sub-01/ses-2/func/sub-01_ses-2_task-a_run-3_space-T1w_stat-{analysis}_boldmap.nii.gz"
    assert np.array_equal(load(out / name), load(tmp_path / "one.nii"))


def test_bad_scans_are_reported_and_the_rest_go_on(root, out, cohort):
    scans = add_subjects(root, 5)
    whole = scans[0].read_bytes()
    scans[0].write_bytes(whole[:-100])
    beside(scans[2], "*mask*").unlink()
    beside(scans[3], "*.json").write_text("{")
    messages = cohort("--band", "0.01,0.1", "--quiet", status=1)
    assert statuses(out) == ["failed", "done", "failed", "failed", "done"]
    rows = read_table(out / "stat-reho_summary.tsv")
    for i, cause in (0, scans[0].name), (2, "brain_mask"), (3, "RepetitionTime"):
        assert cause in rows[i]["error"]
        assert cause in messages
        assert not output(out, i).exists()
    scans[0].write_bytes(whole)
    assert "1 scan done, 2 up to date, 2 failed" in cohort("--band", "0.01,0.1", status=1)


def test_scans_on_different_grids_have_no_coverage_map(root, out, cohort):
    add_subjects(root, 1)
    cohort()
    add_scan(root, "sub-09_task-rest", shape=(5, 5, 5, 40))
    assert "no coverage map" in cohort()
    assert not list(out.glob("*coverage*"))
    assert statuses(out) == ["done", "done"]


def test_a_rerun_does_only_what_is_missing_or_has_changed(root, out, cohort):
    scans = add_subjects(root, 4)

    def redone(*options):
        def stamps():
            paths = [output(out, i) for i in range(4)]
            return [path.exists() and path.stat().st_mtime_ns for path in paths]

        before = stamps()
        cohort("--columns", "csf", *options)
        return np.flatnonzero(np.not_equal(before, stamps())).tolist()

    assert redone() == [0, 1, 2, 3]
    assert redone("--threads", 1, "--quiet", "--task", "rest") == []
    output(out, 2, "desc-zscore_boldmap.nii.gz").unlink()
    assert redone() == [2]
    os.utime(scans[0], (1e9, 1e9))
    save_table(beside(scans[1], "*.tsv"), **confound_columns(50, seed=9))
    save_image(beside(scans[3], "*mask*"), np.ones((6, 5, 4), "u1"))
    assert redone() == [0, 1, 3]
    assert load(output(out, 3)).all()
    assert redone("--radius", 1, "--participant", "01") == [1]
    assert statuses(out) == ["other options", "done", "other options", "other options"]
    assert redone("--radius", 1) == [0, 2, 3]
    assert redone("--radius", 1, "--force") == [0, 1, 2, 3]


def test_a_rerun_knows_its_files_by_any_path(root, out, tmp_path):
    (scan,) = add_subjects(root, 1)
    shutil.copy(beside(scan, "*mask*"), tmp_path / "mask.nii.gz")
    shutil.copy(beside(scan, "*.tsv"), tmp_path / "table.tsv")
    for folder, outcome in [(tmp_path, "1 scan done"), (Path(), "1 up to date")]:
        files = ["--mask", folder / "mask.nii.gz", "--confounds", folder / "table.tsv"]
        words = ["cohort", "reho", root, out, *files, "--columns", "csf"]
        assert outcome in plait(*words, cwd=tmp_path).stderr


def test_a_rerun_after_a_kill_finishes_the_rest(root, out, cohort, tmp_path):
    add_subjects(root, 8, shape=(12, 12, 12, 40))
    options = ["--box", 9, "--threads", 1, "--device", "cpu"]
    with started(PROGRAM, "cohort", "pca", root, out, *options) as process:
        wait_until(lambda: "done" in recorded(out))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    done = recorded(out).count("done")
    assert done < 8
    messages = plait("cohort", "pca", root, out, *options).stderr
    assert re.search(f"{8 - done} scans? done, {done} up to date", messages)
    plait("cohort", "pca", root, tmp_path / "whole", *options)
    assert_same_maps(out, tmp_path / "whole")


@pytest.mark.parametrize("ending", ["boldmap.nii.gz", "boldmap.json", "desc-zscore_boldmap.html"])
def test_a_scans_file_that_no_cohort_wrote_is_replaced_only_with_force(root, out, cohort, ending):
    add_subjects(root, 2)
    (foreign := output(out, 0, ending)).parent.mkdir(parents=True)
    kept = [foreign, out / "dataset_description.json", foreign.with_name("notes.txt")]
    for path in kept:
        path.write_text("{}")
    for _ in range(2):
        assert foreign.name in cohort("--report", status=1)
        assert [path.read_text() for path in kept] == ["{}"] * 3
    assert output(out, 1).exists()
    cohort("--report", "--force")
    assert [path.read_bytes() == b"{}" for path in kept] == [False, True, True]


@pytest.mark.parametrize(
    "name", ["stat-reho_summary.tsv", "space-T1w_stat-reho_desc-coverage_boldmap.nii.gz"]
)
def test_a_summary_that_no_cohort_wrote_is_kept(root, out, name):
    add_subjects(root, 1)
    out.mkdir()
    (out / name).write_text("mine")
    with started(PROGRAM, "cohort", "reho", root, out) as process:
        process.wait(timeout=60)
    assert (out / name).read_bytes() == b"mine"


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_one_folder_at_once(root, out, cohort, first, tmp_path):
    add_subjects(root, 7)
    with contextlib.ExitStack() as stack:
        shards = [
            stack.enter_context(started(PROGRAM, "cohort", "reho", root, out, "--shard", f"{i}/3"))
            for i in range(first, first + 3)
        ]
        assert [shard.wait(timeout=60) for shard in shards] == [0, 0, 0]
    assert statuses(out) == ["done"] * 7
    cohort(folder=tmp_path / "whole")
    assert_same_maps(out, tmp_path / "whole")


def test_a_shard_does_every_nth_scan(root, out, cohort):
    add_subjects(root, 5)
    cohort("--shard", "2/3")
    assert statuses(out) == ["unfinished", "done", "unfinished", "unfinished", "done"]
    for shard in "4/3", "1", "0/0":
        assert "not a shard" in cohort("--shard", shard, status=2)


def test_a_list_and_a_table_name_scans_relative_to_themselves(root, out, cohort, tmp_path):
    (scan,) = add_subjects(root, 1)
    mask, confounds = beside(scan, "*mask*"), beside(scan, "*.tsv")
    shutil.copy(scan, root / "plain scan.nii.gz")
    (root / "scans.txt").write_text(f"{scan.relative_to(root)}\r\n\r\nplain scan.nii.gz\r\n")
    cohort(scans=root / "scans.txt")
    assert np.array_equal(load(output(out, 0)) > 0, load(mask) > 0)
    assert load(out / "plain scan_stat-reho_boldmap.nii.gz").all()
    row = f"plain scan.nii.gz,{mask.relative_to(root)},{confounds.relative_to(root)}"
    (root / "scans.csv").write_text(f"series,mask,confounds\n{row}\n{scan},n/a,\n")
    cohort("--columns", "csf", scans=root / "scans.csv")
    own = ["--mask", mask, "--confounds", confounds, "--columns", "csf"]
    plait("reho", scan, tmp_path / "w.nii", *own)
    for path in out / "plain scan_stat-reho_boldmap.nii.gz", output(out, 0):
        assert np.array_equal(load(path), load(tmp_path / "w.nii"))


def test_names_stay_text_in_the_table(out, cohort, tmp_path):
    names = ["+1", "-2", "=1+1", "@SUM(A1)", "a\tb", 'say "no']
    for name in names:
        save_image(tmp_path / f"{name}.nii", drifting((3, 3, 3, 10)))
    (tmp_path / "scans.txt").write_text("".join(f"{name}.nii\n" for name in [*names, "z\tgone"]))
    cohort(scans=tmp_path / "scans.txt", status=1)
    rows = read_table(out / "stat-reho_summary.tsv")
    expected = ["'+1", "'-2", "'=1+1", "'@SUM(A1)", "a b", "say 'no", "z gone"]
    assert [row["scan"] for row in rows] == expected
    assert statuses(out) == ["done"] * 6 + ["failed"]
    assert all(None not in row for row in rows)


@pytest.mark.parametrize(
    "typo", [("--band", "0.1,0.01"), ("--mask", "no.nii"), ("--columns", "cfs")]
)
def test_a_mistyped_rerun_costs_no_map(root, out, cohort, typo):
    add_subjects(root, 2)
    cohort()
    before = output(out, 1).read_bytes()
    cohort(*typo, status=1)
    assert output(out, 1).read_bytes() == before
    assert "give the options" in cohort(*typo, "--only", "summary", status=1)
    assert statuses(out) == ["done", "done"]
    assert "2 up to date" in cohort()


@pytest.mark.parametrize("trouble", ["missing input", "file size limit"])
def test_a_rerun_that_fails_for_a_passing_reason_costs_no_map(trouble, root, out, cohort, tmp_path):
    scans = add_subjects(root, 2, shape=(20, 20, 10, 50))
    (tmp_path / "scans.txt").write_text("".join(f"{scan}\n" for scan in scans))
    cohort(scans=tmp_path / "scans.txt")
    before = {path: nibabel.load(path).get_fdata() for path in out.rglob("*.nii.gz")}
    if trouble == "missing input":
        scans[1].rename(tmp_path / "away")
        cohort(scans=tmp_path / "scans.txt", status=1)
    else:
        limit = ["prlimit", "--fsize=6000"]
        plait("cohort", "reho", tmp_path / "scans.txt", out, "--force", prefix=limit, status=1)
    assert len(before) == 7
    assert all(np.array_equal(nibabel.load(path).get_fdata(), before[path]) for path in before)


def test_a_files_spelling_and_an_empty_shard_change_nothing(root, out, cohort):
    mask = beside(add_subjects(root, 2)[0], "*mask.nii.gz")
    cohort("--mask", mask)
    assert "2 up to date" in cohort("--mask", mask.parent / ".." / "func" / mask.name)
    assert "left as it was" in cohort("--neighbours", 7, "--shard", "5/9")
    assert statuses(out) == ["done", "done"]


def test_no_map_or_coverage_outlives_its_scan(root, out, cohort):
    add_subjects(root, 1)
    cohort()
    next(root.rglob("*_bold.nii*")).write_text("damaged")
    cohort(status=1)
    assert list(out.rglob("*.nii.gz")) == []
