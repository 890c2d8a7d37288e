"""Every function on every kind of series, mask and table."""

import functools

import nibabel
import numpy as np
import pytest
from by_hand import assert_same_series, cleaned, kendalls_w, standardised
from calls import CALLS, CONFOUNDS, DATA, LABELS, MASK, MODEL, RUNS, SHAPE, assert_close, results
from command import load, save, save_table
from command import plait as command
from patches import box_at
from study import confound_columns, save_image

import plait

AFFINE = np.array([[0, -3, 0, 10], [2, 0, 0, -20], [0, 0, 4, 30], [0, 0, 0, 1]])

# The same as CALLS. The results are 0.nii, 1.nii and so on, in the tuple's order.
OPTIONS = {
    "reho": "--box 5,3,1 --count 1.nii",
    "correlation": "--pairwise --radius 1.5 --count 1.nii",
    "pca": "--neighbours 7 --component 1.nii --count 2.nii",
    "denoise": "--extent 3 --noise 1.nii --rank 2.nii",
    "searchlight": "--labels labels.tsv --permutations 19 --p-values 1.nii --count 2.nii",
    "rsa": "--labels labels.tsv --model model.txt --dissimilarities 1.nii --count 2.nii",
    "clean": "--detrend 1 --confounds confounds.1D",
}


@pytest.fixture(scope="module")
def from_command(tmp_path_factory):
    @functools.cache
    def run(name, device):
        folder = tmp_path_factory.mktemp(name)
        save_image(folder / "in.nii", DATA, AFFINE)
        save_table(folder / "labels.tsv", label=LABELS, run=RUNS)
        np.savetxt(folder / "model.txt", MODEL, fmt="%d")
        np.savetxt(folder / "confounds.1D", CONFOUNDS)
        options = ["--mask", save(folder / "mask.npy", MASK), "--device", device]
        command(name, "in.nii", "0.nii", *OPTIONS[name].split(), *options, cwd=folder)
        return [load(path) for path in sorted(folder.glob("?.nii"))]

    return run


def unaligned(values):
    room = np.zeros(values.nbytes + 1, "u1")[1:].view(values.dtype).reshape(values.shape)
    room[...] = values
    return room


ARRAYS = {
    "C": DATA,
    "Fortran": np.asfortranarray(DATA),
    "strided": np.repeat(DATA, 2, axis=3)[..., ::2],
    "reversed": np.asfortranarray(DATA[::-1])[::-1],
    "time first": np.moveaxis(np.moveaxis(DATA, 3, 0).copy(), 0, 3),
    "unaligned": unaligned(DATA),
    "read-only": np.frombuffer(DATA.tobytes(), "f4").reshape(SHAPE),
    **{
        kind: DATA.astype(kind, order="CF"[i % 2])
        for i, kind in enumerate("i1 u1 i2 u2 i4 u4 i8 u8 f2 f8 g >i2 >f4 >f8".split())  # noqa: SIM905
    },
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("kind", ARRAYS)
def test_an_array_gives_the_commands_results_as_arrays(name, kind, device, from_command):
    array = ARRAYS[kind]
    found = results(name, array, mask=MASK, device=device)
    assert_close(found, from_command(name, device))
    assert np.array_equal(array, ARRAYS["read-only"])
    for result in found:
        assert type(result) is np.ndarray
        assert result.dtype == ("f8" if result.ndim == 4 and kind in ("f8", ">f8", "g") else "f4")
        assert result.flags.c_contiguous or not array.flags.c_contiguous
        assert result.flags.f_contiguous or not array.flags.f_contiguous


def scaled_file(folder):
    image = nibabel.Nifti1Image((2 * DATA - 14).astype("i2"), AFFINE)
    image.header.set_slope_inter(0.5, 7)
    image.to_filename(folder / "scaled.nii")
    return nibabel.load(folder / "scaled.nii")


def edited(folder):
    image = nibabel.load(save_image(folder / "other.nii", DATA[::-1], AFFINE))
    image.get_fdata()[...] = DATA
    return image


def moved(folder):
    image = nibabel.load(save_image(folder / "in.nii", DATA))
    image.set_sform(AFFINE)
    return image


def saved_as(kind, path):
    kind(DATA, AFFINE).to_filename(path)
    return nibabel.load(path)


IMAGES = {
    "path": lambda folder: save_image(folder / "in.nii.gz", DATA, AFFINE),
    "text": lambda folder: str(save_image(folder / "in.nii", DATA, AFFINE)),
    "frames": lambda folder: [
        save_image(folder / f"{t}.nii", DATA[..., t], AFFINE) for t in range(SHAPE[3])
    ],
    "loaded": lambda folder: saved_as(nibabel.Nifti2Image, folder / "in.nii.gz"),
    "pair": lambda folder: saved_as(nibabel.Nifti1Pair, folder / "in.img"),
    "mgh": lambda folder: saved_as(nibabel.MGHImage, folder / "in.mgz"),
    "in memory": lambda _: nibabel.Nifti1Image(DATA, AFFINE),
    "scaled": scaled_file,
    "edited": edited,
    "moved": moved,
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("kind", IMAGES)
def test_a_path_or_an_image_gives_the_commands_results_as_images(
    name, kind, device, from_command, tmp_path
):
    found = results(name, IMAGES[kind](tmp_path), mask=MASK, device=device)
    assert_close([image.get_fdata() for image in found], from_command(name, device))
    for image in found:
        image.to_filename(tmp_path / "out.nii")
        np.testing.assert_allclose(nibabel.load(tmp_path / "out.nii").affine, AFFINE, atol=1e-5)


def test_an_image_stands_for_its_own_data_after_its_file_is_gone(tmp_path):
    image = nibabel.load(save_image(tmp_path / "in.nii.gz", DATA))
    image.get_fdata()
    (tmp_path / "in.nii.gz").unlink()
    assert np.array_equal(plait.reho(image).get_fdata(), plait.reho(DATA))


def test_a_lists_files_are_cleaned_as_runs_with_a_table_each(tmp_path):
    parts = slice(0, 20), slice(20, 36)
    paths = [save_image(tmp_path / f"{part.start}.nii", DATA[..., part]) for part in parts]
    found = plait.clean(paths, detrend=True, confounds=[CONFOUNDS[part] for part in parts])
    expected = [cleaned(DATA[..., part], CONFOUNDS[part], detrend=1) for part in parts]
    assert_same_series(found.get_fdata(), np.concatenate(expected, axis=3))


def test_an_images_header_gives_millimetres_and_seconds_whatever_its_units():
    image = nibabel.Nifti1Image(DATA, np.diag([2e-3, 3e-3, 4e-3, 1]))
    image.header.set_xyzt_units("meter", "msec")
    image.header["pixdim"][4] = 1500
    options = {"radius_mm": 4, "band": (None, 0.1), "smooth": 5}
    expected = plait.reho(DATA, voxel_size=(2, 3, 4), tr=1.5, **options)
    assert_close([plait.reho(image, **options).get_fdata()], [expected])


@pytest.mark.parametrize("order", "CF")
def test_doubles_keep_a_mean_of_a_billion(order, device):
    data = np.asarray(1e9 + DATA.astype("f8") / 7, order=order)
    found = plait.clean(data, confounds=CONFOUNDS, device=device)
    assert_same_series(found - 1e9, cleaned(data - 1e9, CONFOUNDS))
    found = plait.denoise(data, extent=3, keep=2, device=device)
    for centre in (0, 0, 0), (4, 3, 2):
        courses = np.linalg.svd(box_at(data, centre, slides=True))[2][:2]
        expected = data[centre] @ courses.T @ courses
        np.testing.assert_allclose(found[centre], expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("kind", ["c8", "c16"])
def test_a_complex_series_is_denoised_as_by_the_command(kind, device, tmp_path):
    data = (DATA + 1j * DATA[::-1]).astype(kind)
    command("denoise", save(tmp_path / "in.npy", data), tmp_path / "out.npy", "--device", device)
    found = plait.denoise(data, device=device)
    assert found.dtype == kind
    assert_close([found], [load(tmp_path / "out.npy")])


@pytest.mark.parametrize("series", [DATA, nibabel.Nifti1Image(DATA, AFFINE)], ids=type)
def test_a_mask_may_be_an_array_an_image_or_a_path(series, tmp_path):
    values = np.where(MASK, 0.3, np.resize([np.nan, -1, 0, np.inf], MASK.shape))
    masks = [MASK, np.asfortranarray(values), MASK.tolist(), nibabel.Nifti1Image(values, AFFINE)]
    masks.append(save_image(tmp_path / "mask.nii", values, AFFINE))
    if not isinstance(series, np.ndarray):
        masks.append(masks[3].as_reoriented([[1, -1], [0, 1], [2, -1]]))
    for mask in masks:
        w = plait.reho(series, mask=mask)
        assert np.array_equal(np.asarray(getattr(w, "dataobj", w)) > 0, MASK)


def test_further_results_come_in_the_documented_order():
    atlas = np.arange(MASK.size).reshape(MASK.shape) % 3
    data = DATA.copy()
    data[0, 0, 0] = 5
    share, component, count, regions, summary = plait.pca(
        data, summary=True, regions=atlas, count=True, component=True, dummy_scans=2, detrend=1
    )
    assert component.shape == (*SHAPE[:3], 34)
    assert (count[0, 0, 0], count[1, 1, 1], count[4, 4, 4]) == (0, 26, 27)
    assert regions["region"].tolist() == [1, 2]
    assert regions["mean"] == pytest.approx([share[atlas == i].mean() for i in (1, 2)])
    assert (summary.used, summary.dropped) == (MASK.size - 1, 1)
    assert (summary.frames_kept, summary.degrees_of_freedom) == (34, 32)


@pytest.mark.parametrize("order", "CF")
def test_a_map_is_standardised_along_the_right_axes(order):
    w = np.zeros(SHAPE[:3])
    for centre in np.ndindex(w.shape):
        w[centre] = kendalls_w(box_at(DATA, centre))
    found = plait.reho(np.asarray(DATA, order=order), zscore=True, smooth=6, voxel_size=(2, 3, 6))
    np.testing.assert_allclose(found, standardised(w, w > 0, widths=(3, 2, 1)), atol=1e-4)


def test_confounds_may_be_a_path_a_frame_a_dict_or_an_array(tmp_path):
    pandas = pytest.importorskip("pandas")
    columns = {"a": CONFOUNDS[:, 0], "b": CONFOUNDS[:, 1]}
    frames = [pandas.DataFrame(columns), pandas.DataFrame(CONFOUNDS)]
    path = save_table(tmp_path / "confounds.tsv", **columns)
    for table in path, [str(path)], columns, *frames, CONFOUNDS, CONFOUNDS.tolist():
        assert_same_series(plait.clean(DATA, confounds=table), cleaned(DATA, CONFOUNDS))
    for given in {"confounds": CONFOUNDS[:, 1]}, {"confounds": frames[0], "columns": ["b"]}:
        assert_same_series(plait.clean(DATA, **given), cleaned(DATA, CONFOUNDS[:, 1]))


def test_a_frame_of_fmripreps_table_censors_and_so_do_booleans(tmp_path):
    pandas = pytest.importorskip("pandas")
    table = pandas.read_csv(save_table(tmp_path / "c.tsv", **confound_columns(36)), sep="\t")
    keep = ~np.isin(np.arange(36), [0, 1, 10, 11, 30])
    expected = cleaned(DATA, table[["csf", "rot_x"]], keep)
    for censoring in (
        {"fd_threshold": 0.5, "dummy_scans": "auto"},
        {"keep_frames": keep},
        {"drop_frames": (~keep).tolist()},
    ):
        found = plait.clean(DATA, confounds=table, columns="csf,rot_x", **censoring)
        assert_same_series(found, expected)


def test_labels_and_models_may_be_sequences_dicts_or_frames():
    pandas = pytest.importorskip("pandas")
    columns = {"label": LABELS, "run": RUNS}
    numbers = np.unique(LABELS, return_inverse=True)[1]
    accuracy, rho = plait.searchlight(DATA, LABELS, RUNS), plait.rsa(DATA, LABELS, MODEL, RUNS)
    for given in (
        [columns],
        [pandas.DataFrame(columns)],
        [numbers.tolist(), RUNS.tolist()],
        [pandas.Series(LABELS, dtype="category"), pandas.Series(RUNS)],
        [np.char.add(LABELS, '\t"é", x'), RUNS],
    ):
        assert np.array_equal(plait.searchlight(DATA, *given), accuracy)
    order = [2, 0, 3, 1]
    named = pandas.DataFrame(MODEL, LABELS[:4], LABELS[:4]).iloc[order, order]
    for model in named, named.to_dict("list"), MODEL.tolist():
        assert np.array_equal(plait.rsa(DATA, columns, model), rho)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"series": DATA[0]}, ValueError, "axes x, y, z and time"),
        ({"series": DATA[..., :1]}, ValueError, "time point|frame"),
        ({"series": DATA[:0]}, ValueError, None),
        ({"series": DATA.astype(str)}, TypeError, "numbers"),
        ({"series": DATA.astype("c8")}, ValueError, "complex"),
        ({"series": "absent.nii"}, FileNotFoundError, "absent.nii"),
        ({"series": __file__}, plait.FileError, "test_inputs.py"),
        ({"mask": "absent.nii"}, FileNotFoundError, "absent.nii"),
        ({"mask": MASK[1:]}, ValueError, "mask is"),
        ({"mask": ~np.ones_like(MASK)}, ValueError, "mask is empty"),
        ({"radios": 2}, TypeError, "radios"),
        ({"radius": "two"}, TypeError, "radius"),
        ({"radius": 2, "box": 3}, ValueError, "radius"),
        ({"box": 4}, ValueError, "odd"),
        ({"radius_mm": 4}, ValueError, "give voxel_size"),
        ({"smooth": 4}, ValueError, "give voxel_size"),
        ({"band": (0.01, 0.1)}, ValueError, "give tr"),
        ({"device": "tpu"}, ValueError, "tpu"),
        ({"threads": -1}, ValueError, "threads"),
        ({"confounds": CONFOUNDS[1:]}, plait.FileError, "^confounds.*35.*36"),
        ({"confounds": {"a": [1, 2], "b": [1]}}, ValueError, "differ in length"),
        ({"memory": 1}, MemoryError, None),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_a_bad_argument_raises_an_ordinary_exception(options, error, cause):
    with pytest.raises(error, match=cause):
        plait.reho(**{"series": DATA} | options)


def test_a_file_error_is_caught_as_either_of_its_kinds():
    assert issubclass(plait.FileError, OSError)
    assert issubclass(plait.FileError, ValueError)


def test_denoise_refuses_cleaning_and_warns_of_a_cleaned_series():
    with pytest.raises(ValueError, match="denois"):
        plait.denoise(DATA, detrend=1)
    with pytest.warns(UserWarning, match="rank-deficient") as caught:
        plait.denoise(plait.clean(DATA, detrend=20), extent=3)
    assert caught[0].filename == __file__


def test_a_repetition_time_is_never_made_up(tmp_path):
    image = nibabel.Nifti1Image(DATA, AFFINE)
    image.to_filename(tmp_path / "in.nii")
    for series in image, tmp_path / "in.nii":
        with pytest.raises(ValueError, match="repetition time"):
            plait.clean(series, band=(0.01, 0.08))
        assert plait.clean(series, band=(0.01, 0.08), tr=2).header.get_zooms()[3] == 2


def test_no_columns_are_none_and_numbered_ones_have_no_header():
    none = plait.clean(DATA, detrend=True, confounds=CONFOUNDS, columns=[])
    assert_same_series(none, cleaned(DATA, detrend=1))
    one = plait.clean(DATA, detrend=True, confounds={7: CONFOUNDS[:, 0]})
    assert_same_series(one, cleaned(DATA, CONFOUNDS[:, :1], detrend=1))
