"""The gas solver."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import to_numpy
from ._options import Path
from ._progress import ProgressBar

Floats = NDArray[np.float64]


@dataclass(frozen=True, repr=False)
class Flow:
    """A gas at one time. Its fields are density, the velocity along each axis, and pressure.

    `density`, `velocity`, `pressure` and `state` are on the whole finest grid, with the axes x, y
    and z, and are made when first used. `blocks` has the leaves as they are: block, field, x, y, z.
    """

    time: float
    steps: int
    low: tuple[float, ...]
    high: tuple[float, ...]
    levels: int
    shape: tuple[int, ...]
    blocks: Floats
    block_levels: NDArray[np.int32]
    block_places: NDArray[np.int32]  # along each axis, in blocks of its own level

    def _on_finest_grid(self, values: Floats) -> Floats:
        axes, side = len(self.shape), values.shape[-1]
        whole = np.empty((values.shape[1], *self.shape))
        for level in np.unique(self.block_levels):
            chosen, width = self.block_levels == level, 2 ** int(self.levels - level)
            split = [part for size in self.shape for part in (size // side // width, side, width)]
            order = [*range(1, 3 * axes, 3), 0, *(i for i in range(2, 3 * axes + 1) if i % 3 != 1)]
            cells = np.expand_dims(values[chosen], tuple(range(3, 2 * axes + 2, 2)))
            whole.reshape(-1, *split).transpose(order)[tuple(self.block_places[chosen].T)] = cells
        return whole

    @cached_property
    def state(self) -> Floats:
        """All fields, as `flow` takes them."""
        return self._on_finest_grid(self.blocks)

    @cached_property
    def density(self) -> Floats:
        return np.asarray(self._on_finest_grid(self.blocks[:, :1])[0])

    @cached_property
    def velocity(self) -> Floats:
        """Its first axis is the component."""
        return self._on_finest_grid(self.blocks[:, 1:-1])

    @cached_property
    def pressure(self) -> Floats:
        return np.asarray(self._on_finest_grid(self.blocks[:, -1:])[0])

    def __repr__(self) -> str:
        return f"<Flow at time {self.time:g}: {len(self.blocks)} blocks, finest grid {self.shape}>"


def flow(
    case: Path,
    folder: Path | None = None,
    *,
    initial: ArrayLike | None = None,
    levels: int | None = None,
    cells: int | None = None,
    until: float | None = None,
    every: float | None = None,
    float32: bool = False,
    resume: bool = False,
    force: bool = False,
    device: Literal["auto", "cpu", "gpu"] = "auto",
    threads: int | None = None,
    memory: int | None = None,
    progress: bool = True,
) -> Flow:
    """Solves a built-in case or a TOML file, and writes the command's files if given a `folder`.

    `initial`, of the shape (fields, x, y) or (fields, x, y, z), replaces the case's initial state,
    and its cells become the root grid. The other options are those of `plait flow`.
    """
    keywords: dict[str, Any] = {"case": case, "folder": folder, "resume": resume, "force": force}
    keywords.update(levels=levels, cells=cells, until=until, every=every, float32=float32)
    keywords.update(device=device, threads=threads, memory=memory)
    if initial is not None:
        state = to_numpy(initial)
        if state.ndim not in (3, 4) or len(state) != state.ndim + 1 or np.iscomplexobj(state):
            raise ValueError(f"initial is real, and (4, x, y) or (5, x, y, z), not {state.shape}")
        if cells is not None:
            raise ValueError("initial sets the cells, so give only one of the two")
        reverse = range(state.ndim - 1, 0, -1)
        keywords["initial"] = np.ascontiguousarray(state.transpose(0, *reverse), np.float64)
    bar = ProgressBar(progress)
    try:
        end = _core.flow(keywords, bar)
    finally:
        bar.clear()
    axes, side = len(end["roots"]), end["side"]
    places = end["places"].reshape(-1, 4)
    blocks = end["values"].reshape(len(places), axes + 2, *[side] * axes)
    return Flow(
        time=end["time"],
        steps=end["steps"],
        low=tuple(end["low"]),
        high=tuple(end["high"]),
        levels=end["levels"],
        shape=tuple(roots * side << end["levels"] for roots in end["roots"]),
        blocks=blocks.transpose(0, 1, *range(axes + 1, 1, -1)),
        block_levels=places[:, 0],
        block_places=places[:, 1 : axes + 1],
    )
