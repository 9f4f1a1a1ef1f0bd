"""One call of the harness's `evaluate`, which is one run."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import lm_eval
from lm_eval.api.instance import Instance
from lm_eval.utils import handle_non_serializable
from more_itertools import map_reduce

from mad_eval.config import Settings
from mad_eval.harness.documents import Document, likelihoods
from mad_eval.harness.identities import task_identity
from mad_eval.harness.questions import QuestionMaker
from mad_eval.harness.refusals import Refusal, choice_fault
from mad_eval.harness.scoring import TaskScorer
from mad_eval.harness.tasks import documents_of
from mad_eval.identity.tasks import TaskIdentity
from mad_eval.records import Question, Verdict
from mad_eval.running.progress import ProgressBar
from mad_eval.running.run import Run
from mad_eval.store import DebateId, TaskRow, lifecycle

_SAVED_OPTIONS = (
    "limit",
    "samples",
    "system_instruction",
    "apply_chat_template",
    "fewshot_as_multiturn",
)
_SECRET = re.compile(r"""(?i)(key|token|secret|password)["']?\s*[=:]|^--.*(key|token|secret)$""")
"""As in `--hf_hub_log_args token=...`. Stores get passed around, so such a command is not kept."""


class _Verdicts(ProgressBar):
    """Keeps only what the harness will ask for, so that finished debates free their memory."""

    def __init__(self, settings: Settings, questions: int, run: str, shown: bool) -> None:
        super().__init__(settings, questions, shown)
        self._run = run
        self.answers: dict[DebateId, str | None] = {}
        self.texts: dict[DebateId, str] = {}

    def id(self, question: Question) -> DebateId:
        return DebateId(self._run, question.task, question.doc_id, question.repeat)

    def debate_ended(self, question: Question, verdict: Verdict) -> None:
        super().debate_ended(question, verdict)
        self.answers[self.id(question)] = verdict.answer
        if not question.options:
            self.texts[self.id(question)] = verdict.turn.text


class Evaluation:
    """`tasks` and `groups` are the harness's live objects, and `options` its other arguments."""

    def __init__(
        self,
        run: Run,
        tasks: Mapping[str, Any],
        groups: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> None:
        self._run, self._tasks, self._groups, self._options = run, tasks, groups, options
        self.documents: dict[str, list[Document]] = {}

    def respond(self, requests: list[Instance]) -> list[Any]:
        """The first call debates every task, so that all kinds of question share the batches."""
        if not self.documents:
            everything = [r for task in self._tasks.values() for r in task.instances]
            self._debate(everything or requests)
        documents = {
            (name, document.requests[0].doc_id): document
            for name, listed in self.documents.items()
            for document in listed
        }
        seen: Counter[int] = Counter()
        responses: list[Any] = []
        for request in requests:
            document = documents[request.task_name, request.doc_id]
            # A request arrives once for each repeat; any further copies are padding.
            question = document.questions[seen[id(request)] % len(document.questions)]
            seen[id(request)] += 1
            debate = self._verdicts.id(question)
            if question.options:
                answer = self._verdicts.answers[debate]
                responses.append(likelihoods(question, answer, len(document.requests))[request.idx])
            else:
                written, *rated = document.responses(self._verdicts.texts[debate])
                responses.append(rated[0] if request.request_type == "loglikelihood" else written)
        return responses

    def finish(self, results: dict[str, Any] | None) -> None:
        """Score every turn, and save the harness's `results`, which only rank 0 has."""
        run = self._run
        for name, task in self._tasks.items():
            scorer = TaskScorer(run.store, run.id, name, task)
            scorer.score(self.documents[name], self._verdicts.answers)
        run.ranks.gather(None)
        if run.ranks.rank == 0:
            kept = {key: value for key, value in (results or {}).items() if key != "samples"}
            # A group of which some tasks were left out must not pass for the whole.
            for task in (t for group in self._groups.values() for t in group.get_all_tasks()):
                unasked = {"original": len(task.eval_docs), "effective": 0}
                kept.setdefault("n-samples", {}).setdefault(task.task_name, unasked)
            lifecycle.finish(run.store, run.id, json.dumps(kept, default=handle_non_serializable))

    def _debate(self, requests: Iterable[Instance]) -> None:
        run, samples = self._run, self._options.get("samples") or {}
        system = self._options.get("system_instruction")
        for name, listed in map_reduce(requests, lambda request: request.task_name).items():
            maker = QuestionMaker(name, self._tasks.get(name), run.setup, system)
            self.documents[name] = maker.documents(listed, samples.get(name))
        self._check_metrics()
        questions = [q for listed in self.documents.values() for d in listed for q in d.questions]
        harness = {name: self._options.get(name) for name in _SAVED_OPTIONS}
        harness |= {"folder": str(Path.cwd()), "version": lm_eval.__version__}
        if not any(map(_SECRET.search, sys.argv)):
            harness["command"] = sys.argv
        run.begin(questions, [self._describe(name) for name in self.documents], harness)
        self._verdicts = _Verdicts(run.setup.settings, len(questions), run.id, run.ranks.rank == 0)
        with closing(self._verdicts):
            run.debate(questions, self._verdicts)
        run.ranks.gather(None)
        lifecycle.set_status(run.store, run.id, "scoring")

    def _check_metrics(self) -> None:
        reasons = {}
        for name, task in self._tasks.items():
            documents = self.documents[name]
            if documents[0].questions[0].options and (fault := choice_fault(task, documents)):
                reasons[name] = fault
        if reasons:
            raise Refusal(reasons)

    def _describe(self, name: str) -> TaskRow:
        question = self.documents[name][0].questions[0]
        task = self._tasks.get(name)
        version = task and (task.get_config("metadata") or {}).get("version", task.VERSION)
        sizes = {
            group.name: len(members)
            for group in self._groups.values()
            if group.aggregate_metric_list and task in (members := group.get_all_tasks())
        }
        is_shard = self._options.get("samples") and not self._run.setup.settings.sweep
        rows = range(len(documents_of(task))) if task and is_shard else None
        return TaskRow(
            name,
            version=None if version is None else str(version),
            multiple_choice=bool(question.options),
            reader=question.reader.name,
            groups=tuple(sorted(sizes, key=lambda group: -sizes[group])),
            identity=task_identity(task, rows) if task else TaskIdentity(),
        )
