import re
import signal
import struct
import subprocess
import time
import zlib

import numpy as np
import pytest
from command import PROGRAM, ROOT, plait

CASE = """until = 0.1
[domain]
cells = [32, 16]
[initial]
density = 1
pressure = 1
"""
SMALL = ("--cells", 32, "--levels", 2)


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(("axes", "flags"), [(2, []), (3, []), (3, ["--float32"])])
def test_yt_reads_every_leaf_and_the_covered_blocks(axes, flags, device, tmp_path):
    yt = pytest.importorskip("yt")
    (tmp_path / "case.toml").write_text(f"""until = 1
domain = {{low = {[-1, 0, 2][:axes]}, high = {[1, 1, 3][:axes]}, cells = {[32, 16, 16][:axes]}}}
refinement.levels = 2
refinement.refine_above = 2
refinement.zone = [{{high = {[-0.9, 0.1, 2.1][:axes]}, level = 2}}]
initial = {{density = 2, velocity = {[1, 2, 3][:axes]}, pressure = 5}}
wave = [{{cycles = {[0.1, 0.2, 0.3][:axes]}, density = 1}}]
""")
    out = tmp_path / "out"
    plait("flow", tmp_path / "case.toml", out, "--until", 0, "--device", device, *flags)
    data = yt.load(out / "plt00000")
    cells = data.all_data()
    assert data.max_level == 2
    assert float(cells["index", "cell_volume"].sum()) == pytest.approx(2)
    phase = sum(0.1 * (a + 1) * cells["index", "xyz"[a]].d for a in range(axes))
    expected = {"density": 2 + np.sin(2 * np.pi * phase), "pressure": 5}
    expected |= {f"{'xyz'[a]}_velocity": a + 1 for a in range(axes)}
    for name, values in expected.items():
        np.testing.assert_allclose(cells["boxlib", name].d, values, rtol=1e-5 if flags else 1e-12)
    roots = [grid["boxlib", "density"].d for grid in data.index.select_grids(0)]
    mean = np.average(cells["boxlib", "density"].d, weights=cells["index", "cell_volume"].d)
    assert np.mean(roots) == pytest.approx(mean, rel=1e-6)


def test_every_built_in_case_runs(device, tmp_path):
    image = pytest.importorskip("PIL.Image")
    for path in (ROOT / "src/plait/flow/cases").iterdir():
        out = tmp_path / path.stem
        plait("flow", path.stem, out, "--cells", 16, "--levels", 1, "--device", device)
        assert len(list(out.glob("plt*/Header"))) == 11
        assert len(image.open(out / "density00010.png").getcolors(1 << 20)) > 10


def test_the_manuals_case_runs(tmp_path):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs/flow.md").read_text(), re.S)[1]
    (tmp_path / "case.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert "time 0.4 " in plait("flow", tmp_path / "case.toml", tmp_path / "out", *SMALL).stderr


@pytest.mark.parametrize("flags", [[], ["--float32"]])
def test_a_resumed_run_writes_the_same_bytes(flags, device, tmp_path):
    options = (*SMALL, *flags, "--every", 0.03)
    plait("flow", "riemann2d", tmp_path / "whole", *options, "--device", device)
    plait("flow", "riemann2d", tmp_path / "parts", *options, "--until", 0.21, "--device", "cpu")
    plait("flow", "riemann2d", tmp_path / "parts", *options, "--resume", "--device", device)
    assert files_in(tmp_path / "parts") == files_in(tmp_path / "whole")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_bytes(how, tmp_path):
    out, options = tmp_path / "parts", (*SMALL, "--device", "cpu", "--until", 1.5)
    with subprocess.Popen([PROGRAM, "flow", "implosion", out, *map(str, options)]) as process:
        while process.poll() is None and not (out / "plt00001").exists():
            time.sleep(0.001)
        process.send_signal(how)
    plait("flow", "implosion", out, *options, "--resume")
    plait("flow", "implosion", tmp_path / "whole", *options)
    assert files_in(out).items() >= files_in(tmp_path / "whole").items()


def test_a_run_out_of_memory_resumes_with_more(device, tmp_path):
    options = ("--cells", 32, "--levels", 3, "--until", 0.1, "--every", 0, "--device", device)
    failed = plait("flow", "blast2d", tmp_path / "a", *options, "--memory", "3M", status=1)
    assert "a checkpoint at time 0.0" in failed.stderr
    plait("flow", "blast2d", tmp_path / "a", *options, "--resume")
    plait("flow", "blast2d", tmp_path / "b", *options)
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")


def test_a_state_that_turns_unphysical_leaves_the_last_checkpoint(device, tmp_path):
    (tmp_path / "case.toml").write_text(
        "every = 0.01\n" + CASE + '[boundaries]\nx = "outflow"\n[boundaries.x_low]\n'
        'kind = "outflow"\n[boundaries.x_low.front]\nnormal = [1, 0]\noffset = -0.5\nspeed = 10\n'
        "density = 1\nvelocity = [100, 0]\npressure = 1e-9\n"
    )
    words = ("flow", tmp_path / "case.toml", tmp_path / "out", "--device", device, "--float32")
    assert re.search(
        r"not physical at time 0\.0\d+, step \d+, at \(", plait(*words, status=1).stderr
    )
    assert "time 0.05 " in plait(*words, "--resume", "--until", 0.05).stderr


def test_an_earlier_run_is_replaced_only_by_force(tmp_path):
    plait("flow", "sod", tmp_path, *SMALL)
    (tmp_path / "plt_notes").write_text("mine")
    before = files_in(tmp_path)
    assert "--resume" in plait("flow", "sod", tmp_path, *SMALL, status=1).stderr
    assert "other options" in plait("flow", "sod", tmp_path, "--resume", status=1).stderr
    plait("flow", "sod", tmp_path, "--cells", 17, "--force", status=1)
    plait("flow", "sod", tmp_path, "--cells", 1 << 20, "--force", status=1)
    assert files_in(tmp_path) == before
    plait("flow", "sod", tmp_path, *SMALL, "--every", 0, "--force")
    assert sorted(p.name for p in tmp_path.glob("plt*")) == ["plt00000", "plt00001", "plt_notes"]


def test_a_checkpoint_of_format_1_resumes(device, tmp_path):
    """Written from the manual's account: gas of density 2 and pressure 3, moving along x at 0.5."""
    (tmp_path / "case.toml").write_text(CASE)
    head = struct.pack("<8sIIqqdqqqd", b"plaitgas", 1, 0x286A531B, 2, 7, 0.095, 11, 5632, 0, 0)
    leaves = struct.pack("<8i", 0, 0, 0, 0, 0, 1, 0, 0)
    conserved = np.repeat([2, 1, 0, 3 / 0.4 + 0.25] * 2, 256).astype("<f8").tobytes()
    body = head + leaves + conserved
    path = tmp_path / "checkpoint.plait"
    path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    done = plait("flow", tmp_path / "case.toml", tmp_path, "--resume", "--device", device)
    assert "time 0.1 after 12 steps" in done.stderr
    assert (tmp_path / "plt00007").is_dir()
    assert path.read_bytes()[len(head) : -4] == leaves + conserved


def test_a_damaged_checkpoint_is_refused(tmp_path):
    plait("flow", "sod", tmp_path, *SMALL, "--until", 0.02)
    path = tmp_path / "checkpoint.plait"
    good = path.read_bytes()
    flipped = [good[:i] + bytes([good[i] ^ 16]) + good[i + 1 :] for i in range(0, 100, 3)]
    for bad in [good[:50], good[:-1], good + b"0", good[:5000] + b"?" + good[5001:], *flipped]:
        path.write_bytes(bad)
        assert path.name in plait("flow", "sod", tmp_path, *SMALL, "--resume", status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pressure", "presure", 'line 6: "initial.presure" is not one of'),
        ("density = 1", "density = -1", 'line 5: "initial.density" must be above 0'),
        ("density = 1", 'density = "1"', 'line 5: "initial.density" must be a finite number'),
        ("density = 1", "", 'line 4: "initial.density" is missing'),
        ("density = 1", "density = 1,5", "line 5: "),
        ("[32, 16]", "[32, 20]", 'line 3: "domain.cells" must be multiples of 16'),
        ("until = 0.1", "until = nan", 'line 1: "until" must be a finite'),
        ("[initial]", '[boundaries]\nx_low = "wall"\n[initial]', 'line 5: "boundaries.x_low"'),
        ("[initial]", "[region]\n[initial]", "must be written [[region]]"),
    ],
)
def test_a_bad_case_gets_its_line_and_key(old, new, message, tmp_path):
    (tmp_path / "case.toml").write_text(CASE.replace(old, new))
    assert message in plait("flow", tmp_path / "case.toml", tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()
