import sys
import time


class ProgressBar:
    """Appears in a terminal or a notebook, once a call has taken half a second."""

    def __init__(self, wanted: bool) -> None:
        self.wanted, self.drawn = wanted, False
        self.next_draw = time.monotonic() + 0.5

    def __call__(self, stage: str, share: float) -> None:
        if not self.wanted or time.monotonic() < self.next_draw or sys.stderr is None:
            return
        self.next_draw = time.monotonic() + 0.1
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            bar = "#" * int(30 * share)
            print(f"\r{stage:<9} [{bar:<30}] {share:4.0%}", end="", file=sys.stderr, flush=True)
            self.drawn = True

    def clear(self) -> None:
        if self.drawn:
            print("\r" + " " * 47 + "\r", end="", file=sys.stderr, flush=True)
