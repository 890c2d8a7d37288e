"""plait.neighbourhoods, against plain indexing."""

import itertools
import threading

import numpy as np
import pytest
from by_hand import cleaned
from calls import CONFOUNDS, DATA, MASK
from study import save_image

import plait

SPOILT = DATA.copy()
SPOILT[2, 3, :3], SPOILT[4, 4, :, 7] = 9, np.nan
USABLE = MASK & (SPOILT.std(axis=3) > 0)


def assert_gathers(batches, data, offsets, centres_in_each):
    assert [len(batch.centres) for batch in batches[:-1]] == [centres_in_each] * (len(batches) - 1)
    centres = np.concatenate([batch.centres for batch in batches])
    assert sorted(centres.tolist()) == np.argwhere(USABLE).tolist()
    for batch in batches:
        assert batch.offsets[0].tolist() == [0, 0, 0]
        assert sorted(map(tuple, batch.offsets)) == offsets
        for (i, centre), (j, offset) in itertools.product(
            enumerate(batch.centres.tolist()), enumerate(batch.offsets.tolist())
        ):
            at = tuple(a + b for a, b in zip(centre, offset, strict=True))
            inside = all(0 <= a < size for a, size in zip(at, USABLE.shape, strict=True))
            assert batch.valid[i, j] == (inside and USABLE[at])
            assert np.abs(batch.series[i, j] - (data[at] if batch.valid[i, j] else 0)).max() < 1e-4


@pytest.mark.parametrize("order", "CF")
def test_batches_hold_each_usable_centres_neighbours(order, device):
    series = np.asarray(SPOILT, order=order)
    options = {"mask": MASK, "box": (5, 3, 1), "batch_size": 70, "device": device}
    offsets = list(itertools.product(range(-2, 3), range(-1, 2), [0]))
    batches = list(plait.neighbourhoods(series, **options))
    assert_gathers(batches, DATA, offsets, 70)
    assert all(np.array_equal(it.series[:, 0], series[tuple(it.centres.T)]) for it in batches)


def test_a_files_series_are_cleaned_and_its_voxel_size_is_used(tmp_path):
    path = save_image(tmp_path / "in.nii.gz", SPOILT, np.diag([2, 3, 5, 1]))
    options = {"radius_mm": 3, "detrend": 1, "confounds": CONFOUNDS, "dummy_scans": 2}
    batches = list(plait.neighbourhoods(path, mask=MASK, batch_size=1, **options))
    offsets = [(-1, 0, 0), (0, -1, 0), (0, 0, 0), (0, 1, 0), (1, 0, 0)]
    assert_gathers(batches, cleaned(DATA, CONFOUNDS, np.arange(36) >= 2, 1), offsets, 1)


def test_changing_a_batch_changes_no_other_and_leaving_early_leaves_no_thread():
    threads = threading.active_count()
    batches = plait.neighbourhoods(DATA, batch_size=3)
    for batch in itertools.islice(batches, 5):
        np.testing.assert_allclose(batch.series[:, 0], DATA[tuple(batch.centres.T)], atol=1e-4)
        batch.series[...] = -1
    batches.close()
    assert threading.active_count() == threads


def test_a_series_with_no_usable_voxel_has_no_batch():
    assert list(plait.neighbourhoods(np.ones((3, 3, 3, 5)))) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"batch_size": 0}, "batch_size"), ({"radius_mm": 3}, "voxel_size"), ({"box": 2}, "odd")],
)
def test_a_bad_argument_raises_before_the_first_batch(options, cause):
    with pytest.raises(ValueError, match=cause):
        plait.neighbourhoods(DATA, **options)
