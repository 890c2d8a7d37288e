"""Correlation, PCA, denoising and decoding against other programs' results on real scans."""

import numpy as np
import pytest
from command import SHARED, load, needs_shared, plait, save_table, shared_reference

pytestmark = needs_shared
REAL = SHARED / "data/real"
FMRI1, FMRI2 = REAL / "nitime_fmri1.nii.gz", REAL / "nitime_fmri2.nii.gz"
SMALL_64D = REAL / "dipy_small_64D.nii"
HAXBY, HAXBY_MASK = REAL / "haxby_25mm.nii.gz", REAL / "haxby_25mm_mask.nii.gz"
LABELS = ("--labels", REAL / "haxby_labels.tsv", "--scale", "none")
OBJECTS = ["bottle", "cat", "chair", "face", "house", "scissors", "scrambledpix", "shoe"]

CORRELATION = {"fmri1_27": (FMRI1,), "haxby_25mm_125": (HAXBY, "--box", 5, "--mask", HAXBY_MASK)}
SHARE = {"fmri1_125": (FMRI1, "--box", 5), "haxby_25mm_27": (HAXBY, "--mask", HAXBY_MASK)}
COMPONENT = {
    "fmri1_27": (FMRI1,),
    "fmri2_5mm_raw": (FMRI2, "--radius-mm", 5, "--scale", "none"),
    "haxby_25mm_27": (HAXBY, "--mask", HAXBY_MASK),
}
MPPCA = {
    "64D_3": (SMALL_64D, "--extent", 3),
    "64D_5": (SMALL_64D,),
    "64D_5_exp1": (SMALL_64D, "--estimator", "exp1"),
    "101D_357": (REAL / "dipy_small_101D.nii.gz", "--extent", "3,5,7"),
    "fmri1_3_exp1": (FMRI1, "--extent", 3, "--estimator", "exp1"),
    "haxby_25mm_5": (HAXBY, "--extent", 5, "--mask", HAXBY_MASK),
    "prisma_5": (
        REAL / "prisma_dwi.nii.gz",
        "--extent",
        5,
        "--mask",
        REAL / "prisma_dwi_mask.nii.gz",
    ),
}
SEARCHLIGHT = {"slice": (8, ["face", "house"]), "25mm": (57.5, OBJECTS)}


def golden(name):
    return load(SHARED / f"data/golden/{name}.nii.gz")


def assert_close(found, expected, tolerance):
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("name", CORRELATION)
@pytest.mark.parametrize("pairwise", [False, True])
def test_correlation_equals_afnis(name, pairwise, device, tmp_path):
    scan, *options = CORRELATION[name]
    options += ["--pairwise"] if pairwise else []
    plait("correlation", scan, tmp_path / "r.nii", "--device", device, *options)
    both = golden(f"correlation_{name}")
    error = np.abs(load(tmp_path / "r.nii") - both[..., int(pairwise)]).max()
    assert error <= 1e-4 * np.abs(both).max()


@pytest.mark.parametrize("name", SHARE)
def test_the_first_components_share_equals_afnis(name, device, tmp_path):
    scan, *options = SHARE[name]
    plait("pca", scan, tmp_path / "share.nii", "--device", device, *options)
    share = load(tmp_path / "share.nii")
    assert_close(share, golden(f"pca_share_{name}").reshape(share.shape), 1e-4)


@pytest.mark.parametrize("name", COMPONENT)
def test_the_first_component_equals_afnis_where_it_stands_out(name, device, tmp_path):
    scan, *options = COMPONENT[name]
    out = tmp_path / "component.nii"
    plait("pca", scan, tmp_path / "share.nii", "--component", out, "--device", device, *options)
    reference, data, raw = shared_reference(), load(scan), "raw" in name
    offsets = reference.sphere(5, (25 / 12, 25 / 12, 2.3)) if raw else reference.touching(27)
    inside = reference.usable(data, load(HAXBY_MASK) > 0 if scan == HAXBY else None)
    clear = np.ones(inside.shape, bool)
    for centre, rows in reference.patches(data, offsets, inside):
        values = np.linalg.eigvalsh(np.cov(rows) if raw else np.corrcoef(rows))
        clear[centre] = values[-2] < 0.99 * values[-1]
    assert clear[inside].mean() > 0.9
    assert_close(load(out)[clear], golden(f"pca_component_{name}")[clear], 1e-3)


@pytest.mark.parametrize("name", MPPCA)
def test_denoising_equals_mrtrixs(name, device, tmp_path):
    scan, *options = MPPCA[name]
    out, noise = tmp_path / "out.nii", tmp_path / "noise.nii"
    plait("denoise", scan, out, "--noise", noise, "--device", device, *options)
    level = golden(f"mppca_{name}_noise")
    agrees = np.abs(load(noise) - level) <= 1e-3 * level
    if name != "prisma_5":  # only its noise level is kept
        series = golden(f"mppca_{name}")
        allowed = 0.01 * level[..., None] + 2.0**-22 * np.abs(series)
        agrees &= (np.abs(load(out) - series) <= allowed).all(axis=3)
    assert agrees[level > 0].mean() >= 0.995
    assert agrees[level == 0].all()


@pytest.mark.parametrize("estimator", ["exp1", "exp2", "median"])
def test_the_rank_in_a_sphere_equals_the_references(estimator, device, tmp_path):
    out, noise, rank = (tmp_path / f"{name}.nii" for name in ("out", "noise", "rank"))
    options = ["--noise", noise, "--rank", rank, "--radius", 2, "--estimator", estimator]
    plait("denoise", SMALL_64D, out, *options, "--device", device)
    reference = shared_reference()
    series, level, kept = reference.mppca(
        load(SMALL_64D), offsets=reference.sphere(2), estimator=estimator
    )
    same = load(rank) == kept
    assert same.mean() >= 0.995
    assert_close(load(noise)[same], level[same], 1e-3)
    assert (np.abs(load(out) - series).max(axis=3) <= 0.01 * level)[same].all()


@pytest.mark.parametrize("name", SEARCHLIGHT)
@pytest.mark.parametrize("classifier", ["ridge", "lda", "bayes"])
def test_the_searchlight_equals_nilearns(name, classifier, device, tmp_path):
    radius, classes = SEARCHLIGHT[name]
    mask, out = REAL / f"haxby_{name}_mask.nii.gz", tmp_path / "accuracy.nii"
    options = ["--radius-mm", radius, "--classes", ",".join(classes), "--classifier", classifier]
    options += ["--mask", mask, "--device", device]
    plait("searchlight", REAL / f"haxby_{name}.nii.gz", out, *LABELS, *options)
    error = np.abs(load(out) - golden(f"searchlight_{name}_{classifier}"))
    # The classes are balanced, so a voxel's error is the share of predictions that changed.
    assert error.sum() <= 1e-3 * np.count_nonzero(load(mask))
    assert error.max() < 0.01


def test_rsa_equals_rsatoolboxs(device, tmp_path):
    alive = np.isin(OBJECTS, ["cat", "face"])
    columns = {name: (alive != own).astype(int) for name, own in zip(OBJECTS, alive, strict=True)}
    options = ["--model", save_table(tmp_path / "model.tsv", **columns), "--device", device]
    plait("rsa", HAXBY, tmp_path / "rho.nii", *LABELS, "--classes", ",".join(OBJECTS), *options)
    assert_close(load(tmp_path / "rho.nii"), golden("rsa_haxby_25mm_27"), 1e-4)
