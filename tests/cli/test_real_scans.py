"""The command against other programs' results on real scans."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from command import PROGRAM, SHARED, load, needs_shared, plait, shared_reference

pytestmark = needs_shared
REAL = SHARED / "data/real"

GOLDEN = {
    "fmri1_7": ("nitime_fmri1.nii.gz", "--neighbours", 7),
    "fmri1_19": ("nitime_fmri1.nii.gz", "--neighbours", 19),
    "fmri1_27": ("nitime_fmri1.nii.gz",),
    "fmri1_33": ("nitime_fmri1.nii.gz", "--radius", 2),
    "fmri1_57": ("nitime_fmri1.nii.gz", "--radius", 2.3),
    "fmri1_81": ("nitime_fmri1.nii.gz", "--radius", 2.5),
    "fmri1_123": ("nitime_fmri1.nii.gz", "--radius", 3.1),
    "fmri1_125": ("nitime_fmri1.nii.gz", "--box", 5),
    "functional_27": ("nibabel_functional.nii",),
    "haxby_slice_27": ("haxby_slice.nii.gz",),
    "haxby_25mm_27_chi": ("haxby_25mm.nii.gz", "--mask", REAL / "haxby_25mm_mask.nii.gz"),
}


@pytest.mark.parametrize("name", GOLDEN)
def test_reho_equals_afni_with_its_ties_corrected(name, device, tmp_path):
    scan, *options = GOLDEN[name]
    plait("reho", REAL / scan, tmp_path / "w.nii", "--device", device, *options)
    golden = load(SHARED / f"data/golden/reho_{name}.nii.gz")
    w = load(tmp_path / "w.nii")
    assert np.abs(w - golden.reshape(*w.shape, -1)[..., 0]).max() < 1e-6


@pytest.mark.parametrize(
    ("scan", "mask", "millimetres", "voxel_size"),
    [
        ("haxby_slice.nii.gz", "haxby_slice_mask.nii.gz", 8, (3.1, 3.75, 3.75)),
        ("dipy_small_64D.nii", None, 4, (2, 2, 2)),
        ("prisma_dwi.nii.gz", "prisma_dwi_mask.nii.gz", 3, (2.7, 2.7, 2.7)),
    ],
)
def test_reho_equals_the_reference(scan, mask, millimetres, voxel_size, device, tmp_path):
    reference = shared_reference()
    options = ["--radius-mm", millimetres, "--device", device]
    options += ["--mask", REAL / mask] if mask else []
    plait("reho", REAL / scan, tmp_path / "w.nii", *options)
    inside = load(REAL / mask) > 0 if mask else None
    expected, _ = reference.reho(
        load(REAL / scan), reference.sphere(millimetres, voxel_size), inside
    )
    assert np.abs(load(tmp_path / "w.nii") - expected).max() < 1e-6


@pytest.mark.parametrize("analysis", ["reho", "correlation", "denoise"])
def test_awkward_files_give_the_clean_map_and_bad_ones_are_refused(analysis, device):
    command = f"'{PROGRAM}' {analysis} {{input}} {{output}} --mask {{mask}} --device {device}"
    script = SHARED / "variants/check_variants.py"
    options = ["--reads-outside"] if analysis == "denoise" else []
    done = subprocess.run(
        [sys.executable, script, "--run", command, *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_info_reads_other_programs_files_as_listed():
    with (SHARED / "data/public/expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        path = SHARED / "data/public" / row["file"]
        if row["outcome"] == "refuse":
            assert path.name in plait("info", path, status=1).stderr
            continue
        lines = plait("info", path, "--values").stdout.splitlines()
        shown = {line[:13].strip(): line[13:] for line in lines}
        assert shown["shape"] == row["shape"]
        assert shown["type"] == f"{row['dtype']}, {row['byte_order']}-endian"
        assert float(shown["sum"]) == pytest.approx(float(row["finite_sum"]), rel=1e-7)
        assert shown["not finite"] == row["non_finite"]
