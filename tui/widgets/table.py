"""A table that draws only the rows in view. `DataTable` measures every row that it is given."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from mad_eval.tui.wording import first_that_fits, line, muted

Cell = Content | str | Iterator[Content]
"""A string is shown as it is, never as markup. Of several forms, the first that fits is shown."""
_GAP = 2


@dataclass(frozen=True)
class Column[Row]:
    title: str
    cell: Callable[[Row], Cell]
    width: int
    grow: int = 0
    """Its share of the spare width."""
    right: bool = False
    drop: int = 0
    """Where the columns don't fit, the highest goes first. 0 always stays."""
    order: Callable[[Row], Any] | None = None
    """What its rows are sorted by. Those with `None` come last."""


class Table[Row](ScrollView, can_focus=True, inherit_bindings=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--header", "table--cursor"}
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Previous row", show=False),
        Binding("down,j", "move(1)", "Next row", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home", "jump(0)", "First row", show=False),
        Binding("end", "jump(-1)", "Last row", show=False),
        Binding("enter", "select", "Open", show=False),
    ]

    @dataclass
    class RowMessage(Message):
        table: Table[Any]
        row: Any

        @property
        def control(self) -> Table[Any]:
            return self.table

    class Highlighted(RowMessage):
        """The cursor is on another row, or on `None` because there are no rows."""

    class Selected(RowMessage):
        """Enter, or a click on the row that has the cursor."""

    def __init__(
        self,
        columns: Sequence[Column[Row]] = (),
        *,
        id: str,
        key: Callable[[Row], Hashable] | None = None,
        empty: str = "",
        cursor: bool = True,
        classes: str | None = None,
    ) -> None:
        """With a `key`, the cursor stays with its row when the rows are replaced."""
        super().__init__(id=id, classes=classes)
        self.columns = columns
        self.rows: Sequence[Row] = ()
        self.empty = empty
        self.index = 0
        self.can_focus = cursor
        self.sorted_by: tuple[str, bool] | None = None
        """A column's title, and whether it runs downwards."""
        self._unsorted: Sequence[Row] = ()
        self._key = key
        self._drawn: dict[tuple[int, bool, int], Strip] = {}

    @property
    def row(self) -> Row | None:
        return self.rows[self.index] if self.rows else None

    def show(self, rows: Sequence[Row], columns: Sequence[Column[Row]] | None = None) -> None:
        before, key = self.row, self._key
        self._unsorted, self.columns = rows, columns or self.columns
        rows = self._in_order(rows)
        kept = None
        if key and before is not None:
            wanted = key(before)
            kept = next((place for place, row in enumerate(rows) if key(row) == wanted), None)
        self.rows = rows
        self.virtual_size = Size(0, max(len(rows), 1) + 1)
        if kept != self.index:
            self.index = kept or 0
            self.call_after_refresh(self._reveal)
        if kept is None and self.can_focus:
            self.post_message(self.Highlighted(self, self.row))
        self.redraw()

    def sort(self, title: str) -> None:
        """Upwards, then downwards, then as the rows were given."""
        steps = {(title, False): (title, True), (title, True): None}
        self.sorted_by = steps.get(self.sorted_by or ("", False), (title, False))
        self.show(self._unsorted)
        self.go_to(0)
        self.post_message(self.Highlighted(self, self.row))

    def redraw(self) -> None:
        self._drawn.clear()
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.redraw()

    def go_to(self, index: int) -> None:
        index = max(min(index, len(self.rows) - 1), 0)
        if index != self.index:
            self.refresh_line(self.index + 1)
            self.index = index
            self.refresh_line(index + 1)
            self._reveal()
            self.post_message(self.Highlighted(self, self.row))

    def action_move(self, step: int) -> None:
        self.go_to(self.index + step)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self._page)

    def action_jump(self, index: int) -> None:
        self.go_to(index % max(len(self.rows), 1))

    def action_select(self) -> None:
        if self.rows:
            self.post_message(self.Selected(self, self.row))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if not self.can_focus or offset is None:
            return
        index = self.scroll_offset.y + offset.y - 1
        if offset.y == 0:
            start = 0
            for column, room in self._fitted(self.scrollable_content_region.width):
                if column.order and start <= offset.x < start + room + _GAP:
                    self.sort(column.title)
                start += room + _GAP
        elif index == self.index:
            self.action_select()
        elif index < len(self.rows):
            self.go_to(index)

    def on_resize(self) -> None:
        self._reveal()

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y - 1 if y else -1
        key = (index, self.can_focus and index == self.index, self.scrollable_content_region.width)
        if key not in self._drawn:
            if len(self._drawn) > 1000:
                self._drawn.clear()
            self._drawn[key] = self._draw(*key)
        return self._drawn[key]

    @property
    def _page(self) -> int:
        return max(self.size.height - 1, 1)

    def _reveal(self) -> None:
        if self.size.height and self.can_focus:
            top = min(max(self.scroll_offset.y, self.index - self._page + 1), self.index)
            self.scroll_to(y=top, animate=False, immediate=True)

    def _draw(self, index: int, has_cursor: bool, width: int) -> Strip:
        style = self.visual_style
        if index < 0:
            text = self._cells(self._title, width)
            style = self.get_visual_style("table--header")
        elif index < len(self.rows):
            text = self._cells(lambda column: column.cell(self.rows[index]), width)
            if has_cursor:
                text = Content.styled("▌", "$primary") + text[1:]
                style = self.get_visual_style("table--cursor")
        else:
            text = muted(f" {self.empty}" if index == 0 else "")
        text = text.truncate(width, pad=True)
        strips = Visual.to_strips(self, text, width, 1, style, apply_selection=False, pad=True)
        return strips[0] if strips else Strip.blank(width, style.rich_style)

    def _in_order(self, rows: Sequence[Row]) -> Sequence[Row]:
        title, downwards = self.sorted_by or (None, False)
        if not (order := next((c.order for c in self.columns if c.title == title), None)):
            return rows
        values = list(map(order, rows))
        known = [place for place, value in enumerate(values) if value is not None]
        known.sort(key=values.__getitem__, reverse=downwards)
        unknown = [place for place, value in enumerate(values) if value is None]
        return [rows[place] for place in (*known, *unknown)]

    def _title(self, column: Column[Row]) -> str:
        title, downwards = self.sorted_by or (None, False)
        return f"{'▴▾'[downwards]}{title}" if column.title == title else column.title

    def _fitted(self, width: int) -> list[tuple[Column[Row], int]]:
        """The columns that are shown, each with its width."""
        columns = list(self.columns)
        while (spare := width - sum(column.width + _GAP for column in columns)) < 0:
            last = max(columns, key=lambda column: column.drop, default=None)
            if last is None or not last.drop:
                break
            columns.remove(last)
        shares = sum(column.grow for column in columns) or 1
        return [(c, max(c.width + spare * c.grow // shares, 1)) for c in columns]

    def _cells(self, cell: Callable[[Column[Row]], Cell], width: int) -> Content:
        cells = []
        for column, room in self._fitted(width):
            given = cell(column)
            given = line(given) if isinstance(given, str) else given
            text = first_that_fits([given] if isinstance(given, Content) else given, room)
            padding = room - text.cell_length
            cells.append(text.pad_left(padding) if column.right else text.pad_right(padding))
        return Content(" ") + Content(" " * _GAP).join(cells)
