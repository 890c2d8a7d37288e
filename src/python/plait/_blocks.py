"""An analysis of a Dask array, block by block with halos."""

import itertools
import warnings
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from . import _core
from ._arrays import to_numpy, type_name
from ._call import in_order, run, tidy
from ._series import Series, is_image, is_path

Box = tuple[slice, ...]
VOLUMES = ("mask", "centres", "noise_map")


def cuts_along(chunks: tuple[int, ...], reach: int) -> list[int]:
    """Where blocks start. At an edge each is wider than the halo, as a sliding box needs."""
    size = sum(chunks)
    return [0, *(at for at in itertools.accumulate(chunks) if reach < at < size - reach), size]


def analyse_block(
    name: str, block: Any, keywords: dict[str, Any], inner: Box, like: dict[str, NDArray[Any]]
) -> dict[str, Any]:
    keywords = keywords | {key: to_numpy(keywords[key]) for key in VOLUMES if key in keywords}
    own = np.zeros(block.shape[:3], bool)
    own[inner] = True
    for key in keywords.keys() & {"mask", "centres"}:
        own &= np.isfinite(keywords[key]) & (keywords[key] > 0)
    if not own.any():
        shape = own[inner].shape
        return {key: np.zeros(shape + value.shape[3:], value.dtype) for key, value in like.items()}
    if name != "reho":
        keywords["mask" if name in ("denoise", "clean") else "centres"] = own
    results, facts = run(name, Series(block), keywords)
    for line in facts["warnings"]:
        warnings.warn(line, stacklevel=1)
    parts: dict[str, Any] = {key: to_numpy(value)[inner] for key, value in results.items()}
    return parts | {"null_maxima": facts["null_maxima"]}


def standardised(
    values: NDArray[Any], analysed: NDArray[Any], zscore: bool, widths: list[float]
) -> NDArray[np.float32]:
    values = np.array(values, np.float32, order="C")
    _core.standardise(values, np.ascontiguousarray(analysed, np.uint8), zscore, widths)
    return values


def highest(parts: list[Any], permutations: int) -> list[float]:
    return list(np.max([np.zeros(permutations), *(part for part in parts if part)], axis=0))


def corrected_p(accuracy: NDArray[Any], maxima: list[float]) -> NDArray[np.float32]:
    p = _core.corrected_p(np.array(accuracy, np.float32, order="C"), maxima)
    return np.array(p, np.float32).reshape(accuracy.shape)


def call_in_blocks(name: str, series: Any, options: dict[str, Any]) -> Any:
    keywords = tidy(options | {"progress": False})
    for key in ("regions", "report", "summary"):
        if keywords.pop(key, False) is not False:
            raise ValueError(f"{key} is not available for a Dask array")
    if series.ndim != 4:
        raise ValueError(f"a series has the axes x, y, z and time, not the shape {series.shape}")
    volumes = {key: keywords.pop(key) for key in VOLUMES if key in keywords}
    for key, volume in volumes.items():
        if is_path(volume) or is_image(volume) or np.shape(volume) != series.shape[:3]:
            raise ValueError(f"for a Dask array, {key} is an array of shape {series.shape[:3]}")
        if key != "noise_map" and isinstance(volume, np.ndarray) and not (volume > 0).any():
            raise ValueError(f"{key} is empty: no voxel is finite and above 0")
    offsets = (
        [[0] * 3] if name == "clean" else _core.offsets(keywords, name == "denoise", series.shape)
    )
    reach = np.abs(offsets).max(axis=0).tolist()
    if name == "denoise" and not keywords.keys() & {"neighbours", "radius", "radius_mm", "box"}:
        keywords["extent"] = [2 * half + 1 for half in reach]

    # A trial on one voxel checks the options, and shows what a block's results are like.
    sides = [min(2 * half + 1, size) for half, size in zip(reach, series.shape, strict=False)]
    trial = np.zeros((*sides, series.shape[3]), series.dtype)
    wants_count = keywords.pop("count", False)
    like, facts = run(name, Series(trial), keywords | {"count": True, "device": "cpu"})
    zscore, width = keywords.pop("zscore", False), keywords.pop("smooth", 0)
    keywords["count"] = True

    cuts = [cuts_along(chunks, half) for chunks, half in zip(series.chunks, reach, strict=False)]
    blocks = np.empty([len(along) - 1 for along in cuts], object)
    shared = delayed(keywords, traverse=False)
    for index in np.ndindex(*blocks.shape):
        inner = [slice(along[i], along[i + 1]) for along, i in zip(cuts, index, strict=True)]
        outer = tuple(
            slice(max(part.start - half, 0), part.stop + half)
            for part, half in zip(inner, reach, strict=True)
        )
        within = tuple(
            slice(part.start - halo.start, part.stop - halo.start)
            for part, halo in zip(inner, outer, strict=True)
        )
        own = {key: delayed(volume[outer]) for key, volume in volumes.items()}
        blocks[index] = delayed(analyse_block)(
            name, series[outer], shared | delayed(own), within, like
        )

    def joined(key: str) -> Any:
        tail = like[key].shape[3:]
        parts = np.empty(blocks.shape + (1,) * len(tail), object)
        for index in np.ndindex(*blocks.shape):
            shape = [along[i + 1] - along[i] for along, i in zip(cuts, index, strict=True)]
            part = da.from_delayed(blocks[index][key], (*shape, *tail), type_name(like[key]))
            parts[index + (0,) * len(tail)] = part
        return da.block(parts.tolist())

    def of_whole_map(function: Any, *arguments: Any) -> Any:
        return da.from_delayed(delayed(function)(*arguments), series.shape[:3], np.float32)

    results = {key: joined(key) for key in like}
    if "p" in results:
        each = [block.get("null_maxima") for block in blocks.flat]
        maxima = delayed(highest)(each, keywords["permutations"])
        results["p"] = of_whole_map(corrected_p, results["main"], maxima)
    if zscore or width:
        widths = [width / size for size in keywords.get("voxel_size", (1, 1, 1))]
        analysed = results["count"] >= facts["least_count"]
        results["main"] = of_whole_map(standardised, results["main"], analysed, zscore, widths)
    if not wants_count:
        del results["count"]
    values = in_order(results)
    return values[0] if len(values) == 1 else tuple(values)
