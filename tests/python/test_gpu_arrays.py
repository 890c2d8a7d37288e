"""PyTorch's and CuPy's arrays, against NumPy's."""

import contextlib

import numpy as np
import pytest
from by_hand import assert_same_series, cleaned
from calls import CALLS, CONFOUNDS, DATA, MASK, assert_close, results
from command import why_no_gpu

import plait

CYCLES = 600_000_000  # about a third of a second


class Torch:
    def __init__(self, place):
        self.module, self.place = pytest.importorskip("torch"), place
        self.device = "cpu" if place == "cpu" else "gpu"
        if place != "cpu" and not self.module.cuda.is_available():
            pytest.skip("PyTorch has no GPU")

    def put(self, array):
        """In C order."""
        return self.module.from_numpy(array.copy()).to(self.place)

    def transposed(self, array):
        return array.permute(*reversed(range(array.ndim)))

    def get(self, array):
        assert isinstance(array, self.module.Tensor)
        assert array.device.type == self.place
        return array.cpu().numpy()

    def peak_bytes(self, call):
        cuda = self.module.cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        call()
        return cuda.max_memory_allocated() - before

    @contextlib.contextmanager
    def other_stream(self):
        """Yields a function that keeps it busy, and one that says whether it is idle."""
        cuda = self.module.cuda
        cuda.synchronize()
        with cuda.stream(stream := cuda.Stream()):
            yield cuda._sleep, stream.query


class Cupy:
    device = "gpu"

    def __init__(self):
        self.module = pytest.importorskip("cupy")

    def put(self, array):
        return self.module.asarray(array.copy(), blocking=True)

    def transposed(self, array):
        return array.T

    def get(self, array):
        assert isinstance(array, self.module.ndarray)
        return array.get(order="A")

    def peak_bytes(self, call):
        pool = self.module.cuda.MemoryPool()
        with self.module.cuda.using_allocator(pool.malloc):
            call()
        return pool.total_bytes()

    @contextlib.contextmanager
    def other_stream(self):
        spin = self.module.RawKernel(
            'extern "C" __global__ void spin(long long cycles) {'
            "  for (long long start = clock64(); clock64() - start < cycles;) {}"
            "}",
            "spin",
        )
        self.module.cuda.Device().synchronize()
        with self.module.cuda.Stream(non_blocking=True) as stream:
            yield lambda cycles: spin((1,), (1,), (np.int64(cycles),)), lambda: stream.done


@pytest.fixture(params=["torch-cuda", "cupy", "torch-cpu"])
def library(request):
    if request.param != "torch-cpu" and why_no_gpu():
        pytest.skip(why_no_gpu())
    return Cupy() if request.param == "cupy" else Torch(request.param.removeprefix("torch-"))


on_the_gpu = pytest.mark.parametrize("library", ["torch-cuda", "cupy"], indirect=True)


def laid_out(library, data, layout):
    if layout == "Fortran":
        return library.transposed(library.put(data.T))
    if layout == "strided":
        return library.put(np.repeat(data, 2, axis=1))[:, ::2]
    if layout == "offset":  # contiguous, but aligned only to one value
        return library.put(np.append(data[0, 0, 0, :1], data))[1:].reshape(data.shape)
    return library.put(data)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("layout", "kind"),
    [
        *((layout, "f4") for layout in ("C", "Fortran", "strided", "offset")),
        *((layout, kind) for layout in ("C", "Fortran") for kind in ("f2", "f8", "i2")),
    ],
)
def test_results_are_numpys_and_stay_on_the_device(library, name, layout, kind):
    data = DATA.astype(kind)
    series = laid_out(library, data, layout)
    found = [library.get(each) for each in results(name, series, mask=library.put(MASK))]
    assert_close(found, results(name, data, mask=MASK, device=library.device))
    assert np.array_equal(library.get(series), data)
    for result in found:
        assert result.dtype == ("f8" if result.ndim == 4 and kind == "f8" else "f4")
        assert result.flags.f_contiguous if layout == "Fortran" else result.flags.c_contiguous


@pytest.mark.parametrize("layout", ["C", "Fortran"])
def test_doubles_are_cleaned_as_scipy_does_and_keep_their_mean(library, layout):
    series, keep = laid_out(library, 1e9 + DATA.astype("f8"), layout), np.arange(36) % 7 != 3
    tables = {"confounds": library.put(CONFOUNDS), "keep_frames": library.put(keep)}
    found = library.get(plait.clean(series, band=(0, 0.15), tr=2, **tables))
    assert_same_series(found - 1e9, cleaned(DATA, CONFOUNDS, keep, band=(0, 0.15), tr=2), 1e-3)


def test_a_complex_series_is_denoised(library):
    data = (DATA + 1j * DATA[::-1]).astype("c8")
    found = library.get(plait.denoise(library.put(data), extent=3))
    assert_close([found], [plait.denoise(data, extent=3, device=library.device)])


def test_standardising_regions_and_a_report_work_from_the_device(library, tmp_path):
    atlas = np.arange(MASK.size).reshape(MASK.shape) % 3
    options = {"mask": MASK, "zscore": True, "smooth": 5, "voxel_size": (2, 3, 4)}
    z, regions = plait.reho(
        library.put(DATA), regions=library.put(atlas), report=tmp_path / "r.html", **options
    )
    expected = plait.reho(DATA, **options)
    assert_close([library.get(z)], [expected])
    means = [expected[MASK & (atlas == i)].mean() for i in (1, 2)]
    assert regions["mean"] == pytest.approx(means, abs=1e-5)
    assert "data:image/" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("layout", ["C", "Fortran", "strided"])
def test_neighbourhoods_stay_on_the_device(library, layout):
    options = {"radius": 1.5, "detrend": 1, "batch_size": 100}
    series = laid_out(library, DATA, layout)
    found = plait.neighbourhoods(series, mask=library.put(MASK), **options)
    expected = list(plait.neighbourhoods(DATA, mask=MASK, **options))
    assert len(expected) > 2
    for one, other in zip(found, expected, strict=True):
        assert np.array_equal(one.centres, other.centres)
        assert np.array_equal(library.get(one.valid), other.valid)
        assert_close([library.get(one.series)], [other.series])


@pytest.mark.parametrize("library", ["torch-cuda", "torch-cpu"], indirect=True)
def test_a_tensor_may_need_gradients_or_be_bfloat16(library):
    for series in library.put(DATA).requires_grad_(), library.put(DATA).bfloat16():
        assert_close([library.get(plait.reho(series))], [plait.reho(DATA)])


@on_the_gpu
@pytest.mark.parametrize(("layout", "copies"), [("C", 0), ("Fortran", 0), ("strided", 1)])
def test_contiguous_input_is_not_copied_by_its_library(library, layout, copies):
    series = laid_out(library, DATA, layout)
    assert round(library.peak_bytes(lambda: plait.reho(series)) / DATA.nbytes) == copies


@on_the_gpu
def test_the_cpu_is_refused_for_a_series_on_the_gpu(library):
    with pytest.raises(ValueError, match="on the GPU"):
        plait.reho(library.put(DATA), device="cpu")


@on_the_gpu
@pytest.mark.parametrize("name", ["reho", "pca", "clean", "neighbourhoods"])
@pytest.mark.parametrize("layout", ["C", "strided"])
def test_a_call_follows_the_work_in_the_current_stream(library, name, layout):
    def call(series):
        if name == "neighbourhoods":
            return [batch.series for batch in plait.neighbourhoods(series, batch_size=200)]
        return results(name, series)

    expected = [library.get(each) for each in call(library.put(DATA))]
    series = laid_out(library, DATA, layout)
    right, stale = library.put(DATA), library.put(DATA[::-1, ::-1])
    with library.other_stream() as (keep_busy, is_idle):
        # A first round loads kernels and fills pools, either of which may wait for the whole GPU.
        keep_busy(1)
        series[...] = stale
        call(series)
        keep_busy(CYCLES)
        series[...] = right
        assert not is_idle()
        assert_close([library.get(each) for each in call(series)], expected)
