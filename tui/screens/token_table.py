"""The poster's token table, for any line of a reply."""

from itertools import groupby

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from mad_eval.analysis.tokens import Token
from mad_eval.tui.widgets.dialogs import Dialog
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.widgets.tokens import LEGEND, coloured
from mad_eval.tui.wording import bar, line, muted


class TokenTable(Dialog[None]):
    KEYS = "↑↓ choose a line · tab scroll its tokens · esc close"

    def __init__(self, title: str, tokens: list[Token]) -> None:
        super().__init__(title)
        self._lines = [list(found) for _, found in groupby(tokens, key=lambda token: token.line)]
        self._chooser = Table([Column("Line", _line_text, 10, grow=1)], id="token-lines")
        self._tokens = Table(_columns(tokens[0]), id="tokens")

    def body(self) -> ComposeResult:
        yield self._chooser
        yield self._tokens
        yield Static(LEGEND)

    def on_mount(self) -> None:
        self._chooser.show(self._lines)

    @on(Table.Highlighted, "#token-lines")
    def _line_chosen(self, event: Table.Highlighted) -> None:
        self._tokens.show(event.row)


def _line_text(tokens: list[Token]) -> Content:
    return Content(" ").join(coloured(tokens).split("\n"))


def _columns(sample: Token) -> list[Column[Token]]:
    columns: list[Column[Token]] = [
        Column("Token", lambda t: line(t.text.replace(" ", "·").replace("\n", "↵")), 12, grow=1),
        Column("Probability", lambda token: f"{token.probability:.3f}", 11, right=True),
        Column("", lambda token: bar(token.probability, 10), 10, drop=1),
    ]
    if sample.entropy is not None:
        columns.append(Column("Entropy", lambda token: f"{token.entropy:z.2f}", 7, right=True))
    return [*columns, Column("Note", lambda token: muted(token.kind), 10, grow=1)]
