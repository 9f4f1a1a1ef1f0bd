"""Figures and model text as a terminal should show them."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from pathlib import PurePath
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells, set_cell_size

if TYPE_CHECKING:
    from mad_eval.analysis.intervals import Estimate

WIDTH = 80

# Control characters but the line feed, marks that reorder or break lines, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400


def terminal_safe(text: str) -> str:
    """Shows control characters instead of obeying them. Markup is left to the caller."""
    return _UNSAFE.sub(_visible, text.replace("\r\n", "\n").expandtabs(4))


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else f"\\u{code:04x}"


def one_line(text: str, width: int | None = None) -> str:
    """Safe for a terminal, on one line, and cut to `width` cells."""
    line = " ".join(terminal_safe(text).split())
    if width is None or cell_len(line) <= width:
        return line
    return set_cell_size(line, width - 1) + "…"


def quantity(value: float | None) -> str:
    """Three figures and a metric prefix: `2.74 T`."""
    if value is None:
        return "unknown"
    for prefix in ("", " k", " M", " G", " T", " P"):
        if abs(value) < 999.5:
            return f"{value:.3g}{prefix}"
        value /= 1000
    return f"{value:.3g} E"


def score_text(value: float | None, signed: bool = False, unit_scale: bool = True) -> str:
    """Scores from 0 to 1 get the harness's four places, and larger ones fewer."""
    if value is None:
        return "-"
    places = 4 if unit_scale and abs(value) <= 1 else 1 if abs(value) >= 100 else 2
    return f"{value:{'+' if signed else ''}z.{places}f}"


def points_text(value: float | None, bounded: bool, signed: bool = False) -> str:
    """`bounded` scores, which lie from 0 to 1, are in points of a hundred."""
    if bounded and value is not None:
        return f"{100 * value:{'+' if signed else ''}z.1f}"
    return score_text(value, signed, unit_scale=False)


def with_interval(found: "Estimate | None", show: Callable[[float], str]) -> str:
    """`69.3 [61.3, 76.6]`"""
    if found is None:
        return "-"
    if found.low is None or found.high is None:
        return show(found.value)
    return f"{show(found.value)} [{show(found.low)}, {show(found.high)}]"


def percent(value: float | None) -> str:
    """Never rounds a part to all or nothing."""
    if value is None:
        return "-"
    return "<1%" if 0 < value < 0.01 else ">99%" if 0.99 < value < 1 else f"{value:.0%}"


def dollars_text(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"${value:,.2f}" if value >= 1 or not value else f"${value:.4f}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    return f"{seconds / 60:.2g} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_model(model: str) -> str:
    return PurePath(model).name or model


def panel_text(models: Iterable[str]) -> str:
    """`2 × A + B`, without the models' makers or folders."""
    return copies_text(models, short_model)


def copies_text(models: Iterable[str], name: Callable[[str], str] = str) -> str:
    return " + ".join(
        f"{count} × {name(model)}" if count > 1 else name(model)
        for model, count in Counter(models).items()
    )


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    return textwrap.fill(
        one_line(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if hanging is None else hanging,
        break_on_hyphens=False,
    )


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    words: Sequence[int] = (0,),
    cut: bool = False,
) -> str:
    """Indented and within 80 columns.

    The columns `words` are aligned left, and the widest of them folds to fit. With `cut`, the
    last column is cut short first.
    """
    lines = [[one_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    room = WIDTH - 2 * len(widths)
    if cut:
        widths[-1] = min(widths[-1], max(room - sum(widths[:-1]), cell_len(header[-1])))
        lines = [[*line[:-1], one_line(line[-1], widths[-1])] for line in lines]
    while sum(widths) > room and widths[widest := max(words, key=widths.__getitem__)] > 4:
        widths[widest] = min(widths[widest] - 1, room)
    printed = []
    for line in lines:
        # A run's name must stay in one piece to be copied, so a long one gets a line of its own.
        if " " not in line[0] and widths[0] < cell_len(line[0]) <= WIDTH - 2:
            printed.append(f"  {line[0]}")
            line[0] = ""
        for parts in zip_longest(*map(_folded, line, widths), fillvalue=""):
            cells = []
            for column, (part, width) in enumerate(zip(parts, widths, strict=True)):
                padding = " " * (width - cell_len(part))
                cells.append(part + padding if column in words else padding + part)
            printed.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join(printed)


def _folded(cell: str, width: int) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [part for line in textwrap.wrap(cell, width) for part in chop_cells(line, width)]
