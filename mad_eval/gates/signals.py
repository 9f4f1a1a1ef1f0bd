"""Signs that the lead's first answer is right, each from 0 to 1, or `None` if it cannot be had."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

from mad_eval.answers import Reader
from mad_eval.protocols.voting import likeness, named_chance
from mad_eval.records import Turn

WINDOW = 16
"""Tokens: about one step of a calculation."""
_SAME_TEXT = 0.5
"""Free text never comes again word for word, so this share of common words counts as the same."""
_EVEN_CERTAINTY = 4
"""The nats that map to 0.5, so that 16 map to 0.8. The order of answers stays as it is."""


@dataclass(frozen=True)
class Evidence:
    lead: Turn
    probes: Mapping[str, Sequence[Turn]]
    reader: Reader


def confirmed(probe: str, evidence: Evidence) -> float | None:
    """Whether a probe gives the lead's answer again, then how sure the lead sounded.

    The first part is worth 0.8, so the usual threshold passes just the answers that came again.
    """
    if (again := agreeing(probe, evidence)) is None:
        return None
    if not evidence.reader.votes:
        again = min(again / _SAME_TEXT, 1)
    sure = 0.5 if evidence.lead.confidence is None else evidence.lead.confidence
    return 0.8 * again + 0.2 * sure


def mean_prob(evidence: Evidence) -> float | None:
    """The poster's: the mean probability of the reply's tokens."""
    return evidence.lead.confidence


def window(evidence: Evidence) -> float | None:
    """The mean probability in the least sure stretch of the reply (after Fu et al.'s DeepConf)."""
    if (chances := _chances(evidence.lead)) is None:
        return None
    size, sums = min(WINDOW, len(chances)), list(accumulate(chances, initial=0.0))
    return min(b - a for a, b in zip(sums, sums[size:], strict=False)) / size if size else 0.0


def entropy(evidence: Evidence) -> float | None:
    """e to the minus mean entropy: one over the number of tokens that the model wavers among."""
    logprobs = evidence.lead.reply.figures
    if not logprobs or logprobs.entropy is None:
        return None
    return math.exp(-fmean(logprobs.entropy)) if logprobs.entropy else 0.0


def self_certainty(evidence: Evidence) -> float | None:
    """How far the tokens' distributions lie from the uniform one (Kang et al.)."""
    logprobs = evidence.lead.reply.figures
    if not logprobs or logprobs.self_certainty is None:
        return None
    nats = fmean(logprobs.self_certainty) if logprobs.self_certainty else 0.0
    return nats / (nats + _EVEN_CERTAINTY)


def answer_prob(evidence: Evidence) -> float | None:
    """The probability of the answer's tokens where the reply last spells it; 0 if it never does.

    Free text is all answer, so it gets `mean_prob`.
    """
    return _spelling_prob(evidence.lead, -1) if evidence.reader.votes else evidence.lead.confidence


def option_prob(evidence: Evidence) -> float | None:
    """The probability of the lead's answer when it must answer at once, with no working.

    Only the likeliest answer's is known. Any other gets half of what that one leaves.
    """
    if not evidence.reader.votes:
        return 0.0
    [turn] = evidence.probes["at_once"]
    if (chance := _spelling_prob(turn, 0)) is None:
        return None
    return chance if likeness(evidence.lead, turn, evidence.reader) else (1 - chance) / 2


def _spelling_prob(turn: Turn, place: int) -> float | None:
    """Of the answer's tokens, at that `place` among those where the turn spells it."""
    if not turn.reply.figures:
        return None
    pieces, logprob = turn.reply.figures.pieces, turn.reply.figures.logprob
    spelling = ",?".join(map(re.escape, turn.answer or ""))
    found = list(re.finditer(rf"(?<!\w){spelling}(?!\w)", "".join(pieces), re.IGNORECASE))
    if not spelling or not found:
        return 0.0
    ends, (start, end) = list(accumulate(map(len, pieces))), found[place].span()
    return math.exp(sum(logprob[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]))


def content_prob(evidence: Evidence) -> float | None:
    """The probability of the least likely number; in a reply with none, of a capitalised word."""
    logprobs = evidence.lead.reply.figures
    if not logprobs:
        return None
    pairs = list(zip(logprobs.pieces, logprobs.logprob, strict=True))
    for is_content in (str.isdigit, str.isupper):
        if facts := [logprob for piece, logprob in pairs if any(map(is_content, piece))]:
            return math.exp(min(facts))
    return 0.0


def stated(evidence: Evidence) -> float | None:
    """The chance that the lead names when it is asked; 0 if it names none."""
    turns = evidence.probes.get("stated")
    return named_chance(turns[0].text) if turns else None


def agreeing(probe: str, evidence: Evidence) -> float | None:
    """The share of a probe's turns that give the lead's answer; for free text, of its words."""
    turns = evidence.probes.get(probe)
    return fmean(likeness(evidence.lead, t, evidence.reader) for t in turns) if turns else None


def snap(evidence: Evidence) -> float | None:
    """Free text has no short answer, and so never passes."""
    return agreeing("snap", evidence) if evidence.reader.votes else 0.0


def _chances(turn: Turn) -> list[float] | None:
    return list(map(math.exp, turn.reply.figures.logprob)) if turn.reply.figures else None
