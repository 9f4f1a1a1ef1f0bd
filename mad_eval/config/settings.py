"""A run's resolved settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, field_validator

from mad_eval.config.agent import Agent, Amount, Count, Strict
from mad_eval.methods import DEFAULT_TEMPERATURE, METHODS, method_name

MARK = 12
"""The characters of a question's key that stand for it in `fitted_on`."""
_OTHERS, _OTHERS_ON_OPTIONS = 0.5, 0.25
"""Another model's vote against the lead's, if no weights are given. Where there are few options, a
weak model hits on the same wrong one as others do; elsewhere its mistakes scatter."""
Finite = Annotated[float, Field(allow_inf_nan=False)]
type Pairs[Value] = Annotated[
    tuple[tuple[str, Value], ...],
    BeforeValidator(lambda given: tuple(given.items()) if isinstance(given, dict) else given),
    PlainSerializer(dict),
]
"""Written as a mapping, and held as pairs so that settings can be hashed."""
Scalar = bool | int | Finite | str


class Rules(Strict):
    """Everything but the agents that decides how a question is debated."""

    rounds: int = 2
    gate: str = "consistency"
    threshold: Finite = 0.8
    gate_weights: Pairs[Finite] | None = None
    """For `gate=fitted`: a weight for each gate that it combines, and a `bias`."""
    probe: bool = False
    """Also take every gate's probes, so that `mad-eval calibrate` can compare all gates."""
    confidence: Literal["raw", "sampled"] = "raw"
    stop: Literal["consensus", "decided", "never"] = "consensus"
    decide: Literal["majority", "lead", "weighted", "pooled", "judge"] = "majority"
    prompt: str = "short"
    """`short`, `long`, or a YAML file of templates."""
    summarize: bool = False
    topology: Literal["full", "ring", "star"] = "full"
    peers: Literal["all", "dissenting"] = "all"
    show_confidence: bool = False
    speak: Literal["together", "in_turn"] = "together"
    protocol: str | None = None
    reader: str | None = None
    chat: bool | None = None
    """Whether first answers use the chat template; if unset, whenever the lead has one."""
    format_help: bool = True
    """Score the answer and not its wording. If off, a task gets each reply as it is."""
    seed: int = 0

    @field_validator("rounds")
    @classmethod
    def _check_rounds(cls, rounds: int) -> int:
        if rounds < 1:
            raise ValueError("need 1 or more (the first answers count as round 1)")
        return rounds

    @field_validator("gate", mode="before")
    @classmethod
    def _keep_none_a_name(cls, gate: Any) -> Any:
        """The harness turns `gate=none` into `None`."""
        return "none" if gate is None else gate


class RunOptions(Strict):
    """How a run is kept and limited. None of it changes an answer."""

    name: str | None = None
    store: Path | None = None
    resume: bool = True
    budget_tokens: Count | None = None
    budget_dollars: Amount | None = None
    fitted_on: Annotated[str, Field(exclude=True)] = ""
    """Marks of the questions that `mad-eval calibrate` fitted on, which a run refuses."""
    sweep: str | None = None
    """The id of the sweep that the run belongs to, whose runs share servers' replies."""


def _known_method(name: str) -> str:
    if name not in METHODS:
        raise ValueError("no such method in this release")
    return name


class Settings(Rules, RunOptions):
    method: Annotated[str, AfterValidator(_known_method)]
    agents: tuple[Agent, ...]
    judge: Agent | None = None
    """Decides under `decide=judge`; the lead's model if unset."""
    options: Pairs[Scalar] = ()
    """The protocol's keyword arguments."""
    n_agents: Annotated[int | None, Field(exclude=True)] = None
    """As it was asked for, until the settings are fitted to a method."""

    @property
    def method_name(self) -> str:
        return method_name(self.method, self.protocol)

    @property
    def label(self) -> str:
        return self.method_name if self.protocol else METHODS[self.method].label

    @property
    def usual_temperature(self) -> float:
        return DEFAULT_TEMPERATURE if self.protocol else METHODS[self.method].temperature

    @property
    def seats(self) -> tuple[Agent, ...]:
        """The agents, then the judge if there is one."""
        return (*self.agents, self.judge) if self.judge else self.agents

    @property
    def lead_copy(self) -> int | None:
        """The first other seat that holds a copy of the lead."""
        others = enumerate(self.agents[1:], 1)
        return next((seat for seat, agent in others if agent.is_copy_of(self.agents[0])), None)

    def votes_on(self, few_options: bool = False) -> list[float | None]:
        """Each seat's weight under `decide`. `None` stands for a turn's own confidence."""
        seats = self.seats
        if self.decide == "weighted":
            return [agent.weight for agent in seats]
        if self.decide == "pooled":
            lead, share = seats[0].weight or 1, _OTHERS_ON_OPTIONS if few_options else _OTHERS
            usual = [lead * (1 if agent.source == seats[0].source else share) for agent in seats]
            votes = [u if a.weight is None else a.weight for a, u in zip(seats, usual, strict=True)]
            return [vote / (max(votes) or 1) for vote in votes]
        # All the other models together weigh less than one copy of the lead.
        others = 1 / len(seats) if self.decide == "lead" else 1
        return [1 if agent.source == seats[0].source else others for agent in seats]

    @classmethod
    def saved(cls, saved: Mapping[str, Any]) -> Self:
        """From a run's row or a results file, which hold other things beside them."""
        return cls.model_validate({k: v for k, v in saved.items() if k in cls.model_fields})
