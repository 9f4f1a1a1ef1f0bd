"""Writing one run's scores to files."""

import json
from pathlib import Path

from mad_eval.errors import MadError, suggest
from mad_eval.report.files import write_files
from mad_eval.store import Store
lazy from mad_eval import frames
lazy from mad_eval.export import every_eval, hub
lazy from mad_eval.export.harness_results import harness_results
lazy from mad_eval.export.scorecard import Scorecard

FORMATS = {
    "lm-eval": "lm-eval's results JSON",
    "hub": "a file for .eval_results/ in a Hugging Face model repository",
    "model-card": "a model card with the scores in its model-index",
    "every-eval-ever": "records for the Every Eval Ever datastore",
    "parquet": "its scores, questions and turns, for pandas",
}


def export(
    store: Store, run: str, format: str, folder: str | Path, organization: str = "unknown"
) -> list[Path]:
    """Write a finished run's scores under `folder`, and say which files hold them.

    A file's name includes the run's id or is drawn from it, so an export replaces only itself.
    `organization` is who ran it, which Every Eval Ever asks for.
    """
    if format not in FORMATS:
        raise MadError(f"no format {format}: {suggest(format, FORMATS)}")
    results = harness_results(store, run)
    if format == "parquet":
        return write_files(
            Path(folder), _parquet(store, store.run(run).id, results["config"]["mad"]["notes"])
        )
    card = Scorecard.read(results)
    match format:
        case "lm-eval":
            text = json.dumps(results, indent=2, ensure_ascii=False)
            files = {Path(card.slug, f"results_{card.run}.json"): text}
        case "hub":
            files = {Path(".eval_results", f"{card.slug}_{card.run}.yaml"): hub.eval_results(card)}
        case "model-card":
            files = {Path(card.slug, f"README_{card.run}.md"): hub.model_card(card)}
        case _:
            files = every_eval.records(card, organization)
    return write_files(Path(folder), files)


def _parquet(store: Store, run: str, notes: dict[str, str]) -> dict[Path, bytes]:
    """A folder for each table, so that pandas reads all the runs in it at once."""
    tables = {
        "runs": frames.runs_frame(store, run).assign(note=lambda runs: runs["task"].map(notes)),
        "questions": frames.questions_frame(store, run, text=True),
        "turns": frames.turns_frame(store, run, text=True),
    }
    return {Path(name, f"{run}.parquet"): frame.to_parquet() for name, frame in tables.items()}
