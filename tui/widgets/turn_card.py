"""What one agent said in one round, and a grid of such cards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from mad_eval.analysis.loaded import is_right
from mad_eval.analysis.tokens import Token
from mad_eval.analysis.transcripts import Speech, Transcript
from mad_eval.records import PROBE_KINDS, Prompt, is_cut_off
from mad_eval.report.transcript import KINDS
from mad_eval.text import counted, one_line
from mad_eval.tui import prose
from mad_eval.tui.widgets.answer_grid import answer_text, seat_numbers
from mad_eval.tui.widgets.tokens import coloured
from mad_eval.tui.wording import CAUTION, judgement, line, lines, muted, text

LONGEST = 20_000
"""Characters of a reply or its thinking that a card shows, since laying out more stalls keys."""
CARD_WIDTH, MOST_COLUMNS = 25, 6
VERDICT = line("★ verdict", "bold $text-warning")


@dataclass(frozen=True)
class Look:
    style: Literal["rendered", "raw", "changes"] = "rendered"
    thinking: bool = False
    tokens: Mapping[str, Sequence[Token]] = field(default_factory=dict)
    """By reply, while tokens are coloured."""
    terms: Sequence[str] = ()
    """What was searched for."""

    def suited(self, debate: Transcript, words: str) -> Look:
        """A program that no fence marks off is not Markdown."""
        is_code = debate.task.reader in ("code", "behaviour") and "```" not in words
        return replace(self, style="raw") if is_code and self.style == "rendered" else self


class TurnCard(VerticalScroll, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "scroll_up", show=False),
        Binding("down", "scroll_down", show=False),
        Binding("pageup", "page_up", show=False),
        Binding("pagedown", "page_down", show=False),
        Binding("home", "scroll_home", show=False),
        Binding("end", "scroll_end", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.speech: Speech | None = None
        self.lane, self.round = 0, 1
        self._words = Static()

    def compose(self) -> ComposeResult:
        yield self._words

    def say(self, words: Content) -> None:
        if not (isinstance(old := self._words.content, Content) and old.is_same(words)):
            self._words.update(words)

    def show(self, debate: Transcript, speeches: Sequence[Speech], look: Look, silent: str) -> None:
        """`speeches` are one lane's turns in one round; `silent` is said if there are none."""
        ordered = sorted(speeches, key=lambda speech: speech.turn.kind != "answer")
        first = ordered[0] if ordered else None
        if first is not self.speech:
            self.scroll_to(y=0, animate=False, immediate=True)
        self.speech = first
        self.set_class(first is None, "-silent")
        turns = (_turn(debate, speech, look) for speech in ordered)
        self.say(Content("\n\n").join(turns) or muted(silent))


def scroll_to_hit(pane: VerticalScroll) -> None:
    """Call it once the pane has been laid out."""
    shown = pane.query_one(Static)
    words = shown.content if isinstance(shown.content, Content) else Content()
    starts = [span.start for span in words.spans if span.style == prose.HIT]
    if starts and shown.size.width:
        above = words[: min(starts) + 1].get_height(shown.styles.get_rules(), shown.size.width)
        is_far = above >= pane.size.height
        pane.scroll_to(y=is_far * (above - 1 - pane.size.height // 3), animate=False)


class CardGrid(Grid):
    """Cards are kept and filled again, since mounting them takes longer than a key may."""

    class Resized(Message):
        """More cards may fit, or fewer."""

    def __init__(self) -> None:
        super().__init__()
        self._cards: list[TurnCard] = []

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    @property
    def cards(self) -> list[TurnCard]:
        return [card for card in self._cards if card.display]

    @property
    def columns_that_fit(self) -> int:
        return max(min(self.size.width // CARD_WIDTH, MOST_COLUMNS), 1)

    def deal(self, columns: int, rows: int) -> list[TurnCard]:
        if new := [TurnCard() for _ in range(columns * rows - len(self._cards))]:
            self._cards += new
            self.mount_all(new)
        for place, card in enumerate(self._cards):
            card.display = place < columns * rows
        self.styles.grid_size_columns, self.styles.grid_size_rows = columns, rows
        return self._cards[: columns * rows]


def _turn(debate: Transcript, speech: Speech, look: Look) -> Content:
    turn = speech.turn
    head = _standing(debate, speech) if turn.kind == "answer" else [_service(speech)]
    cut_off = is_cut_off(turn.kind, turn.truncated)
    flags = {"truncated": cut_off, "forced": turn.forced, "shortened": turn.shortened}
    if raised := [name for name, is_set in flags.items() if is_set]:
        head.append(line(f"! {', '.join(raised)}", CAUTION))
    if speech.thinking:
        unfolded = look.thinking or any(prose.hits(speech.thinking, look.terms))
        words = counted(len(speech.thinking.split()), "word")
        head.append(line(f"{'▾' if unfolded else '▸'} thinking, {words}", "$text-accent"))
        if unfolded:
            head.append(written(speech.thinking, look).stylize_before("italic $text-muted"))
    if tokens := look.tokens.get(turn.reply):
        said = coloured(tokens)[:LONGEST]
    elif look.style == "changes" and speech.previous:
        [before] = [s.text for s in debate.speeches if s.turn is speech.previous]
        head.append(muted(f"changes since round {speech.previous.round}"))
        both = (prose.rendered(one.strip()[:LONGEST]).plain for one in (before, speech.text))
        said = prose.difference(*both)
    else:
        said = written(
            speech.text, look.suited(debate, speech.text), None if turn.forced else turn.answer
        )
    gap = "" if head and turn.kind == "answer" else None
    return lines([*head, gap, said or muted("(It wrote nothing.)")])


def written(source: str, look: Look, answer: str | None = None) -> Content:
    source = source.strip()
    hit = next(prose.hits(source, look.terms), None)
    start = hit.start() - LONGEST // 2 if hit and hit.end() > LONGEST else 0
    part = source[start : start + LONGEST]
    words = text(part) if look.style == "raw" else prose.rendered(part)
    if hit and not any(prose.hits(words.plain, look.terms)):
        words = text(part)
    words = prose.with_hits(prose.with_answer(words, answer), look.terms)
    if left_out := len(source) - len(part):
        return words + muted(f"\n… {left_out:,} more characters: v shows all")
    return words


def _service(speech: Speech) -> Content:
    turn = speech.turn
    said = f": {one_line(turn.answer, 24)}" if turn.answer and turn.kind in PROBE_KINDS else ""
    return line(KINDS.get(turn.kind, turn.kind).capitalize() + said, "bold $text-muted")


def _standing(debate: Transcript, speech: Speech) -> list[Content]:
    turn, free_text = speech.turn, debate.task.reader == "text"
    judged, said = judgement(speech.right, turn.score, debate.bounded), []
    if not free_text:
        answer = answer_text(turn.answer, speech.right, none="no answer").stylize("bold")
        judged = (answer + "  " + judged).rstrip()
    if turn.confidence is not None:
        judged += muted(f"{'  ' * bool(judged)}conf. ") + f"{turn.confidence:.2f}"
    said += [judged] if judged else []
    if turn.score == 0 and turn.reader_score == 1:
        said.append(line("! only in its format", CAUTION))
    followed = seat_numbers(speech.adopted)
    if (before := speech.previous) and speech.changed:
        right = None if speech.right is None else is_right(before.score)
        was = line("changed from ", "bold") + answer_text(before.answer, right, none="none")
        said.append(was + muted(", following ") + followed if followed else was)
    elif followed:
        said.append(line("sides with ", "bold") + followed)
    elif before and not free_text:
        said.append(muted("kept its answer"))
    return said


def whole_reply(speech: Speech) -> Content:
    thinking = text(speech.thinking, "italic $text-muted") + "\n" if speech.thinking else None
    return lines([thinking, speech.text])


def prompt_text(prompt: Prompt) -> Content:
    parts = [] if not prompt.raw else [muted("Sent as plain text, with no chat template.\n")]
    for message in prompt.messages:
        parts += [line(f"── {message.role}", "bold $text-primary"), text(message.content + "\n")]
    if prompt.prefill:
        parts += [line("── start of the reply", "bold $text-primary"), text(prompt.prefill)]
    return lines(parts)
