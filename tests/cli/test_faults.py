"""Nothing is lost, half-written or hung when the world goes wrong."""

import gzip
import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from command import PROGRAM, ROOT, load, plait, save, why_no_gpu
from processes import started, wait_until

JOBS = {
    "maps": ["reho", "../in.nii", "w.nii.gz", "--count", "n.npy", "--regions", "../atlas.nii"],
    "series": ["denoise", "../in.nii", "out.nii", "--noise", "sigma.nii.gz"],
    "gzipped": ["pca", "../in.nii.gz", "share.npy", "--component", "out.nii.gz", "--memory", "1M"],
    "phantom": ["phantom", "out.nii.gz", "--shape", "5,4,3,6"],
}
RESUMABLE = {
    "flow": ["flow", "sod", ".", "--levels", "1", "--until", "0.01", "--every", "0"],
    "cohort": ["cohort", "reho", "../scans.txt", ".", "--threads", "1"],
}


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = ROOT / "tests/support/faults.cpp"
    compiler = os.environ.get("CXX", "g++")
    subprocess.run([compiler, "-std=c++20", "-shared", "-fPIC", source, "-o", library], check=True)
    return lambda fault, at: (
        os.environ | {"LD_PRELOAD": str(library), "FAULT": fault, "FAULT_AT": str(at)}
    )


@pytest.fixture
def folder(tmp_path):
    """Empty, with the inputs beside it."""
    data = np.random.default_rng(1).normal(size=(6, 5, 4, 8)).astype("f4")
    save(tmp_path / "in.nii", data)
    save(tmp_path / "in.nii.gz", data)
    save(tmp_path / "other.nii", data[::-1])
    save(tmp_path / "atlas.nii", np.ones(data.shape[:3], "u1"))
    (tmp_path / "scans.txt").write_text("in.nii\nother.nii\n")
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def unzipped(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def contents(folder, hidden=False):
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: unzipped(path)
        for name, path in files.items()
        if hidden or not any(part.startswith(".") for part in name.parts)
    }


def fill(folder, files):
    shutil.rmtree(folder)
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)


def run(words, **options):
    words = [str(word) for word in (PROGRAM, *words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=20, **options)


def each_failure(words, folder, faults, fault, before):
    """Runs with the fault at each call in turn, until it comes too late."""
    for at in itertools.count(1):
        fill(folder, before)
        done = run(words, cwd=folder, env=faults(fault, at))
        if done.returncode == 0:
            assert at > 3
            return
        assert done.returncode == (1 if fault == "full" else -signal.SIGKILL), done.stderr
        assert fault != "full" or "No space left on device" in done.stderr
        yield


@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("job", JOBS)
def test_an_output_is_old_or_new_wherever_a_run_fails(job, fault, replacing, folder, faults):
    plait(*JOBS[job], cwd=folder)
    new = contents(folder)
    old = dict.fromkeys(new, b"an earlier result") if replacing else {}
    for _ in each_failure(JOBS[job] + ["--force"] * replacing, folder, faults, fault, old):
        if fault == "full":
            assert contents(folder, hidden=True) == old
        left = contents(folder)
        assert left.keys() <= new.keys()
        assert all(left.get(name) in (old.get(name), new[name]) for name in new)
    assert contents(folder, hidden=True) == new


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("job", RESUMABLE)
def test_a_second_run_completes_one_that_failed_anywhere(job, fault, folder, faults):
    words = RESUMABLE[job]
    plait(*words, cwd=folder)
    whole = contents(folder)
    for _ in each_failure(words, folder, faults, fault, {}):
        resumes = (folder / "checkpoint.plait").exists()
        plait(*words, *["--resume" if resumes else "--force"] * (job == "flow"), cwd=folder)
        assert contents(folder) == whole


def test_a_cohort_flushes_each_map_once_and_before_it_has_any_name(folder, faults):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    maps_named = []
    for _ in each_failure(RESUMABLE["cohort"], folder, faults, "flush", {}):
        assert not list(folder.glob(".*"))
        maps_named.append(len(list(folder.glob("*boldmap.nii.gz"))))
    assert maps_named == [0, 0, 0, 3, 3, 3, 3, 6]  # each scan's three maps, then its record


def test_a_full_disk_fails_a_cohorts_rerun_and_costs_no_map(folder, faults):
    plait(*RESUMABLE["cohort"], cwd=folder)
    before = {path.relative_to(folder): path.read_bytes() for path in folder.iterdir()}
    maps = {name: data for name, data in contents(folder).items() if name.suffix == ".gz"}
    assert len(maps) == 7
    for _ in each_failure([*RESUMABLE["cohort"], "--force"], folder, faults, "full", before):
        assert maps.items() <= contents(folder).items()
    assert maps.items() <= contents(folder).items()


@pytest.mark.parametrize("job", JOBS | RESUMABLE)
def test_a_folder_that_cannot_be_written_is_refused(job, folder):
    folder.chmod(0o555)
    as_anyone = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    prefix = as_anyone if os.geteuid() == 0 else []
    done = plait(*(JOBS | RESUMABLE)[job], cwd=folder, status=1, prefix=prefix)
    assert "Permission denied" in done.stderr
    assert not any(folder.iterdir())


@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz"])
@pytest.mark.parametrize("change", ["cut", "overwritten"])
def test_an_input_that_changes_while_it_is_read_is_refused(name, change, device, tmp_path, faults):
    scan, other = tmp_path / name, tmp_path / f"other-{name}"
    for seed, path in enumerate([scan, other]):
        plait("phantom", path, "--shape", "40,40,20,40", "--seed", seed)
    words = [PROGRAM, "reho", scan, tmp_path / "w.nii", "--device", device, "--threads", 1]
    with started(*words, env=faults("stop", 4), stderr=subprocess.PIPE) as process:
        wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
        scan.write_bytes(other.read_bytes()[: None if change == "overwritten" else 3 << 20])
        process.send_signal(signal.SIGCONT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert message.startswith(f"plait: {scan}: ")
    assert sorted(tmp_path.iterdir()) == sorted([scan, other])


@pytest.mark.parametrize("force", [False, True])
def test_of_two_runs_with_one_output_the_later_needs_force(force, folder, faults):
    outputs = ["w.nii", "--count", "n.nii"] + ["--force"] * force
    words = [PROGRAM, "reho", "../in.nii", *outputs, "--neighbours", 7]
    plait(*words[1:], cwd=folder)
    slower = contents(folder)
    fill(folder, {})
    with started(*words, cwd=folder, env=faults("stop", 3), stderr=subprocess.PIPE) as process:
        wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
        plait("reho", "../other.nii", *outputs, cwd=folder)
        faster = contents(folder)
        process.send_signal(signal.SIGCONT)
        message = process.communicate(timeout=60)[1]
    assert force or "already exists" in message
    assert contents(folder, hidden=True) == (slower if force else faster)
    assert slower != faster


def capped(megabytes, limit=resource.RLIMIT_AS):
    return lambda: resource.setrlimit(limit, (megabytes << 20, megabytes << 20))


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
@pytest.mark.parametrize("analysis", ["reho", "clean"])
def test_too_little_memory_gives_the_result_or_says_so(analysis, limit, tmp_path):
    scan, out = tmp_path / "in.nii.gz", tmp_path / "out.nii.gz"
    plait("phantom", scan, "--shape", "40,40,30,200")  # 38 MB
    words = [analysis, scan, out, "--device", "cpu", "--threads", 4]
    plait(*words)
    expected, endings = unzipped(out), []
    for megabytes in [*range(8, 128, 8), 192, 256, 512, 2048]:
        out.unlink(missing_ok=True)
        if run(["--version"], preexec_fn=capped(megabytes, limit)).returncode != 0:
            continue  # the system cannot even load the program
        done = run(words, preexec_fn=capped(megabytes, limit))
        endings.append(done.returncode)
        if done.returncode == 0:
            assert unzipped(out) == expected
        else:
            # The C library aborts, saying so, if it lacks a few bytes for a thread.
            assert done.returncode in (1, -signal.SIGABRT), (megabytes, done.stderr)
            assert "memory" in done.stderr
            assert list(tmp_path.iterdir()) == [scan]
    assert 1 in endings
    assert endings[-1] == 0


def test_threads_that_the_system_refuses_are_named(folder, faults):
    done = run([*JOBS["maps"], "--threads", 8], cwd=folder, env=faults("threads", 5))
    assert done.returncode == 1
    assert "cannot start 8 threads" in done.stderr
    assert not any(folder.iterdir())


HOLD_GPU_MEMORY = """
import sys, torch
held = []
for size in (1 << 30, 8 << 20):
    while torch.cuda.mem_get_info()[0] - size > int(sys.argv[1]) << 20:
        held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.skipif(not os.environ.get("PLAIT_WHOLE_GPU"), reason="set PLAIT_WHOLE_GPU to fill it")
@pytest.mark.parametrize("megabytes_left", [64, 560, 700])
def test_a_gpu_that_others_have_filled_gives_the_result_or_says_so(megabytes_left, tmp_path):
    assert not why_no_gpu()
    scan, out = tmp_path / "in.nii", tmp_path / "w.nii"
    plait("phantom", scan, "--shape", "60,60,60,400")
    plait("reho", scan, tmp_path / "cpu.nii", "--device", "cpu")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(sys.executable, "-c", HOLD_GPU_MEMORY, megabytes_left, **pipes) as holder:
        assert holder.stdout.readline()
        done = run(["reho", scan, out, "--device", "gpu"])
        assert done.returncode == 0 or ("memory" in done.stderr and not out.exists())
        assert done.returncode == 1 or np.array_equal(load(out), load(tmp_path / "cpu.nii"))
        # On one thread this is long enough for the GPU to be tried first.
        plait("denoise", scan, tmp_path / "d.nii", "--extent", "3,3,1", "--threads", 1)


def write_header_alone(path, shape):
    """With a hole in place of the voxels."""
    header = nibabel.Nifti2Header()
    header.set_data_shape(shape)
    header.set_data_dtype("u1")
    header["vox_offset"] = 544
    path.write_bytes(header.binaryblock)
    os.truncate(path, 544 + int(np.prod(shape)))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["reho", "wide.nii", "w.nii"], "at most 2147483647 voxels"),
        (["reho", "long.nii", "w.nii"], "2 to 134217728 time points"),
        (["reho", "in.nii", "w.nii", "--mask", "wide.nii"], "one frame"),
        (["reho", "in.nii", "w.nii", "--radius", "1e6"], "32768"),
        (["reho", "in.nii", "w.nii", "--box", "99999"], "32768"),
        (["reho", "in.nii", "w.nii", "--confounds", "long.nii", "--columns", "1"], "may have"),
        (["searchlight", "in.nii", "w.nii", "--labels", "wide.nii"], "may have"),
        (["phantom", "w.nii", "--shape", "2000,2000,2000,2"], "at most 2147483647 voxels"),
        (["phantom", "w.nii", "--shape", "1000,1000,1000,100000"], "cannot be given"),
        (["flow", "blast", "o", "--cells", "65536", "--levels", "0", "--device", "cpu"], "allowed"),
        (["flow", "blast", "o", "--levels", "40"], "levels"),
        (["flow", "wide.nii", "o"], "may have"),
        (["report", "wide.nii", "page.html"], "not a plait trace"),
    ],
)
def test_what_is_past_a_limit_is_refused_in_little_time_and_memory(words, cause, folder):
    write_header_alone(folder.parent / "wide.nii", (2048, 1024, 1024, 2))
    write_header_alone(folder.parent / "long.nii", (2, 2, 1, 2**27 + 1))

    def limit():
        capped(200)()
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    done = run(words, cwd=folder.parent, preexec_fn=limit)
    assert done.returncode in (1, 2)
    assert cause in done.stderr
