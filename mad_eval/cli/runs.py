"""`mad-eval runs`"""

import time
from operator import itemgetter

from mad_eval.analysis.listing import RunLine, list_runs
from mad_eval.cli.shared import Shared
from mad_eval.report.jsonable import json_text
from mad_eval.report.summary import progress_text
from mad_eval.report.table import Column, Table
from mad_eval.report.terminal import paragraph
from mad_eval.store import Store, store_path
from mad_eval.text import duration, one_line, percent, score_text

MOST_SCORES = 3
_HEADERS = ("Run", "Method", "Started", "Debates", "Task", "Score")


def run(*, shared: Shared) -> None:
    path, lines = store_path(shared.store), []
    # A missing default store only means that nothing has run yet; a named one is a mistake.
    if shared.store or path.exists():
        with Store(path) as store:
            lines = list_runs(store)
    if shared.json:
        print(json_text(lines))
    elif not lines:
        print(one_line(f"No runs in {path}. Start one with:"))
        print("  lm_eval --model mad --model_args panel=tiny --tasks mad_arithmetic --limit 10")
    else:
        columns = [
            Column(h, itemgetter(place), place in (0, 1, 4)) for place, h in enumerate(_HEADERS)
        ]
        print(Table("", columns, [row for line in lines for row in _rows(line)]).text())
        if notes := [_progress(line) for line in lines if line.run.status != "finished"]:
            print("", *(paragraph(note, "", "  ") for note in notes), sep="\n")


def _rows(line: RunLine) -> list[tuple[str, ...]]:
    run = line.run
    done = f"{line.done:,}" if run.status == "finished" else f"{line.done:,}/{run.questions:,}"
    started = time.strftime("%m-%d %H:%M", time.localtime(run.started))
    scores = [
        (h.section, score_text(h.score, h.bounded) if run.status == "finished" else run.state)
        for h in line.headlines
    ]
    if len(scores) > MOST_SCORES:
        scores[MOST_SCORES - 1 :] = [(f"and {len(scores) - MOST_SCORES + 1} more", "")]
    first, *rest = scores or [("", "")]
    return [
        (run.name, run.method_name, started, done, *first),
        *(("",) * 4 + score for score in rest),
    ]


def _progress(line: RunLine) -> str:
    run = line.run
    if run.status == "stopped":
        return (
            f"{run.name}: {(run.error or 'its process ended').rstrip('.')}. Its command resumes it."
        )
    facts = [f"retrying ({run.error})" if run.error else run.status, progress_text(line)]
    if line.seconds_left is not None:
        facts.append(f"about {duration(line.seconds_left)} left")
    if line.tokens_per_second:
        facts.append(f"{line.tokens_per_second:,.0f} tokens a second")
    if line.gated is not None:
        facts.append(f"{percent(line.gated)} gated")
    return f"{run.name}: {', '.join(facts)}."
