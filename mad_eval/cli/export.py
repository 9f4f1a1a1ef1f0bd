"""`mad-eval export`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mad_eval.cli.shared import Required, Shared
from mad_eval.export.formats import FORMATS, export
from mad_eval.export.ranking import boards_csv, leaderboard
from mad_eval.report.files import write_files
from mad_eval.report.table import Table, rendered
from mad_eval.store import Store
from mad_eval.text import one_line
lazy from mad_eval.export.open_llm import open_llm

_PURPOSES = FORMATS | {
    "leaderboard": "a ranked table for each task",
    "open-llm": "the Open LLM Leaderboard's normalised scores, beside the lead's and a vote's",
}
_FORMAT = Parameter(
    choices=list(_PURPOSES),
    show_choices=False,
    help="; ".join(map(": ".join, _PURPOSES.items())) + ". By default lm-eval.",
)


def run(
    *runs: Required,
    format: Annotated[str, _FORMAT] = "lm-eval",
    out: str | None = None,
    organization: str = "unknown",
    shared: Shared,
) -> None:
    """
    Args:
        runs: Each a name or id; for a leaderboard, also lm-eval's results files or their folders.
        out: The folder to write to. By default mad_exports; a leaderboard is only printed.
        organization: Who ran it, for every-eval-ever.
    """
    if format == "leaderboard":
        _rank(runs, out, shared)
        return
    with Store(shared.store) as store:
        if format == "open-llm":
            table = (found := open_llm(store, runs)).table()
            shared.print(found, _written([table], table.csv(), out, "open_llm"))
            return
        ids = dict.fromkeys(store.run(name).id for name in runs)
        options = (format, out or "mad_exports", organization)
        shared.print([path for run in ids for path in export(store, run, *options)], _listed)


def _rank(names: Sequence[str], out: str | None, shared: Shared) -> None:
    files = [name for name in names if _is_results(name)]
    runs = [name for name in names if name not in files]
    with Store(shared.store) if runs else nullcontext() as store:
        boards = leaderboard(store, runs, files)
    tables = [board.table() for board in boards]
    shared.print(boards, _written(tables, boards_csv(boards), out, "leaderboard"))


def _written(tables: list[Table[Any]], csv: str, out: str | None, stem: str) -> Callable[..., str]:
    """Writes the tables' files if there is a folder for them, and gives what to print."""
    parts = [table.text() for table in tables]
    if out:
        texts = {kind: rendered(tables, kind) for kind in ("md", "tex")} | {"csv": csv}
        named = {Path(f"{stem}.{kind}"): text for kind, text in texts.items()}
        parts.append(_listed(write_files(Path(out), named)))
    return lambda _: "\n\n".join(parts)


def _listed(paths: Sequence[Path]) -> str:
    return "\n".join(one_line(str(path)) for path in paths)


def _is_results(name: str) -> bool:
    """A folder with no results in it may just share a run's name."""
    path = Path(name).expanduser()
    return name.endswith(".json") or (path.is_dir() and any(path.rglob("results*.json")))
