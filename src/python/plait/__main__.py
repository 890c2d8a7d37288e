"""The plait command, as `python -m plait`."""

import argparse
import signal
import sys

from . import _core
from ._cohort import run_on_dask


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser("plait", add_help=False, allow_abbrev=False)
    parser.add_argument("--scheduler")
    given, rest = parser.parse_known_args(words)
    if given.scheduler is None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return _core.run_command(["plait", *words])
    try:
        run_on_dask(rest, given.scheduler, lambda line: print(line, file=sys.stderr))
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"plait: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
