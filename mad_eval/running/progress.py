"""The progress bar."""

import sys

from tqdm import tqdm

from mad_eval.config import Settings
from mad_eval.records import Question, Turn, Verdict
from mad_eval.running.scheduler import Watcher


class ProgressBar(Watcher):
    """Moves with every turn, since batched debates all end at about the same time."""

    def __init__(self, settings: Settings, questions: int, shown: bool = True) -> None:
        self._turn_share = 1 / (len(settings.agents) * settings.rounds)
        self._open: dict[int, float] = {}
        self._questions = questions
        self._ended = 0
        self._all_stored = True
        self._bar = tqdm(
            total=questions,
            desc=f"0/{questions} questions",
            bar_format="{desc} |{bar}| {elapsed} gone, {remaining} left",
            smoothing=0,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else 10,
            disable=not shown,
            # A sweep names each of its many runs itself, so only a slow one needs a bar.
            leave=not settings.sweep,
            delay=2 if settings.sweep else 0,
        )

    def turn_ended(self, question: Question, turn: Turn, stored: bool) -> None:
        self._all_stored = stored
        if turn.kind == "answer":
            done = self._open.get(id(question), 0.0)
            self._open[id(question)] = min(done + self._turn_share, 0.99)
            self._advance(self._open[id(question)] - done)

    def debate_ended(self, question: Question, verdict: Verdict) -> None:
        self._ended += 1
        self._bar.set_description_str(f"{self._ended}/{self._questions} questions", refresh=False)
        self._advance(1 - self._open.pop(id(question), 0.0))

    def close(self) -> None:
        self._bar.close()

    def _advance(self, step: float) -> None:
        if self._bar.disable:
            return
        step = min(step, self._questions - self._bar.n)
        if self._all_stored:
            # Stored turns take no time, so they must not count towards the rate.
            self._bar.initial += step
        self._bar.update(step)
