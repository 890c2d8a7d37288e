"""The searchlight and rsa commands, against scikit-learn and SciPy."""

import numpy as np
import pytest
from command import load, plait, save, save_table
from patches import box_at
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform
from scipy.stats import binom, spearmanr, zscore
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.naive_bayes import GaussianNB

GRID = (5, 4, 3)
RUN = np.repeat(["rest", "cup", "dog", "ant", "cup", "bee", "dog", "ant"], [2, 3, 2, 2, 4, 3, 2, 1])
LABELS = np.concatenate([RUN, RUN[::-1], np.roll(RUN, 5)])
RUNS = np.repeat([1, 2, 3], len(RUN))


def make_data():
    random = np.random.default_rng(1)
    patterns = random.normal(0, 0.4, (*GRID, 5))[..., np.unique(LABELS, return_inverse=True)[1]]
    levels = random.normal(100, 0.5, (*GRID, 3))[..., RUNS - 1]
    return (patterns + levels + random.normal(size=patterns.shape)).astype("f4").astype("f8")


DATA = make_data()
SCALED = np.concatenate([zscore(DATA[..., run == RUNS], axis=3) for run in (1, 2, 3)], axis=3)


@pytest.fixture
def files(tmp_path):
    """The series and its table."""
    table = save_table(tmp_path / "labels.tsv", label=LABELS, run=RUNS)
    return save(tmp_path / "in.nii", DATA), table


@pytest.fixture
def searchlight(files, device, tmp_path):
    """Writes out.nii.gz, and returns the messages."""

    def run(*options, inputs=files[:1], table=files[1], status=0):
        options = ["--labels", table, "--device", device, "--force", *options]
        out = tmp_path / "out.nii.gz"
        return plait("searchlight", *inputs, out, *options, status=status).stderr

    return run


@pytest.mark.parametrize(("classes", "scale"), [("cup,dog", "run"), ("dog,ant,bee,cup", "none")])
@pytest.mark.parametrize(
    ("options", "peer"),
    [
        (["--alpha", 5], RidgeClassifier(alpha=5)),
        (["--classifier", "lda"], LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)),
        (["--classifier", "bayes"], GaussianNB()),
    ],
    ids=["ridge", "lda", "bayes"],
)
def test_accuracy_at_the_centres_equals_scikit_learns(
    classes, scale, options, peer, searchlight, tmp_path
):
    centres = np.arange(60).reshape(GRID) % 8 == 0
    options = [*options, "--centres", save(tmp_path / "centres.nii", centres.astype("u1"))]
    searchlight("--classes", classes, "--scale", scale, *options)
    chosen = np.isin(LABELS, classes.split(","))
    data, expected = (SCALED if scale == "run" else DATA)[..., chosen], np.zeros(GRID)
    for centre in map(tuple, np.argwhere(centres)):
        expected[centre] = cross_val_score(
            peer,
            box_at(data, centre).T,
            LABELS[chosen],
            groups=RUNS[chosen],
            cv=LeaveOneGroupOut(),
            scoring="balanced_accuracy",
        ).mean()
    assert np.abs(load(tmp_path / "out.nii.gz") - expected).max() < 1e-6


def test_bayes_ignores_an_unscaled_voxel_that_is_zero_in_all_training_runs(searchlight, tmp_path):
    """Its variance is then the floor in every class, where any rounding would pick the winner."""
    labels, runs = np.tile(np.repeat([0, 1], 25), 6), np.repeat([0, 1, 2], 100)
    table = save_table(tmp_path / "long.tsv", label=labels, run=runs)
    for seed in range(6):
        data = np.random.default_rng(seed).normal(1000 + 10 * labels, 20, (3, 3, 3, 300))
        data = data.astype("f4").astype("f8")
        data[1, 1, 1, runs != 1] = 0
        inputs = [save(tmp_path / "edge.npy", data)]
        searchlight("--classifier", "bayes", "--scale", "none", inputs=inputs, table=table)
        samples = data.reshape(27, -1).T
        folds = cross_val_score(GaussianNB(), samples, labels, groups=runs, cv=LeaveOneGroupOut())
        assert load(tmp_path / "out.nii.gz")[1, 1, 1] == pytest.approx(folds.mean(), abs=1e-6), seed


def test_class_counts_and_chance_are_printed(searchlight):
    assert "ant 9, cup 21, dog 12; chance is 0.333" in searchlight("--classes", "dog,cup,ant")


@pytest.mark.parametrize("form", ["runs", "volumes", "list", "other columns"])
def test_other_forms_of_input_give_the_same_map(form, searchlight, tmp_path):
    searchlight()
    expected = load(tmp_path / "out.nii.gz")
    (tmp_path / "out.nii.gz").unlink()
    pieces = np.split(DATA, 3, axis=3) if form == "runs" else np.moveaxis(DATA, 3, 0)
    paths = [save(tmp_path / f"part{i}.nii", piece) for i, piece in enumerate(pieces)]
    if form == "runs":  # the files then stand for the runs
        searchlight(inputs=paths, table=save_table(tmp_path / "t.tsv", label=LABELS))
    elif form == "volumes":
        searchlight(inputs=paths)
    elif form == "list":
        (tmp_path / "list.txt").write_text("".join(f"{path.name}\n" for path in paths))
        searchlight(inputs=[tmp_path / "list.txt"])
    else:
        table = save_table(tmp_path / "t.tsv", chunk=RUNS, label=RUNS, target=LABELS)
        searchlight("--label-column", "target", "--run-column", "chunk", table=table)
    assert np.abs(load(tmp_path / "out.nii.gz") - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("labels", "runs", "words"),
    [
        (LABELS, np.ones_like(RUNS), "single run"),
        (np.where((LABELS == "bee") & (RUNS != 2), "rest", LABELS), RUNS, "bee' is only in run"),
        (LABELS[:-1], RUNS[:-1], "56"),
    ],
    ids=["single run", "class in one run", "a row short"],
)
def test_an_unusable_table_is_refused_by_name(labels, runs, words, searchlight, tmp_path):
    messages = searchlight(table=save_table(tmp_path / "bad.tsv", label=labels, run=runs), status=1)
    assert "bad.tsv" in messages
    assert words in messages.replace(str(tmp_path), "").replace('"', "'")
    assert not (tmp_path / "out.nii.gz").exists()


def test_too_large_a_shape_is_refused(searchlight, tmp_path):
    scan = save(tmp_path / "wide.nii", np.tile(DATA, (2, 2, 3, 1)))
    assert "at most 1331" in searchlight("--box", 13, inputs=[scan], status=1)


def test_an_output_that_is_the_table_is_refused(searchlight, files, tmp_path):
    before = files[1].read_bytes()
    (tmp_path / "out.nii.gz").write_bytes(before)
    assert "input" in searchlight(table=tmp_path / "out.nii.gz", status=1).replace(
        str(tmp_path), ""
    )
    assert (tmp_path / "out.nii.gz").read_bytes() == before


def test_p_counts_the_permutations_that_did_as_well_anywhere(searchlight, tmp_path):
    data = np.random.default_rng(2).normal(size=(12, 2, 2, len(LABELS)))
    data[:3] += (
        3
        * np.random.default_rng(3).normal(size=(3, 2, 2, 5))[
            ..., np.unique(LABELS, return_inverse=True)[1]
        ]
    )
    data[-1] = 0
    inputs = [save(tmp_path / "planted.nii", data)]
    assert "out_p.nii.gz" in searchlight("--permutations", 39, inputs=inputs)
    accuracy, p = load(tmp_path / "out.nii.gz"), load(tmp_path / "out_p.nii.gz")
    assert np.allclose(p[:2], 1 / 40)
    assert np.median(p[4:-1]) > 0.5
    assert (p[-1] == 1).all()
    assert np.allclose(40 * p, np.rint(40 * p), atol=1e-4)
    assert (np.diff(p.ravel()[np.argsort(accuracy, axis=None)]) <= 0).all()
    for seed in (1, 2):
        other = tmp_path / f"{seed}.nii"
        searchlight("--permutations", 39, "--seed", seed, "--p-values", other, inputs=inputs)
        assert np.array_equal(load(other), p) == (seed == 1)


def test_exchanging_blocks_keeps_the_error_rate_and_single_volumes_do_not(searchlight, tmp_path):
    def is_false_alarm(seed, *options):
        random = np.random.default_rng(seed)
        blocks = np.concatenate([random.permutation([0, 0, 0, 1, 1, 1]) for _ in range(4)])
        labels = np.repeat(blocks, 10)
        volumes = np.arange(len(labels))
        columns = {"label": labels, "run": volumes // 60, "block": volumes // 10, "own": volumes}
        table = save_table(tmp_path / "null.tsv", **columns)
        noise = lfilter([1], [1, -0.9], random.normal(size=(6, 6, 3, len(labels))))
        options = ["--permutations", 19, "--neighbours", 7, "--seed", seed, *options]
        searchlight(*options, inputs=[save(tmp_path / "null.npy", noise)], table=table)
        return load(tmp_path / "out_p.nii.gz").min() < 0.051

    trials = 40
    most = binom.ppf(0.999, trials, 0.05)
    assert sum(is_false_alarm(seed) for seed in range(trials)) <= most
    assert sum(is_false_alarm(seed, "--block-column", "own") for seed in range(12)) > most


@pytest.mark.parametrize("scale", ["run", "none"])
def test_rsa_equals_scipys_and_writes_the_dissimilarities(scale, files, device, tmp_path):
    classes, model = ["ant", "bee", "cup", "dog"], [1, 4, 2, 4, 3, 6]
    backwards = dict(zip(classes[::-1], squareform(model)[::-1, ::-1], strict=True))
    rho, pairs = tmp_path / "rho.nii", tmp_path / "pairs.nii"
    options = ["--labels", files[1], "--classes", ",".join(classes), "--scale", scale]
    options += ["--model", save_table(tmp_path / "model.tsv", **backwards), "--device", device]
    plait("rsa", files[0], rho, "--dissimilarities", pairs, *options)
    rho, pairs, data = load(rho), load(pairs), SCALED if scale == "run" else DATA
    means = np.stack([data[..., name == LABELS].mean(axis=3) for name in classes], axis=3)
    for centre in np.ndindex(GRID):
        expected = pdist(box_at(means, centre).T, "correlation")
        assert np.abs(pairs[centre] - expected).max() < 1e-5
        assert rho[centre] == pytest.approx(spearmanr(expected, model).statistic, abs=1e-6)


def test_one_class_in_each_run_is_refused_unless_it_is_left_unscaled(searchlight, tmp_path):
    runs = np.arange(54) // 9
    table = save_table(tmp_path / "pure.tsv", label=runs % 3, run=runs)
    series = save(tmp_path / "pure.nii", DATA[..., :54])
    given = {"inputs": [series], "table": table}
    assert "--scale none" in searchlight(**given, status=1)
    assert "no run has two" in searchlight("--scale=none", "--permutations=9", **given, status=1)
    searchlight("--scale=none", **given)
    (model := tmp_path / "model.txt").write_text("0 1 2\n1 0 3\n2 3 0\n")
    words = ["rsa", series, tmp_path / "rho.nii", "--labels", table, "--model", model]
    assert "--scale none" in plait(*words, status=1).stderr
    plait(*words, "--scale=none")


@pytest.mark.parametrize("scale", ["run", "none"])
def test_lda_tells_apart_classes_that_have_no_noise(scale, searchlight, tmp_path):
    patterns = np.random.default_rng(2).integers(0, 1000, (*GRID, 5)).astype("f4")
    series = save(tmp_path / "pure.nii", patterns[..., np.unique(LABELS, return_inverse=True)[1]])
    searchlight("--classifier", "lda", "--scale", scale, inputs=[series])
    assert np.all(load(tmp_path / "out.nii.gz") == 1)


def test_a_forgotten_output_does_not_cost_the_last_run(tmp_path):
    runs = [save(tmp_path / f"{run}.nii", DATA[..., run == RUNS]) for run in (1, 2, 3)]
    table = save_table(tmp_path / "labels.tsv", label=LABELS[RUNS < 3])
    before = runs[2].read_bytes()
    done = plait("searchlight", *runs, "--labels", table, "--force", status=1)
    assert "3.nii: is a series" in done.stderr
    assert runs[2].read_bytes() == before
