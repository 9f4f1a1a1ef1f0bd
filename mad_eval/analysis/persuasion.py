"""Who persuades whom. What an agent read is found in its prompt, so it holds for any protocol."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from mad_eval.analysis.loaded import LoadedRun, change, judge_seat, same_answer, seat_models
from mad_eval.methods import METHODS
from mad_eval.store import Store, TurnRow

MOST_SEATS = 6
"""A larger panel's seats are counted together, by model."""
_KEPT_HEAD, _KEPT_TAIL = 40, 120
"""Characters of a quote that no shortening cuts."""


class Hearing:
    """How one debate's answers came about. Texts are read only as they are needed."""

    def __init__(self, store: Store, reader: str, turns: Sequence[TurnRow]) -> None:
        self._reader, self._turns = reader, turns
        self.reply, self.prompt = cache(store.reply), cache(store.prompt)

    def previous(self, turn: TurnRow) -> TurnRow | None:
        """Its seat's last answer; or if the seat gave several at once, the one that it revises."""
        own = [t for t in self._turns if (t.seat, t.kind) == (turn.seat, "answer")]
        before = sorted((t for t in own if t.round < turn.round), key=lambda t: -t.round)
        if len({t.round for t in before}) == len(before):
            return next(iter(before), None)
        said = [m.content for m in self.prompt(turn.reply).messages if m.role == "assistant"]
        return next((t for t in before if self._text(t) in map(str.strip, said[-1:])), before[0])

    def differ(self, first: TurnRow, second: TurnRow) -> bool:
        one, other = first.answer, second.answer
        return one != other and not same_answer(self._reader, one, other)

    def adopted(self, turn: TurnRow) -> tuple[list[TurnRow], list[TurnRow]]:
        """The answers that it read and went over to, and those that it left or turned down.

        An agent with no answer of its own, such as a judge, goes over only in a dispute.
        """
        before = self.previous(turn)
        if turn.answer is None or (before and not self.differ(before, turn)):
            return [], []
        heard = list(self._heard(turn))
        latest = {t.seat: t.round for t in sorted(heard, key=lambda t: t.round)}
        heard = [t for t in heard if t.round == latest[t.seat] and t.answer is not None]
        left = [before] if before else [t for t in heard if self.differ(t, turn)]
        return [t for t in heard if left and not self.differ(t, turn)], left

    def _heard(self, turn: TurnRow) -> Iterator[TurnRow]:
        """The answers that its prompt quotes, or that a summary in it was made from."""
        messages = self.prompt(turn.reply).messages
        told = "".join(f"{m.content}\n" for m in messages if m.role != "assistant")
        earlier = [t for t in self._turns if t.number < turn.number]
        # Models copy each other, and a text that is quoted once stands for one of its writers.
        earlier.sort(key=lambda t: (t.round >= turn.round, -t.round, t.seat == turn.seat))
        taken: Counter[str] = Counter()
        for other in (t for t in earlier if t.kind in ("answer", "summary", "aside")):
            text = self._text(other)
            quotes = told.count(f":\n{text}\n") if text else 0
            if turn.shortened and len(text) > _KEPT_TAIL and f":\n{text[:_KEPT_HEAD]}" in told:
                quotes = told.count(f"{text[-_KEPT_TAIL:]}\n")
            if quotes > taken[text]:
                taken[text] += 1
                if other.kind == "answer":
                    yield other
                elif other.kind == "summary":
                    yield from self._heard(other)

    def _text(self, turn: TurnRow) -> str:
        return (self.prompt(turn.reply).prefill + self.reply(turn.reply).text).strip()


@dataclass(frozen=True)
class Party:
    seat: int | None
    """`None` for all the seats that hold the model."""
    model: str
    is_judge: bool = False


@dataclass(frozen=True)
class Sway:
    """How often one agent went over to another's answer. All who had given it are credited."""

    source: Party | None
    """`None` where the agent changed to an answer that it had not read."""
    listener: Party
    times: int
    better: int
    worse: int


def persuasion(run: LoadedRun, section: str | None = None) -> list[Sway]:
    """The most frequent first, and changes that no one caused last."""
    models = seat_models(run.row)
    parties = [
        Party(seat if len(models) <= MOST_SEATS else None, model, seat == judge_seat(run.row))
        for seat, model in enumerate(models)
    ]
    opens_alone = METHODS[run.row.method].opens_alone and not run.row.settings.get("protocol")
    moves: defaultdict[tuple[Party | None, Party], list[int]] = defaultdict(list)
    debates = run.debates_in(run.section(section)) if section else run.debates
    for debate in (debate for debate in debates if debate.route == "debated"):
        task, turns = run.tasks[debate.task], run.turns[debate.id]
        hearing = Hearing(run.store, task.reader, turns)
        for turn in (t for t in turns if t.kind == "answer" and t.round > opens_alone):
            sources, left = hearing.adopted(turn)
            if sources or (left and hearing.previous(turn)):
                gains = [change(t.score, turn.score, task.higher_is_better) for t in left]
                own: list[Party | None] = list(dict.fromkeys(parties[t.seat] for t in sources))
                for source in own or [None]:
                    moves[source, parties[turn.seat]].append(-1 if -1 in gains else max(gains))
    found = [Sway(*pair, len(m), m.count(1), m.count(-1)) for pair, m in moves.items()]
    return sorted(found, key=lambda sway: (sway.source is None, -sway.times))
