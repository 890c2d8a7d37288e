"""Watching the processes that tests start."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.002)
    return value


@contextlib.contextmanager
def started(*words, **options):
    """A process that heeds Ctrl-C, and does not outlive the test."""
    with subprocess.Popen(
        [str(word) for word in words],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) / os.sysconf("SC_CLK_TCK")


def interrupt_when_busy(process):
    """Returns the exit status, which must come soon."""
    before = cpu_seconds(process)
    wait_until(lambda: process.poll() is not None or cpu_seconds(process) > before + 0.4)
    process.send_signal(signal.SIGINT)
    return process.wait(timeout=10)


def package_environment():
    """For a Python that is to import the same plait as this one."""
    import plait

    paths = [str(Path(plait.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
