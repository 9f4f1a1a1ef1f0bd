"""A debate's question, and for chess its board."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from mad_eval.analysis.debates import debate_name
from mad_eval.analysis.transcripts import Transcript
from mad_eval.tui.widgets.board import board_view
from mad_eval.tui.widgets.turn_card import LONGEST, Look, scroll_to_hit, written
from mad_eval.tui.wording import line, muted


class QuestionPane(VerticalScroll):
    def __init__(self) -> None:
        super().__init__(classes="box")
        self._words = Static()
        self._shown = "", Look()

    def compose(self) -> ComposeResult:
        yield self._words

    def on_show(self) -> None:
        self.call_after_refresh(scroll_to_hit, self)

    def show(self, debate: Transcript | None, look: Look, note: str = "") -> None:
        self.border_title = line(debate_name(debate.debate) if debate else "")
        self.border_subtitle = muted(note)
        question = debate.question if debate else ""
        look = look.suited(debate, question) if debate else look
        if (question, look) != self._shown:
            self._shown = question, look
            # A long question is mostly context, and what is asked comes last.
            cut = muted("… (p shows it all)\n") if len(question) > LONGEST else muted("")
            asked = question[-LONGEST:].strip().replace("\n\n", "\n")
            self._words.update(cut + written(asked, look))
            self.scroll_to(y=0, animate=False, immediate=True)
            self.call_after_refresh(scroll_to_hit, self)


class BoardPane(Static):
    """Takes no room unless the question has a position."""

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.display = False

    def show(self, debate: Transcript | None, round: int) -> None:
        board = None
        if debate:
            turns = [s.turn for s in debate.speeches if s.turn.kind == "answer"]
            answers = {turn.seat: turn.answer for turn in turns if turn.round <= round}
            board = board_view(debate.question, debate.task.reader, answers)
        self.display = board is not None
        if board:
            self.border_title = f"After round {round}"
            self.update(board)
