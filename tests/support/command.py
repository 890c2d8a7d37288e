"""Running the plait command, for the Python tests."""

import functools
import os
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PLAIT_PROGRAM", ROOT / "build/plait")).resolve()
SHARED = Path(os.environ.get("PLAIT_SHARED", ROOT / "../shared")).resolve()

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside data is not there")


def plait(*arguments, status=0, prefix=(), **options):
    """Runs the command and checks how it ended."""
    words = [str(word) for word in (*prefix, PROGRAM, *arguments)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == status, done.stderr
    return done


@functools.cache
def why_no_gpu():
    line = plait("info").stdout.splitlines()[-1]
    return line.partition("none: ")[2]


def load(path):
    return np.load(path) if str(path).endswith(".npy") else nibabel.load(path).get_fdata()
