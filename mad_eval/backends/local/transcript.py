"""A reply as it grows: thinking apart from what is visible, stop strings, log-probabilities."""

from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mad_eval.answers.thinking import Tags, split_thinking
from mad_eval.backends.local.pages import common_length
from mad_eval.records import Logprobs

_HELD_TOKENS = 32
"""The most tokens that wait for a character to be completed."""


class Drawn(NamedTuple):
    """A token, and its values in the order of `Logprobs`."""

    token: int
    logprob: float = 0.0
    sampled_logprob: float = 0.0
    entropy: float = 0.0
    self_certainty: float = 0.0


class Transcript:
    def __init__(
        self,
        decode: Callable[[list[int]], str],
        tags: tuple[Tags, ...],
        stop: tuple[str, ...],
        opened: bool,
        thinks: bool,
    ) -> None:
        self._tags = tags
        # Gemma's opening counts from its bracket, since the channel's name may follow or not.
        self._tag_ends = {tag[-1] for pair in tags for tag in (pair.opening, pair.closing)} - {"\n"}
        self._decode = decode
        self._stop = tuple(filter(None, stop))
        self._opened = opened
        self._may_open = thinks
        self._decoded: list[int] = []
        self._undecoded: list[int] = []
        self._text = ""
        self._pieces: list[str] = []
        self._columns = [array("f") for _ in Drawn._fields[1:]]
        self._has_thought = opened
        self.visible = ""
        self.is_thinking = opened
        self.stopped = False

    def __len__(self) -> int:
        """The number of visible tokens."""
        return len(self._pieces)

    @property
    def thinking(self) -> str:
        return split_thinking(self._text, self._opened, self._tags).thinking

    @property
    def may_think(self) -> bool:
        """It is inside a thought, or has yet to show whether it opens one."""
        return self.is_thinking or (self._may_open and not self._has_thought)

    def logprobs(self) -> Logprobs:
        return Logprobs(tuple(self._pieces), *self._columns)

    def add(self, drawn: Drawn) -> None:
        piece = self._piece(drawn.token)
        self._text += piece
        if self._tag_ends.intersection(piece):
            split = split_thinking(self._text, self._opened, self._tags)
            self.is_thinking = not split.closed
            self._has_thought |= split.visible != self._text
            self._cut(common_length(self.visible, split.visible))
            piece = split.visible[len(self.visible) :]
        elif self._has_thought and not self.visible:
            piece = piece.lstrip()
        between = self._has_thought and not (piece or self.visible or self._undecoded)
        if not (self.is_thinking or between):
            self._show(piece, drawn)

    def skim(self, tokens: list[int]) -> bool:
        """Take many tokens at once, if they are all thinking and end on a whole character."""
        text = self._text + self._pending_text(tokens)
        split = split_thinking(text, self._opened, self._tags)
        if split.closed or split.visible != self.visible or text.endswith("\ufffd"):
            return False
        self._text = text
        self._decoded, self._undecoded = (self._undecoded + tokens)[-_HELD_TOKENS:], []
        return True

    def end(self) -> None:
        """Bytes that never became a character are shown as the tokenizer shows them."""
        if self._undecoded and self._pieces and not (self.is_thinking or self.stopped):
            rest = self._pending_text()
            self._pieces[-1] += rest
            self.visible += rest
        if not self.stopped:
            self._look_for_stop(0)

    def _piece(self, token: int) -> str:
        """A token's text depends on the one before, and a character may span several tokens."""
        self._undecoded.append(token)
        piece = self._pending_text()
        if piece.endswith("\ufffd") and len(self._undecoded) < _HELD_TOKENS:
            return ""
        # A token without text is no context: SentencePiece would drop the next one's space.
        kept = [] if piece else self._decoded[-_HELD_TOKENS:]
        self._decoded, self._undecoded = kept + self._undecoded, []
        return piece

    def _pending_text(self, more: Iterable[int] = ()) -> str:
        before = self._decode(self._decoded)
        after = self._decode([*self._decoded, *self._undecoded, *more])
        return after[common_length(before, after) :]

    def _show(self, piece: str, drawn: Drawn) -> None:
        checked = 0 if self._may_open else len(self.visible)
        self.visible += piece
        self._pieces.append(piece)
        for column, value in zip(self._columns, drawn[1:], strict=True):
            column.append(value)
        # A blank line ahead of the opening tag is not yet the reply, so it cannot end it.
        self._may_open = self._may_open and any(
            pair.opening.startswith(self.visible.lstrip()) for pair in self._tags
        )
        if not self._may_open:
            self._look_for_stop(checked)

    def _look_for_stop(self, checked: int) -> None:
        places = (self.visible.find(stop, max(0, checked - len(stop))) for stop in self._stop)
        if found := [place for place in places if place >= 0]:
            self._cut(min(found))
            self.stopped = True

    def _cut(self, length: int) -> None:
        excess = len(self.visible) - length
        self.visible = self.visible[:length]
        while excess > 0:
            piece = self._pieces.pop()
            if len(piece) > excess:
                self._pieces.append(piece[:-excess])
            excess -= len(piece)
        for column in self._columns:
            del column[len(self._pieces) :]
