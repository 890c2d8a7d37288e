"""Standardised maps, tables of regions, and sidecars."""

import json

import numpy as np
import pytest
from by_hand import drifting, standardised
from command import load, plait, save
from study import read_table, save_image

GRID, SIZES = (11, 9, 7), np.array([2, 3, 4])
AFFINE = np.diag([*SIZES, 1])
MASK = np.random.default_rng(1).random(GRID) < 0.7
DATA = drifting((*GRID, 20))
DATA[3:5, 4, 3] = 1


@pytest.fixture(params=["in.nii", "in.npy"])
def reho(request, tmp_path):
    """In either order of the voxels. Some are masked, some dropped, and some left out."""
    path = tmp_path / request.param
    series = save(path, DATA) if path.suffix == ".npy" else save_image(path, DATA, AFFINE)
    mask = save(tmp_path / "mask.npy", MASK)

    def run(*options, status=0):
        common = ["--mask", mask, "--voxel-size", "2,3,4", "--min-neighbours", 9, "--force"]
        done = plait("reho", series, tmp_path / "w.nii.gz", *common, *options, status=status)
        return done.stderr if status else load(tmp_path / "w.nii.gz")

    return run


@pytest.mark.parametrize(("z_score", "width"), [(True, 0), (False, 7), (True, 5), (True, 90)])
def test_z_scores_and_then_smoothing_take_only_the_analysed_voxels(reho, z_score, width):
    raw = reho()
    assert 0 < np.count_nonzero(raw) < MASK.sum() - 2
    found = reho("--smooth", width, *["--zscore"] * z_score)
    np.testing.assert_allclose(found, standardised(raw, raw > 0, z_score, width / SIZES), atol=1e-5)


def test_regions_have_their_coverage_and_the_final_maps_mean(reho, tmp_path):
    atlas = np.random.default_rng(2).choice([0, 3, 7, 1000], GRID).astype("i2")
    atlas[3:5, 4, 3] = 12
    analysed = reho() > 0
    z = reho("--zscore", "--smooth", 4, "--regions", save(tmp_path / "atlas.npy", atlas))
    rows = read_table(tmp_path / "w_regions.tsv")
    assert [row["region"] for row in rows] == ["3", "7", "12", "1000"]
    assert list(rows.pop(2).values()) == ["12", "2", "0", "0", "n/a"]
    for row in rows:
        inside = atlas == int(row["region"])
        expected = [inside.sum(), analysed[inside].sum(), analysed[inside].mean()]
        expected.append(z[inside & analysed].mean())
        assert list(map(float, row.values()))[1:] == pytest.approx(expected, abs=1e-6)
    reho("--regions", tmp_path / "atlas.npy", "--regions-table", tmp_path / "named.tsv")
    assert len(read_table(tmp_path / "named.tsv")) == 4


@pytest.mark.parametrize(
    "atlas", [np.full(GRID, 1.5), np.zeros(GRID), np.ones((3, 3, 3))], ids=["1.5", "0", "grid"]
)
def test_a_bad_atlas_is_refused(reho, atlas, tmp_path):
    assert "atlas.npy" in reho("--regions", save(tmp_path / "atlas.npy", atlas), status=1)
    assert not list(tmp_path.glob("w*"))


def test_the_sidecar_has_the_options_version_sources_and_counts(reho, tmp_path):
    w = reho("--json", "--detrend", 1, "--dummy-scans", 2)
    sidecar = json.loads((tmp_path / "w.json").read_text())
    assert sidecar["GeneratedBy"][0]["Version"] in plait("--version").stdout.split()
    assert sidecar["Options"].items() >= {("analysis", "reho"), ("detrend", "1")}
    assert str(tmp_path / "mask.npy") in sidecar["Sources"]
    counts = [sidecar[key] for key in ("VoxelsUsed", "Frames", "FramesKept", "DegreesOfFreedom")]
    assert counts == [np.count_nonzero(w), 20, 18, 16]
    assert sidecar["Mean"] == pytest.approx(w[w > 0].mean())


@pytest.mark.parametrize(
    ("name", "options"), [("w.json", ["--json"]), ("r.html", ["--report", "r.html"])]
)
def test_a_file_in_the_way_of_a_further_output_stops_the_map_too(scan, tmp_path, name, options):
    (kept := tmp_path / name).write_text("mine")
    assert name in plait("reho", scan, "w.nii", *options, status=1, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text() == "mine"
