"""Dask arrays, and a cluster of local processes."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from by_hand import drifting
from calls import CALLS, DATA, MASK, assert_close, results
from command import plait as command
from processes import package_environment, wait_until
from study import add_subjects, assert_same_maps, recorded, statuses

import plait

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

SPOILT = DATA.copy()
SPOILT[3, 3, 2:], SPOILT[4, 1, 3, 5] = 9, np.nan
UNEVEN = ((1, 3, 4, 1), (5, 2), (3, 3), (30, 6))
PARTIAL = MASK & (np.arange(9) < 4)[:, None, None]  # which leaves some blocks empty


def assert_as_unsplit(name, data, chunks, **options):
    lazy = results(name, da.from_array(data, chunks), **options)
    assert all(isinstance(result, da.Array) for result in lazy)
    found = dask.compute(*lazy, scheduler="synchronous")
    expected = results(name, data, **options)
    for promised, one, other in zip(lazy, found, expected, strict=True):
        assert promised.dtype == one.dtype == other.dtype
        assert promised.shape == other.shape
        assert np.array_equal(np.isnan(one), np.isnan(other))
    assert_close(map(np.nan_to_num, found), map(np.nan_to_num, expected))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("mask", [None, PARTIAL], ids=["whole", "masked"])
def test_uneven_chunks_give_the_unsplit_results(name, mask):
    assert_as_unsplit(name, SPOILT, UNEVEN, mask=mask)


@pytest.mark.parametrize("name", CALLS)
def test_chunks_of_one_voxel_give_the_unsplit_results(name):
    assert_as_unsplit(name, SPOILT[:7, :5, 2:5].astype("f8"), (1, 1, 1, -1))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("reho", {"zscore": True, "min_neighbours": 9, "mask": MASK}),
        ("reho", {"box": None, "radius_mm": 6, "voxel_size": (2, 3, 4), "count": False}),
        ("correlation", {"smooth": 6, "voxel_size": (2, 3, 6), "mask": PARTIAL}),
        ("pca", {"zscore": True, "smooth": 4, "voxel_size": 2, "band": (0, 0.1), "tr": 2}),
        ("searchlight", {"zscore": True, "mask": MASK, "centres": PARTIAL, "classifier": "lda"}),
        ("denoise", {"extent": None}),
        ("denoise", {"extent": (7, 3, 5), "mask": MASK}),
        ("denoise", {"extent": None, "radius": 2}),
        ("denoise", {"known_noise": np.random.default_rng(0).uniform(3, 7, MASK.shape)}),
        ("clean", {"dummy_scans": 3, "run_lengths": (20, 16)}),
    ],
    ids=lambda value: value if isinstance(value, str) else ",".join(value),
)
def test_options_give_the_unsplit_results(name, options):
    assert_as_unsplit(name, SPOILT, (2, 4, 3, -1), **options)


def test_p_comes_from_the_whole_maps_permutations():
    data = DATA.copy()
    data[:4, :3, :3] += np.random.default_rng(0).normal(0, 4, (4, 3, 3, 4))[..., np.arange(36) % 4]
    p = results("searchlight", da.from_array(data, UNEVEN))[1].compute(scheduler="synchronous")
    assert len(np.unique(p)) > 5
    assert np.array_equal(p, results("searchlight", data)[1])


def test_nothing_is_computed_until_asked_and_a_mask_may_be_lazy_too():
    seen = []

    def note(block):
        seen.append(block.shape)
        return block

    series, mask = (da.from_array(x, 4).map_blocks(note, meta=x) for x in (DATA, PARTIAL))
    w = plait.reho(series, mask=mask)
    assert seen == []
    assert np.array_equal(w.compute(scheduler="threads"), plait.reho(DATA, mask=PARTIAL))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"summary": True}, "summary"),
        ({"regions": MASK}, "regions"),
        ({"mask": "mask.nii"}, "mask is an array"),
        ({"mask": np.zeros(MASK.shape)}, "empty"),
        ({"detrend": 21}, "order"),
        ({"smooth": 3}, "voxel_size"),
    ],
)
def test_a_bad_argument_raises_at_once(options, cause):
    with pytest.raises(ValueError, match=cause):
        plait.reho(da.from_array(DATA, 4), **options)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def kill_a_busy_worker(client, process_ids):
    """Returns its address."""
    address = wait_until(lambda: [at for at, tasks in client.processing().items() if tasks])[0]
    os.kill(process_ids[address], signal.SIGKILL)
    return address


def workers_of(client):
    client.wait_for_workers(2, timeout=60)
    return client.run(os.getpid)


def test_an_array_survives_the_death_of_a_worker(client):
    data, workers = drifting((14, 12, 10, 80)), workers_of(client)
    options = {"extent": 5, "threads": 1, "device": "cpu"}
    lazy = plait.denoise(da.from_array(data, (4, 4, 5, -1)), **options)
    blocks = client.compute(list(lazy.to_delayed().flat))
    wait_until(lambda: any(block.done() for block in blocks))
    dead = kill_a_busy_worker(client, workers)
    assert not all(block.done() for block in blocks)
    assert_close([client.compute(lazy).result(timeout=120)], [plait.denoise(data, **options)])
    assert dead not in client.nthreads()


@pytest.mark.parametrize("through", ["command", "function"])
def test_a_cohort_survives_the_death_of_a_worker(through, client, tmp_path):
    root, out, workers = tmp_path / "in", tmp_path / "out", workers_of(client)
    add_subjects(root, 6)
    options = ["--band", "0.01,0.1", "--columns", "csf"]
    address = client.scheduler.address
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run():
        if through == "function":
            return plait.cohort(
                "reho", root, out, scheduler=address, band=(0.01, 0.1), columns="csf"
            )
        words = ["cohort", "reho", "in", "out", *options, "--scheduler", address]
        return command(*words, cwd=tmp_path, env=package_environment() | {"PATH": path})

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        wait_until(lambda: "done" in recorded(out) or (running.done() and running.result()))
        dead = kill_a_busy_worker(client, workers)
        assert recorded(out).count("done") < 6
        running.result()
    assert dead not in client.nthreads()
    assert statuses(out) == ["done"] * 6
    command("cohort", "reho", root, tmp_path / "alone", *options)
    assert_same_maps(out, tmp_path / "alone")


def test_a_bad_scan_on_a_cluster_is_named_once_the_rest_are_done(client, tmp_path):
    add_subjects(tmp_path / "in", 3)[1].write_text("no image")
    with pytest.raises(RuntimeError, match="sub-01"):
        plait.cohort("reho", tmp_path / "in", tmp_path / "out", scheduler=client.scheduler.address)
    assert statuses(tmp_path / "out") == ["done", "failed", "done"]


def test_a_cohort_runs_on_a_client_that_is_not_the_default_and_leaves_it_open(client, tmp_path):
    add_subjects(tmp_path / "in", 2)
    plait.cohort("reho", tmp_path / "in", tmp_path / "out", scheduler=client)
    assert statuses(tmp_path / "out") == ["done", "done"]
    assert client.status == "running"
