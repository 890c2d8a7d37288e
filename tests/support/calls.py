"""One small series, and a call of each of the package's functions that asks for every result."""

import numpy as np
from by_hand import drifting

import plait

SHAPE = (9, 7, 6, 36)
DATA = np.round(drifting(SHAPE) - 440).clip(0, 127)  # which every type holds exactly
MASK = np.random.default_rng(1).random(SHAPE[:3]) < 0.8
LABELS = np.tile(["ant", "bee", "cat", "dog"], 9)
RUNS = np.repeat([1, 2, 3], 12)
MODEL = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
CONFOUNDS = np.random.default_rng(2).normal(size=(36, 2))

CALLS = {
    "reho": {"box": (5, 3, 1), "count": True},
    "correlation": {"pairwise": True, "radius": 1.5, "count": True},
    "pca": {"component": True, "neighbours": 7, "count": True},
    "denoise": {"extent": 3, "noise": True, "rank": True},
    "searchlight": {"labels": LABELS, "runs": RUNS, "permutations": 19, "count": True},
    "rsa": {"labels": LABELS, "model": MODEL, "runs": RUNS, "dissimilarities": True, "count": True},
    "clean": {"detrend": 1, "confounds": CONFOUNDS},
}


def results(name, series, **options):
    """Always a tuple."""
    found = getattr(plait, name)(series, **CALLS[name] | options)
    return found if isinstance(found, tuple) else (found,)


def assert_close(found, expected):
    """To float32's rounding, by the size of each result."""
    for one, other in zip(found, expected, strict=True):
        assert one.shape == other.shape
        assert np.any(other)
        np.testing.assert_allclose(one, other, rtol=0, atol=2e-5 * np.abs(other).max())
