"""Memory, threads, signals, progress and importing; and the tutorial."""

import logging
import os
import pty
import re
import select
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np
import pytest
from by_hand import cleaned, kendalls_w
from calls import CALLS, DATA, assert_close, results
from command import ROOT, why_no_gpu
from patches import box_at
from processes import interrupt_when_busy, package_environment, started

import plait

PRELUDE = "import numpy as np, plait\n"
MINUTES_OF_WORK = """
data = np.random.default_rng(0).standard_normal((18, 18, 18, 500), "f4")
print("ready", flush=True)
try:
    plait.denoise(data, extent=11, threads=1, device="cpu")
except KeyboardInterrupt:
    print(plait.reho(data[:2, :2, :2]).shape)
"""


def printed(script, **options):
    words = [sys.executable, "-c", script]
    options = {"env": package_environment(), "timeout": 200} | options
    return subprocess.check_output(words, text=True, **options)


@pytest.mark.parametrize(
    ("series", "copies"),
    [
        ("data", 0),
        ("data.T", 0),
        ("data.view('i4')", 0),
        ("nibabel.Nifti1Image(data.T, np.eye(4))", 0),
        ("data[::-1]", 1),
    ],
)
def test_contiguous_input_is_not_copied(series, copies):
    script = f"""
import nibabel, pathlib
def peak():
    return 1024 * int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
data = np.empty((80, 70, 70, 80), "f4")
data[...] = np.random.default_rng(0).random(data.shape[2:])
before = peak()
plait.correlation({series}, neighbours=7, device="cpu", threads=1, memory=24 << 20)
print((peak() - before) / data.nbytes)
"""
    assert round(float(printed(PRELUDE + script))) == copies


def test_python_runs_while_a_call_does():
    data = np.random.default_rng(0).standard_normal((9, 9, 9, 125), "f4")
    times = [time.monotonic()]
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(plait.denoise, data, threads=1, device="cpu", progress=False)
        while not call.done():
            time.sleep(0.001)
            times.append(time.monotonic())
    call.result()
    # With the GIL held, only the calls for progress, 50 ms apart, would let this thread run.
    assert len(times) > 10
    assert np.median(np.diff(times)) < 0.02


def test_threads_may_call_at_once(device):
    jobs = [(name, np.roll(DATA, shift, axis=0)) for shift in range(4) for name in CALLS]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda job: results(*job, device=device), jobs))
    for job, together in zip(jobs, found, strict=True):
        assert_close(together, results(*job, device=device))


def test_ctrl_c_raises_keyboard_interrupt_and_the_next_call_works():
    words = [sys.executable, "-c", PRELUDE + MINUTES_OF_WORK]
    with started(*words, stdout=subprocess.PIPE, env=package_environment()) as process:
        assert process.stdout.readline() == "ready\n"
        assert interrupt_when_busy(process) == 0
        assert process.stdout.read() == "(2, 2, 2)\n"


def test_a_terminal_gets_a_bar():
    screen, terminal = pty.openpty()
    words = [sys.executable, "-c", PRELUDE + MINUTES_OF_WORK]
    with (
        started(*words, stderr=terminal, env=package_environment()),
        open(screen, "rb", 0) as shown,
    ):
        os.close(terminal)
        assert select.select([shown], [], [], 30)[0]
        assert shown.read(4096).startswith(b"\ranalysing [")


def test_progress_rises_to_the_end_and_what_it_raises_stops_the_call(device):
    calls = []
    w = plait.reho(DATA, device=device, progress=lambda *call: calls.append(call))
    shares = [share for stage, share in calls if stage == "analysing"]
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1
    assert calls[-1][1] == 1
    with pytest.raises(ZeroDivisionError):
        plait.reho(DATA, device=device, progress=lambda stage, share: 1 / 0)
    plait.release()
    assert np.array_equal(plait.reho(DATA, device=device), w)


def test_summaries_go_to_the_logger_and_nothing_is_printed(caplog, capfd):
    with caplog.at_level(logging.INFO, "plait"):
        plait.reho(DATA, detrend=1)
    assert "378 voxels used" in caplog.text
    assert "34 degrees of freedom" in caplog.text
    assert capfd.readouterr() == ("", "")


def test_importing_and_a_call_on_the_cpu_neither_look_for_a_gpu_nor_import_other_arrays():
    script = """
import sys
plait.reho(np.arange(24.).reshape(2, 2, 2, 3), device="cpu")
assert not {"torch", "cupy", "dask"} & sys.modules.keys()
"""
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script],
        env=package_environment() | {"LD_DEBUG": "libs"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "find library=libc.so" in done.stderr
    assert "libcuda.so" not in done.stderr


def test_a_gpu_that_is_not_there_raises():
    if not why_no_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(RuntimeError, match=re.escape(why_no_gpu())):
        plait.reho(DATA, device="gpu")


def test_a_forked_child_can_call_and_end_and_its_parent_go_on(device):
    script = f"""
import os, signal, sys
data = np.random.default_rng(0).random((40, 40, 40, 100))
def call(device):
    return plait.pca(data, radius=2, device=device, threads=2)
share = call("{device}")
if os.fork() == 0:
    signal.alarm(30)
    sys.exit(0 if np.allclose(call("auto"), share, atol=1e-5) else 1)
print(os.wait()[1], np.array_equal(call("{device}"), share))
"""
    assert printed(PRELUDE + script) == "0 True\n"


def test_the_tutorial_runs(tmp_path, monkeypatch):
    pytest.importorskip("nitime")
    pytest.importorskip("matplotlib").use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S):
        exec(block, names)
    brain, centre = names["brain"], (5, 5, 9)
    residuals = cleaned(names["scan"].get_fdata()[..., 1:], detrend=1)
    rows = box_at(residuals, centre)[box_at(brain[..., None], centre)[:, 0]]
    assert names["w"].get_fdata()[centre] == pytest.approx(kendalls_w(rows), abs=1e-4)
    assert np.array_equal(nibabel.load("reho_z.nii.gz").get_fdata() != 0, brain)
    assert (tmp_path / "reho.png").read_bytes().startswith(b"\x89PNG")
    assert "plait.reho(" in (tmp_path / "reho.html").read_text()
