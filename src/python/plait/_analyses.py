"""The analyses.

Each returns its main result or, if keywords ask for more, a tuple: the main result, then those of
the function's own keywords, then `count`, `regions` and `summary`.
"""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

from ._arrays import belongs_to
from ._call import call
from ._files import columns_of
from ._options import Cleaning, Decoding, Denoising, Mapping, Table, Volume
from ._series import is_path


def analyse(name: str, series: Volume, **keywords: Any) -> Any:
    if not belongs_to(series, "dask.array", "Array"):
        return call(name, series, keywords)
    from ._blocks import call_in_blocks

    return call_in_blocks(name, series, keywords)


def label_table(labels: Table, runs: Table, blocks: Table) -> Table:
    beside = {
        name: column for name, column in (("run", runs), ("block", blocks)) if column is not None
    }
    if not is_path(labels) and columns_of(labels) is None:
        return {"label": labels, **beside}
    if beside:
        raise ValueError("a table of labels holds the runs and blocks too; give them in one way")
    return labels


def reho(series: Volume, *, min_neighbours: int = 1, **options: Unpack[Mapping]) -> Any:
    """Regional homogeneity: Kendall's W of each voxel's neighbours, corrected for ties.

    A voxel with fewer than `min_neighbours` gets 0. The neighbourhood is 27 voxels unless
    `neighbours`, `radius`, `radius_mm` or `box` is given. `count=True` also returns its size.
    """
    return analyse("reho", series, min_neighbours=min_neighbours, **options)


def correlation(series: Volume, *, pairwise: bool = False, **options: Unpack[Mapping]) -> Any:
    """The mean Pearson r of each voxel with its neighbours or, if `pairwise`, of all pairs."""
    return analyse("correlation", series, pairwise=pairwise, **options)


def pca(
    series: Volume,
    *,
    component: bool = False,
    scale: Literal["unit", "none"] = "unit",
    **options: Unpack[Mapping],
) -> Any:
    """The first principal component's share of each neighbourhood's variance.

    With `component`, returns (share, the component's time series). Each series loses its mean and,
    unless `scale` is "none", is scaled to unit length.
    """
    return analyse("pca", series, component=component, scale=scale, **options)


def denoise(
    series: Volume,
    *,
    extent: int | Sequence[int] | None = None,
    estimator: Literal["exp2", "exp1", "median"] | None = None,
    known_noise: float | Volume = None,
    keep: int | None = None,
    noise: bool = False,
    rank: bool = False,
    **options: Unpack[Denoising],
) -> Any:
    """The real or complex series without its thermal noise, by MP-PCA.

    The patch is a box of `extent`, by default the smallest odd cube with as many voxels as time
    points, up to 7. The cut comes from `estimator` (by default "exp2"), from `known_noise` (a level
    or a map), or is to `keep` so many components. `noise` and `rank` also return those maps.

    MRtrix's developers state that US patent 10698065 restricts commercial use of exp1 and exp2.
    """
    cut = {"estimator": estimator, "known_noise": known_noise, "keep": keep}
    return analyse("denoise", series, extent=extent, noise=noise, rank=rank, **cut, **options)


def searchlight(
    series: Volume,
    labels: Table,
    runs: Table = None,
    *,
    blocks: Table = None,
    classifier: Literal["ridge", "lda", "bayes"] = "ridge",
    alpha: float = 1,
    shrinkage: float = 0.1,
    permutations: int = 0,
    seed: int = 1,
    block_column: str | None = None,
    **options: Unpack[Decoding],
) -> Any:
    """Balanced accuracy of each neighbourhood, leaving one run out at a time.

    `labels` is a table with the columns label and run, or has a label for each volume, as `runs`
    and `blocks` then do. With `permutations`, returns (accuracy, family-wise corrected p).
    """
    return analyse(
        "searchlight",
        series,
        labels=label_table(labels, runs, blocks),
        classifier=classifier,
        alpha=alpha,
        shrinkage=shrinkage,
        permutations=permutations,
        seed=seed,
        block_column=block_column,
        **options,
    )


def rsa(
    series: Volume,
    labels: Table,
    model: Table,
    runs: Table = None,
    *,
    dissimilarities: bool = False,
    **options: Unpack[Decoding],
) -> Any:
    """Spearman's rho between each neighbourhood's dissimilarities of the classes and a model's.

    `labels` is as for `searchlight`. `model` is square: named by its columns, or in the order of
    the sorted classes. With `dissimilarities`, returns (rho, a frame for each pair of classes).
    """
    table = label_table(labels, runs, None)
    return analyse(
        "rsa", series, labels=table, model=model, dissimilarities=dissimilarities, **options
    )


def clean(series: Volume, **options: Unpack[Cleaning]) -> Any:
    """The kept frames after detrending, filtering and regressing confounds, each run on its own."""
    return analyse("clean", series, **options)
