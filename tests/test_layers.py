"""Includes go one way, as docs/architecture.md says."""

import re

import pytest
from command import ROOT

# What each layer may use, besides itself.
LAYERS = {
    "plait/runtime": [],
    "plait/patterns": ["plait/runtime"],
    "plait/kernel": ["plait/runtime"],
    "plait/io": [],
    "plait/report": ["plait/io"],
    "plait/local": ["plait/runtime", "plait/patterns", "plait/kernel", "plait/io"],
    "plait/flow": ["plait/runtime", "plait/patterns", "plait/kernel", "plait/io"],
    "plait/plait": ["plait"],
    "cli": ["plait"],
    "python": ["plait", "cli"],
}
# Within these, a part uses only those before it. "" is the rest of the folder's own files.
PARTS = {
    "plait/local": [
        *["", "design", "matrix", "slab", "cleaning", "sweep", "ranks", "patch"],
        *["reho", "correlation", "components", "decoding", "residuals", "custom", "phantom"],
        *["results", "jobs", "cohort", "no_cuda"],
    ],
    "plait/flow": ["grid", "gas"],
}
SOURCES = {
    str(path.relative_to(ROOT / "src")): path.read_text()
    for path in sorted((ROOT / "src").rglob("*"))
    if path.suffix in (".cpp", ".hpp", ".cu", ".cuh")
}


def within(name, layer):
    return re.match(rf"{layer}[/.]", name)


def may_include(name, included):
    (layer,) = (layer for layer in LAYERS if within(name, layer))
    if not within(included, layer):
        return any(within(included, other) for other in LAYERS[layer])

    def rank(file):
        parts = PARTS.get(layer, [""])
        part, separator = re.match(r"(\w+)(.)", file[len(layer) + 1 :] + ".").groups()
        return parts.index(part if layer in PARTS and (separator == "/" or part in parts) else "")

    return rank(included) <= rank(name)


def test_no_file_includes_a_later_layer():
    includes = [
        (name, included)
        for name, text in SOURCES.items()
        for included in re.findall(r'#include ["<]((?:plait|cli|python|\.\.)/.*)[">]', text)
    ]
    assert len(includes) > 500
    assert [pair for pair in includes if not may_include(*pair)] == []


@pytest.mark.parametrize(
    ("name", "included"),
    [
        ("plait/io/file.cpp", "plait/runtime/box.hpp"),
        ("plait/flow/gas/run.cpp", "plait/local/series.hpp"),
        ("plait/flow/grid/tree.cpp", "plait/flow/gas/gas.hpp"),
        ("plait/local/sweep/feed.cpp", "plait/local/reho/reho.hpp"),
        ("plait/local/maps.cpp", "plait/local/sweep/sweep.hpp"),
        ("plait/runtime/core.cpp", "../io/file.hpp"),
        ("cli/info.cpp", "python/jobs.hpp"),
    ],
)
def test_a_wrong_include_would_be_found(name, included):
    assert not may_include(name, included)


def test_only_the_runtime_makes_threads_streams_events_and_device_memory():
    making = r"std::(j?thread|async)\b|tbb::|cuda(Malloc|StreamCreate|EventCreate|GraphCreate)"
    makers = [name for name, text in SOURCES.items() if re.search(making, text)]
    assert makers
    assert [name for name in makers if not within(name, "plait/runtime")] == []
