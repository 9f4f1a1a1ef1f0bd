"""Tables and paragraphs for a terminal of 80 columns."""

import io
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from mad_eval.report.markup import Grid
from mad_eval.text import one_line

WIDTH = 80
_GAP = 2
_LEAST_WORDS = 20
"""A column of words is folded to this width before a table is split."""
_ABOVE = "\ufffc"
"""Stands in a cell whose text is put on a line above it."""


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    return textwrap.fill(
        one_line(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if hanging is None else hanging,
        break_on_hyphens=False,
    )


def table(grid: Grid) -> str:
    """One that is too wide comes in parts, each with the first column."""
    widths = [max(map(cell_len, column)) for column in zip(grid.headers, *grid.rows, strict=True)]
    least = [
        min(w, _LEAST_WORDS) if words else w for w, words in zip(widths, grid.words, strict=True)
    ]
    parts = [[0]]
    for column in range(1, len(widths)):
        if sum(least[c] + _GAP for c in (*parts[-1], column)) > WIDTH:
            parts.append([0])
        parts[-1].append(column)
    drawn = "\n\n".join(_drawn(grid, part, widths) for part in parts)
    notes = (paragraph(note, "  ", "    " * (len(grid.notes) > 1) or "  ") for note in grid.notes)
    return "\n".join(filter(None, [paragraph(grid.title), drawn, *notes]))


def lines(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """For thousands of rows, which Rich draws too slowly. The last column is cut to fit."""
    cells = [[one_line(cell) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    starts = ["  " + "  ".join(map(set_cell_size, row[:-1], widths, strict=False)) for row in cells]
    room = max(WIDTH - cell_len(starts[0]) - _GAP, len(headers[-1]))
    return "\n".join(
        f"{start}  {one_line(row[-1], room)}" for start, row in zip(starts, cells, strict=True)
    )


def _drawn(grid: Grid, columns: Sequence[int], widths: Sequence[int]) -> str:
    drawn = Table(box=None, padding=(0, 0, 0, _GAP), header_style="")
    for column in columns:
        words = grid.words[column]
        justify: JustifyMethod = "left" if words else "right"
        drawn.add_column(
            Text(grid.headers[column]), justify=justify, no_wrap=not words, overflow="fold"
        )
    room = WIDTH - sum(widths[column] + _GAP for column in columns[1:]) - _GAP
    above = []
    for row in grid.rows:
        first, *rest = (row[column].replace(_ABOVE, "?") for column in columns)
        # A run's name must stay in one piece to be copied.
        if " " not in first and max(room, _LEAST_WORDS) < cell_len(first) <= WIDTH - _GAP:
            above.append(first)
            first = _ABOVE
        drawn.add_row(*map(Text, (first, *rest)))
    console = Console(file=io.StringIO(), width=WIDTH, color_system=None, force_jupyter=False)
    with console.capture() as capture:
        console.print(drawn)
    names = iter(above)
    return "\n".join(
        f"  {next(names)}\n{line.replace(_ABOVE, ' ')}" if _ABOVE in line else line
        for line in map(str.rstrip, capture.get().splitlines())
    )
