"""The one thread on which all the models of a device compute."""

import atexit
import ctypes
import threading
from queue import Empty, SimpleQueue

import torch

from mad_eval.backends.local.cores import Cores
from mad_eval.backends.local.memory import Memory
from mad_eval.backends.local.runner import ModelRunner
from mad_eval.backends.local.sequence import Sequence
from mad_eval.errors import MadError

_GRACE = 0.1
"""Seconds for a loaded model's next requests to arrive, before another takes its memory."""


class Worker:
    def __init__(self, memory: Memory, device: torch.device) -> None:
        self._memory, self._device = memory, device
        self._inbox: SimpleQueue[tuple[ModelRunner, Sequence] | None] = SimpleQueue()
        self._stopping = False
        self._cores = Cores()
        self._thread = threading.Thread(target=self._run, name="mad-engine", daemon=True)
        self._thread.start()
        # A thread that is still inside torch when Python ends aborts the process.
        atexit.register(self.stop)

    def submit(self, runner: ModelRunner, sequence: Sequence) -> None:
        self._inbox.put((runner, sequence))

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._stopping = True
        self._inbox.put(None)
        self._thread.join(0.3)
        # A step of a large model, a download or a load can take minutes and has no other exit.
        # Python swallows an exception that lands in a finaliser, so one may not be enough.
        for _ in range(7):
            if not self._thread.is_alive():
                break
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(SystemExit)
            )
            self._thread.join(0.1)

    def _run(self) -> None:
        try:
            while not self._stopping:
                self._receive(0)
                if runner := self._choose():
                    self._serve(runner)
                elif not self._stopping:
                    self._receive(None)
        except SystemExit:
            pass
        finally:
            self._cores.restore()
            self._receive(0)
            for runner in self._memory.on(self._device):
                runner.fail(MadError("the local models were closed during a request"))

    def _receive(self, timeout: float | None) -> None:
        """Wait up to `timeout` for one request, and take any others that are there."""
        try:
            while item := self._inbox.get(timeout=timeout):
                runner, sequence = item
                runner.add(sequence)
                timeout = 0
        except Empty:
            pass

    def _choose(self) -> ModelRunner | None:
        """The model with the fullest batch, since a step reads all the weights however few rows."""
        if not self._busy(swapping=False) and self._busy(swapping=True):
            self._receive(_GRACE)
        busy = self._busy(swapping=False) or self._busy(swapping=True)
        return max(busy, key=_claim, default=None)

    def _busy(self, swapping: bool) -> list[ModelRunner]:
        runners = self._memory.on(self._device)
        for runner in runners:
            runner.queued = [sequence for sequence in runner.queued if not sequence.done]
        return [r for r in runners if r.work and (swapping or r.engine or self._memory.fits(r))]

    def _serve(self, runner: ModelRunner) -> None:
        try:
            if runner.engine:
                if self._device.type == "cpu":
                    self._cores.adapt()
                with torch.inference_mode():
                    runner.engine.step()
            else:
                self._memory.load(runner)
        except Exception as error:
            runner.fail(error)
            runner.unload()


def _claim(runner: ModelRunner) -> tuple[float, int]:
    work = runner.work
    return min(1, len(work) / runner.rows), -min(sequence.request.order for sequence in work)
