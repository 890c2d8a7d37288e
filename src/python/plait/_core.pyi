import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str

class FileError(OSError, ValueError): ...

def analyse(
    name: str,
    keywords: dict[str, Any],
    array: object,
    mask: NDArray[np.uint8] | None,
    centres: NDArray[np.uint8] | None,
    allocate: Callable[[str, list[int], bool, bool], object],
    progress: Callable[[str, float], object],
) -> dict[str, Any]: ...
def offsets(keywords: dict[str, Any], denoises: bool, shape: Sequence[int]) -> list[list[int]]: ...
def standardise(
    map: NDArray[np.float32], analysed: NDArray[np.uint8], zscore: bool, widths: Sequence[float]
) -> None: ...
def corrected_p(accuracy: NDArray[np.float32], maxima: Sequence[float]) -> list[float]: ...
def first_image(paths: Sequence[str | os.PathLike[str]]) -> Path: ...
def run_command(words: Sequence[str]) -> int: ...
def release() -> None: ...
def forget() -> None: ...
