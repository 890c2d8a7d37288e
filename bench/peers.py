"""Prints the seconds that a peer takes for ReHo of a volume like the reference volume.

peers.py scipy | peers.py pytorch RADIUS

Both are given their best memory order, and neither corrects for ties or edges.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable

SIDE, LENGTH = 61, 1000


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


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
    corners = [
        corner
        for corner in itertools.product(range(2 * reach + 1), repeat=3)
        if sum((index - reach) ** 2 for index in corner) <= radius**2
    ]

    def reho() -> object:
        ranks = torch.empty_like(data).scatter_(-1, data.argsort(dim=-1), positions)
        sums = torch.zeros(inner, inner, inner, LENGTH, device="cuda")
        for x, y, z in corners:
            sums += ranks[x : x + inner, y : y + inner, z : z + inner]
        return (12 * sums.square().sum(-1) / (len(corners) ** 2 * (LENGTH**3 - LENGTH))).cpu()

    return median_seconds(reho, 5)


if __name__ == "__main__":
    try:
        print(scipy_seconds() if sys.argv[1] == "scipy" else pytorch_seconds(float(sys.argv[2])))
    except ImportError as error:
        sys.exit(str(error))
