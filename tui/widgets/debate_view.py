"""One debate: its verdict, who answered what, and the turns, side by side if they are short."""

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from mad_eval.analysis.transcripts import Speech, Transcript
from mad_eval.text import counted, dollars_text, quantity
from mad_eval.tui.prose import hits
from mad_eval.tui.widgets.answer_grid import Lane, answer_grid, answer_text, lane_label, lanes_of
from mad_eval.tui.widgets.tokens import LEGEND
from mad_eval.tui.widgets.turn_card import VERDICT, CardGrid, Look, TurnCard, scroll_to_hit
from mad_eval.tui.wording import dotted, judgement, line, lines, muted

_GAUGE = 16
_EASY_WIDTH, _MOST_ROWS = 74, 3
_CARD_LINES = 7
"""A card's borders, and what it says above a reply."""


class DebateView(Vertical):
    @dataclass
    class RoundChosen(Message):
        """A turn of another round was given the focus."""

        round: int

    def __init__(self, from_verdict: bool = False) -> None:
        """A debate opens on its first round, or `from_verdict` on the turn that won."""
        super().__init__()
        self._from_verdict = from_verdict
        self.transcript: Transcript | None = None
        self.round = 1
        self.veiled = False
        """Once the debate is played, later rounds and the verdict are kept back."""
        self.look = Look()
        self.wide: bool | None = None
        """Whether one turn has the full width. If unset, that follows from their length."""
        self.lanes: list[Lane] = []
        self._first_lane = 0
        self._at_hit = False
        self._outcome, self._answers = Static(classes="outcome"), Static(classes="answers")
        self._answers.auto_links = False
        self._grid = CardGrid()

    def compose(self) -> ComposeResult:
        yield from (self._outcome, self._answers, self._grid)

    def on_card_grid_resized(self) -> None:
        self.redraw()

    def on_descendant_focus(self) -> None:
        card = self.screen.focused
        if isinstance(card, TurnCard) and card in self._grid.cards and card.round != self.round:
            self.post_message(self.RoundChosen(card.round))

    @property
    def last_round(self) -> int:
        return max(self.transcript.rounds, default=1) if self.transcript else 1

    @property
    def speech(self) -> Speech | None:
        """The turn with the focus, or else the round's first in view."""
        cards = [card for card in self._grid.cards if card.speech]
        cards.sort(key=lambda card: (not card.has_focus, card.round != self.round))
        return cards[0].speech if cards else None

    @property
    def is_wide(self) -> bool:
        """Unless it was chosen: whether a column would show too little of the longest answer."""
        if self.wide is not None or self.transcript is None:
            return bool(self.wide)
        is_cramped = self._card_width < _EASY_WIDTH
        return is_cramped and self._tallest() > 1.5 * self.size.height

    @property
    def _card_width(self) -> int:
        return self.size.width // min(self._grid.columns_that_fit, len(self.lanes))

    def show(self, transcript: Transcript | None, look: Look) -> None:
        """The same debate again keeps its place."""
        before, terms = self.transcript, self.look.terms
        self.transcript, self.look = transcript, look
        self.lanes = lanes_of(transcript) if transcript else []
        if transcript and not (before and before.debate.id == transcript.debate.id):
            self.round, self._first_lane, self.veiled, terms = 1, 0, False, ()
            for speech in transcript.speeches if self._from_verdict else ():
                if speech.is_verdict:
                    self._turn_to(speech)
        self._at_hit &= not self._grid.size
        if look.terms != terms and (found := self._hits()):
            self._turn_to(found[0])
            self._at_hit = True
        self.redraw()

    def next_hit(self) -> bool:
        """Go on to the next turn that holds a word of the search, if this debate has one."""
        here = self.speech and (self.speech.turn.round, Lane.of(self.speech))
        later = [s for s in self._hits() if not here or (s.turn.round, Lane.of(s)) > here]
        if later:
            self._turn_to(later[0])
            self._at_hit = True
            self.redraw()
            self.focus_lane(self.lanes.index(Lane.of(later[0])))
        return bool(later)

    def go_to(self, round: int) -> None:
        self.round, self._at_hit = max(min(round, self.last_round), 1), False
        self.veiled &= self.round < self.last_round
        spoke = self.transcript.rounds.get(self.round, []) if self.transcript else []
        places = [self.lanes.index(Lane.of(speech)) for speech in spoke]
        if places and not {card.lane for card in self._grid.cards} & set(places):
            self._first_lane = places[0]
        self.redraw()

    def shift(self, lanes: int) -> None:
        self._first_lane += lanes
        self.redraw()

    def focus_lane(self, lane: int | None = None) -> None:
        """By default the first in view."""
        lane = self._first_lane if lane is None else lane
        if self._grid.cards and lane not in [card.lane for card in self._grid.cards]:
            self.shift(lane - self._first_lane)
        for card in self._grid.cards:
            if (card.lane, card.round) == (lane, self.round):
                self.screen.set_focus(card, scroll_visible=False)

    def redraw(self) -> None:
        debate = self.transcript
        self.visible = debate is not None
        if debate is None or not self._grid.size:
            return
        focused = next((card for card in self._grid.cards if card is self.screen.focused), None)
        lane = focused.lane if focused else self._first_lane
        # Several rounds are shown only if their answers fit whole.
        rows = max(self._grid.size.height // (self._tallest() + _CARD_LINES), 1)
        columns = min(self._grid.columns_that_fit, len(self.lanes))
        columns, rows = (
            (1, 1) if self.is_wide else (columns, min(rows, self.last_round, _MOST_ROWS))
        )
        if columns != self._grid.styles.grid_size_columns and lane >= self._first_lane + columns:
            self._first_lane = lane
        first = self._first_lane = max(min(self._first_lane, len(self.lanes) - columns), 0)
        top = max(self.round - rows + 1, 1)
        for place, card in enumerate(self._grid.deal(columns, rows)):
            card.round, card.lane = top + place // columns, first + place % columns
            self._fill(card, debate, self._grid.size.width // columns, labelled=rows > 1)
            if self._at_hit:
                card.call_after_refresh(scroll_to_hit, card)
        if focused:
            self.focus_lane(max(min(lane, first + columns - 1), first))
        verdict = muted("Verdict kept back until the last round") if self.veiled else None
        self._outcome.update(lines([verdict or verdict_text(debate), gate_text(debate)]))
        most = max(self.size.height // 4, 4)
        start = max(min(self.round - most // 2, self.last_round - most + 1), 1)
        rounds = range(start, min(start + most, self.last_round + 1))
        in_view, known_to = self.lanes[first:][:columns], self.round if self.veiled else None
        grid = answer_grid(debate, self.size.width - 2, rounds, self.round, in_view, known_to)
        self._answers.update(lines([grid, LEGEND if self.look.tokens else None]))

    def _tallest(self) -> int:
        """About how many lines the longest answer takes in a column."""
        speeches, width = self.transcript.speeches if self.transcript else (), self._card_width - 6
        texts = (speech.text for speech in speeches if speech.turn.kind == "answer")
        heights = (sum(len(row) // max(width, 1) + 1 for row in t.splitlines()) for t in texts)
        return max(heights, default=0)

    def _hits(self) -> list[Speech]:
        speeches = self.transcript.speeches if self.transcript and self.look.terms else ()
        return [s for s in speeches if any(hits(f"{s.thinking}\n{s.text}", self.look.terms))]

    def _turn_to(self, speech: Speech) -> None:
        self.round, self._first_lane = speech.turn.round, self.lanes.index(Lane.of(speech))

    def _fill(self, card: TurnCard, debate: Transcript, width: int, labelled: bool) -> None:
        round, lane = card.round, self.lanes[card.lane]
        speeches = [s for s in debate.rounds.get(round, ()) if Lane.of(s) == lane]
        silent = "Did not speak in this round."
        if debate.debate.route == "gated":
            silent = "Not asked: the gate called for no debate."
        elif debate.debate.route is None:
            silent = "Has not answered yet."
        if self.veiled and round > self.round:
            speeches, silent = [], "…"
        card.set_class(round == self.round, "-current")
        card.show(debate, speeches, self.look, silent)
        written = card.speech and card.speech.turn.tokens_written
        is_last = card is self._grid.cards[-1]
        hidden = is_last and self._grid.styles.grid_size_columns < len(self.lanes)
        notes = [
            VERDICT if card.speech and card.speech.is_verdict and not self.veiled else None,
            muted(f"{card.lane + 1} of {len(self.lanes)}, . next") if hidden else None,
            muted("raw") if self.look.style == "raw" else None,
            muted(f"round {round}") if labelled else None,
            muted(counted(written, "token")) if written else None,
        ]
        while notes and dotted(notes).cell_length > width - 6:
            notes.pop()
        card.border_title = lane_label(debate, lane)
        card.border_subtitle = dotted(notes)


def verdict_text(debate: Transcript) -> Content:
    row, label = debate.debate, muted("Verdict ")
    if row.route is None:
        return label + "none yet: the debate is still open"
    answer = answer_text(row.answer, debate.right, none="no answer").stylize("bold")
    if debate.task.reader == "text":
        answer = line("the reply marked ★", "bold")
    rounds = [speech.turn.round for speech in debate.speeches if speech.turn.kind == "answer"]
    vote = "agreed" if row.agreed else "no consensus"
    cost = f"{counted(debate.cost.calls, 'call')}, {quantity(debate.cost.tokens)} tokens"
    cost += f", {dollars_text(debate.cost.dollars)}" if debate.cost.dollars else ""
    return label + dotted(
        [
            (answer + " " + judgement(debate.right, row.score, debate.bounded)).rstrip(),
            row.guess and f"guessed {row.guess}",
            muted("gold ") + answer_text(row.gold, None) if row.gold else None,
            vote if rounds.count(max(rounds)) > 1 and debate.task.reader != "text" else None,
            muted(cost),
        ]
    )


def gate_text(debate: Transcript) -> Content | None:
    value, threshold = debate.debate.gate_value, debate.threshold
    if value is None or threshold is None:
        return None
    gated = debate.debate.route == "gated"
    # Enough places that the two never look equal when they are not.
    places = next((n for n in range(3, 9) if f"{value:.{n}f}" != f"{threshold:.{n}f}"), 3)
    test = f"{value:.{places}f} {'>' if gated else '≤'} {threshold:g}"
    filled, post = (round(max(min(share, 1), 0) * _GAUGE) for share in (value, threshold))
    cells = [("━", "$primary") if n < filled else ("─", "$border-blurred") for n in range(_GAUGE)]
    gauge = Content.assemble(*cells[:post], ("┃", "$text-warning"), *cells[post:])
    decision = line(debate.debate.route or "", "bold")
    return Content.assemble(
        muted("Gate    "), decision, muted(": "), test, " ", muted(f"{debate.gate}  "), gauge
    )
