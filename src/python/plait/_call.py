"""One call of an analysis."""

import logging
import numbers
import re
import reprlib
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from ._arrays import NumpyArrays, to_numpy
from ._files import UnnamedFiles, columns_of
from ._options import Volume
from ._progress import ProgressBar
from ._series import Series, is_image, is_path

# Results that a keyword of the same name asks for, in the order in which they are returned.
EXTRAS = ("component", "noise", "rank", "p", "dissimilarities", "count", "regions")
log = logging.getLogger("plait")


@dataclass(frozen=True)
class Summary:
    """What a call did; `summary=True` returns it last."""

    used: int  # voxels
    dropped: int  # as constant or not finite
    left_out: int  # for too few neighbours
    frames_kept: int
    degrees_of_freedom: int | None  # if the series was cleaned
    device: str
    notes: list[str]
    null_maxima: list[float] = field(repr=False)  # each permutation's highest accuracy


def tidy(keywords: dict[str, Any]) -> dict[str, Any]:
    """With the short forms written out, and without what is None."""
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in keywords.items()
        if value is not None
    }
    for name in ("box", "extent", "voxel_size"):
        if isinstance(given.get(name), numbers.Real):
            given[name] = [given[name]] * 3
    for name in ("columns", "classes"):
        if name in given:
            words = given[name]
            given[name] = words.split(",") if isinstance(words, str) else list(map(str, words))
    if isinstance(given.get("detrend"), bool):  # as nilearn has it
        given["detrend"] = 1 if given["detrend"] else None
    if isinstance(given.get("dummy_scans"), str) and given["dummy_scans"] == "auto":
        given.update(dummy_scans=None, find_dummy_scans=True)
    if not isinstance(given.get("known_noise", 0), numbers.Real):
        given["noise_map"] = given.pop("known_noise")
    return given


def describe(name: str, keywords: dict[str, Any]) -> str:
    def text(value: object) -> str:
        if hasattr(value, "shape"):
            return f"<{type(value).__name__}>"
        return repr(str(value)) if is_path(value) else reprlib.repr(value)

    return f"plait.{name}({', '.join(f'{key}={text(value)}' for key, value in keywords.items())})"


def store_inputs(keywords: dict[str, Any], files: UnnamedFiles) -> None:
    """Replaces volumes and tables by paths."""
    for name in keywords.keys() & {"mask", "centres", "regions", "noise_map"}:
        keywords[name] = files.volume(name.replace("noise_map", "known_noise"), keywords[name])
    for name in keywords.keys() & {"keep_frames", "drop_frames", "labels", "model"}:
        keywords[name] = files.table(name, keywords[name])
    if (tables := keywords.get("confounds")) is not None:
        several = isinstance(tables, list | tuple) and all(
            is_path(table) or columns_of(table) is not None or np.ndim(table) == 2
            for table in tables
        )
        keywords["confounds"] = [
            files.table("confounds", table) for table in (tables if several else [tables])
        ]


def in_python_terms(error: Exception, files: UnnamedFiles) -> None:
    def keyword(option: re.Match[str]) -> str:
        return option[1].replace("-", "_")

    text = re.sub(r"/proc/self/fd/\d+", lambda path: files.names.get(path[0], path[0]), str(error))
    error.args = (re.sub(r"(?<!\S)--([a-z][a-z-]*)", keyword, text),)


def read_regions(text: str) -> dict[str, Any]:
    names, *rows = (line.replace("n/a", "nan").split("\t") for line in text.splitlines())
    return {
        name: np.array(column).astype(float if name in ("coverage", "mean") else int)
        for name, column in zip(names, zip(*rows, strict=True), strict=True)
    }


def run(
    name: str, series: Series, keywords: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The results by name, not yet wrapped, and the facts of the run."""
    given = tidy(keywords)
    if "report" in given:
        given["call"] = describe(name, given)
    wanted = given.pop("progress", True)
    bar = ProgressBar(wanted is True)
    masks = {
        key: series.inside(to_numpy(given.pop(key)), key)
        for key in given.keys() & {"mask", "centres"}
        if series.array is not None and not is_path(given[key]) and not is_image(given[key])
    }
    results: dict[str, Any] = {}

    def allocate(output: str, shape: list[int], time_fastest: bool, is_complex: bool) -> object:
        arrays = series.arrays if len(shape) != 3 else NumpyArrays()
        bits = (64 if series.wide and len(shape) != 3 else 32) * (2 if is_complex else 1)
        dtype = f"{'complex' if is_complex else 'float'}{bits}"
        results[output] = arrays.empty(shape, dtype, time_fastest)
        return arrays.export(results[output])

    with UnnamedFiles() as files, series.arrays.current():
        store_inputs(given, files)
        try:
            facts = _core.analyse(
                name,
                given | series.keywords,
                None if series.array is None else series.arrays.export(series.array),
                masks.get("mask"),
                masks.get("centres"),
                allocate,
                wanted if callable(wanted) else bar,
            )
        except (ValueError, MemoryError) as error:
            in_python_terms(error, files)
            raise
        finally:
            bar.clear()
    return results, facts


def call(name: str, volume: Volume, keywords: dict[str, Any]) -> Any:
    with_summary = keywords.pop("summary", False)
    series = Series(volume)
    results, facts = run(name, series, keywords)
    for line in (facts["text"], *facts["notes"]):
        log.info("%s", line)
    for line in facts["warnings"]:
        warnings.warn(line, stacklevel=4)
    results = {
        output: series.wrap(result, keywords.get("tr")) for output, result in results.items()
    }
    if "regions" in facts["texts"]:
        results["regions"] = read_regions(facts["texts"]["regions"])
    values = in_order(results)
    if with_summary:
        values.append(Summary(**{key: facts[key] for key in Summary.__dataclass_fields__}))
    return values[0] if len(values) == 1 else tuple(values)


def in_order(results: dict[str, Any]) -> list[Any]:
    return [results[output] for output in ("main", *EXTRAS) if output in results]
