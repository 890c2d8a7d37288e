"""Running the plait command, for the Python tests."""

import functools
import os
import subprocess
import sys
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


def peak_bytes(*arguments):
    """Through a small parent, since a child's peak starts from its parent's."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1024 * int(plait(*arguments, prefix=[sys.executable, "-c", script]).stdout)


@functools.cache
def why_no_gpu():
    line = plait("info").stdout.splitlines()[-1]
    return line.partition("none: ")[2]


def load(path):
    return np.load(path) if str(path).endswith(".npy") else nibabel.load(path).get_fdata()


def save(path, data):
    """Returns the path, as an argument for the command."""
    if path.suffix == ".npy":
        np.save(path, data)
    else:
        nibabel.save(nibabel.Nifti1Image(data, np.eye(4)), path)
    return path


def save_table(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def shared_reference():
    """The outside definitions of the analyses, as a module."""
    sys.path.insert(0, str(SHARED / "reference"))
    sys.dont_write_bytecode = True
    import reference

    return reference
