"""Every method. The harness, sweeps, the TUI, exports and the manual learn of them here.

To add one, write its protocol in a file under `protocols/published/`, and give it an entry below.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto


class Seats(StrEnum):
    """Who of the panel takes part."""

    LEAD = auto()
    COPIES = auto()
    """Of the lead, in every seat."""
    ALL = auto()


ROUNDS = frozenset({"rounds", "prompt"})
VOTE = frozenset({"n_agents", "decide", "judge", "stop", "prompt"})
PEERS = frozenset({"summarize", "topology", "peers", "show_confidence", "speak"})
GATE = frozenset({"gate", "threshold", "gate_weights"})
PARAMETERS = ROUNDS | VOTE | PEERS | GATE
"""The model arguments that only some methods use. The others apply to all."""
DEFAULT_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Method:
    name: str
    """What `--model` takes."""
    label: str
    summary: str
    citation: str
    protocol: str
    """As `module:function`, so that listing the methods loads none of them."""
    parameters: frozenset[str] = frozenset()
    """Those of `PARAMETERS` that it uses, and its protocol's keyword parameters."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Where they are not the usual ones."""
    seats: Seats = Seats.ALL
    agents: int | None = None
    """The number of seats, where it does not follow from the panel."""
    has_judge: bool = False
    """A judge has a seat of its own, with the lead's model unless another is named."""
    has_ladder: bool = False
    """Under `decide=pooled` it climbs one, and under any other it holds the whole debate."""
    opens_alone: bool = True
    """Its first round holds independent answers and no others."""
    temperature: float = DEFAULT_TEMPERATURE
    """For its own prompts. Independent answers have the usual one, so that methods share them."""

    @property
    def revises(self) -> bool:
        return "rounds" in self.parameters

    @property
    def is_gated(self) -> bool:
        return "gate" in self.parameters


_LISTED = (
    Method(
        "mad_single",
        "Single",
        "The lead answers once",
        "Du et al. 2023",
        "mad_eval.protocols.methods:single",
        seats=Seats.LEAD,
    ),
    Method(
        "mad_reflect",
        "Reflection",
        "The lead reviews its own answer",
        "Du et al. 2023",
        "mad_eval.protocols.methods:reflect",
        ROUNDS,
        seats=Seats.LEAD,
    ),
    Method(
        "mad_majority",
        "Majority",
        "Agents answer alone, then vote",
        "Du et al. 2023",
        "mad_eval.protocols.methods:majority",
        VOTE,
    ),
    Method(
        "mad",
        "Debate",
        "Agents read each other and revise",
        "Du et al. 2023",
        "mad_eval.protocols.methods:debate",
        ROUNDS | VOTE | PEERS,
    ),
    Method(
        "mad_adaptive",
        "Adaptive vote",
        "Samples until one answer is clearly ahead",
        "Aggarwal et al. 2023",
        "mad_eval.protocols.published.adaptive:adaptive",
        frozenset({"n_agents", "stop_probability"}),
        seats=Seats.COPIES,
        agents=40,
    ),
    Method(
        "mad_cisc",
        "CISC",
        "Samples vote by their own ratings",
        "Taubenfeld et al. 2025",
        "mad_eval.protocols.published.cisc:cisc",
        frozenset({"n_agents", "softmax_temperature"}),
        seats=Seats.COPIES,
        agents=8,
    ),
    Method(
        "mad_usc",
        "USC",
        "The model picks its most typical sample",
        "Chen et al. 2023",
        "mad_eval.protocols.published.usc:usc",
        frozenset({"n_agents", "judge"}),
        seats=Seats.COPIES,
        agents=8,
    ),
    Method(
        "mad_refine",
        "Self-Refine",
        "The lead rewrites on its own feedback",
        "Madaan et al. 2023",
        "mad_eval.protocols.published.refine:refine",
        frozenset({"rounds"}),
        {"rounds": 5},
        Seats.LEAD,
    ),
    Method(
        "mad_judge",
        "Judged debate",
        "Two sides argue until a moderator rules",
        "Liang et al. 2023",
        "mad_eval.protocols.published.judge:judged",
        frozenset({"rounds", "judge"}),
        {"rounds": 3},
        agents=2,
        has_judge=True,
        opens_alone=False,
        temperature=0,
    ),
    Method(
        "mad_reconcile",
        "ReConcile",
        "Models discuss, and vote by confidence",
        "Chen, Saha and Bansal 2023",
        "mad_eval.protocols.published.reconcile:reconcile",
        frozenset({"n_agents", "rounds"}),
        {"rounds": 4},
    ),
    Method(
        "mad_free",
        "Free-MAD",
        "Agents resist the majority; all rounds count",
        "Cui et al. 2025",
        "mad_eval.protocols.published.free:free",
        frozenset({"n_agents", "rounds"}),
    ),
    Method(
        "mad_dmad",
        "DMAD",
        "Copies debate, each reasoning its own way",
        "Liu et al. 2025",
        "mad_eval.protocols.published.dmad:dmad",
        frozenset({"rounds", "judge"}),
        {"rounds": 3},
        Seats.COPIES,
        agents=3,
        opens_alone=False,
        temperature=0.3,
    ),
    Method(
        "mad_moa",
        "Mixture-of-Agents",
        "Layers of models rewrite all the replies",
        "Wang et al. 2024",
        "mad_eval.protocols.published.moa:moa",
        frozenset({"n_agents", "rounds", "judge"}),
        {"rounds": 3},
    ),
    Method(
        "mad_rsa",
        "RSA",
        "Samples are merged, a few at a time",
        "Venkatraman et al. 2025",
        "mad_eval.protocols.published.rsa:rsa",
        frozenset({"n_agents", "rounds", "subset", "final_vote"}),
        {"rounds": 10},
        Seats.COPIES,
        agents=16,
        temperature=1,
    ),
    Method(
        "mad_down",
        "DOWN",
        "Copies debate if the lead is not confident",
        "Eo et al. 2025",
        "mad_eval.protocols.published.down:down",
        PARAMETERS,
        {"gate": "mean_prob", "show_confidence": True, "stop": "never"},
        Seats.COPIES,
    ),
    Method(
        "mad_hetero",
        "Gated mixed debate",
        "Models cross-check, vote and debate, as needed",
        "After Justice et al.",
        "mad_eval.protocols.ladder:hetero",
        PARAMETERS | {"effort"},
        {"decide": "pooled"},
        has_ladder=True,
    ),
)
METHODS = {method.name: method for method in _LISTED}
SINGLE, REFLECTION, MAJORITY, DEBATE = "mad_single", "mad_reflect", "mad_majority", "mad"
ADAPTIVE = "mad_adaptive"
"""Those that others are measured against."""
OPTIONS = frozenset(name for method in _LISTED for name in method.parameters) - PARAMETERS
"""The keyword parameters of their protocols."""


def method_name(method: str, protocol: str | None) -> str:
    """What a run is listed as: a user's protocol goes by its function's name."""
    return protocol.rpartition(":")[2] if protocol else method
