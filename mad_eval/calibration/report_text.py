"""A calibration in 80 columns."""

from collections.abc import Iterator, Sequence

from mad_eval.analysis.intervals import Estimate
from mad_eval.analysis.loaded import UNITS
from mad_eval.analysis.text import (
    counted,
    panel_text,
    paragraph,
    percent,
    quantity,
    table,
    with_interval,
)
from mad_eval.calibration.gate_lines import GateLine
from mad_eval.calibration.panels import Ranked
from mad_eval.calibration.report import Calibration, Section
from mad_eval.calibration.ways import Way
from mad_eval.gates import SIGNAL_GATES

_PANELS_SHOWN = 8
_KEY = (
    "AUROC is the chance that a gate rates a right first answer above a wrong one, and Gain sets "
    "it against mean_prob's. Error is the mean gap between a gate's value and the share right. "
    "Passes is at threshold 0.8, or the fitted one. Cost counts probes, in first answers. Brackets "
    "are 95% intervals."
)


def calibration_text(found: Calibration) -> str:
    blocks = [block for section in found.sections for block in _section(section, found.unit)]
    return "\n\n".join([*blocks, paragraph(_KEY), _fit(found)])


def _section(section: Section, unit: str) -> Iterator[str]:
    header: Sequence[str]
    right = "better than the median" if section.graded else "right"
    yield paragraph(
        f"{section.name}: {counted(section.questions, 'question')}; the lead's first answer is "
        f"{right} on {percent(section.right)}"
    )
    if section.gates:
        header = ("Gate", "AUROC", "Gain", "Error", "Passes", "Cost")
        yield table(header, (_gate(line, section) for line in section.gates))
    if notes := list(_gate_notes(section)):
        yield paragraph(" ".join(notes), "  ")
    if section.ways:
        header = (f"On {section.debated:,} debated", "Gated", "Score", "Gap", UNITS[unit], "Share")
        yield table(header, map(_way, section.ways))
    if ranking := section.ranking:
        header = (f"Leads, on {ranking.questions:,}", "Score", UNITS[unit])
        yield table(header, (_ranked(lead)[:3] for lead in ranking.leads))
        if ranking.panels:
            header = ("Panels, by vote", "Score", UNITS[unit], "All wrong", "By chance")
            yield table(header, map(_ranked, ranking.panels[:_PANELS_SHOWN]))


def _gate(line: GateLine, section: Section) -> Sequence[str]:
    count = f" ({line.questions:,})" if line.questions < section.questions else ""
    areas = with_interval(line.auroc, "{:.2f}".format), with_interval(line.gain, "{:+z.2f}".format)
    error, passes = f"{line.calibration_error:.2f}", percent(line.passes)
    return line.name + count, *areas, error, passes, f"{line.cost:.1f}"


def _gate_notes(section: Section) -> Iterator[str]:
    if section.right in (0, 1):
        yield "AUROC needs both right and wrong first answers."
    for share, word in ((1, "every"), (0, "no")):
        if names := [line.name for line in section.gates if line.passes == share]:
            yield f"Passing {word} answer: {', '.join(names)}."
    measured = {line.name for line in section.gates}
    if missing := [name for name in SIGNAL_GATES if name not in measured]:
        yield f"Not in the stored turns: {', '.join(missing)}."
        if any(SIGNAL_GATES[name].probes not in ((), ("agreement",)) for name in missing):
            yield "A run with probe=true takes every probe."


def _way(way: Way) -> Sequence[str]:
    scores = _score(way.score), _score(way.gap, "+")
    return way.name, percent(way.gated), *scores, quantity(way.cost), percent(way.share)


def _ranked(one: Ranked) -> Sequence[str]:
    names = panel_text(a.model + (f" as {a.role[:12]}" if a.role else "") for a in one.agents)
    together = map(percent, (one.all_wrong, one.if_independent))
    return names, _score(one.score), quantity(one.cost), *together


def _score(score: Estimate | None, sign: str = "") -> str:
    """In points, if it is a share."""
    is_share = score and max(abs(end or 0) for end in (score.value, score.low, score.high)) <= 1
    return with_interval(score, lambda value: f"{value * (100 if is_share else 1):{sign}z.1f}")


def _fit(found: Calibration) -> str:
    if not (fit := found.fit):
        return paragraph(f"No threshold was fitted: {found.problem}.")
    said = (
        f"Fitted on {', '.join(found.fitted_on)} for {percent(found.budget)} of the ungated "
        f"debate's cost: gate={fit.gate}, threshold={fit.threshold:g}, vote weights "
        f"{', '.join(f'{weight:g}' for weight in fit.weights)}. There it passes "
        f"{percent(fit.gated)} and spends {percent(fit.spent)}."
    )
    if not found.tested_on:
        said += " Its score is shown only on other questions: name their runs with --test."
    return paragraph(said)
