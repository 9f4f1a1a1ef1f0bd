"""The keys for reading debates, on a screen that shows one or two."""

import asyncio
from dataclasses import replace
from typing import ClassVar, Literal

from textual.binding import Binding, BindingType
from textual.timer import Timer

from mad_eval.analysis.tokens import Token, tokens_of
from mad_eval.analysis.transcripts import Speech, Transcript, transcript
from mad_eval.errors import MadError
from mad_eval.store import DebateId, Store
from mad_eval.text import short_model
from mad_eval.tui.background import background
from mad_eval.tui.prose import rendered
from mad_eval.tui.screens.page import Page
from mad_eval.tui.screens.token_table import TokenTable
from mad_eval.tui.widgets.answer_grid import Lane
from mad_eval.tui.widgets.debate_view import DebateView
from mad_eval.tui.widgets.dialogs import Reading
from mad_eval.tui.widgets.turn_card import LONGEST, Look, TurnCard, prompt_text, whole_reply

READING_ACTIONS = (
    *("step", "move", "play", "prompt", "thinking", "colour", "tokens", "whole", "seat"),
    *("style", "widen", "shift"),
)
_LONG, _MOST_AHEAD = 2000, 24


class DebatePage(Page):
    SECONDS_A_ROUND = 2.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", show=False),
        Binding("right", "step(1)", "Round", key_display="←→", tooltip="Step through the rounds"),
        Binding("up", "scroll_turns(-1)", show=False),
        Binding("down", "scroll_turns(1)", show=False),
        Binding("space", "play", "Play", tooltip="Play the debate round by round, or pause"),
        Binding("j", "move(1)", "Next", key_display="j k", tooltip="Next or previous question"),
        Binding("k", "move(-1)", show=False),
        Binding("d", "style('changes')", "Diff", tooltip="Show what each revision changed"),
        Binding("r", "style('raw')", "Raw", tooltip="Show the raw text, or render it"),
        Binding("w", "widen", "Width", tooltip="Give one turn the full width, or share it"),
        Binding("p", "prompt", "Prompt", tooltip="Show the turn's exact prompt"),
        Binding("t", "thinking", "Thinking", tooltip="Unfold or fold the thinking"),
        Binding("c", "colour", "Colour", tooltip="Colour tokens by probability"),
        Binding("l", "tokens", "Tokens", tooltip="Show the token table for a line of the turn"),
        Binding("v", "whole", "In full", tooltip="Read the turn in full"),
        Binding("comma", "shift(-1)", show=False, tooltip="Show earlier seats"),
        Binding("full_stop", "shift(1)", show=False, tooltip="Show later seats"),
        *(Binding(str(seat + 1), f"seat({seat})", show=False) for seat in range(9)),
    ]

    def __init__(self, *views: DebateView) -> None:
        super().__init__()
        self.views = views
        self._shown: tuple[DebateId, ...] = ()
        self.look = Look()
        self._coloured = False
        self._player: Timer | None = None

    def debates_changed(self) -> None:
        """Called when other debates or another round are on show."""

    @background
    async def show_debates(self, *debates: DebateId) -> None:
        """One for each view, or none to clear them."""
        if debates != self._shown:
            self._pause()
        self._shown = debates
        read = [await self.app.library.peek(_read, id, self._coloured) for id in debates]
        for place, view in enumerate(self.views):
            debate, tokens = read[place] if read else (None, {})
            view.show(debate, replace(self.look, tokens=tokens))
        self.debates_changed()
        # So that no key waits for a long reply's formulas.
        long = [s.text for found, _ in read for s in found.speeches if len(s.text) > _LONG]
        for source in long[:_MOST_AHEAD]:
            await asyncio.to_thread(rendered, source.strip()[:LONGEST])

    def on_debate_view_round_chosen(self, event: DebateView.RoundChosen) -> None:
        self.action_round(event.round)

    def action_round(self, round: int) -> None:
        self._pause()
        self._go_to(round)

    def action_step(self, step: int) -> None:
        self.action_round(self._round + step)

    def action_turn(self, round: int, lane: int) -> None:
        self.action_round(round)
        pointed = (v for v in self.views if v.region.contains_point(self.app.mouse_position))
        next(pointed, self._view).focus_lane(lane)

    def action_play(self) -> None:
        """After a pause it goes on from there."""
        if self._player:
            self._pause()
            return
        self._player = self.set_interval(self.SECONDS_A_ROUND, self._play_on)
        if not any(view.veiled for view in self.views):
            for view in self.views:
                view.veiled = True
            self._go_to(1)

    def action_scroll_turns(self, lines: int) -> None:
        """With no turn chosen, they all scroll."""
        for card in self.query(TurnCard) if self.focused is None else ():
            card.scroll_relative(y=lines, animate=False)

    def action_thinking(self) -> None:
        self._restyle(replace(self.look, thinking=not self.look.thinking))

    def action_style(self, style: Literal["raw", "changes"]) -> None:
        self._restyle(replace(self.look, style="rendered" if style == self.look.style else style))
        if self._coloured:
            self.action_colour()
        if self.look.style == "changes" and self._round == 1:
            self.action_step(1)

    def action_widen(self) -> None:
        wide = not self._view.is_wide
        for view in self.views:
            view.wide = wide
            view.redraw()

    def action_colour(self) -> None:
        self._coloured = not self._coloured
        self.show_debates(*self._shown)

    def action_shift(self, seats: int) -> None:
        for view in self.views:
            view.shift(seats)

    def action_seat(self, seat: int) -> None:
        if Lane(seat) in self._view.lanes:
            self._view.focus_lane(self._view.lanes.index(Lane(seat)))

    def action_prompt(self) -> None:
        if speech := self._view.speech:
            self.app.push_screen(Reading(_title("Prompt", speech), prompt_text(speech.prompt)))

    def action_whole(self) -> None:
        if speech := self._view.speech:
            self.app.push_screen(Reading(_title("Reply", speech), whole_reply(speech)))

    @background
    async def action_tokens(self) -> None:
        if speech := self._view.speech:
            tokens = await self.app.library.read(tokens_of, speech.turn.reply)
            if not tokens:
                raise MadError(f"{speech.model} gave no token probabilities for this turn")
            self.app.push_screen(TokenTable(_title("Tokens", speech), tokens))

    @property
    def _view(self) -> DebateView:
        return next((view for view in self.views if view.has_focus_within), self.views[0])

    @property
    def _round(self) -> int:
        return max(view.round for view in self.views)

    def _restyle(self, look: Look) -> None:
        self.look = look
        for view in self.views:
            view.show(view.transcript, replace(look, tokens=view.look.tokens))
        self.debates_changed()

    def _go_to(self, round: int) -> None:
        for view in self.views:
            view.go_to(round)
        self.debates_changed()

    def _play_on(self) -> None:
        if self._round + 1 >= max(view.last_round for view in self.views):
            self._pause()
        self._go_to(self._round + 1)

    def _pause(self) -> None:
        if self._player:
            self._player.stop()
        self._player = None


def _read(store: Store, id: DebateId, coloured: bool) -> tuple[Transcript, dict[str, list[Token]]]:
    debate = transcript(store, id)
    for speech in debate.speeches[:1]:
        rendered(speech.text.strip()[:LONGEST])
    replies = [speech.turn.reply for speech in debate.speeches] if coloured else []
    return debate, {reply: tokens_of(store, reply) for reply in replies}


def _title(what: str, speech: Speech) -> str:
    turn = speech.turn
    return f"{what}: seat {turn.seat + 1}, {short_model(speech.model)}, round {turn.round}"
