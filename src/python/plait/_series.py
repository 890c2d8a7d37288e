"""A series of any kind, and results of the same kind."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import NumpyArrays, belongs_to, library_of, type_name
from ._options import Volume

MILLIMETRES = {"meter": 1e3, "micron": 1e-3}
SECONDS = {"msec": 1e-3, "usec": 1e-6}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_image(value: object) -> bool:
    return belongs_to(value, "nibabel.spatialimages", "SpatialImage")


def existing(path: Any) -> str:
    os.lstat(path)
    return os.fsdecode(path)


def file_behind(image: Any) -> str | None:
    """The NIfTI file that the image only stands for, which plait reads faster than nibabel."""
    import nibabel

    name = getattr(image.dataobj, "file_like", None)
    if not isinstance(image, nibabel.Nifti1Pair) or image.in_memory or not isinstance(name, str):
        return None
    stored: Any = nibabel.load(name)
    same = stored.header == image.header and np.array_equal(stored.affine, image.affine)
    return name if same else None


def values_of(image: Any) -> NDArray[Any]:
    """What `get_fdata` would show, edits to its cache included, but in the type that is there."""
    cached = getattr(image, "_fdata_cache", None)
    return np.asarray(image.dataobj if cached is None else cached)


def steps_of(image: Any) -> list[float]:
    """The voxel size in millimetres, and the repetition time in seconds."""
    header = image.header
    space, time = header.get_xyzt_units() if hasattr(header, "get_xyzt_units") else ("", "msec")
    *size, repetition = (*header.get_zooms(), 0)[:4]
    if time == "unknown" and repetition == 1:  # as nibabel fills it in
        repetition = 0
    return [*(step * MILLIMETRES.get(space, 1) for step in size), repetition * SECONDS.get(time, 1)]


class Series:
    def __init__(self, given: Volume) -> None:
        self.arrays = NumpyArrays()
        self.array: Any = None
        self.image: Any = given if is_image(given) else None
        self.keywords: dict[str, Any] = {}
        self.wide = False
        paths = [given] if is_path(given) else given
        if self.image is not None and (name := file_behind(given)):
            self.keywords["paths"] = [name]
        elif isinstance(paths, list | tuple) and paths and all(map(is_path, paths)):
            self.keywords["paths"] = [existing(path) for path in paths]
        elif self.image is not None:
            self._hold(values_of(given))
            if given.affine is not None:
                self.keywords.update(affine=given.affine[:3].tolist(), steps=steps_of(given))
        elif isinstance(given, list | tuple) and given and all(map(is_image, given)):
            raise TypeError("join images with nibabel.concat_images, or give their paths")
        else:
            self.arrays = library_of(given)
            self._hold(given)
            self.wide = type_name(self.array) in ("float64", "complex128")

    def _hold(self, array: Any) -> None:
        if np.ndim(array) != 4:
            shape = tuple(np.shape(array))
            raise ValueError(f"a series has the axes x, y, z and time, not the shape {shape}")
        with self.arrays.current():
            self.array, self.keywords["time_fastest"] = self.arrays.readable(array)

    def template(self) -> Any:
        """The image whose header the results take; None for an array."""
        if self.image is None and self.array is None:
            import nibabel

            path = _core.first_image(self.keywords["paths"])
            try:
                self.image = nibabel.load(path)
            except nibabel.filebasedimages.ImageFileError:  # .npy
                self.image = nibabel.Nifti1Image(np.zeros((1, 1, 1), np.float32), np.eye(4))
        return self.image

    def wrap(self, result: Any, tr: float | None = None) -> Volume:
        """A result as the kind that the series came as."""
        template = self.template()
        if template is None:
            return self.arrays.from_numpy(result) if isinstance(result, np.ndarray) else result
        import nibabel

        wide = isinstance(template, nibabel.Nifti2Pair | nibabel.Nifti2Image)
        kind: Any = (
            nibabel.Nifti2Image if wide or max(result.shape) > 32767 else nibabel.Nifti1Image
        )
        image = kind(result, template.affine)
        if isinstance(template, nibabel.Nifti1Pair):
            header: Any = template.header
            image.set_qform(*header.get_qform(coded=True), update_affine=False)
            image.set_sform(*header.get_sform(coded=True), update_affine=False)
            for field in ("pixdim", "xyzt_units"):
                image.header[field] = header[field]
        if tr is not None:
            image.header["pixdim"][4] = tr
            image.header.set_xyzt_units(image.header.get_xyzt_units()[0], "sec")
        return image

    def inside(self, mask: NDArray[Any], name: str) -> NDArray[np.uint8]:
        """A mask for an array, as bytes in its order."""
        if mask.shape != tuple(self.array.shape[:3]):
            raise ValueError(f"{name} is {mask.shape} but the series is {tuple(self.array.shape)}")
        inside = mask if mask.dtype == bool else np.isfinite(mask) & (mask > 0)
        if not inside.any():
            raise ValueError(f"{name} is empty: no voxel is finite and above 0")
        return np.asarray(inside, order="C" if self.keywords["time_fastest"] else "F").view(
            np.uint8
        )
