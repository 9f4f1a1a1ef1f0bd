"""What the store gives back. Fields are named after their columns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mad_eval.cost import Cost
from mad_eval.identity.tasks import TaskIdentity
from mad_eval.methods import method_name
from mad_eval.records import Route, TurnKind

Status = Literal["running", "scoring", "finished", "stopped"]


class DebateId(NamedTuple):
    run: str
    task: str
    doc_id: int
    repeat: int


@dataclass(frozen=True, slots=True)
class RunRow:
    id: str
    name: str
    method: str
    status: Status
    """A run whose process died reads as `stopped`."""
    error: str | None
    """Why it stopped, or while it runs, why a request is being tried again."""
    settings: dict[str, Any]
    """`Settings`, as JSON."""
    models: list[dict[str, Any]]
    """Each seat's `ModelInfo`, as JSON."""
    harness: dict[str, Any]
    """The harness's options, and the command line and folder if it was started from one."""
    questions: int
    """The debates that the run will hold when it is complete."""
    started: float
    updated: float
    seconds: float
    """Time spent debating, over all attempts."""
    host: str
    pid: int

    @property
    def method_name(self) -> str:
        return method_name(self.method, self.settings.get("protocol"))

    @property
    def parts(self) -> list[str]:
        """The ids of the shards or batches that it was joined from, or else its own."""
        return list(self.harness.get("parts", [self.id]))

    @property
    def state(self) -> str:
        """The status, or `retrying` while a model's server fails."""
        return "retrying" if self.status == "running" and self.error else self.status


@dataclass(frozen=True, slots=True)
class TaskRow:
    name: str
    version: str | None
    multiple_choice: bool
    reader: str
    groups: tuple[str, ...]
    """The groups with a score of their own that hold the task, outermost first."""
    metric: str | None = None
    """With `filter`, what `score` means for this task. Known once the run is scored."""
    filter: str | None = None
    higher_is_better: bool = True
    identity: TaskIdentity = field(default_factory=TaskIdentity)


# A run has up to 100,000 of the next two, and named tuples are the quickest records to build.


class DebateRow(NamedTuple):
    run: str
    task: str
    doc_id: int
    repeat: int
    key: str
    route: Route | None
    """`None` until the debate ends."""
    gate_value: float | None
    turn: int | None
    """The number of the verdict's turn."""
    answer: str | None
    agreed: bool | None
    guess: str | None
    """The option that the harness was given because the verdict named none."""
    gold: str | None
    score: float | None
    """The harness's own result for the question, which all its repeats share."""
    reader_score: float | None
    target: str | None = None
    """A hash of what the verdict was scored against."""

    @property
    def id(self) -> DebateId:
        return DebateId(*self[:4])


class TurnRow(NamedTuple):
    run: str
    task: str
    doc_id: int
    repeat: int
    number: int
    seat: int
    round: int
    kind: TurnKind
    reply: str
    ended: float
    answer: str | None
    confidence: float | None
    forced: bool
    shortened: bool
    truncated: bool
    fresh: bool
    """This run computed the reply. Otherwise it took another run's."""
    tokens_read: int | None
    tokens_written: int | None
    tokens_computed: int | None
    flops: float | None
    dollars: float | None
    score: float | None = None
    reader_score: float | None = None
    looping: bool = False
    filtered: bool = False

    @property
    def debate(self) -> DebateId:
        return DebateId(*self[:4])

    @property
    def tokens(self) -> int | None:
        read, written = self.tokens_read, self.tokens_written
        return None if read is None or written is None else read + written

    @property
    def cost(self) -> Cost:
        return Cost(1, self.tokens, self.flops, self.dollars)


@dataclass(frozen=True, slots=True)
class Result:
    """How a verdict or a turn was scored."""

    score: float | None
    reader_score: float | None
    metrics: str
    """JSON: every `metric,filter` of the task."""
