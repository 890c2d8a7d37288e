"""Neighbourhood analyses of 4D volumes, on the GPU or on CPU threads.

Every analysis takes a path, a nibabel image, or a NumPy, PyTorch, CuPy or Dask array with the axes
x, y, z and time, and returns the same kind; a path gives an image.

    w = plait.reho("bold.nii.gz", mask="brain.nii.gz", radius_mm=4, band=(0.01, 0.08))
"""

import atexit
import os

from . import _core
from ._analyses import clean, correlation, denoise, pca, reho, rsa, searchlight
from ._call import Summary
from ._cohort import cohort
from ._core import FileError
from ._flow import Flow, flow
from ._neighbourhoods import Batch, neighbourhoods

__version__ = _core.version
__all__ = [
    "Batch",
    "FileError",
    "Flow",
    "Summary",
    "clean",
    "cohort",
    "correlation",
    "denoise",
    "flow",
    "neighbourhoods",
    "pca",
    "reho",
    "release",
    "rsa",
    "searchlight",
]


def release() -> None:
    """Gives back the GPU memory that plait keeps from one call to the next."""
    _core.release()


atexit.register(release)
os.register_at_fork(after_in_child=_core.forget)
