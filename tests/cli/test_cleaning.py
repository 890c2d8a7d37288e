"""Cleaning, against SciPy and nilearn."""

import re

import nibabel
import numpy as np
import pytest
from by_hand import assert_same_series, cleaned, drifting
from command import load, plait, save, save_table
from study import MOTION, TISSUES, confound_columns, save_image

LENGTH = 120
DATA = drifting((7, 4, 3, LENGTH))
COLUMNS = confound_columns(LENGTH)
HALVES = slice(0, 70), slice(70, LENGTH)


def matrix(names):
    return np.column_stack([COLUMNS[name] for name in names])


def expanded(names, squares=True):
    values = matrix(names)
    both = np.c_[values, np.diff(values, axis=0, prepend=values[:1])]
    return np.c_[both, both**2] if squares else both


def without(*frames):
    return ~np.isin(np.arange(LENGTH), frames)


def save_text(path, values, **options):
    np.savetxt(path, values, **options)
    return path


@pytest.fixture
def series(tmp_path):
    return save_image(tmp_path / "in.nii", DATA)


@pytest.fixture
def table(tmp_path):
    return save_table(tmp_path / "confounds.tsv", **COLUMNS)


@pytest.fixture
def clean(series, tmp_path):
    """Returns the residuals and the messages."""

    def run(*options, series=series):
        done = plait("clean", series, tmp_path / "out.nii", "--force", *options)
        return load(tmp_path / "out.nii"), done.stderr

    return run


def random_case(seed, folder, orders, mirrored):
    """The command's options, and the same for `cleaned`, for each run."""
    random = np.random.default_rng(seed)
    band = [None, (0.02, 0.15), (0, 0.18), (0.03, np.inf)][seed % 4]
    detrend, tr = orders[seed // 4 % len(orders)], random.choice([0.8, 1.5, 2.5])
    parts = HALVES if random.random() < 0.5 else [slice(0, LENGTH)]
    confounds = random.normal(3, 2, (LENGTH, random.integers(1, 6))) if seed % 5 else None
    keep = random.random(LENGTH) >= (0.15 if seed % 3 else 0)
    for part in [] if mirrored else parts:
        keep[part] |= ~keep[part][::-1]
    options = ["--tr", tr, "--keep-frames", save_text(folder / "keep.1D", keep, fmt="%d")]
    options += ["--run-lengths", ",".join(str(part.stop - part.start) for part in parts)]
    options += ["--band", "{},{}".format(*band)] if band else []
    options += [] if detrend is None else ["--detrend", detrend]
    options += [] if confounds is None else ["--confounds", save_text(folder / "c.1D", confounds)]
    own = [None if confounds is None else confounds[part] for part in parts]
    runs = [(DATA[..., p], c, keep[p], detrend, band, tr) for p, c in zip(parts, own, strict=True)]
    return options, runs


@pytest.mark.parametrize("seed", range(24))
def test_random_options_equal_a_scipy_pipeline(seed, clean, device, tmp_path):
    options, runs = random_case(seed, tmp_path, [None, 0, 1, 2, 5, 9], mirrored=True)
    expected = np.concatenate([cleaned(*run) for run in runs], axis=3)
    assert_same_series(clean(*options, "--device", device)[0], expected)


@pytest.mark.filterwarnings("ignore:When confounds are provided")
@pytest.mark.parametrize("seed", range(100, 124))
def test_random_options_equal_nilearn(seed, clean, tmp_path):
    signal = pytest.importorskip("nilearn.signal")
    # nilearn does not interpolate a censored frame whose mirror image is censored too.
    options, runs = random_case(seed, tmp_path, [None, 1], mirrored=False)

    def peer(data, confounds, keep, detrend, band, tr):
        low, high = (edge if 0 < edge < np.inf else None for edge in band or (0, 0))
        return signal.clean(
            data.reshape(-1, len(keep)).T.astype("f8"),
            detrend=detrend == 1,
            standardize=None,
            confounds=confounds,
            sample_mask=np.flatnonzero(keep),
            filter="butterworth" if band else False,
            high_pass=low,
            low_pass=high,
            t_r=float(tr),
            extrapolate=False,
        ).T.reshape(*data.shape[:3], -1)

    assert_same_series(clean(*options)[0], np.concatenate([peer(*run) for run in runs], axis=3))


COSINES = ["cosine00", "cosine01"]
FIRST_FIVE = [f"{kind}_comp_cor_0{i}" for kind in "wc" for i in range(5)]


@pytest.mark.parametrize(
    ("words", "confounds"),
    [
        ("24P", expanded(MOTION)),
        ("36p", expanded(MOTION + TISSUES)),
        ("aCompCor", np.c_[expanded(MOTION, False), matrix(FIRST_FIVE + COSINES)]),
        ("cosine*,rot_?", matrix(COSINES + MOTION[3:])),
        ("csf,2,trans_[xy],csf", matrix(["csf", "trans_x", "trans_y"])),
        ("framewise_displacement", np.c_[[0, *COLUMNS["framewise_displacement"][1:]]]),
        ("none", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_columns_are_chosen_by_set_pattern_name_or_number(clean, table, words, confounds):
    found, messages = clean("--confounds", table, "--columns", words, "--detrend", 1)
    assert_same_series(found, cleaned(DATA, confounds, detrend=1))
    freedom = LENGTH - 2 - (0 if confounds is None else confounds.shape[1])
    assert f"; {freedom} degrees of freedom" in messages


def test_acompcor_falls_back_on_the_combined_masks_components(clean, tmp_path):
    columns = {name: values for name, values in COLUMNS.items() if not re.match("[wc]_", name)}
    found, _ = clean("--confounds", save_table(tmp_path / "a.tsv", **columns), "--columns=aCompCor")
    components = matrix([f"a_comp_cor_0{i}" for i in range(6)] + COSINES)
    assert_same_series(found, cleaned(DATA, np.c_[expanded(MOTION, False), components]))


@pytest.mark.parametrize(
    ("options", "censored"),
    [
        (["--fd-threshold", 0.5], [10, 11, 30]),
        (["--dummy-scans", "auto"], [0, 1]),
        (["--dummy-scans", 3, "--fd-threshold", 1], [0, 1, 2, 30]),
        (["--dummy-scans", 1, "--run-lengths", "70,50"], [0, 70]),
    ],
)
def test_frames_are_censored_for_motion_and_as_dummies(clean, table, options, censored):
    found, messages = clean("--confounds", table, "--columns", "none", *options)
    assert_same_series(found, DATA[..., without(*censored)])
    assert f"{LENGTH - len(censored)} of {LENGTH} frames kept" in messages


def test_one_keeps_or_drops_as_the_option_says_in_a_column_or_a_row(clean, tmp_path):
    keep = save_text(tmp_path / "keep.1D", without(4, 9), fmt="%d")
    drop = save_text(tmp_path / "drop.txt", [~without(9, 119)], fmt="%d")
    found, _ = clean("--keep-frames", keep, "--drop-frames", drop)
    assert_same_series(found, DATA[..., without(4, 9, 119)])


def test_min_time_counts_the_kept_frames(series, tmp_path):
    words = ["clean", series, tmp_path / "out.nii", "--dummy-scans", 20, "--min-time"]
    assert "last 200 s" in plait(*words, 201, status=1).stderr
    plait(*words, 200)


def test_the_headers_repetition_time_is_used_printed_and_refused_if_0(clean, tmp_path):
    found, messages = clean("--band", "0.01,0.1")
    assert_same_series(found, cleaned(DATA, band=(0.01, 0.1), tr=2))
    assert "43 degrees of freedom left; repetition time 2 s" in messages
    assert nibabel.load(tmp_path / "out.nii").header.get_zooms() == (2, 2, 2, 2)
    untimed = save_image(tmp_path / "untimed.nii", DATA, tr=0)
    done = plait("clean", untimed, tmp_path / "no.nii", "--band", "0.01,0.1", status=1)
    assert "--tr" in done.stderr


def test_a_lists_files_are_runs_with_one_table_or_one_each(clean, tmp_path):
    motion, each, expected = matrix(MOTION), [], []
    for i, part in enumerate(HALVES):
        save_image(tmp_path / f"{i}.nii.gz", DATA[..., part])
        each += ["--confounds", save_text(tmp_path / f"rp_{i}.txt", motion[part])]
        expected.append(cleaned(DATA[..., part], motion[part], detrend=2))
    (runs := tmp_path / "runs.txt").write_text("0.nii.gz\n1.nii.gz\n")
    for tables in each, ["--confounds", save_text(tmp_path / "all.1D", motion)]:
        found, _ = clean(*tables, "--detrend", 2, series=runs)
        assert_same_series(found, np.concatenate(expected, axis=3))


@pytest.mark.parametrize("analysis", ["reho", "correlation", "pca", "searchlight", "rsa"])
def test_cleaning_on_the_way_equals_clean_and_then_the_analysis(
    analysis, series, table, device, tmp_path
):
    options = ["--confounds", table, "--columns", "rot*", "--fd-threshold", 0.5, "--detrend", 1]
    options += ["--band", "0.01,0.2", "--device", device]
    labels, runs = np.tile(["a", "b", "c", "d"], 30), np.repeat([1, 2], [70, 50])
    whole, rest, lengths = [], [], []
    if analysis in ("searchlight", "rsa"):  # whose runs are the labels'
        keep, lengths = without(10, 11, 30), ["--run-lengths", "70,50"]
        whole = ["--labels", save_table(tmp_path / "whole.tsv", label=labels, run=runs)]
        rest = ["--labels", save_table(tmp_path / "rest.tsv", label=labels[keep], run=runs[keep])]
    (model := tmp_path / "model.txt").write_text("0 1 2 3\n1 0 4 5\n2 4 0 6\n3 5 6 0\n")
    common = ["--model", model] if analysis == "rsa" else []
    plait(analysis, series, tmp_path / "a.nii", *options, *whole, *common)
    plait("clean", series, tmp_path / "clean.nii", *options, *lengths)
    plait(analysis, tmp_path / "clean.nii", tmp_path / "b.nii", *rest, *common, "--device", device)
    assert load(tmp_path / "b.nii").std() > 0.01
    np.testing.assert_allclose(load(tmp_path / "a.nii"), load(tmp_path / "b.nii"), atol=1e-5)


@pytest.mark.parametrize("band", [[], ["--band", "0.01,0.1"], ["--band", "0,0.1"]], ids=str)
def test_constant_and_non_finite_voxels_stay_dropped(band, table, device, tmp_path):
    data = DATA.copy()
    data[0, 0, 0], data[1, 1, 1], data[2, 2, 2, 50], data[3, 3, 0, 7] = 0, 123.456, np.nan, np.inf
    data[4, 0, 0], data[4, 0, 0, 30] = 77.7, 99  # constant in the kept frames
    dropped = [[0, 0, 0], [1, 1, 1], [2, 2, 2], [3, 3, 0], [4, 0, 0]]
    options = ["--confounds", table, "--columns", "csf", "--fd-threshold", 0.5, "--device", device]
    spoilt = save_image(tmp_path / "spoilt.nii", data)
    done = plait("reho", spoilt, tmp_path / "w.nii", *options, *band)
    assert "5 dropped" in done.stderr
    assert np.argwhere(load(tmp_path / "w.nii") == 0).tolist() == dropped


def test_a_tight_budget_gives_the_same_residuals_within_the_mask(clean, table, device, tmp_path):
    data = drifting((32, 30, 28, LENGTH))
    mask = np.random.default_rng(1).random(data.shape[:3]) < 0.7
    options = ["--confounds", table, "--columns", "rot*", "--band", "0.01,0.1", "--tr", 2]
    options += ["--mask", save(tmp_path / "mask.npy", mask), "--device", device, "--threads", 2]
    found, _ = clean(*options, "--memory", "8M", series=save(tmp_path / "big.npy", data))
    assert_same_series(found[mask], cleaned(data[mask], matrix(MOTION[3:]), band=(0.01, 0.1), tr=2))
    assert not found[~mask].any()


def as_text(separator, end="\n", header=MOTION, cell="{:.9f}"):
    rows = [header, *([cell.format(value) for value in row] for row in matrix(MOTION))]
    return "".join(separator.join(row) + end for row in rows if row)


SAVED = {
    "afni.1D": "# 3dvolreg\n# roll pitch yaw dS dL dP\n" + as_text(" ", header=[]),
    "rp_bold.txt": as_text("", header=[], cell="{:16.7e}"),
    "excel.csv": "\ufeff" + as_text(",", "\r\n") + ",,,,,\r\n",
    "german.csv": as_text(";", "\r\n").replace(".", ","),
    "quoted.csv": as_text(",", header=[f'"{name}"' for name in MOTION], cell='"{:.9f}"'),
    "titled.tsv": "Motion of subject 1\t\t\t\t\t\n\n" + as_text("\t"),
}


@pytest.mark.parametrize("name", SAVED)
def test_tables_are_read_as_programs_and_spreadsheets_save_them(name, clean, tmp_path):
    (path := tmp_path / name).write_bytes(SAVED[name].encode())
    assert_same_series(clean("--confounds", path)[0], cleaned(DATA, matrix(MOTION)))
    found, _ = clean("--confounds", path, "--columns", "24P")
    assert_same_series(found, cleaned(DATA, expanded(MOTION)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--detrend 21", "0 to 20"),
        ("--band 0.1,0.01", "to a higher one"),
        ("--band 0.01,0.25", "not below 0.25 Hz"),
        ("--band 0.01,0.1 --dummy-scans 87", "more than 33 frames"),
        ("--band 0.01,0.05 --confounds confounds.tsv --columns 36P", "no degrees of freedom"),
        ("--dummy-scans 120", "only 0 of 120"),
        ("--run-lengths 60,61 --detrend 1", "120 frames"),
        ("--run-lengths 117,3 --detrend 2", "run 2: no degrees"),
        ("--fd-threshold 0.5", "need --confounds"),
        ("--confounds six.1D --confounds six.1D", "2 tables of confounds for 1 run"),
        ("--confounds confounds.tsv", "confounds.tsv.*--columns"),
        ("--confounds confounds.tsv --columns pulse", "confounds.tsv.*pulse"),
        ("--confounds confounds.tsv --columns pulse*", "confounds.tsv.*pulse"),
        ("--confounds six.1D --columns 36P", "six.1D.*white_matter"),
        ("--confounds six.1D --dummy-scans auto", "six.1D.*no dummy scans"),
        ("--confounds six.1D --fd-threshold 1", "six.1D.*framewise_displacement"),
        ("--confounds short.1D", "short.1D.*119.*120"),
        ("--confounds gap.tsv", "gap.tsv.*line 121.*csf"),
        ("--keep-frames twos.1D", "twos.1D.*0 or a 1"),
    ],
)
@pytest.mark.usefixtures("table")
def test_what_cannot_be_cleaned_is_refused_with_its_cause(series, tmp_path, options, cause):
    np.savetxt(tmp_path / "six.1D", matrix(MOTION))
    np.savetxt(tmp_path / "short.1D", matrix(MOTION)[1:])
    np.savetxt(tmp_path / "twos.1D", np.full(LENGTH, 2))
    save_table(tmp_path / "gap.tsv", rot_x=COLUMNS["rot_x"], csf=[*COLUMNS["csf"][1:], "n/a"])
    before = set(tmp_path.iterdir())
    done = plait("clean", series, "out.nii", *options.split(), status=1, cwd=tmp_path)
    assert re.search(cause, done.stderr), done.stderr
    assert set(tmp_path.iterdir()) == before


def test_decimal_commas_among_points_are_named(series, tmp_path):
    (tmp_path / "mixed.tsv").write_text("csf\twm\n" + "0,5\t1,5\n" * 2 + "1.5\t2\n" * (LENGTH - 2))
    done = plait("clean", series, "out.nii", "--confounds", "mixed.tsv", status=1, cwd=tmp_path)
    assert 'line 2, column 1: the comma in "0,5"' in done.stderr


@pytest.mark.parametrize("shape", [(11, 3, 2, 21), (3, 2, 2, 4100)])
def test_with_nothing_to_clean_a_series_is_copied_exactly(shape, device, tmp_path):
    data = np.random.default_rng(2).lognormal(0, 5, shape).astype("f4")
    plait("clean", save(tmp_path / "in.nii", data), tmp_path / "out.nii", "--device", device)
    assert np.array_equal(load(tmp_path / "out.nii"), data)


@pytest.mark.parametrize(
    "option", ["--detrend=0", "--band=0.01,0.1", "--confounds=confounds.tsv", "--dummy-scans=2"]
)
@pytest.mark.usefixtures("table")
def test_denoise_refuses_cleaning(series, tmp_path, option):
    done = plait("denoise", series, "out.nii", option, status=1, cwd=tmp_path)
    assert "denoise, then clean" in done.stderr
    assert not (tmp_path / "out.nii").exists()
