"""Putting one question to a panel, and watching the agents write."""

from contextlib import aclosing
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from mad_eval.analysis.transcripts import Transcript, transcript
from mad_eval.errors import MadError
from mad_eval.store import Store
from mad_eval.text import counted, one_line, panel_text
from mad_eval.tui.background import background, is_busy
from mad_eval.tui.launching.asking import Saying, ask
from mad_eval.tui.prose import rendered, with_answer
from mad_eval.tui.screens.page import BACK, Page
from mad_eval.tui.widgets.answer_grid import answer_grid
from mad_eval.tui.widgets.debate_view import gate_text, verdict_text
from mad_eval.tui.widgets.fields import help_line
from mad_eval.tui.widgets.panel_fields import ADD_MODEL, PanelFields
from mad_eval.tui.widgets.turn_card import LONGEST, MOST_COLUMNS, VERDICT, CardGrid
from mad_eval.tui.wording import agent_label, boxed, dotted, line, lines, muted, problem, text

_LONGEST_QUESTION = 20_000


class AskScreen(Page):
    TITLE = "Ask"
    AUTO_FOCUS = "#question"
    HELP = """
        The debate is kept as a run of one unscored question, which you can replay.

        Free text has no vote, so the verdict is the most central reply. For a vote, name a
        reader under more: reader=number, for one.

        Local models load anew for each question; a server answers at once.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "ask", "Ask", key_display="⏎", tooltip="Put the question to the panel"),
        Binding("ctrl+s", "stop", "Stop", tooltip="Stop the debate"),
        Binding("ctrl+o", "replay", "Replay", tooltip="Replay the debate"),
        Binding("f2", "panel", "Panel", tooltip="Show or hide the panel's fields"),
        ADD_MODEL,
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._fields = PanelFields("mad", brief=True)
        self._grid, self._status = CardGrid(), Static(id="check")
        self._status.auto_links = False
        self._models: list[str] = []
        self._said: dict[int, list[Saying]] = {}
        self._debate: Transcript | None = None
        self._asking = self._stale = False

    def body(self) -> ComposeResult:
        with boxed(Horizontal(id="asking"), "Question"):
            hint = "Type a question and press enter"
            yield Input(placeholder=hint, id="question", compact=True, max_length=_LONGEST_QUESTION)
        with boxed(VerticalScroll(id="who", can_focus=False), "Panel"):
            yield from (self._fields, Static(id="hint"))
        yield self._status
        yield self._grid

    def on_mount(self) -> None:
        # Tokens come faster than anyone reads.
        self.set_interval(0.08, self._draw_if_stale)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        offered = {"ask": not self._asking, "stop": self._asking, "replay": bool(self._debate)}
        offered["add_model"] = not self._asking
        return offered.get(action, True)

    @on(PanelFields.Changed)
    def _check(self) -> bool:
        if self._asking:
            return False
        try:
            models = [agent.model for agent in self._fields.draft.settings().seats]
        except MadError as error:
            self._status.update(problem(str(error)))
            return False
        self._status.update(muted(panel_text(models)))
        self._models, self._said, self._debate = models, {}, None
        self._draw()
        return True

    @on(Input.Submitted)
    def action_ask(self) -> None:
        question = self.query_one("#question", Input).value.strip()
        if question and not is_busy(self, self._ask) and self._check():
            self._ask(question)
        else:
            self.app.bell()

    def on_descendant_focus(self) -> None:
        self.query_one("#hint", Static).update(help_line(self.focused))

    def on_card_grid_resized(self) -> None:
        self._draw()

    def action_panel(self) -> None:
        self.toggle_class("-answering")
        self.query_one("#question" if self.has_class("-answering") else "#method").focus()

    def action_add_model(self) -> None:
        self.remove_class("-answering")
        self._fields.add_model()

    def action_stop(self) -> None:
        self.workers.cancel_group(self, self._ask.__name__)
        self._status.update(muted("Stopped."))

    @background
    async def action_replay(self) -> None:
        if self._debate:
            self.app.replay(await self.app.library.read(Store.run, self._debate.debate.run))

    @background
    async def _ask(self, question: str) -> None:
        library = self.app.library
        self._set_asking(True)
        self.add_class("-answering")
        self.query_one("#question").focus()
        self._status.update(muted("Loading the models…"))
        try:
            flags = self._fields.draft.flags(library.path)
            async with aclosing(ask(flags, question, library.path)) as events:
                async for event in events:
                    if isinstance(event, Saying):
                        self._hear(event)
                    else:
                        self._debate = await library.read(transcript, event)
        except MadError as error:
            self.remove_class("-answering")
            self._status.update(problem(str(error)))
        finally:
            if self._grid.is_attached:
                self._set_asking(False)

    def _hear(self, saying: Saying) -> None:
        """Of several replies that one seat is writing at once, the longest is shown."""
        said = self._said.setdefault(saying.seat, [])
        if said and not said[-1].ended:
            if not saying.ended and len(saying.text) < len(said[-1].text):
                return
            said.pop()
        said.append(saying)
        self._stale = True

    def _set_asking(self, asking: bool) -> None:
        self._asking, self._stale = asking, False
        self._fields.disabled = asking
        self.refresh_bindings()
        self._draw()

    def _draw_if_stale(self) -> None:
        if self._stale:
            self._stale = False
            latest = max(said[-1].round for said in self._said.values())
            self._status.update(muted(f"Round {latest}…"))
            self._draw()

    def _draw(self) -> None:
        speeches = self._debate.speeches if self._debate else ()
        verdict = next((speech for speech in speeches if speech.is_verdict), None)
        if self._debate:
            self._status.update(_outcome(self._debate, self.size.width - 4))
        idle = "Not asked." if verdict else "Its reply will appear here."
        cards = self._grid.deal(min(len(self._models), self._grid.columns_that_fit), 1)
        for seat, card in enumerate(cards):
            won = verdict if verdict and verdict.turn.seat == seat else None
            words = Content("\n\n").join(
                self._saying(s, bool(won and (s.round, s.text) == (won.turn.round, won.text)))
                for s in self._said.get(seat, ())
            )
            note = VERDICT if won else Content()
            if seat == len(cards) - 1 and (unseen := len(self._models) - len(cards)):
                note = dotted([note, muted(f"{counted(unseen, 'more seat')} in the replay")])
            waiting = muted("Waiting…" if self._asking else idle)
            card.border_title, card.border_subtitle = agent_label(seat, self._models[seat]), note
            if card.is_vertical_scroll_end:
                card.scroll_end(animate=False)
            card.say(words or waiting)

    def _saying(self, saying: Saying, is_verdict: bool) -> Content:
        head = dotted(
            [
                line(f"{'★ ' * is_verdict}Round {saying.round}", "bold $text-primary"),
                saying.answer and line(saying.answer, "bold"),
                None if saying.confidence is None else muted(f"conf. {saying.confidence:.2f}"),
            ]
        )
        cursor = line("▍" if self._asking and not saying.ended else "", "$primary")
        said = saying.text[-LONGEST:].strip()
        words = with_answer(rendered(said), saying.answer) if saying.ended else text(said)
        return lines([head, words + cursor])


def _outcome(debate: Transcript, width: int) -> Content:
    """The verdict and the cost, then each agent's answers, or how its last reply begins."""
    said = [verdict_text(debate), gate_text(debate)]
    if debate.task.reader != "text":
        return lines([*said, answer_grid(debate, width, list(debate.rounds)[-MOST_COLUMNS:])])
    last = {s.turn.seat: s for s in debate.speeches if s.turn.kind == "answer"}
    last |= {speech.turn.seat: speech for speech in debate.speeches if speech.is_verdict}
    for speech in sorted(last.values(), key=lambda speech: not speech.is_verdict)[:MOST_COLUMNS]:
        star = line("★ " if speech.is_verdict else "  ", "bold $text-warning")
        who = agent_label(speech.turn.seat, speech.model).truncate(20, ellipsis=True, pad=True)
        opening = one_line(rendered(speech.text[:LONGEST]).plain, max(width - 24, 1))
        said.append(star + who + "  " + line(opening, "bold" * speech.is_verdict))
    return lines(said)
