"""What a user can ask of a sweep. Modules load on use, since the harness takes seconds."""

from pathlib import Path

lazy from lm_eval.tasks import TaskManager

from mad_eval.errors import MadError
lazy from mad_eval.backends.pool import Backends
lazy from mad_eval.sweep.forecast import Forecast, forecast
lazy from mad_eval.sweep.pages import write_report
lazy from mad_eval.sweep.plan import Plan
lazy from mad_eval.sweep.results import Results, read_results
lazy from mad_eval.sweep.runner import prepared

PILOT = 8


def sweep(
    plan: Plan, backends: Backends | None = None, task_manager: TaskManager | None = None
) -> Results:
    """Run what the plan still lacks, then write its tables and figures.

    A `task_manager` of your own takes the place of the plan's `include_path` and `metadata`.
    """
    with prepared(plan, backends, task_manager) as runner:
        runner.complete()
        results = report(runner.folder)
        runner.mark_finished()
    return results


def dry_run(
    plan: Plan,
    pilot: int = PILOT,
    backends: Backends | None = None,
    task_manager: TaskManager | None = None,
) -> Forecast:
    """Run every cell on `pilot` questions of each task, whose turns the sweep then reuses."""
    if pilot < 1:
        raise MadError(f"--pilot {pilot}: need 1 or more")
    with prepared(plan, backends, task_manager) as runner:
        return forecast(runner, pilot)


def report(folder: str | Path, store: str | Path | None = None) -> Results:
    """Write the tables and figures of the cells that have finished. No model is asked anything.

    Give `store` if it has moved since the sweep ran.
    """
    results = read_results(Path(folder).expanduser().resolve(), store)
    write_report(results)
    return results
