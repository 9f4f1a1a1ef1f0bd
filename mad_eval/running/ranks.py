"""The processes of one `accelerate launch` or `torchrun`."""

import atexit
import ctypes
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

lazy import torch.distributed as distributed

from mad_eval.errors import MadError


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> Ranks:
        """Meet the other processes, if a launcher started any."""
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            return cls()
        return cls(distributed.get_rank(_group()), distributed.get_world_size(_group()))

    def gather[T](self, value: T) -> list[T]:
        """Every rank's `value`, once all have got here."""
        if self.size == 1:
            return [value]
        values = [value] * self.size
        try:
            # No signal handler runs during a blocking collective, and this wait can take hours.
            arrival = distributed.barrier(_group(), async_op=True)
            while not arrival.is_completed():
                time.sleep(0.02)
            arrival.wait()
            distributed.all_gather_object(values, value, group=_group())
        except RuntimeError as error:
            raise MadError(f"process {self.rank}: another process of the run stopped") from error
        except BaseException:
            # Freeing a group waits for its barrier, which would keep a stopped process alive.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(_group()))
            raise
        return values


@cache
def _group() -> Any:
    # Only Python objects pass between ranks, and one may wait days for the slowest.
    options: dict[str, Any] = {"backend": "gloo", "timeout": timedelta(days=14)}
    if not distributed.is_initialized():
        distributed.init_process_group(**options)
    group = distributed.new_group(**options)
    atexit.register(_leave)
    return group


def _leave() -> None:
    """Join gloo's threads, which end with the last reference to their group.

    One that frees a tensor while Python shuts down aborts the process (pytorch/pytorch#179291).
    """
    # The program that called us may have destroyed every group already.
    with suppress(ValueError):
        distributed.destroy_process_group(_group())
    _group.cache_clear()
