"""The correlation, pca and denoise commands, on volumes whose answers are known."""

import nibabel
import numpy as np
import pytest
from command import load, plait, save
from patches import box_at, planted


@pytest.fixture
def denoise(device, tmp_path):
    """From an array and options to the series, the noise level, the rank and the messages."""

    def run(data, *options):
        out, noise, rank = (tmp_path / f"{name}.npy" for name in ("out", "noise", "rank"))
        options = [*options, "--noise", noise, "--rank", rank, "--device", device, "--force"]
        done = plait("denoise", save(tmp_path / "in.npy", data), out, *options)
        return load(out), load(noise), load(rank), done.stderr

    return run


def assert_projections(data, found, side, choose):
    """`choose` gives a voxel's rank and noise level from its patch's singular values."""
    series, noise, rank, _ = found
    for centre in np.ndindex(data.shape[:3]):
        rows = box_at(data, centre, side, slides=True)
        _, singular, axes = np.linalg.svd(rows, full_matrices=False)
        kept, level = choose(centre, singular, max(rows.shape))
        assert rank[centre] == kept
        assert noise[centre] == pytest.approx(level, rel=1e-3)
        expected = data[centre] @ axes[:kept].conj().T @ axes[:kept]
        allowed = 0.01 * level + 2.0**-22 * np.abs(expected).max()
        assert np.abs(series[centre] - expected).max() <= allowed


def exp2(_, singular, long_side):
    """Of all ranks at once: the noise's variance from the eigenvalues' mean and from their span."""
    squares, ranks = singular**2 / long_side, np.arange(len(singular))
    left = len(singular) - ranks
    from_mean = np.cumsum(squares[::-1])[::-1] / left
    from_span = (squares - squares[-1]) / np.sqrt(16 * left / (long_side - ranks))
    rank = np.argmax(from_span < from_mean)
    return rank, np.sqrt(from_mean[rank])


@pytest.mark.parametrize("pairwise", [False, True])
def test_correlation_is_the_mean_of_numpys(pairwise, device, tmp_path):
    data = planted((5, 4, 3, 20))[1]
    options = ["--device", device, *(["--pairwise"] if pairwise else [])]
    plait("correlation", save(tmp_path / "in.nii", data), tmp_path / "r.nii", *options)
    found = load(tmp_path / "r.nii")
    for centre in np.ndindex(found.shape):
        r = np.corrcoef(data[centre], box_at(data, centre))[:, 1:]
        n = len(r) - 1
        expected = ((r[1:].sum() / n if pairwise else r[0].sum()) - 1) / (n - 1)
        assert found[centre] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("length", "scale", "mean"), [(12, "unit", 0), (60, "none", 1e7)])
def test_pca_equals_numpys_svd(length, scale, mean, device, tmp_path):
    data = mean + planted((5, 4, 3, length))[1]
    share, component = tmp_path / "share.nii", tmp_path / "component.nii.gz"
    options = ["--component", component, "--scale", scale, "--device", device]
    plait("pca", save(tmp_path / "in.npy", data), share, *options)
    share, component = load(share), load(component)
    data -= data.mean(axis=3, keepdims=True)
    if scale == "unit":
        data /= np.linalg.norm(data, axis=3, keepdims=True)
    for centre in np.ndindex(share.shape):
        _, singular, axes = np.linalg.svd(box_at(data, centre))
        assert share[centre] == pytest.approx(singular[0] ** 2 / (singular**2).sum(), abs=2e-5)
        expected = axes[0] * np.sign(axes[0] @ data[centre])
        assert np.abs(component[centre] - expected).max() < 3e-4


@pytest.mark.parametrize("length", [16, 60])
@pytest.mark.parametrize(
    ("mean", "strength", "dtype"),
    [(0, 3, "f4"), (1e4, 3, "f4"), (1e7, 3, "f8"), (0, 300, "f4"), (1e4, 300, "f4")],
)
def test_denoising_equals_numpys_svd_at_any_mean_and_strength(
    length, mean, strength, dtype, denoise
):
    data = (mean + planted((5, 4, 4, length), strength)[1]).astype(dtype)
    found = denoise(data, "--extent", 3)
    assert_projections(data.astype("f8"), found, 3, exp2)
    assert "rank-deficient" not in found[3]


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_denoising_takes_any_unit(scale, denoise):
    data = (scale * (50 + planted((4, 4, 3, 30))[1])).astype("f4")
    series, noise, rank, messages = denoise(data, "--extent", 3)
    assert_projections(
        data.astype("f8") / scale, (series / scale, noise / scale, rank, messages), 3, exp2
    )


@pytest.mark.parametrize("estimator", ["exp1", "exp2", "median"])
def test_each_estimator_finds_planted_noise_and_removes_most_of_it(estimator, denoise):
    clean, noisy = planted((7, 7, 6, 60))
    series, noise, rank, _ = denoise(1000 + 2.5 * noisy, "--estimator", estimator)
    assert np.median(noise) == pytest.approx(2.5, rel=0.04)
    assert 3 <= np.median(rank) <= (4 if estimator == "exp1" else 3)  # exp1 tends to keep more
    assert np.std(series - 1000 - 2.5 * clean) < 0.35 * 2.5


def test_a_zero_filled_half_leaves_the_noise_level_alone(denoise):
    data = np.random.default_rng(1).normal(50, 1, (12, 6, 6, 60)).astype("f4")
    data[:6] = 0
    series, noise, _, messages = denoise(data, "--extent", 5)
    assert np.abs(noise[6:] - 1).max() < 0.08
    assert not noise[:6].any()
    assert not series[:6].any()
    assert "216 dropped" in messages


@pytest.mark.parametrize(("length", "dtype"), [(16, "c8"), (40, "c16")])
def test_a_complex_series_gives_complex64(length, dtype, device, tmp_path):
    shape = (5, 4, 4, length)
    phase = np.exp(1j * np.random.default_rng(1).uniform(0, 6, (*shape[:3], 1)))
    data = (phase * (100 + planted(shape)[1] + 1j * planted(shape, seed=1)[1])).astype(dtype)
    scan, out = save(tmp_path / "in.nii", data), tmp_path / "out.nii.gz"
    noise, rank = tmp_path / "noise.nii", tmp_path / "rank.nii"
    plait("denoise", scan, out, "--extent", 3, "--noise", noise, "--rank", rank, "--device", device)
    series = np.asarray(nibabel.load(out).dataobj)
    assert series.dtype == np.complex64
    assert_projections(data.astype("c16"), (series, load(noise), load(rank), ""), 3, exp2)
    assert "complex" in plait("pca", scan, tmp_path / "share.nii", status=1).stderr


@pytest.mark.parametrize("as_file", [False, True])
def test_known_noise_keeps_what_is_above_the_optimal_threshold(as_file, denoise, tmp_path):
    data = planted((5, 4, 3, 27), strength=1)[1]
    levels = (
        np.random.default_rng(1).uniform(0.4, 3, (5, 4, 3)) if as_file else np.full((5, 4, 3), 0.6)
    )
    known = save(tmp_path / "levels.nii", levels) if as_file else 0.6

    def threshold(centre, singular, side):  # the patch is square, so the factor is 4 / sqrt(3)
        return (singular > 4 * np.sqrt(side / 3) * levels[centre]).sum(), levels[centre]

    assert_projections(data, denoise(data, "--known-noise", known), 3, threshold)


@pytest.mark.parametrize("count", [1, 4, 12])
def test_keep_sets_the_rank(count, denoise):
    def fixed(_, singular, long_side):
        return count, np.sqrt((singular[count:] ** 2).mean() / long_side)

    data = 20 + planted((5, 4, 3, 20))[1]
    assert_projections(data, denoise(data, "--keep", count), 3, fixed)


@pytest.mark.parametrize(("length", "kept"), [(24, 8), (60, 10)])
def test_filtered_data_is_said_to_have_no_noise_floor(length, kept, denoise):
    data = 500 + planted((5, 5, 4, length))[1]
    filtered = np.fft.irfft(np.fft.rfft(data)[..., :kept], length)
    assert "rank-deficient" in denoise(filtered.astype("f4"), "--extent", 3)[3]
    assert "rank-deficient" not in denoise(data.astype("f4"), "--extent", 3)[3]


@pytest.mark.parametrize(
    ("shape", "size"),
    [((7, 7, 7, 27), 27), ((7, 7, 7, 28), 125), ((7, 7, 7, 126), 343), ((8, 4, 1, 400), 21)],
)
def test_the_default_extent_follows_the_time_points_and_the_volume(shape, size, denoise, tmp_path):
    corner = np.zeros(shape[:3], bool)
    corner[0, 0, 0] = True
    messages = denoise(planted(shape)[1], "--mask", save(tmp_path / "mask.npy", corner))[3]
    assert f"; {size} neighbours;" in messages


def test_the_help_names_the_patent():
    words = " ".join(plait("denoise", "--help").stdout.split())
    assert "US patent 10698065 restricts commercial use of the exp1 and exp2 estimators" in words


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("correlation", ["--box", "13,13,9"], "at most 1331"),
        ("pca", ["--box", "13,13,9"], "at most 1331"),
        ("denoise", ["--box", 11], "does not fit"),
        ("denoise", ["--radius", 8], "at most 1331"),
        ("denoise", ["--extent", "3,1,1"], "needs 7"),
        ("denoise", ["--keep", 41], "not 41"),
        ("denoise", ["--known-noise", "absent.nii"], "absent.nii"),
    ],
)
def test_a_refusal_gives_its_cause_and_writes_nothing(
    command, options, words, scan, device, tmp_path
):
    done = plait(command, scan, tmp_path / "out.nii", *options, "--device", device, status=1)
    assert words in done.stderr
    assert not any(tmp_path.iterdir())


def test_identical_doubles_are_rank_deficient_and_quiet_still_says_so(device, tmp_path):
    data = np.broadcast_to(np.random.default_rng(1).normal(500, 9, 30), (5, 5, 4, 30))
    words = [save(tmp_path / "in.npy", data), tmp_path / "out.npy", "--device", device]
    (line,) = plait("denoise", *words, "--extent", 3, "--quiet").stderr.splitlines()
    assert "100% of the patches are rank-deficient" in line
