"""A run's summary: the poster's table of routes, and what was spent."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from mad_eval.analysis.listing import RunLine
from mad_eval.analysis.summary import RouteLine, Section, Summary, Totals
from mad_eval.report import columns
from mad_eval.report.table import Column, Table
from mad_eval.report.terminal import paragraph
from mad_eval.store import RunRow
from mad_eval.text import (
    assignment,
    counted,
    dollars_text,
    duration,
    estimate_text,
    one_line,
    percent,
    quantity,
    score_text,
    short_model,
    some,
)
lazy from mad_eval.analysis.provisional import Provisional

PROVISIONAL = "Provisional, by our reader. The debates that end first tend to be the easy ones."
_IDLE_GATES = {
    "all": "Warning: the gate passed every question, so this is the lead's score alone.",
    "none": "Warning: the gate passed no question, so it saved nothing.",
}


def summary_text(summary: Summary) -> str:
    place = one_line(f"Run {summary.run.name} is in {summary.store}")
    tables = (route_table(section).text() for section in summary.sections)
    return "\n\n".join([*tables, f"{totals_text(summary.totals)}\n{place}"])


def heading(name: str, metric: str | None, filter: str | None, higher_is_better: bool) -> str:
    scored = f"{metric}, filter {filter}" if metric else "not scored"
    return f"{name} ({scored}{'' if higher_is_better else ', lower is better'})"


def method_facts(run: RunRow) -> list[str]:
    """The method, and the rules that tell its runs apart."""
    settings = run.settings
    facts = [run.method_name, *starmap(assignment, settings.get("options", {}).items())]
    if len(settings["agents"]) > 1:
        facts.append(counted(len(settings["agents"]), "agent"))
    # Which rules a user's protocol reads is not known.
    if settings["rounds"] > 1 and not settings.get("protocol"):
        facts.append(counted(settings["rounds"], "round"))
    if settings["gate"] != "none" and not settings.get("protocol"):
        facts.append(f"gate {short_model(settings['gate'])} > {settings['threshold']:g}")
    return [*facts, f"seed {settings['seed']}"]


def progress_text(line: RunLine) -> str:
    """`48 of 100 questions, 52 more under way`"""
    more = "under way" if line.run.status == "running" else "begun"
    ended = f"{line.done:,} of {counted(line.run.questions, 'question')}"
    return f"{ended}, {line.under_way:,} more {more}" if line.under_way else ended


def provisional_text(found: Provisional) -> str:
    counts = f"{found.right:,} right, {found.wrong:,} wrong"
    return f"{found.section} so far: {estimate_text(found.score, True)}, {counts}"


def method_text(run: RunRow) -> str:
    return ", ".join(method_facts(run))


def route_table(section: Section) -> Table[RouteLine]:
    title = heading(section.name, section.metric, section.filter, section.higher_is_better)
    if not section.metric and section.routes[-1].score is not None:
        title = f"{section.name} (provisional, by our reader)"
    shown = route_columns(section.routes, section.bounded)
    return Table(title, shown, section.routes, list(section_notes(section)))


def route_columns(routes: Sequence[RouteLine], bounded: bool) -> list[Column[RouteLine]]:
    return [
        Column("Route", lambda line: line.route, words=True),
        Column("Questions", lambda line: f"{line.questions:,}", detail=2),
        Column("Share", lambda line: percent(line.share)),
        Column("Score", lambda line: score_text(line.score, bounded)),
        columns.score("By our reader", lambda line: line.reader_score, True, detail=3),
        columns.score("Lead alone", lambda line: line.lead_score, bounded),
        *columns.mean_cost(lambda line: line.cost, routes[-1].cost.flops is not None),
    ]


def section_notes(section: Section) -> Iterator[str]:
    if section.idle_gate:
        yield f"{_IDLE_GATES[section.idle_gate]} `mad-eval calibrate` finds a threshold."
    if section.harness_score is not None:
        theirs = score_text(section.harness_score, section.bounded)
        yield f"These are means over questions; the harness's own aggregate is {theirs}."


def totals_text(totals: Totals) -> str:
    cost = totals.cost
    dollars = f", {dollars_text(cost.dollars)}" if cost.dollars else ""
    notes = [
        f"Charged: {counted(cost.calls, 'call')}, {quantity(cost.tokens)} tokens, "
        f"{quantity(cost.flops)} FLOPs{dollars}.",
        f"Computed: {quantity(totals.tokens_computed)} tokens in {duration(totals.seconds)}.",
        f"Abstentions: {counted(totals.abstentions, 'verdict')} ({totals.guesses:,} guessed), "
        f"{counted(totals.abstained_turns, 'turn')}. Forced choices: {totals.forced_turns:,}.",
        f"Truncated turns: {totals.truncated_turns:,}. "
        f"Prompts shortened to fit: {totals.shortened_turns:,}.",
    ]
    if totals.filtered:
        turns = counted(totals.filtered_turns, "turn")
        notes.append(f"A content filter stopped {turns}, in {some(totals.filtered)}.")
    if totals.lead_alone:
        notes.append(f"The lead alone answered {some(totals.lead_alone)}: free text has no vote.")
    return "\n".join(map(paragraph, notes))
