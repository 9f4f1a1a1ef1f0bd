"""The files of a sweep's report, and what the command prints."""

import json
from collections.abc import Iterator
from pathlib import Path

from mad_eval.config import ARGUMENTS
from mad_eval.methods import OPTIONS
from mad_eval.report.columns import record
from mad_eval.report.files import file_name, write_files
from mad_eval.report.jsonable import fields_of, json_text
from mad_eval.report.markup import csv_text
from mad_eval.report.terminal import paragraph
from mad_eval.sweep.cells import MODELS
from mad_eval.sweep.curves import pareto_front
from mad_eval.sweep.figures import figures
from mad_eval.sweep.plan import EQUAL_VOTE
from mad_eval.sweep.results import Results, TaskResults
from mad_eval.sweep.tables import all_tables, task_table
from mad_eval.sweep.verdicts import FAMILIES
from mad_eval.text import one_line

_Records = Iterator[dict[str, object]]


def write_report(results: Results) -> None:
    tables = all_tables(results)
    page = [f"# {results.folder.name}\n", *(table.markdown() for table in tables)]
    files: dict[Path, str | bytes] = {}
    for against, images in figures(results.tasks):
        path = Path("figures", file_name(against))
        files |= {path.with_suffix(f".{kind}"): image for kind, image in images.items()}
        page.append(f"## Score against {against}\n\n![]({path.as_posix()}.png)\n")
    files[Path("report.md")] = "\n".join(page)
    files[Path("tables.tex")] = "\n".join(table.latex() for table in tables)
    files[Path("commands.sh")] = "".join(
        f"# {run.name}\n{run.command}\n" for cell in results.cells for run in cell.runs
    )
    for name, records in _SHEETS.items():
        rows = [{"task": task.name, **row} for task in results.tasks for row in records(task)]
        files[Path(f"{name}.csv")] = csv_text(rows)
    # An earlier plan may have had other axes.
    for old in (results.folder / "figures").glob("*.p[nd][gf]"):
        if old.stem in {*ARGUMENTS, *OPTIONS, MODELS}:
            old.unlink()
    write_files(results.folder, files)


def report_text(results: Results) -> str:
    parts = [paragraph(f"Panel: {'; '.join(results.panels)}")]
    for task in results.tasks:
        verdicts = (paragraph(pair.verdict, "  - ", "    ") for pair in task.verdicts)
        parts.append("\n".join([task_table(task, brief=True).text(), *verdicts]))
    parts += map(paragraph, results.notes)
    return "\n\n".join([*parts, one_line(f"Tables and figures are in {results.folder}")])


def report_json(results: Results) -> str:
    """A run's command stands for its settings."""
    found = json.loads(json_text(results))
    del found["cells"]
    for line in (line for task in found["tasks"] for line in task["lines"]):
        del line["cell"]["settings"], line["cell"]["points"]
    return json_text(found)


def _scores(task: TaskResults) -> _Records:
    front = {line.standing.label for line in pareto_front(task.lines, task.higher_is_better)}
    for line in task.lines:
        cell = line.cell
        yield {
            "label": line.standing.label,
            "method": cell.method,
            "agents": len(cell.settings.agents),
            "metric": task.metric,
            "filter": task.filter,
            "questions": line.questions,
            **record(line.standing, "score", "seed_scores"),
            "pareto": line.standing.label in front,
            "runs": " ".join(run.id for run in cell.runs),
            "notes": "; ".join(task.caveats),
            "cost_of": cell.rival if cell.method == EQUAL_VOTE else None,
            **{f"axis_{axis}": value for axis, value in cell.details.items()},
        }


def _tests(task: TaskResults) -> _Records:
    for family in FAMILIES:
        for pair in getattr(task, family):
            yield {"family": family, **record(pair, "difference")}


def _routes(task: TaskResults) -> _Records:
    for routes in task.routes:
        yield from (
            {"label": routes.label, "seed": routes.seed, **fields_of(x)} for x in routes.lines
        )


def _curves(task: TaskResults) -> _Records:
    for curve in task.curves:
        for value, score in curve.scores.items():
            place = {"axis": curve.axis, "label": curve.label, "value": value}
            yield place | {"score": score.value, "low": score.low, "high": score.high}


_SHEETS = {"scores": _scores, "tests": _tests, "routes": _routes, "curves": _curves}
