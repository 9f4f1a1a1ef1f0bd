"""`mad-eval compare`"""

from collections.abc import Sequence
from pathlib import Path

from mad_eval.cli.shared import Required, Shared
from mad_eval.errors import MadError
from mad_eval.report.files import writing
from mad_eval.store import Store
lazy from mad_eval.analysis.comparison import compare
lazy from mad_eval.report.comparison import comparison_file, comparison_text


def run(
    *runs: Required,
    baseline: str | None = None,
    metric: str | None = None,
    subtasks: bool = False,
    out: str | None = None,
    shared: Shared,
) -> None:
    """
    Args:
        runs: Each a name or id; or LABEL=RUN,RUN for runs that are seeds of one configuration.
        baseline: Test the others against this run, and not every pair.
        metric: NAME or NAME,FILTER, such as exact_match,strict-match or pawn_score.
        subtasks: Also compare the tasks inside each group.
        out: Also write the tables to a file that ends in .md, .tex, .html, .csv or .json.
    """
    with Store(shared.store) as store:
        comparison = compare(store, _groups(store, runs), baseline, subtasks, metric)
    if out:
        with writing(out) as file:
            file.write(comparison_file(comparison, Path(out).suffix[1:].lower()))
    shared.print(comparison, comparison_text)
    finished = sum(entrant.finished for entrant in comparison.entrants)
    if finished > 1 and not comparison.sections:
        raise MadError(f"these runs cannot be compared: {' '.join(comparison.notes)}")


def _groups(store: Store, given: Sequence[str]) -> dict[str, list[str]]:
    names = {row.name for row in store.runs()}
    groups: dict[str, list[str]] = {}
    for word in given:
        # A sweep's runs may have `=` and `,` in their own names.
        label, _, seeds = ("", "", word) if word in names else word.partition("=")
        runs = seeds.split(",") if label and seeds else [word]
        label = label if label and seeds else store.run(word).name
        if label in groups:
            raise MadError(f"{label} is given twice: name each run once")
        groups[label] = runs
    return groups
