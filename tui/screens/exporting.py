"""Writing what a screen lists or plots to files. All is read anew, with no provisional score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.widgets import Input, Label

from mad_eval.analysis.debates import debate_name, list_debates
from mad_eval.analysis.listing import run_line
from mad_eval.analysis.loaded import load_run
from mad_eval.analysis.summary import summarize
from mad_eval.analysis.transcripts import transcript
from mad_eval.export import FORMATS, export
from mad_eval.records import digest
from mad_eval.report.comparison import comparison_file
from mad_eval.report.files import file_name, write_files
from mad_eval.report.listings import debate_records, run_records
from mad_eval.report.markup import csv_text
from mad_eval.report.pages import html_page, markdown_page
from mad_eval.store import DebateId, Store
from mad_eval.text import counted
from mad_eval.tui.widgets.dialogs import Menu
lazy from mad_eval.analysis.comparison import Comparison
lazy from mad_eval.report.charts import Chart, chart_files

if TYPE_CHECKING:
    from mad_eval.tui.app import MadApp

_PAGES = {"html": (html_page, "html"), "markdown": (markdown_page, "md")}


@dataclass(frozen=True)
class Export:
    """A file is named after what it holds, so that an export replaces only itself."""

    holds: str
    write: Callable[[Store, Path], list[Path]]


class ExportMenu(Menu):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("up,down", "app.focus('menu')", show=False)]
    KEYS = "enter write · tab folder · esc close"

    def __init__(self, exports: Mapping[str, Export]) -> None:
        super().__init__("Export", {n: one.holds for n, one in exports.items()}, "Format", "Holds")
        self.folder = Input("mad_exports", compact=True)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield Grid(Label("Folder"), self.folder, classes="fields")

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self._table.action_select()


async def offer_export(app: MadApp, exports: Mapping[str, Export]) -> None:
    """Ask for a format and a folder, then write. Call it from a worker."""
    menu = ExportMenu(exports)
    if format := await app.push_screen_wait(menu):
        folder = Path(menu.folder.value.strip())
        paths = await app.library.read(exports[format].write, folder)
        where = paths[0] if len(paths) == 1 else f"{counted(len(paths), 'file')} under {folder}"
        app.say(f"Wrote {where}")


def comparison_exports(found: Comparison) -> dict[str, Export]:
    runs = [run.id for entrant in found.entrants if entrant.finished for run in entrant.runs]
    pairs = [(pair.first, pair.second) for s in found.sections for pair in s.differences]

    def tables(suffix: str, _: Store, folder: Path) -> list[Path]:
        name = Path(f"comparison_{digest(runs, pairs)[:8]}.{suffix}")
        return write_files(folder, {name: comparison_file(found, suffix)})

    def scores(format: str, store: Store, folder: Path) -> list[Path]:
        return [path for run in runs for path in export(store, run, format, folder)]

    whole = "this comparison: tables and verdicts"
    return {
        "markdown": Export(whole, partial(tables, "md")),
        "latex": Export(whole, partial(tables, "tex")),
        "html": Export(whole, partial(tables, "html")),
        "csv": Export("this comparison: scores and costs", partial(tables, "csv")),
        "json": Export("this comparison: every figure", partial(tables, "json")),
    } | {format: Export(holds, partial(scores, format)) for format, holds in FORMATS.items()}


def chart_exports(charts: Sequence[Chart]) -> dict[str, Export]:
    def write(_: Store, folder: Path) -> list[Path]:
        files = chart_files(charts)
        name = f"plots_{digest(files['csv'])[:8]}"
        return write_files(folder, {Path(f"{name}.{kind}"): file for kind, file in files.items()})

    return {"plots": Export("the plots as PNG and PDF, and their points as CSV", write)}


def debate_exports(shown: DebateId, listed: Sequence[DebateId]) -> dict[str, Export]:
    def page(debates: Sequence[DebateId], format: str, store: Store, folder: Path) -> list[Path]:
        render, suffix = _PAGES[format]
        content = render(summarize(store, shown.run), [transcript(store, id) for id in debates])
        what = debate_name(debates[0]) if len(debates) == 1 else digest(debates)[:8]
        name = file_name(f"debate_{shown.run}_{what}")
        return write_files(folder, {Path(f"{name}.{suffix}"): content})

    exports = {format: Export("this debate", partial(page, [shown], format)) for format in _PAGES}
    if len(listed) > 1:
        holds = f"the {len(listed):,} listed debates, whole"
        exports |= {f"all as {f}": Export(holds, partial(page, listed, f)) for f in _PAGES}
    return exports | (listing_exports(listed) if listed else {})


def listing_exports(listed: Sequence[DebateId]) -> dict[str, Export]:
    """The debates may be of several runs."""

    def write(store: Store, folder: Path) -> list[Path]:
        runs = (load_run(store, run) for run in {id.run for id in listed})
        records = {id: row for run in runs for id, row in debate_records(list_debates(run)).items()}
        rows = [records[id] for id in listed if id in records]
        return write_files(folder, {Path(f"debates_{digest(listed)[:8]}.csv"): csv_text(rows)})

    return {"csv": Export(f"a row for each of {counted(len(listed), 'listed debate')}", write)}


def run_exports(runs: Sequence[str]) -> dict[str, Export]:
    def write(store: Store, folder: Path) -> list[Path]:
        rows = [row for run in runs for row in run_records(run_line(store, run))]
        return write_files(folder, {Path(f"runs_{digest(runs)[:8]}.csv"): csv_text(rows)})

    return {"csv": Export(f"the scores of {counted(len(runs), 'listed run')}", write)}
