"""Finds a generative task's reader and format, the same for all its questions and turns.

It looks at what the task's first targets have in common. No word of them reaches a prompt.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from lm_eval.api.instance import Instance

from mad_eval.answers import READERS, Reader, reader_for
from mad_eval.answers.filters import ALONE, cuts_prose, filters_of, stops_of
from mad_eval.answers.formats import PROGRAM, Format, finds_in_prose, form_wanted
from mad_eval.answers.programs import CodeReader
from mad_eval.answers.selection import CODE_ALONE, matches_answers, scores_whole_reply
from mad_eval.answers.shapes import Shape, answer_in
from mad_eval.harness.tasks import documents_of, headline, metrics_of, target_of
from mad_eval.protocols import prompts
from mad_eval.running.setup import Setup

logger = logging.getLogger(__name__)

ROWS = 200
"""The task's first, whichever are asked, so that no question depends on the others in its run."""
_HOLDS_ANSWERS = re.compile(r"(?i)answer|label|target|gold|solution")
_NOT_TRIED = ("square", "move", "text", "code", "behaviour")
"""Their tasks' scoring may start a chess engine or a judge."""
_UNKNOWN = [{"metric": "unknown"}]


def read_task(name: str, task: Any, setup: Setup) -> tuple[Reader, Format]:
    """The reader whose answers are voted on, and how the task is handed a reply."""
    config: dict[str, Any] = task.dump_config() if task else {"task": name, "metric_list": _UNKNOWN}
    metadata = dict(config.get("metadata") or {})
    if column := metadata.get("mad_reader_column"):
        metadata["mad_reader"] = documents_of(task)[0][column]
    if setup.settings.reader in READERS:
        metadata["mad_reader"] = setup.settings.reader
    config["metadata"] = metadata
    trial = _Trial(task, config)
    usual = reader_for(config, trial.shape)
    format = _format(usual, trial, config) if setup.settings.format_help else Format()
    if (instruction := metadata.get("mad_instruction")) is not None:
        usual.instruction = str(instruction)
    elif isinstance(usual, CodeReader) and not format.form:
        usual.instruction = CODE_ALONE
    elif usual.votes:
        usual.instruction = format.instruction or prompts.AS_ASKED
    else:
        usual.instruction += _layout(config)
    # The harness has made sure of the user's consent before it lets such a task be asked.
    reader = setup.reader(usual, may_run_code=bool(config.get("unsafe_code")))
    if not format.allows_prose:
        reader.allows_working = trial.in_prose and not any(map(cuts_prose, stops_of(config)))
    if format.form == ALONE and reader.votes:
        format = replace(format, reader=reader, instruction=reader.instruction)
    return reader, format


def _format(reader: Reader, trial: _Trial, config: Mapping[str, Any]) -> Format:
    if isinstance(reader, CodeReader):
        return Format(reader, PROGRAM, instruction=reader.instruction, allows_prose=True)
    if config.get("unsafe_code"):
        return Format(instruction=reader.instruction)
    is_short = reader.votes and (trial.shape is None or trial.shape.kind != "text")
    if not is_short:
        alone = _layout(config) or (reader.votes and scores_whole_reply(config))
        return Format(instruction=prompts.RESPONSE_ALONE + _layout(config) if alone else "")
    form = trial.form or (ALONE if trial.task and scores_whole_reply(config) else None)
    if form is None or trial.in_prose:
        # Code of the task's own that showed us no form may well score the whole reply.
        searches = any(f.steps for f in filters_of(config)) or "mad_reader" in config["metadata"]
        return Format(allows_prose=trial.in_prose or searches)
    return Format(
        reader,
        form,
        trial.shape or Shape(),
        next((f for f in filters_of(config) if f.steps and f.name == trial.filter), None),
        instruction=prompts.ANSWER_LAST if form == ALONE else "",
        allows_prose=True,
    )


def _layout(config: Mapping[str, Any]) -> str:
    """What keeps a stop string from ending free text early."""
    stops = stops_of(config)
    return prompts.ONE_LINE if "\n" in stops else prompts.NO_BLANK_LINE if "\n\n" in stops else ""


class _Trial:
    """What a task's scoring makes of its own answers, stated in several ways."""

    def __init__(self, task: Any, config: Mapping[str, Any]) -> None:
        self.task = task
        self.shape: Shape | None = None
        self.form: str | None = None
        self.in_prose = False
        self.filter: str | None = None
        """The name of the one that gives the headline score."""
        named = config["metadata"].get("mad_reader")
        if not task or task.OUTPUT_TYPE != "generate_until" or named in _NOT_TRIED:
            return
        if not matches_answers(config) or isinstance(config.get("doc_to_target"), int):
            return
        self._docs = list(islice(documents_of(task), ROWS))
        for answers in self._answers():
            shape = Shape.of(answers)
            self.in_prose = shape.kind != "text" and finds_in_prose(answers, shape, self._score)
            if not self.in_prose:
                self.form = form_wanted(answers, filters_of(config), self._score)
            is_plain = filters_of(config) and not config.get("process_results")
            if self.in_prose or self.form or is_plain:
                self.shape = shape
                return

    def _answers(self) -> Iterator[list[str]]:
        """The targets. Then other columns, since code of a task's own need not score by them."""
        yield [answer_in(_first_text(target_of(self.task, doc))) for doc in self._docs]
        for column in filter(_HOLDS_ANSWERS.search, self._docs[0]):
            yield [answer_in(_first_text(doc.get(column))) for doc in self._docs]

    def _score(self, replies: Sequence[tuple[int, str]]) -> list[float]:
        repeats = self.task.get_config("repeats") or 1
        requests = [
            Instance("generate_until", self._docs[row], ("", {}), 0, resps=[reply] * repeats)
            for row, reply in replies
        ]
        scores = [0.0] * len(requests)
        # A task's code may fail on a reply that no model would give.
        try:
            for ensemble in self.task._filters:
                ensemble.apply(requests)
        except Exception as error:
            logger.debug("A filter failed on a trial reply: %r", error)
            return scores
        for place, request in enumerate(requests):
            try:
                metrics = metrics_of(self.task, [request])
            except Exception as error:
                logger.debug("The scoring failed on a trial reply: %r", error)
                continue
            if best := headline(self.task, metrics):
                self.filter, scores[place] = best[1], float(metrics[",".join(best)])
        return scores


def _first_text(value: object) -> str:
    """Of a list of aliases, or of a record of them."""
    if isinstance(value, Mapping | list | tuple):
        parts = value.values() if isinstance(value, Mapping) else value
        return next(filter(None, map(_first_text, parts)), "")
    return "" if value is None else str(value)
