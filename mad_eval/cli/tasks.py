"""`mad-eval tasks`."""

import logging
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Annotated

from cyclopts import Parameter

from mad_eval.cli.shared import Required, Several, Shared
from mad_eval.harness.arguments import mapping
from mad_eval.report import terminal
from mad_eval.report.table import Column, Table
from mad_eval.text import counted, percent
lazy from mad_eval.harness.census import TaskReading, census
lazy from mad_eval.harness.reuse import repeating


def run(
    *patterns: Required,
    no_data: bool = False,
    include_path: Annotated[str | None, Parameter("--include_path")] = None,
    metadata: Several = (),
    shared: Shared,
) -> None:
    """
    Args:
        patterns: Tasks, groups or tags, as lm_eval takes them. * stands for any text.
        no_data: Download nothing, and judge each task by its definition alone.
        include_path: As for lm_eval.
        metadata: As for lm_eval.
    """
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    names = [name for pattern in patterns for name in pattern.split(",") if name]
    with redirect_stdout(sys.stderr), repeating(()):
        found = list(census(names, not no_data, include_path, mapping("--metadata", metadata)))
    shared.print(found, _text)


def _text(found: Sequence[TaskReading]) -> str:
    columns: list[Column[TaskReading]] = [
        Column("Task", lambda line: line.task, words=True),
        Column("Standing", lambda line: line.standing, words=True),
        Column("Reader", lambda line: line.reader or "", words=True),
        Column("Vote", lambda line: {True: "yes", False: "no", None: ""}[line.votes], words=True),
        Column("Note", lambda line: line.note or None, words=True),
    ]
    kinds = Counter(
        f"{line.standing}" + f" with {line.reader}" * bool(line.reader) for line in found
    )
    shares = (f"{kind}: {n:,} ({percent(n / len(found))})" for kind, n in kinds.most_common())
    totals = terminal.paragraph(f"{counted(len(found), 'task')}; {'; '.join(shares)}.")
    return "\n\n".join([Table("", columns, found).text(), totals])
