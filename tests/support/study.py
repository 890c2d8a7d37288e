"""Files as fMRIPrep writes them."""

import csv
import json

import nibabel
import numpy as np
from by_hand import drifting
from command import save_table

MOTION = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]
TISSUES = ["white_matter", "csf", "global_signal"]


def save_image(path, data, affine=None, tr=2):
    image = nibabel.Nifti1Image(data, np.diag([2, 2, 2, 1]) if affine is None else affine)
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = tr
    image.to_filename(path)
    return path


def confound_columns(length, seed=0):
    """Two frames are unsettled, and those at 10, 11 and 30 moved by more than 0.5 mm."""
    random = np.random.default_rng(seed)
    numbered = [f"{kind}_comp_cor_{i:02}" for kind in "acw" for i in range(8)]
    names = [*MOTION, *TISSUES, *numbered, "cosine00", "cosine01"]
    columns = {name: random.normal(size=length) for name in names}
    columns["global_signal"] += 900
    moved = random.uniform(0, 0.4, length)
    moved[[10, 11, 20, 30]] = 0.9, 0.51, 0.5, 2
    columns["framewise_displacement"] = ["n/a", *moved[1:]]
    for t in range(2):
        columns[f"non_steady_state_outlier{t:02}"] = np.eye(length, dtype=int)[t]
    return columns


def add_scan(root, name, form="space-T1w", shape=(6, 5, 4, 50), seed=0):
    """With its mask, confounds and sidecar. The header's repetition time is wrong."""
    folder = root.joinpath(*(p for p in name.split("_") if p[:3] in ("sub", "ses")), "func")
    folder.mkdir(parents=True, exist_ok=True)
    start = f"{name}_{form}" if form else name
    mask = np.random.default_rng(seed).random(shape[:3]) < 0.8
    save_image(folder / f"{start}_desc-brain_mask.nii.gz", mask.astype("u1"))
    table = folder / f"{name}_desc-confounds_timeseries.tsv"
    save_table(table, **confound_columns(shape[3], seed))
    (folder / f"{start}_desc-preproc_bold.json").write_text(json.dumps({"RepetitionTime": 2}))
    return save_image(folder / f"{start}_desc-preproc_bold.nii.gz", drifting(shape, seed), tr=1)


def add_subjects(root, count, **options):
    return [add_scan(root, f"sub-{i:02}_task-rest", seed=i, **options) for i in range(count)]


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def statuses(folder):
    return [row["status"] for row in read_table(folder / "stat-reho_summary.tsv")]


def recorded(folder):
    """The status in each scan's own record."""
    paths = sorted(folder.glob("sub-*/func/sub-*_boldmap.json"))
    return [json.loads(path.read_text())["PlaitStatus"] for path in paths]


def assert_same_maps(folder, other):
    found, expected = (
        {path.relative_to(top): nibabel.load(path).get_fdata() for path in top.rglob("*.nii.gz")}
        for top in (folder, other)
    )
    assert expected
    assert found.keys() == expected.keys()
    for name in expected:
        assert np.array_equal(found[name], expected[name]), name
