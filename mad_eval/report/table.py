"""A table of typed rows, which is the same table in a terminal, Markdown, LaTeX, HTML and CSV."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from mad_eval.report import markup, terminal
from mad_eval.report.jsonable import fields_of
from mad_eval.text import one_line

Record = dict[str, Any]


@dataclass(frozen=True)
class Column[Row]:
    header: str
    cell: Callable[[Row], str | None]
    """A column whose cells are all `None` is not shown."""
    words: bool = False
    """It holds words, which stand to the left and may be folded, and not figures."""
    detail: int = 0
    """Where a screen has no room for all, the highest goes first. 0 always stays."""

    def of(self, part: Callable[[Any], Row]) -> Column[Any]:
        """The same column, for rows that hold one of its rows."""
        return replace(self, cell=lambda row: self.cell(part(row)))


@dataclass(frozen=True)
class Table[Row]:
    title: str
    columns: Sequence[Column[Row]]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    record: Callable[[Row], Record] = fields_of
    """A row at full precision, for CSV."""

    @cached_property
    def grid(self) -> markup.Grid:
        """What is shown of it, as text that is safe for a terminal."""
        cells = [[column.cell(row) for row in self.rows] for column in self.columns]
        shown = [
            (column, [one_line("-" if cell is None else cell) for cell in own])
            for column, own in zip(self.columns, cells, strict=True)
            if not own or any(cell is not None for cell in own)
        ]
        return markup.Grid(
            self.title,
            [column.header for column, _ in shown],
            list(zip(*(own for _, own in shown), strict=True)),
            [column.words for column, _ in shown],
            self.notes,
        )

    def without(self, *headers: str) -> Table[Row]:
        return replace(self, columns=[c for c in self.columns if c.header not in headers])

    def text(self) -> str:
        return terminal.table(self.grid)

    def markdown(self) -> str:
        return markup.markdown(self.grid)

    def latex(self) -> str:
        """Needs the packages `booktabs` and `graphicx`."""
        return markup.latex(self.grid)

    def html(self) -> str:
        return markup.html(self.grid)

    def csv(self) -> str:
        return markup.csv_text(list(map(self.record, self.rows)))


def stacked(
    title: str, parts: Sequence[tuple[Mapping[str, str], Table[Any]]], notes: Sequence[str] = ()
) -> Table[Any]:
    """Tables with the same columns as one. Each comes with its cells for new first columns."""

    def label(header: str, row: Any) -> str:
        return row[0][header]

    def cell(place: int, row: Any) -> str | None:
        return row[1].columns[place].cell(row[2])

    def record(row: Any) -> Record:
        return {header.lower(): text for header, text in row[0].items()} | row[1].record(row[2])

    labels, first = parts[0] if parts else ({}, Table("", (), ()))
    columns = [Column(header, partial(label, header), words=True) for header in labels]
    columns += [replace(c, cell=partial(cell, place)) for place, c in enumerate(first.columns)]
    rows = [(labels, table, row) for labels, table in parts for row in table.rows]
    return Table(title, columns, rows, notes, record)


def rendered(tables: Sequence[Table[Any]], suffix: str) -> str:
    """As a file that ends in `md`, `tex` or `html`."""
    render = {"md": Table.markdown, "tex": Table.latex, "html": Table.html}[suffix]
    return "\n".join(map(render, tables))
