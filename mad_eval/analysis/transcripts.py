"""One debate, whole. Its text is as the models wrote it: pass it through `terminal_safe`."""

from collections import Counter
from dataclasses import dataclass

from mad_eval.analysis.loaded import is_right, seat_models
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
    """The same agent's answer in the round before."""
    changed: bool
    """Its answer is not `previous`'s."""
    is_verdict: bool
    sample: int = 0
    """Which of its seat's answers in this round it is."""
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
    given: Counter[tuple[int, int]] = Counter()
    speeches = []
    for turn in turns:
        reply, is_answer = hearing.reply(turn.reply), turn.kind == "answer"
        previous = hearing.previous(turn) if is_answer else None
        sources, _ = hearing.adopted(turn) if is_answer else ([], [])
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
                sample=given[turn.seat, turn.round] * is_answer,
                adopted=tuple(sorted({source.seat for source in sources})),
            )
        )
        given[turn.seat, turn.round] += is_answer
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
    )
