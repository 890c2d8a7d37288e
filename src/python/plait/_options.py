"""The keywords that analyses share. They are the command's options, with _ for -."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
# A path, a nibabel image, or an array of NumPy, PyTorch, CuPy or Dask.
Volume: TypeAlias = Any
# A path, an array, a mapping of columns, or a pandas DataFrame.
Table: TypeAlias = Any


class Running(TypedDict, total=False):
    mask: Volume
    voxel_size: float | Sequence[float] | None
    device: Literal["auto", "cpu", "gpu"]
    threads: int | None
    memory: int | None
    progress: bool | Callable[[str, float], object]
    report: Path | None
    force: bool
    summary: bool


class Sphere(TypedDict, total=False):
    neighbours: Literal[7, 19, 27] | None
    radius: float | None
    radius_mm: float | None


class Cleaning(Running, total=False):
    detrend: int | None
    band: tuple[float | None, float | None] | None
    tr: float | None
    confounds: Table
    columns: str | Sequence[str | int] | None
    fd_threshold: float | None
    keep_frames: Table
    drop_frames: Table
    dummy_scans: int | Literal["auto"] | None
    min_time: float | None
    run_lengths: Sequence[int] | None


class Gathering(Cleaning, Sphere, total=False):
    box: int | Sequence[int] | None


class Denoising(Running, Sphere, total=False):
    pass


class Mapping(Gathering, total=False):
    zscore: bool
    smooth: float | None
    count: bool
    regions: Volume


class Decoding(Mapping, total=False):
    classes: Sequence[str | int] | None
    centres: Volume
    scale: Literal["run", "none"]
    label_column: str
    run_column: str
