"""Prints the seconds that a peer takes on a volume like the reference volume.

peers.py scipy | pytorch RADIUS   ReHo, in their best memory order, ignoring ties and edges
peers.py gram                     the Gram matrices of 81 neighbours, on the GPU
peers.py top-eigenpair | nilearn  PCA or the searchlight for one voxel with 81, on one thread
peers.py clean-img | plait-clean 0|1   cleaning without or with a filter, on all cores
peers.py plait-reho 0|1           ReHo through plait's Python package, on the CPU or the GPU
peers.py plait-calls FOLDER DEVICE COMMAND...   likewise each command, on the survey's files
"""

import ast
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

SIDE, LENGTH = 61, 1000


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def sphere(radius: float) -> list[tuple[int, ...]]:
    """Its voxels, from the corner of the box around it."""
    reach = int(radius)
    box = itertools.product(range(2 * reach + 1), repeat=3)
    return [at for at in box if sum((index - reach) ** 2 for index in at) <= radius**2]


def scipy_seconds() -> float:
    import numpy as np
    from scipy.ndimage import uniform_filter
    from scipy.stats import rankdata

    noise = np.random.default_rng(1).standard_normal((SIDE, SIDE, SIDE, LENGTH), np.float32)
    data = 1000 + 32 * noise

    def reho() -> object:
        ranks = np.empty_like(data)
        for plane in range(SIDE):  # faster than one call, whose temporaries take 10 GB
            ranks[plane] = rankdata(data[plane], axis=-1) - (LENGTH + 1) / 2
        means = uniform_filter(ranks, (3, 3, 3, 1), mode="constant")
        return 12 * np.einsum("...t,...t", means, means) / (LENGTH**3 - LENGTH)

    return median_seconds(reho, 1)


def pytorch_seconds(radius: float) -> float:
    import torch

    data = 1000 + 32 * torch.randn(SIDE, SIDE, SIDE, LENGTH, device="cuda")
    positions = (torch.arange(LENGTH, device="cuda") - (LENGTH - 1) / 2).expand_as(data)
    reach = int(radius)
    inner = SIDE - 2 * reach
    corners = sphere(radius)

    def reho() -> object:
        ranks = torch.empty_like(data).scatter_(-1, data.argsort(dim=-1), positions)
        sums = torch.zeros(inner, inner, inner, LENGTH, device="cuda")
        for x, y, z in corners:
            sums += ranks[x : x + inner, y : y + inner, z : z + inner]
        return (12 * sums.square().sum(-1) / (len(corners) ** 2 * (LENGTH**3 - LENGTH))).cpu()

    return median_seconds(reho, 5)


def gram_seconds() -> float:
    import torch

    data = torch.randn(SIDE**3, LENGTH, device="cuda")
    steps = torch.tensor([x + SIDE * (y + SIDE * z) for x, y, z in sphere(2.5)], device="cuda")

    def grams() -> None:
        for centres in torch.arange(SIDE**3, device="cuda").split(8192):
            patches = data[(centres[:, None] + steps) % SIDE**3]
            torch.bmm(patches, patches.mT)
        torch.cuda.synchronize()

    return median_seconds(grams, 3)


def top_eigenpair_seconds() -> float:
    import numpy as np
    from scipy.linalg import eigh

    side = 12
    data = np.random.default_rng(1).standard_normal((side**3, LENGTH), np.float32)
    steps = np.array([x + side * (y + side * z) for x, y, z in sphere(2.5)])
    centres = side**3 - int(steps.max())

    def components() -> None:
        for centre in range(centres):
            patch = data[centre + steps]
            _, vector = eigh(patch @ patch.T, subset_by_index=(80, 80), check_finite=False)
            np.matmul(vector.T, patch)

    return median_seconds(components, 3) / centres


def nilearn_seconds() -> float:
    import numpy as np
    from nibabel.nifti1 import Nifti1Image
    from nilearn.decoding import SearchLight
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import LeaveOneGroupOut

    data = np.random.default_rng(1).standard_normal((10, 10, 10, LENGTH), np.float32)
    centres = np.pad(np.ones((6, 6, 6), np.uint8), 2)
    image: Callable[..., object] = Nifti1Image
    searchlight = SearchLight(
        image(np.ones_like(centres), np.eye(4)),
        image(centres, np.eye(4)),
        radius=2.5,
        estimator=RidgeClassifier(),
        cv=LeaveOneGroupOut(),
    )
    times = np.arange(LENGTH)
    volumes, labels, runs = image(data, np.eye(4)), times // 10 % 2, times // 100
    return median_seconds(lambda: searchlight.fit(volumes, labels, runs), 1) / 6**3


def cleaning_seconds(own: bool, filters: float) -> float:
    import numpy as np
    from nibabel.nifti1 import Nifti1Image

    random = np.random.default_rng(1)
    data = 1000 + random.standard_normal((LENGTH, 40, 40, 40), np.float32).T
    image, confounds = Nifti1Image(data, np.eye(4)), random.standard_normal((LENGTH, 36))
    low, high = (0.01, 0.08) if filters else (None, None)
    if own:
        import plait

        band = (low, high) if filters else None
        return median_seconds(
            lambda: plait.clean(
                image, detrend=1, confounds=confounds, band=band, tr=2, device="cpu"
            ),
            5,
        )
    from nilearn.image import clean_img

    options: dict[str, Any] = {"high_pass": low, "low_pass": high, "t_r": 2, "standardize": None}
    return median_seconds(lambda: clean_img(image, confounds=confounds, **options), 1)


def package_seconds(on_gpu: float) -> float:
    import numpy as np

    import plait

    with tempfile.TemporaryDirectory() as folder:
        words = [Path(__file__).with_name("plait"), "phantom", f"{folder}/volume.npy"]
        options = ["--pattern=mixed", f"--shape={SIDE},{SIDE},{SIDE},{LENGTH}", "--quiet"]
        subprocess.run([*map(str, words), *options], check=True)
        data: Any = np.asfortranarray(np.load(f"{folder}/volume.npy"))
    if on_gpu:
        import torch

        data = torch.from_numpy(data).cuda()
    return median_seconds(lambda: plait.reho(data, device="gpu" if on_gpu else "cpu"), 11)


def print_calls(folder: str, device: str, *commands: str) -> None:
    import nibabel
    import numpy as np

    import plait

    def load(path: str) -> Any:
        image: Any = nibabel.load(path, mmap=False)
        return np.asanyarray(image.dataobj)

    def value_of(option: str, word: str) -> Any:
        return load(word) if option == "--mask" else word if "/" in word else ast.literal_eval(word)

    series = load(f"{folder}/series.nii")
    for name, *words in map(str.split, commands):
        options = {o[2:]: value_of(o, w) for o, w in zip(words[::2], words[1::2], strict=True)}
        call = partial(getattr(plait, name), series, device=device, progress=False, **options)
        first = median_seconds(call, 1)
        print(first if first > 2 else median_seconds(call, 3 if first < 0.5 else 1))


PEERS: dict[str, Callable[..., float]] = {
    "scipy": scipy_seconds,
    "pytorch": pytorch_seconds,
    "gram": gram_seconds,
    "top-eigenpair": top_eigenpair_seconds,
    "nilearn": nilearn_seconds,
    "clean-img": partial(cleaning_seconds, False),
    "plait-clean": partial(cleaning_seconds, True),
    "plait-reho": package_seconds,
}

if __name__ == "__main__":
    if sys.argv[1] in ("top-eigenpair", "nilearn"):
        os.environ["OMP_NUM_THREADS"] = "1"
    try:
        if sys.argv[1] == "plait-calls":
            print_calls(*sys.argv[2:])
        else:
            print(PEERS[sys.argv[1]](*map(float, sys.argv[2:])))
    except ImportError as error:
        sys.exit(str(error))
