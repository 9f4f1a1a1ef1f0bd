"""A speaker that only looks turns up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from mad_eval.answers import READERS, Reader
from mad_eval.errors import MadError
from mad_eval.protocols import prompts
from mad_eval.protocols.conversation import Conversation
from mad_eval.records import Logprobs, Prompt, Turn, TurnKind
from mad_eval.store import DebateRow, Store, TurnRow

UNKNOWN = "\0"
"""Stands for the words of a prompt that the store does not hold apart, such as `{format}`."""
_QUESTION = "\1"
"""Likewise, since how the question is given again depends on the task's reader."""
_NO_PROMPT = Prompt(())


class NotStored(MadError):
    """A protocol asked for a turn that no run has taken."""


@dataclass(frozen=True)
class StoredDebate:
    """The turns that a protocol may draw on for one question, from one run or from several."""

    store: Store
    row: DebateRow
    reader: Reader
    turns: Sequence[TurnRow]
    _replies: dict[str, _StoredReply] = field(default_factory=dict, compare=False)

    def reply(self, turn: TurnRow) -> _StoredReply:
        """Read once, however often the debate is replayed."""
        if turn.reply not in self._replies:
            self._replies[turn.reply] = _StoredReply(self.store, turn)
        return self._replies[turn.reply]


class _AnswersAlreadyRead(Reader):
    votes = True


@cache
def stored_reader(name: str) -> Reader:
    """Only two readers treat answers as anything but equal or unequal strings."""
    reader = READERS[name]() if name in ("text", "math") else _AnswersAlreadyRead()
    reader.name, reader.instruction = name, UNKNOWN
    return reader


class _StoredReply:
    """A reply that is read from the store only as far as it is looked at."""

    def __init__(self, store: Store, row: TurnRow) -> None:
        self._store, self._id = store, row.reply
        self.truncated = row.truncated

    @cached_property
    def text(self) -> str:
        return self._store.reply(self._id).text

    @cached_property
    def figures(self) -> Logprobs | None:
        return self._store.logprobs(self._id)

    def __getattr__(self, name: str) -> object:
        return getattr(self._store.reply(self._id), name)


class StoredSpeaker:
    """Finds a turn by its seat, round and kind; with `by_prompt`, also by what it was told."""

    def __init__(self, debate: StoredDebate, by_prompt: bool = False) -> None:
        self._debate, self._by_prompt = debate, by_prompt
        self._unused = list(debate.turns)
        self.taken: list[TurnRow] = []
        """By each turn's number."""

    async def speak(self, seat: int, round: int, kind: TurnKind, told: Conversation) -> Turn:
        kinds = (kind, "aside") if told.call.may_pass else (kind,)
        turn = self.take(self._find(seat, round, kinds, lambda row: self._was_told(row, told)))
        if turn.forced:
            self.take(self._find(seat, round, ["forced"]))
        return turn

    async def insist(
        self,
        turn: Turn,
        conversation: Conversation,
        cue: str,
        request: str,
        read: Callable[[str], str | None] | None = None,
        kind: TurnKind = "forced",
    ) -> Turn:
        def follows(row: TurnRow) -> bool:
            if kind != "follow_up":
                return True
            prompt = self._debate.store.prompt(row.reply)
            if prompt.prefill:
                return prompt.prefill.endswith(f"{turn.text.strip()}\n\n{cue}".lstrip())
            return prompt.messages[-1].content.endswith(request)

        return self.take(self._find(turn.seat, turn.round, [kind], follows))

    def next_sample(self, seat: int, round: int, kind: TurnKind, told: Conversation) -> int:
        return 0

    def take(self, row: TurnRow) -> Turn:
        reply = self._debate.reply(row)
        self.taken.append(row)
        return Turn(
            *(len(self.taken) - 1, row.seat, row.round, row.kind, _NO_PROMPT, reply),  # type: ignore[arg-type]
            *(row.reply, False, row.cost, row.answer, row.confidence),
            *(row.forced, row.shortened, row.looping),
        )

    def _find(
        self,
        seat: int,
        round: int,
        kinds: Sequence[str],
        fits: Callable[[TurnRow], bool] = lambda _: True,
    ) -> TurnRow:
        for place, row in enumerate(self._unused):
            is_there = (row.seat, row.round) == (seat, round) and row.kind in kinds
            if is_there and (not self._by_prompt or fits(row)):
                return self._unused.pop(place)
        debate = self._debate.row
        raise NotStored(
            f"{debate.task}:{debate.doc_id} has no such {kinds[0]} turn of seat {seat} "
            f"in round {round}"
        )

    def _was_told(self, row: TurnRow, told: Conversation) -> bool:
        if row.shortened:
            return True
        stored = "".join(m.content for m in self._debate.store.prompt(row.reply).messages)
        if not told.exchanges:
            return stored.endswith(told.question.text)
        asked = replace(told, question=replace(told.question, text=_QUESTION))
        wanted = "".join(message.content for message in asked.prompt().messages)
        wanted = wanted.replace(_QUESTION, UNKNOWN).replace(prompts.WORKING, UNKNOWN)
        *parts, last = map(str.strip, wanted.split(UNKNOWN))
        place = 0
        for part in parts:
            if (place := stored.find(part, place)) < 0:
                return False
            place += len(part)
        return stored[place:].endswith(last)
