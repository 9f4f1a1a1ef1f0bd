"""Computing on only the cores that other processes leave free.

Threads meet after every product, so one that has to share its core holds up all the others.
"""

import time

import psutil
import torch

_PERIOD = 0.25
"""Seconds between looks. The system counts time in hundredths."""
_NEARLY = 0.3
"""A core that others use less than this counts as free."""


class Cores:
    """Sets the calling thread's team, up to the size that torch had to begin with."""

    def __init__(self) -> None:
        self._most = torch.get_num_threads()
        self._last = time.monotonic(), _unclaimed()

    def adapt(self) -> None:
        then, before = self._last
        if (now := time.monotonic()) - then >= _PERIOD:
            self._last = now, (after := _unclaimed())
            self._use(max(1, min(self._most, int((after - before) / (now - then) + _NEARLY))))

    def restore(self) -> None:
        self._use(self._most)

    def _use(self, threads: int) -> None:
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)


def _unclaimed() -> float:
    """The seconds so far in which this process's cores were idle, or were its own."""
    cores, process = psutil.cpu_times(percpu=True), psutil.Process()
    # macOS has no affinity.
    ours = process.cpu_affinity() if hasattr(process, "cpu_affinity") else range(len(cores))
    # Containers may list only their own cores, numbered afresh.
    listed = cores if len(cores) <= len(ours) else [cores[core] for core in ours]
    idle = sum(core.idle + getattr(core, "iowait", 0) for core in listed)
    return idle + time.process_time()
