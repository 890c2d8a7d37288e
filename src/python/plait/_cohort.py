"""A cohort, on this machine or on a Dask cluster. Both run the command."""

import contextlib
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from . import _options

SHARDS_FOR_EACH_WORKER = 4  # so that a slow worker, or a lost one, holds up little
log = logging.getLogger("plait")


def run_command(words: list[str], folder: str) -> subprocess.CompletedProcess[str]:
    """In a process of its own, which ends if this one does."""
    home = str(Path(__file__).parent.parent)
    start = "import ctypes, runpy, signal, sys; ctypes.CDLL(None).prctl(1, signal.SIGTERM); "
    start += "sys.path.append(sys.argv.pop(1)); runpy.run_module('plait', run_name='__main__')"
    return subprocess.run(
        [sys.executable, "-P", "-c", start, home, *words],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def checked(done: subprocess.CompletedProcess[str]) -> subprocess.CompletedProcess[str]:
    if done.returncode != 0:
        lines = [line for line in done.stderr.splitlines() if " voxels used, " not in line]
        text = "\n".join(line.removeprefix("plait: ") for line in lines)
        raise (ValueError if done.returncode == 2 else RuntimeError)(
            text or "the command was killed"
        )
    return done


def run_on_dask(words: list[str], scheduler: Any, tell: Callable[[str], object]) -> None:
    """`scheduler` is an address or a client. Workers must see the files under the same paths."""
    try:
        import distributed
    except ImportError as error:
        raise ImportError("a scheduler needs Dask: pip install 'plait[dask]'") from error
    if {word.split("=")[0] for word in words} & {"--shard", "--only", "--trace"}:
        raise ValueError("a scheduler goes with none of --shard, --only and --trace")
    folder = os.getcwd()
    scans = len(checked(run_command([*words, "--only", "list"], folder)).stdout.splitlines())
    dask: Any = distributed
    is_client = isinstance(scheduler, dask.Client)
    failures = []
    with contextlib.nullcontext(scheduler) if is_client else dask.Client(scheduler) as client:
        client.wait_for_workers(1)
        workers = sum(client.nthreads().values())
        # A shard is a few scans, so that their reading and computing overlap.
        shards = min(scans, max(SHARDS_FOR_EACH_WORKER * workers, scans // 32))
        jobs = [[*words, "--only", "scans", "--shard", f"{i}/{shards}"] for i in range(shards)]
        futures = client.map(run_command, jobs, folder=folder, pure=False)
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                for line in checked(future.result()).stderr.splitlines()[:-1]:
                    tell(line)
            except Exception as error:  # whatever befell one shard, the rest go on
                failures.append(str(error))
    for line in checked(run_command([*words, "--only", "summary"], folder)).stderr.splitlines():
        tell(line)
    if failures:
        raise RuntimeError("\n".join(failures))


def cohort(
    analysis: Literal["reho", "correlation", "pca", "searchlight", "rsa"],
    scans: _options.Path,
    folder: _options.Path,
    *,
    scheduler: Any = None,
    **options: Any,
) -> Path:
    """Runs `plait cohort` and returns the path of its summary table.

    `scans` is a BIDS derivatives folder or a file that lists scans. `options` are the command's,
    such as `space="T1w"`, `band=(0.01, 0.08)` or `report=True`. `scheduler` is a Dask client or
    address. If scans fail, the rest are done and a RuntimeError then names them.
    """
    words = ["cohort", analysis, os.path.abspath(scans), os.path.abspath(folder)]
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is True and name == "detrend":
            words.append(f"{option}=1")
        elif value is True:
            words.append(option)
        elif isinstance(value, list | tuple):
            words.append(f"{option}={','.join(str(0 if part is None else part) for part in value)}")
        elif value is not None and value is not False:
            words.append(f"{option}={value}")
    if scheduler is None:
        log.info("%s", checked(run_command(words, os.getcwd())).stderr)
    else:
        run_on_dask(words, scheduler, log.info)
    return Path(folder) / f"stat-{analysis}_summary.tsv"
