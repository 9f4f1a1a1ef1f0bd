"""One debate, whole. Its text is as the models wrote it: pass it through `terminal_safe`."""

from dataclasses import dataclass
from itertools import count

from mad_eval.analysis.loaded import is_right, judge_seat, seat_models
from mad_eval.analysis.persuasion import Hearing
from mad_eval.cost import Cost
from mad_eval.errors import MadError
from mad_eval.records import Prompt
from mad_eval.store import DebateId, DebateRow, Store, TaskRow, TurnRow


@dataclass(frozen=True)
class Speech:
    """One turn. `store.logprobs(speech.turn.reply)` has its tokens and their probabilities."""

    turn: TurnRow
    model: str
    text: str
    thinking: str
    prompt: Prompt
    right: bool | None
    """`None` if the turn has no score, or a graded one."""
    previous: TurnRow | None
    """The same agent's answer that this one follows."""
    changed: bool
    """Its answer is not `previous`'s."""
    is_verdict: bool
    sample: int = 0
    """Which of its seat's answers in this round it is. A revision has that of what it revises."""
    adopted: tuple[int, ...] = ()
    """The seats whose answer it read and went over to."""


@dataclass(frozen=True)
class Transcript:
    run: str
    """The run's name."""
    method: str
    models: tuple[str, ...]
    task: TaskRow
    debate: DebateRow
    question: str
    speeches: tuple[Speech, ...]
    """By round, then seat. Turns of every kind are here, and not only answers."""
    right: bool | None
    gate: str | None
    """The gate's name, if it was asked; `debate.gate_value` is what it said."""
    threshold: float | None
    cost: Cost
    bounded: bool
    """The task's scores lie from 0 to 1."""
    judge: int | None = None
    """The seat of a judge that has one of its own."""

    @property
    def rounds(self) -> dict[int, list[Speech]]:
        rounds: dict[int, list[Speech]] = {}
        for speech in self.speeches:
            rounds.setdefault(speech.turn.round, []).append(speech)
        return rounds


def transcript(store: Store, id: DebateId) -> Transcript:
    """The debate need not have ended."""
    run, debate = store.run(id.run), store.debate(id)
    if debate is None:
        raise MadError(f"run {run.name} has no debate {id.task}:{id.doc_id}")
    [task] = [task for task in store.tasks(run.id) if task.name == id.task]
    turns = sorted(store.turns(id), key=lambda turn: (turn.round, turn.seat, turn.number))
    binary = task.higher_is_better and store.scores_are_binary(run.id, task.name)
    models = seat_models(run)
    hearing = Hearing(store, task.reader, turns)
    samples: dict[TurnRow, int] = {}
    speeches = []
    for turn in turns:
        reply, is_answer = hearing.reply(turn.reply), turn.kind == "answer"
        previous = hearing.previous(turn) if is_answer else None
        sources, _ = hearing.adopted(turn) if is_answer else ([], [])
        if is_answer:
            taken = {n for t, n in samples.items() if (t.seat, t.round) == (turn.seat, turn.round)}
            samples[turn] = next(
                n for n in count(samples[previous] if previous else 0) if n not in taken
            )
        speeches.append(
            Speech(
                turn,
                models[turn.seat],
                reply.text,
                reply.thinking,
                hearing.prompt(turn.reply),
                right=is_right(turn.score) if binary else None,
                previous=previous,
                changed=previous is not None and hearing.differ(previous, turn),
                is_verdict=turn.number == debate.turn,
                sample=samples.get(turn, 0),
                adopted=tuple(sorted({source.seat for source in sources})),
            )
        )
    has_gate = debate.gate_value is not None
    return Transcript(
        run.name,
        run.method_name,
        models,
        task,
        debate,
        store.question(id),
        tuple(speeches),
        right=is_right(debate.score) if binary else None,
        gate=run.settings["gate"] if has_gate else None,
        threshold=run.settings["threshold"] if has_gate else None,
        cost=Cost.total(turn.cost for turn in turns),
        bounded=binary or store.scores_are_bounded(run.id, [task.name]),
        judge=judge_seat(run),
    )
