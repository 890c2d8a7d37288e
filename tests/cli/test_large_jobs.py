"""Memory, progress and stopping, which only show on large inputs."""

import contextlib
import os
import pty
import signal
import subprocess

import nibabel
import numpy as np
import pytest
from command import PROGRAM, load, peak_bytes, plait
from processes import interrupt_when_busy, started

MEGABYTE = 1 << 20
SHAPE = (100, 100, 20, 400)
SCAN_BYTES = np.prod(SHAPE) * 4


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("large") / name for name in ("scan.nii", "scan.nii.gz")]
    for path in paths:
        plait("phantom", path, "--shape", ",".join(map(str, SHAPE)))
    yield paths
    for path in paths:
        path.unlink()


def test_memory_stays_within_its_limits_and_the_map_is_the_same(scans, tmp_path):
    maps = []
    for path in scans:
        for options, limit in [([], SCAN_BYTES + 150e6), (["--memory", "32M"], 64 * MEGABYTE)]:
            out = tmp_path / f"{len(maps)}.nii"
            assert peak_bytes("reho", path, out, "--device", "cpu", "--box", 5, *options) < limit
            maps.append(load(out))
    assert all(np.array_equal(maps[0], other) for other in maps)
    assert len(list(tmp_path.iterdir())) == len(maps)


def test_denoising_keeps_to_a_budget_below_the_scan_with_the_same_result(device, tmp_path):
    scan = tmp_path / "scan.nii"
    plait("phantom", scan, "--shape", "80,80,20,160", "--pattern", "mixed")  # 82 MB
    options = ["--extent", "3,3,1", "--device", device]
    peak = peak_bytes("denoise", scan, tmp_path / "a.npy", *options, "--memory", "16M")
    if device == "cpu":  # the GPU's driver takes far more than the budget
        assert peak < 48 * MEGABYTE
    plait("denoise", scan, tmp_path / "b.npy", *options)
    a, b = load(tmp_path / "a.npy"), load(tmp_path / "b.npy")
    assert np.abs(a - b).max() <= 1e-6 * np.abs(b).max()


def test_many_threads_ranking_long_series_keep_to_the_budget(tmp_path):
    scan, maps = tmp_path / "long.nii", [tmp_path / "a.nii", tmp_path / "b.nii"]
    plait("phantom", scan, "--shape", "10,10,6,32768")
    options = ["--device", "cpu", "--threads", 32]
    assert peak_bytes("reho", scan, maps[0], *options, "--memory", "80M") < 100 * MEGABYTE
    plait("reho", scan, maps[1], *options)
    assert np.array_equal(*map(load, maps))


@pytest.mark.parametrize("analysis", [["reho"], ["clean", "--detrend=1"], ["denoise", "--box=3"]])
def test_of_a_gzipped_scan_only_the_masks_voxels_are_kept(scans, analysis, device, tmp_path):
    mask = np.zeros(SHAPE[:3], "u1")
    mask[:9, 50:70, -4:] = mask[40:60, :8, 3:6] = 1
    np.save(tmp_path / "mask.npy", mask)
    options = ["--mask", tmp_path / "mask.npy", "--device", device]
    peak = peak_bytes(*analysis, scans[1], tmp_path / "a.nii.gz", *options)
    assert device == "gpu" or peak < SCAN_BYTES * (0.4 if analysis == ["reho"] else 1.4)
    plait(*analysis, scans[0], tmp_path / "b.nii", *options)
    a, b = (np.asarray(nibabel.load(tmp_path / name).dataobj) for name in ("a.nii.gz", "b.nii"))
    assert np.array_equal(a, b)
    assert np.array_equal(a.reshape(*mask.shape, -1, order="F").any(axis=3), mask)


def test_a_budget_far_below_the_scan_gives_the_same_map(scans, device, tmp_path):
    plait("reho", scans[0], tmp_path / "a.nii", "--device", "cpu")
    plait("reho", scans[1], tmp_path / "b.nii", "--device", device, "--memory", "24M")
    assert np.array_equal(load(tmp_path / "a.nii"), load(tmp_path / "b.nii"))


def test_a_file_over_4_gigabytes_is_read_to_its_end(device, tmp_path):
    shape = (256, 256, 64, 280)
    data = np.lib.format.open_memmap(tmp_path / "big.npy", "w+", "f4", shape, fortran_order=True)
    corner = np.random.default_rng(4).normal(size=(3, 3, 2, 280)).astype("f4")
    data[-3:, -3:, -2:] = corner  # the rest is a hole in the file
    del data
    mask = np.zeros(shape[:3], bool)
    mask[:, :, -3:] = True
    np.save(tmp_path / "mask.npy", mask)
    np.save(tmp_path / "corner.npy", corner)
    options = ["--mask", tmp_path / "mask.npy", "--device", device]
    plait("reho", tmp_path / "big.npy", tmp_path / "a.npy", *options)
    (tmp_path / "big.npy").unlink()
    plait("reho", tmp_path / "corner.npy", tmp_path / "b.npy")
    assert np.array_equal(load(tmp_path / "a.npy")[-3:, -3:, -2:], load(tmp_path / "b.npy"))
    assert np.count_nonzero(load(tmp_path / "a.npy")) == 18


@pytest.mark.parametrize(("which", "stage"), [(0, b"analysing"), (1, b"reading")])
def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing(scans, tmp_path, which, stage):
    screen, terminal = pty.openpty()
    words = [PROGRAM, "reho", scans[which], tmp_path / "w.nii", "--box", "15", "--threads", "1"]
    process = subprocess.Popen(
        [*words, "--device", "cpu"],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):  # the terminal closes
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert process.wait(timeout=30) == -signal.SIGINT
    assert stage in shown
    assert b"stopped" in shown
    assert not any(tmp_path.iterdir())


def test_ctrl_c_stops_a_small_but_costly_job(tmp_path):
    """It is one slab, and minutes of work."""
    series = tmp_path / "in.npy"
    np.save(series, np.random.default_rng(6).standard_normal((18, 18, 18, 500), "f4"))
    options = ["--extent", 11, "--threads", 1, "--device", "cpu"]
    with started(PROGRAM, "denoise", series, tmp_path / "out.npy", *options) as process:
        assert interrupt_when_busy(process) == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [series]
