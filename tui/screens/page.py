"""What every full screen has: the bar that says where you are, the footer, and help."""

from typing import TYPE_CHECKING, Any, ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from mad_eval.tui.widgets.dialogs import Menu
from mad_eval.tui.widgets.key_bar import KeyBar
from mad_eval.tui.widgets.table import Table
from mad_eval.tui.wording import line, muted

if TYPE_CHECKING:
    from mad_eval.tui.app import MadApp

WIDE, TALL = 160, 36
BACK = Binding("escape", "back", "Back", tooltip="Go back to the last screen")
SORT = Binding("s", "sort", "Sort", tooltip="Sort by a column; a click on its title does too")


class TopBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page

    def render(self) -> Content:
        pages = [screen for screen in self.app.screen_stack if isinstance(screen, Page)]
        earlier = pages[: pages.index(self._page)] if self._page in pages else []
        # A run's progress and its debates both go by its name.
        titles = dict.fromkeys(p.title for p in earlier if p.title != self._page.title)
        trail = Content.assemble(
            (" mad-eval ", "bold $background on $primary"),
            " ",
            *(muted(f"{title} › ") for title in titles),
            line(self._page.title or "", "bold"),
        )
        note = muted(self._page.sub_title or self._page.app.library.label)
        room = self.size.width - trail.cell_length - 2
        return trail + note.right(room + 2) if room >= note.cell_length else trail

    def on_click(self) -> None:
        self._page.action_back()


class Page(Screen[None]):
    app: MadApp
    _styled_for = ""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, what is typed straight after a tab cannot land in the field before.
        Binding("tab", "app.focus_next", show=False, priority=True),
        Binding("shift+tab", "app.focus_previous", show=False, priority=True),
        Binding("question_mark,f1", "app.help", "Help", tooltip="Explain this screen"),
    ]

    def compose(self) -> ComposeResult:
        # Textual sets these only after the first layout, and then styles everything again.
        width, height = self.app.size
        self.add_class(
            "-wide" if width >= WIDE else "-narrow", "-tall" if height >= TALL else "-short"
        )
        self._styled_for = self.app.theme
        yield TopBar(self)
        yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    @on(events.ScreenResume)
    def _keep_styles(self, event: events.ScreenResume) -> None:
        """Textual styles every widget again on each showing, which only a new theme needs."""
        event.refresh_styles = self._styled_for != self.app.theme
        self._styled_for = self.app.theme

    @on(events.ScreenSuspend)
    def _note_theme(self) -> None:
        self._styled_for = self.app.theme

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _light_box(self) -> None:
        """As `:focus-within` would, without styling all that the box holds anew."""
        around = self.focused.ancestors if self.focused else []
        for box in self.query(".box"):
            if box.has_class("-lit") != (box in around):
                box.set_class(box in around, "-lit", update=False)
                self.app.stylesheet.apply(box)

    def retitle(self, title: str, note: str = "") -> None:
        self.title, self.sub_title = title, note
        self.query(TopBar).refresh()

    async def offer_sorting(self, table: Table[Any]) -> None:
        """Call it from a worker."""
        title, downwards = table.sorted_by or ("", False)
        then = {title: "as at first" if downwards else "downwards"}
        entries = {c.title: then.get(c.title, "upwards") for c in table.columns if c.order}
        if chosen := await self.app.push_screen_wait(Menu("Sort", entries, "By", "", title)):
            table.sort(chosen)

    def action_back(self) -> None:
        if len(self.app.screen_stack) > 1 and self.is_active:
            self.app.pop_screen()
