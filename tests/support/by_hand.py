"""Cleaning and standardised maps, from NumPy and SciPy alone."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter
from scipy.signal import butter, sosfiltfilt
from scipy.stats import rankdata, zscore


def drifting(shape, seed=0):
    """A series near 500, with a drift and a course that all voxels share."""
    random = np.random.default_rng(seed)
    drift = random.normal(0, 8, (*shape[:3], 1)) * np.linspace(-1, 2, shape[3]) ** 2
    shared = random.uniform(0, 10, (*shape[:3], 1)) * random.normal(size=shape[3])
    return (500 + drift + shared + random.normal(0, 5, shape)).astype("f4")


def cleaned(data, confounds=None, keep=None, detrend=None, band=None, tr=None):
    """One run. Time is the last axis of the data, and the first of the confounds."""
    length = data.shape[-1]
    kept = np.arange(length) if keep is None else np.flatnonzero(keep)

    def prepared(columns):
        columns = np.asarray(columns, "f8").reshape(length, -1)[kept]
        if band:
            columns = CubicSpline(kept, columns)(np.arange(kept[0], kept[-1] + 1))
        if detrend is not None:
            trend = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(columns)), detrend)
            columns = columns - trend @ np.linalg.lstsq(trend, columns)[0]
        if not band:
            return columns
        edges = [edge for edge in band if 0 < edge < np.inf]
        kind = "bandpass" if len(edges) == 2 else "highpass" if band[0] else "lowpass"
        sections = butter(5, np.squeeze(edges), kind, fs=1 / tr, output="sos")
        return sosfiltfilt(sections, columns, axis=0)[kept - kept[0]]

    series = prepared(data.reshape(-1, length).T)
    if confounds is not None:
        regressors = zscore(prepared(confounds))
        series = series - regressors @ np.linalg.lstsq(regressors, series)[0]
    return series.T.reshape(*data.shape[:-1], -1)


def assert_same_series(found, expected, share=1e-4):
    """To a share of each voxel's deviation."""
    assert found.shape == expected.shape
    assert np.max(np.abs(found - expected) / expected.std(axis=-1, keepdims=True)) < share


def standardised(values, analysed, z_score=True, widths=0):
    """`widths` are the FWHM in voxels."""
    result = np.zeros(values.shape)
    result[analysed] = zscore(values[analysed], ddof=1) if z_score else values[analysed]
    sums, weights = (
        gaussian_filter(each, np.divide(widths, np.sqrt(8 * np.log(2))), mode="constant")
        for each in (result, analysed.astype("f8"))
    )
    result[analysed] = sums[analysed] / weights[analysed]
    return result


def kendalls_w(rows):
    ranks = rankdata(rows, axis=1)
    return ranks.mean(axis=0).var() / ranks.var(axis=1).mean()
