"""One run, from its row in the store to its last verdict."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple
from typing import Any

from mad_eval.config.settings import MARK
from mad_eval.errors import MadError
from mad_eval.records import Question, digest
from mad_eval.running.ranks import Ranks
from mad_eval.running.scheduler import Scheduler, Watcher
from mad_eval.running.setup import Setup
from mad_eval.running.signals import interruptible, run_to_end
from mad_eval.store import Store, TaskRow, lifecycle
from mad_eval.store.recorder import Recorder

logger = logging.getLogger(__name__)


class Run:
    """Each process of a run has one. The first process owns the run's row."""

    def __init__(self, setup: Setup, ranks: Ranks) -> None:
        self.setup = setup
        self.ranks = ranks
        self.id = ""
        self.meanwhile: Callable[[], None] = lambda: None
        """Called on the main thread as the debates go on, and once more if they are stopped."""
        self._held = ExitStack()
        self.store = self._held.enter_context(Store(setup.settings.store, create=True))

    @contextmanager
    def guarded(self) -> Iterator[Run]:
        """However the block fails, the store says why and the error says how to resume."""
        with self._held:
            try:
                with interruptible():
                    yield self
            except Exception as error:
                if self.id:
                    self._stopped_by(error)
                raise

    def begin(
        self, questions: Sequence[Question], tasks: list[TaskRow], harness: dict[str, Any]
    ) -> None:
        """Start or resume the run in which this process has `questions`."""
        settings = self.setup.settings
        if free := self.setup.lead_alone(questions, tasks):
            harness = harness | {"lead_alone": free}
        self._refuse_fitted(questions)
        # A sum does not depend on how the questions are dealt among processes.
        shares = self.ranks.gather((len(questions), sum(map(_checksum, questions))))
        run = ""
        if self.ranks.rank == 0:
            replies = self.setup.identity().replies
            plan = lifecycle.RunPlan(
                name=settings.name,
                method=settings.method,
                fingerprint=digest(replies, settings.sweep, sum(part for _, part in shares)),
                settings=self.setup.saved_settings(),
                models=self.setup.models(),
                harness=harness,
                tasks=tasks,
                questions=sum(count for count, _ in shares),
            )
            owned = lifecycle.begin(self.store, plan, settings.resume)
            if owned.lock:
                self._held.callback(owned.lock.release)
            run = owned.id
            logger.info(
                "%s run %s in %s: %s, seed %d",
                "Resuming" if owned.resumed else "Starting",
                self.store.run(run).name,
                self.store.path,
                " + ".join(agent.model for agent in settings.agents),
                settings.seed,
            )
        self.id = self.ranks.gather(run)[0]

    def debate(self, questions: Sequence[Question], watcher: Watcher) -> None:
        recorder = Recorder(self.store, self.id)
        scheduler = Scheduler(self.setup, recorder, watcher, self.ranks.size)
        try:
            run_to_end(scheduler.run(questions), self.meanwhile)
        except BaseException:
            self.meanwhile()
            raise

    def _refuse_fitted(self, questions: Sequence[Question]) -> None:
        if marks := set(self.setup.settings.fitted_on.split()):
            own = [(q.task, q.doc_id) for q in questions if q.key[:MARK] in marks]
            if seen := sorted({row for part in self.ranks.gather(own) for row in part}):
                raise MadError(
                    f"the panel file was fitted on {len(seen):,} of these questions, such as row "
                    f"{seen[0][1]} of {seen[0][0]}, so its score would be too good: leave them out "
                    "with --samples, or with a sweep's --hold-out"
                )

    def _stopped_by(self, error: Exception) -> None:
        cause = str(error) if isinstance(error, MadError) else f"{type(error).__name__}: {error}"
        self.store.database.wait_at_most(0.5)
        # A full disk takes no note either; the run then reads as stopped through its lock.
        with suppress(MadError):
            lifecycle.set_status(self.store, self.id, "stopped", cause)
        advice = "Finished turns are saved: run the same command to resume."
        if isinstance(error, MadError):
            error.args = (f"{cause.rstrip('.')}. {advice}",)
        else:
            error.add_note(advice)


def _checksum(question: Question) -> int:
    shown = [*question.preamble, *(message for e in question.examples for message in e)]
    asked = (question.task, question.doc_id, question.repeat, question.text, question.prefill)
    decoding = (question.raw, question.max_tokens, question.stop, astuple(question.sampling))
    return int(digest(asked, [(m.role, m.content) for m in shown], decoding), 16)
