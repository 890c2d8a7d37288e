"""Options, messages and outputs, as a user meets them."""

import gzip
import json
import os
import re
import shutil

import nibabel
import numpy as np
import pytest
from command import load, plait, why_no_gpu
from scipy.stats import friedmanchisquare


def test_w_follows_from_friedmans_statistic_and_the_count_is_the_cut_box(scan, device, tmp_path):
    w, count = tmp_path / "w.nii.gz", tmp_path / "n.npy"
    plait("reho", scan, w, "--box", "5,3,1", "--count", count, "--device", device)
    data = load(scan)
    for x, y, z in [(0, 0, 0), (6, 5, 4), (12, 3, 8)]:
        rows = data[max(x - 2, 0) : x + 3, max(y - 1, 0) : y + 2, z].reshape(-1, 40)
        assert load(count)[x, y, z] == len(rows)
        expected = friedmanchisquare(*rows.T).statistic / (len(rows) * 39)
        assert load(w)[x, y, z] == pytest.approx(expected, abs=1e-7)
    assert np.array_equal(nibabel.load(w).affine, nibabel.load(scan).affine)


def test_a_c_order_array_gives_the_same_map_with_an_uneven_shape_and_a_mask(scan, device, tmp_path):
    np.save(tmp_path / "c.npy", np.ascontiguousarray(load(scan)))
    np.save(tmp_path / "mask.npy", np.random.default_rng(3).random((13, 11, 9)) < 0.7)
    options = ["--radius-mm", 4, "--voxel-size", "1,2,4", "--mask", tmp_path / "mask.npy"]
    plait("reho", tmp_path / "c.npy", tmp_path / "a.npy", "--device", device, *options)
    plait("reho", scan, tmp_path / "b.nii", "--device", "cpu", *options)
    assert np.array_equal(load(tmp_path / "a.npy"), load(tmp_path / "b.nii"))


def test_the_last_line_counts_voxels_and_names_the_device(scan, tmp_path):
    data = load(scan)
    data[0, 0, 0], data[0, 0, 1, 5] = 3, np.nan
    np.save(tmp_path / "in.npy", data)
    done = plait(
        "reho", tmp_path / "in.npy", tmp_path / "w.npy", "--min-neighbours", 27, "--threads", 3
    )
    used = 11 * 9 * 7 - 2  # the interior, less the neighbours of the two that are dropped
    assert re.fullmatch(
        rf"plait: {used} voxels used, 2 dropped \(.*\), {13 * 11 * 9 - used - 2} left out .*; "
        r"27 neighbours; 3 CPU threads \(\w+\); [\d.]+ s\n",
        done.stderr,
    )
    assert np.count_nonzero(load(tmp_path / "w.npy")) == used
    assert done.stdout == ""


def test_quiet_prints_nothing(scan, tmp_path):
    assert plait("reho", scan, tmp_path / "w.nii", "--quiet").stderr == ""


def test_the_default_thread_count_follows_the_affinity_mask(scan, tmp_path):
    one = {min(os.sched_getaffinity(0))}
    done = plait("reho", scan, tmp_path / "w.nii", preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert "; 1 CPU thread " in done.stderr


def test_an_existing_file_is_replaced_only_with_force_and_an_input_never(scan, tmp_path):
    kept = shutil.copy(scan, tmp_path / "kept.nii")
    for words in [
        ("reho", scan, kept),
        ("reho", scan, tmp_path / "w.nii", "--count", kept),
        ("reho", scan, tmp_path / "w.nii", "--trace", kept),
        ("reho", kept, kept, "--force"),
        ("reho", kept, tmp_path / "w.nii", "--trace", kept, "--force"),
        ("reho", scan, kept, "--count", kept, "--force"),
        ("phantom", kept),
    ]:
        assert "kept.nii" in plait(*words, status=1).stderr
        assert list(tmp_path.iterdir()) == [kept]
        assert kept.read_bytes() == scan.read_bytes()
    plait("reho", scan, kept, "--force")
    assert load(kept).shape == (13, 11, 9)


def test_a_trace_never_replaces_an_input_that_goes_by_another_name(scan, tmp_path):
    series = shutil.copy(scan, tmp_path / "series.nii")
    nibabel.load(scan).slicer[..., 0].to_filename(mask := tmp_path / "mask.nii")
    for kept, others in (series, []), (mask, [scan, "--mask"]):
        (link := tmp_path / f"link-{kept.name}").symlink_to(kept)
        inputs, before = [*others, link], kept.read_bytes()
        done = plait("reho", *inputs, tmp_path / "w.nii", "--trace", kept, "--force", status=1)
        assert "would overwrite the input" in done.stderr
        assert kept.read_bytes() == before


def test_a_trace_never_replaces_an_input_that_a_list_names(scan, tmp_path):
    kept = shutil.copy(scan, tmp_path / "kept.nii")
    (runs := tmp_path / "runs.txt").write_text(f"{scan}\nkept.nii\n")
    done = plait("reho", runs, tmp_path / "w.nii", "--trace", kept, "--force", status=1)
    assert "would overwrite the input" in done.stderr
    assert kept.read_bytes() == scan.read_bytes()


def test_a_cohorts_trace_never_replaces_one_of_its_scans(scan, tmp_path):
    kept = shutil.copy(scan, tmp_path / "kept.nii")
    (scans := tmp_path / "scans.txt").write_text("kept.nii\n")
    plait("cohort", "reho", scans, tmp_path / "out", "--trace", kept, "--force", status=1)
    assert kept.read_bytes() == scan.read_bytes()


def test_a_trace_is_not_one_of_the_maps(scan, tmp_path):
    done = plait("reho", scan, tmp_path / "w.hdr", "--trace", tmp_path / "w.img", status=1)
    assert "two outputs" in done.stderr


def test_text_that_cannot_be_written_is_a_failure(scan):
    done = plait("info", scan, status=1, prefix=["sh", "-c", '"$@" >/dev/full', "sh"])
    assert "standard output" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--neighbours", 8], "not 8"),
        (["--box", 4], "odd"),
        (["--box", "3,3"], "2 numbers"),
        (["--box", "3,,3"], "not a whole number"),
        (["--radius", "2,5"], "2 numbers"),
        (["--radius", "nan"], "nan"),
        (["--radius", 1e9], "32768"),
        (["--radius", 2, "--box", 3], "excludes"),
        (["--radius-mm", -1], "not -1"),
        (["--radius-mm", "nan"], "nan"),
        (["--voxel-size", "2,inf,2"], "not inf"),
        (["--threads", 0], "1 to 1024"),
        (["--threads", 1025], "1 to 1024"),
        (["--memory", "256"], "1M or more"),
        (["--memory", "lots"], "256M"),
        (["--device", "tpu"], "tpu"),
        (["--mask", ""], "empty"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(scan, tmp_path, options, cause):
    assert cause in plait("reho", scan, tmp_path / "w.nii", *options, status=2).stderr
    assert not any(tmp_path.iterdir())


def test_millimetres_need_a_voxel_size(scan, tmp_path):
    np.save(tmp_path / "in.npy", load(scan))
    done = plait("reho", tmp_path / "in.npy", tmp_path / "w.npy", "--radius-mm", 6, status=1)
    assert "--voxel-size" in done.stderr


def test_asking_for_a_gpu_that_is_not_there_says_why(scan, tmp_path):
    zipped = tmp_path / "scan.nii.gz"
    zipped.write_bytes(gzip.compress(scan.read_bytes()))
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    for path in scan, zipped:
        done = plait("reho", path, tmp_path / "w.nii", "--device", "gpu", status=1, env=hidden)
        assert (why_no_gpu() or "no GPU is visible") in done.stderr


def test_a_files_name_cannot_steer_the_terminal(tmp_path):
    assert "\x1b" not in plait("info", tmp_path / "\x1b[2J.nii", status=1).stderr


def test_a_trace_holds_every_stage_and_has_a_report(scan, device, tmp_path):
    trace = tmp_path / "trace.json"
    plait("reho", scan, tmp_path / "w.nii", "--trace", trace, "--device", device)
    names = {event["name"] for event in json.loads(trace.read_text())["traceEvents"]}
    assert names >= {"read", "prepare", "analyse"}
    assert "critical path" in plait("report", trace, tmp_path / "page.html").stdout


def test_checking_mode_finds_no_fault_in_reho(scan, device, tmp_path):
    plait(
        "reho", scan, tmp_path / "a.nii", "--device", device, env=os.environ | {"PLAIT_CHECK": "1"}
    )
    plait("reho", scan, tmp_path / "b.nii")
    assert np.array_equal(load(tmp_path / "a.nii"), load(tmp_path / "b.nii"))


@pytest.mark.skipif(
    os.uname().machine != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
@pytest.mark.parametrize(("processor", "level"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_an_older_processor_gives_the_same_map(scan, tmp_path, processor, level):
    done = plait("reho", scan, tmp_path / "old.nii", prefix=["qemu-x86_64", "-cpu", processor])
    assert f"({level})" in done.stderr
    plait("reho", scan, tmp_path / "new.nii")
    assert np.array_equal(load(tmp_path / "old.nii"), load(tmp_path / "new.nii"))
