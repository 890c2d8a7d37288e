"""One face for the arrays of NumPy, PyTorch and CuPy. Neither of the last two is imported here."""

import contextlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

READABLE = {
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "complex64", "complex128"),
}
DEFAULT_STREAM = 1  # in DLPack; plait's work follows it


def belongs_to(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


class NumpyArrays:
    def readable(self, array: Any) -> tuple[Any, bool]:
        """The array, copied only if it must be, and whether time is its fastest axis."""
        array = np.asarray(array)
        if array.dtype.kind not in "biufc":
            raise TypeError(f"a series holds numbers, not {array.dtype}")
        name = array.dtype.name
        if name not in READABLE:
            name = "complex128" if array.dtype.kind == "c" else "float32"
            name = "float64" if array.dtype.kind == "f" and array.itemsize > 8 else name
        time_fastest = not array.flags.f_contiguous and abs(array.strides[0]) >= abs(
            array.strides[-1]
        )
        return np.require(array, name, ["C" if time_fastest else "F", "A"]), time_fastest

    def empty(self, shape: list[int], dtype: str, time_fastest: bool) -> Any:
        return np.empty(shape, dtype, "C" if time_fastest else "F")

    def export(self, array: Any) -> object:
        return array

    def from_numpy(self, array: NDArray[Any]) -> Any:
        return array

    def zero_unless(self, valid: Any, values: Any) -> Any:
        """In place; `valid` lacks the last axis."""
        values[~valid] = 0
        return values

    def current(self) -> contextlib.AbstractContextManager[object]:
        """Makes the arrays' GPU the thread's own."""
        return contextlib.nullcontext()


class CupyArrays(NumpyArrays):
    def __init__(self, example: Any) -> None:
        self.cupy, self.device = sys.modules["cupy"], example.device

    def readable(self, array: Any) -> tuple[Any, bool]:
        if array.dtype.name not in READABLE:
            array = array.astype("float32")
        if array.flags.f_contiguous:
            return array, False
        return self.cupy.ascontiguousarray(array), True

    def empty(self, shape: list[int], dtype: str, time_fastest: bool) -> Any:
        return self.cupy.empty(shape, dtype, "C" if time_fastest else "F")

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=DEFAULT_STREAM)

    def from_numpy(self, array: NDArray[Any]) -> Any:
        with self.device:
            return self.cupy.asarray(array, blocking=True)

    def current(self) -> contextlib.AbstractContextManager[object]:
        return self.cupy.cuda.Device(self.device.id)  # type: ignore[no-any-return]


class TorchArrays(NumpyArrays):
    def __init__(self, example: Any) -> None:
        self.torch, self.device = sys.modules["torch"], example.device

    def readable(self, array: Any) -> tuple[Any, bool]:
        array = array.detach().resolve_conj().resolve_neg()
        if type_name(array) not in READABLE:
            array = array.cfloat() if array.is_complex() else array.float()
        if array.permute(3, 2, 1, 0).is_contiguous():
            return array, False
        return array.contiguous(), True

    def empty(self, shape: list[int], dtype: str, time_fastest: bool) -> Any:
        axes = list(range(len(shape)))[:: 1 if time_fastest else -1]
        sizes = [shape[axis] for axis in axes]
        array = self.torch.empty(sizes, dtype=getattr(self.torch, dtype), device=self.device)
        return array.permute(axes)

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=DEFAULT_STREAM if array.is_cuda else None)

    def from_numpy(self, array: NDArray[Any]) -> Any:
        return self.torch.from_numpy(array).to(self.device)

    def zero_unless(self, valid: Any, values: Any) -> Any:
        return values.masked_fill_(~valid[..., None], 0)

    def current(self) -> contextlib.AbstractContextManager[object]:
        if self.device.type != "cuda":
            return contextlib.nullcontext()
        return self.torch.cuda.device(self.device)  # type: ignore[no-any-return]


def library_of(array: object) -> NumpyArrays:
    if belongs_to(array, "torch", "Tensor"):
        return TorchArrays(array)
    return CupyArrays(array) if belongs_to(array, "cupy", "ndarray") else NumpyArrays()


def type_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def to_numpy(array: Any) -> NDArray[Any]:
    if belongs_to(array, "torch", "Tensor"):
        array = array.detach().cpu()
    return np.asarray(array.get() if belongs_to(array, "cupy", "ndarray") else array)
