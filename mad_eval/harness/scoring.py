"""Scoring verdicts and turns by the task's own filters and metrics. Only here is gold read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from lm_eval.api.instance import Instance
from lm_eval.utils import handle_non_serializable
from more_itertools import chunked

from mad_eval.errors import MadError
from mad_eval.harness.documents import Document, likelihoods
from mad_eval.harness.identities import gold_identity
from mad_eval.harness.tasks import headline, is_number, metrics_of, target_of
from mad_eval.records import Question, digest
from mad_eval.running.run import Run
from mad_eval.store import DebateId, Store, TurnRow, lifecycle
from mad_eval.store.rows import Result

DOCUMENTS_A_COMMIT = 200


@contextmanager
def held_steady(task: Any) -> Iterator[None]:
    """Make the task list its documents once, and judge each response once.

    GPQA shuffles its options anew whenever its documents are listed with no cache to hand, some
    of IFEval's checkers are random, and a judge or a chess engine is slow.
    """
    doc_iterator, process_results = task.doc_iterator, task.process_results
    listed: dict[str, list] = {}
    judged: dict[str, Any] = {}

    def list_once(**selection: Any) -> Iterator[tuple[int, dict]]:
        key = repr(sorted(selection.items()))
        if key not in listed:
            listed[key] = list(doc_iterator(**selection))
        return iter(listed[key])

    def judge_once(doc: dict, responses: list) -> Any:
        key = digest(repr(doc), repr(responses))
        if key not in judged:
            judged[key] = process_results(doc, responses)
        return judged[key]

    task.doc_iterator, task.process_results = list_once, judge_once
    try:
        yield
    finally:
        task.doc_iterator, task.process_results = doc_iterator, process_results


def gold_of(task: Any, document: Document) -> str | None:
    """The right answer as the question's reader would spell it, where there is just one."""
    question, doc = document.questions[0], document.requests[0].doc
    if question.options:
        multiple_input = getattr(task, "multiple_input", False)
        target = task.doc_to_text(doc) if multiple_input else task.doc_to_target(doc)
        if isinstance(target, str):
            choices = [request.args[1].strip() for request in document.requests]
            target = choices.index(target.strip()) if target.strip() in choices else None
        is_index = isinstance(target, int) and 0 <= target < len(question.options)
        return question.options[target] if is_index else None
    if not question.reader.checks_gold:
        return None
    target = target_of(task, doc)
    return None if isinstance(target, list) else question.reader.read(str(target), question.text)


class GoldKeeper:
    """Files the gold answer beside each debate that has ended, for provisional scores.

    It runs none of a task's filters or metrics, which may be slow, random or paid for.
    """

    def __init__(
        self, run: Run, tasks: Mapping[str, Any], documents: Mapping[str, list[Document]]
    ) -> None:
        """`documents` are filled in before the first debate."""
        self._run, self._tasks, self._documents = run, tasks, documents
        self._unsaved: dict[DebateId, str] = {}

    @cached_property
    def _unread(self) -> dict[DebateId, Document]:
        return {
            DebateId(self._run.id, name, question.doc_id, question.repeat): document
            for name, documents in self._documents.items()
            for document in documents
            for question in document.questions
        }

    def __call__(self) -> None:
        # The debates' thread has the run's own connection. What cannot be saved now waits.
        with suppress(MadError), Store(self._run.store.path, patience=0.5) as store:
            for debate in lifecycle.lacking_gold(store, self._run.id):
                document = self._unread.pop(debate, None)
                if document and (gold := gold_of(self._tasks[debate.task], document)) is not None:
                    self._unsaved[debate] = gold
            if self._unsaved:
                lifecycle.save_gold(store, self._run.id, self._unsaved.items())
                self._unsaved.clear()


class _Trial(NamedTuple):
    question: Question
    gold: str | None
    turn: TurnRow
    requests: list[Instance]


class TaskScorer:
    """Runs after the harness has filtered and scored the verdicts."""

    def __init__(self, store: Store, run: str, name: str, task: Any) -> None:
        self._store, self._run, self._name, self._task = store, run, name, task
        self._headline: str | None = None

    def score(self, documents: Sequence[Document], answers: dict[DebateId, str | None]) -> None:
        self._choose_headline(metrics_of(self._task, documents[0].requests))
        for chunk in chunked(documents, DOCUMENTS_A_COMMIT):
            verdicts, trials = [], []
            for document in chunk:
                gold = gold_of(self._task, document)
                metrics = metrics_of(self._task, document.requests)
                target = gold_identity(self._task, document, gold)
                for question in document.questions:
                    debate = DebateId(self._run, self._name, question.doc_id, question.repeat)
                    result = self._result(question, answers[debate], gold, metrics)
                    verdicts.append((debate, gold, target, result))
                    trials += [
                        _Trial(question, gold, turn, self._answered(document, question, turn))
                        for turn in self._store.turns(debate)
                        if turn.kind == "answer"
                    ]
            lifecycle.save_scores(self._store, verdicts, self._score_turns(trials))

    def _score_turns(self, trials: list[_Trial]) -> list[tuple[DebateId, int, Result]]:
        # All at once, since some filters build a table of every Unicode character on each call.
        for ensemble in self._task._filters:
            ensemble.apply([request for trial in trials for request in trial.requests])
        return [
            (
                turn.debate,
                turn.number,
                self._result(question, turn.answer, gold, metrics_of(self._task, asked)),
            )
            for question, gold, turn, asked in trials
        ]

    def _answered(self, document: Document, question: Question, turn: TurnRow) -> list[Instance]:
        """The document's requests as they would be, had the harness got this turn."""
        responses: Sequence[Any]
        if question.options:
            responses = likelihoods(question, turn.answer, len(document.requests))
        else:
            responses = document.responses(self._store.reply(turn.reply).text)
        return [
            replace(request, resps=[response] * (request.repeats or 1), filtered_resps={})
            for request, response in zip(document.requests, responses, strict=True)
        ]

    def _choose_headline(self, metrics: dict[str, Any]) -> None:
        if found := headline(self._task, metrics):
            self._headline = ",".join(found)
            upwards = self._task.higher_is_better().get(found[0]) is not False
            lifecycle.save_headline(self._store, self._run, self._name, *found, upwards)

    def _result(
        self, question: Question, answer: str | None, gold: str | None, metrics: dict[str, Any]
    ) -> Result:
        score = metrics.get(self._headline or "")
        right = answer is not None and gold is not None and question.reader.same(gold, answer)
        return Result(
            score=float(score) if score is not None and is_number(score) else None,
            reader_score=None if gold is None else float(right),
            metrics=json.dumps(metrics, default=handle_non_serializable),
        )
