"""Neighbourhoods in batches, for code of the user's own."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import to_numpy
from ._call import run, tidy
from ._options import Gathering, Volume
from ._series import Series, steps_of

SHAPE_KEYWORDS = ("neighbours", "radius", "radius_mm", "box")
BATCH_VALUES = 1 << 22


class Batch(NamedTuple):
    """Some centres' neighbourhoods. Neighbour 0 is the centre."""

    series: Any  # centres x neighbours x time; 0 where not valid
    valid: Any  # centres x neighbours: inside the volume and the mask, and not dropped
    centres: NDArray[np.int64]  # centres x 3: their voxels
    offsets: NDArray[np.int64]  # neighbours x 3


def neighbourhoods(
    series: Volume, *, batch_size: int | None = None, **options: Unpack[Gathering]
) -> Iterator[Batch]:
    """Yields the neighbourhoods of every usable voxel, after any cleaning.

    A batch has up to `batch_size` centres, by default about 16 MB of them, as arrays of the series'
    library and on its device. The next is gathered while one is in use.
    """
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
    keywords, source = tidy(dict(options)), Series(series)
    shape = {name: keywords.pop(name) for name in SHAPE_KEYWORDS if name in keywords}
    image = source.template()
    size = keywords.get("voxel_size", None if image is None else steps_of(image)[:3])
    offsets = np.array(_core.offsets(shape | {"voxel_size": size}, False, (0, 0, 0, 0)))
    offsets = offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]
    results, _ = run("clean", source, keywords | {"count": True, "as_rows": True})
    rows, usable = results["main"], to_numpy(results["count"]) > 0
    centres = np.argwhere(usable)
    reach = np.abs(offsets).max(axis=0)
    # Each voxel's row, in a margin of -1; the rows lie in the order of the count map's memory.
    numbers = np.arange(usable.size).reshape(
        usable.shape, order="F" if np.isfortran(usable) else "C"
    )
    numbers = np.pad(np.where(usable, numbers, -1), np.c_[reach, reach], constant_values=-1)
    step = batch_size or max(BATCH_VALUES // (len(offsets) * rows.shape[1]), 1)

    def gather(first: int) -> Batch:
        some = centres[first : first + step]
        chosen = numbers[tuple(np.moveaxis(some[:, None] + offsets + reach, 2, 0))]
        indices = source.arrays.from_numpy(chosen)
        valid = indices >= 0
        return Batch(source.arrays.zero_unless(valid, rows[indices]), valid, some, offsets)

    return one_ahead(gather, range(0, len(centres), step), isinstance(rows, np.ndarray))


def one_ahead(gather: Any, firsts: range, on_a_thread: bool) -> Iterator[Batch]:
    """A GPU's gathering only joins the caller's stream, so needs no thread."""
    with ThreadPoolExecutor(1) as pool:
        waiting = None
        for first in firsts:
            coming: Any = pool.submit(gather, first) if on_a_thread else gather(first)
            if waiting is not None:
                yield waiting.result() if on_a_thread else waiting
            waiting = coming
        if waiting is not None:
            yield waiting.result() if on_a_thread else waiting
