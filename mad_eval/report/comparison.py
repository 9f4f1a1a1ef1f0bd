"""A comparison's tables: scores with their costs, and the gaps between them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mad_eval.analysis.comparison import (
    Comparison,
    Decision,
    Difference,
    Entrant,
    SectionComparison,
    Standing,
)
from mad_eval.analysis.findings import Outcome
from mad_eval.errors import MadError, suggest
from mad_eval.report import columns
from mad_eval.report.jsonable import json_text
from mad_eval.report.markup import csv_text
from mad_eval.report.summary import heading
from mad_eval.report.table import Column, Record, Table, rendered
from mad_eval.report.terminal import paragraph
from mad_eval.text import counted, duration, p_text, panel_text

SUFFIXES = ("md", "tex", "html", "csv", "json")
OUTCOMES = {
    Outcome.BETTER: "better",
    Outcome.WORSE: "worse",
    Outcome.LEVEL: "level",
    Outcome.UNCLEAR: "cannot tell",
}
_COSTS = (
    "Calls, tokens, FLOPs and dollars are for one question, stored turns included. Time is for all "
    "the questions, and stored turns take none. Truncated counts turns, and No answer verdicts."
)


def score_table(title: str, standings: Sequence[Standing], bounded: bool) -> Table[Standing]:
    def count(value: float) -> str:
        return f"{value:,.1f}".removesuffix(".0")

    shown: list[Column[Standing]] = [
        Column("Run", lambda s: s.label, words=True),
        *columns.estimate("Score", lambda s: s.score, bounded),
        columns.score("SD of seeds", lambda s: s.spread, bounded, detail=5),
        columns.score("By our reader", lambda s: s.reader_score, True, detail=2),
        *columns.costs(lambda s: s.cost),
        Column("Time", lambda s: duration(s.seconds), detail=1),
        Column("Truncated", lambda s: count(s.truncated_turns), detail=6),
        Column("No answer", lambda s: count(s.abstentions), detail=6),
    ]
    return Table(
        title, shown, standings, record=lambda s: columns.record(s, "score", "seed_scores")
    )


def gap_table(title: str, pairs: Sequence[Difference], bounded: bool) -> Table[Difference]:
    def cost(pair: Difference) -> str:
        return "unknown" if pair.cost_ratio is None else f"{pair.cost_ratio:.2f}× {pair.cost_unit}"

    shown: list[Column[Difference]] = [
        Column("Run", lambda pair: pair.second, words=True),
        Column("Against", lambda pair: pair.first, words=True),
        *columns.estimate("Gap", lambda pair: pair.difference, bounded, signed=True),
        Column("Questions", lambda p: f"{p.questions:,}" if isinstance(p, Decision) else None),
        Column("Won:lost", lambda pair: f"{pair.wins:,}:{pair.losses:,}", detail=2),
        Column("p", lambda pair: p_text(pair.p_holm)),
        Column("Verdict", lambda pair: OUTCOMES[pair.outcome], words=True),
        Column("Cost", cost, detail=1),
    ]
    return Table(title, shown, pairs, record=lambda pair: columns.record(pair, "difference"))


def tests_note(pairs: Sequence[Difference]) -> str:
    tests = " or ".join(sorted({pair.test for pair in pairs}))
    if any(isinstance(pair, Decision) for pair in pairs):
        return (
            f"A gap is on the questions that both were asked, and its p is by {tests}, with "
            f"Bonferroni's correction for {counted(len(pairs), 'test')}. The intervals by betting "
            "hold all together, wherever the sweep stopped."
        )
    corrected = f", Holm-corrected for {len(pairs)} tests" if len(pairs) > 1 else ""
    return f"A gap is on the same questions, and its p is by {tests}{corrected}."


def section_tables(section: SectionComparison) -> tuple[Table[Standing], Table[Difference]]:
    title = heading(section.name, section.metric, section.filter, section.higher_is_better)
    title += f": {counted(section.questions, 'question')}"
    gaps = gap_table(f"Gaps on {section.name}", section.differences, section.bounded)
    verdicts = [pair.verdict for pair in section.differences]
    return score_table(title, section.standings, section.bounded), replace(gaps, notes=verdicts)


def comparison_tables(found: Comparison) -> list[Table[Any]]:
    entrants: list[Column[Entrant]] = [
        Column("Run", _label, words=True),
        Column("Method", lambda entrant: entrant.runs[0].method_name, words=True),
        Column("Panel", lambda entrant: panel_text(entrant.models), words=True),
    ]
    tables: list[Table[Any]] = [Table("Runs", entrants, found.entrants, found.notes)]
    for section in found.sections:
        scores, gaps = section_tables(section)
        if section.within:
            scores = replace(scores, columns=scores.columns[:5])
        tables += [scores, gaps] if gaps.rows else [scores]
    return tables


def comparison_text(found: Comparison) -> str:
    """The verdicts in words say all that two of the gaps' columns do."""
    tables = (table.without("Verdict", "Cost").text() for table in comparison_tables(found))
    return "\n\n".join([*tables, *map(paragraph, _closing(found))])


def comparison_file(found: Comparison, suffix: str) -> str:
    if suffix not in SUFFIXES:
        raise MadError(f"cannot write a comparison as .{suffix}: {suggest(suffix, SUFFIXES)}")
    if suffix in ("json", "csv"):
        return json_text(found) if suffix == "json" else csv_text(_records(found))
    *tables, last = comparison_tables(found)
    return rendered([*tables, replace(last, notes=[*last.notes, *_closing(found)])], suffix)


def _closing(found: Comparison) -> list[str]:
    pairs = [pair for section in found.sections for pair in section.differences]
    notes = [tests_note(pairs)] if pairs else []
    notes += [_COSTS] if found.sections else []
    if len(found.entrants) > 1 and not pairs:
        notes.append("No two of these runs could be compared.")
    return [" ".join(notes)] if notes else []


def _label(entrant: Entrant) -> str:
    marks = [f"{len(entrant.runs)} seeds"] * (len(entrant.runs) > 1)
    marks += ["unfinished"] * (not entrant.finished)
    return f"{entrant.label} ({', '.join(marks)})" if marks else entrant.label


def _records(found: Comparison) -> list[Record]:
    panels = {e.label: (e.runs[0].method_name, panel_text(e.models)) for e in found.entrants}
    return [
        {"task": section.name, "metric": section.metric, "filter": section.filter}
        | {"run": s.label, "method": panels[s.label][0], "panel": panels[s.label][1]}
        | {"questions": section.questions}
        | columns.record(s, "score", "label", "seed_scores")
        for section in found.sections
        for s in section.standings
    ]
