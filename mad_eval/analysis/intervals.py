"""Intervals and tests in which the question is the unit.

All rest on one device (Gaffke's bound): a bootstrap with smooth Dirichlet weights, over the
questions seen and one more that is as bad, or as good, as a question can be. The extra question
keeps a small or lopsided sample from looking certain. For right-or-wrong scores the result is
exactly the Clopper-Pearson interval and McNemar's exact test, which are computed directly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr, betaincinv

ALPHA = 0.05
DRAWS = 20_000
FEWEST_UNBOUNDED = 10
"""Fewer questions say too little about how far a score with no bounds can stray."""
_LEVELS = 200

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval, which is `None` if there are too few questions for one."""

    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class PairedTest:
    difference: Estimate
    p: float
    """Two-sided, and not yet corrected for other tests."""
    name: Literal["exact McNemar", "paired bootstrap", "betting"]


def in_unit_range(scores: ArrayLike) -> bool:
    values = np.asarray(scores)
    return bool(values.min() >= 0 and values.max() <= 1)


def estimate(
    scores: ArrayLike, copies: ArrayLike | None = None, bounded: bool | None = None
) -> Estimate:
    """The mean of one score for each distinct question, of which the data set holds `copies`.

    `bounded` says that scores lie from 0 to 1, and by default is judged from the scores.
    """
    values, sizes = _arrays(scores, copies)
    mean = float(np.average(values, weights=sizes))
    bounded = in_unit_range(values) if bounded is None else bounded
    if bounded and np.ptp(sizes) == 0 and np.isin(values, (0, 1)).all():
        right, wrong = values.sum(), len(values) - values.sum()
        low = betaincinv(right, wrong + 1, ALPHA / 2) if right else 0
        high = betaincinv(right + 1, wrong, 1 - ALPHA / 2) if wrong else 1
        return Estimate(mean, float(low), float(high))
    if bounded:
        return _interval(mean, *_bootstrap(values, sizes, 0, 1))
    if len(values) < FEWEST_UNBOUNDED:
        return Estimate(mean, None, None)
    reach = np.abs(values - mean).max()
    return _interval(mean, *_bootstrap(values, sizes, mean - reach, mean + reach))


def estimate_by_key(keys: Sequence[str], scores: Sequence[float | None]) -> Estimate | None:
    """From a score for each debate. Debates with one key are one question."""
    known = [place for place, score in enumerate(scores) if score is not None]
    if not known:
        return None
    _, question, copies = np.unique(np.array(keys)[known], return_inverse=True, return_counts=True)
    return estimate(np.bincount(question, np.array(scores, dtype=float)[known]) / copies, copies)


def paired_test(
    first: ArrayLike,
    second: ArrayLike,
    copies: ArrayLike | None = None,
    bounded: bool | None = None,
) -> PairedTest:
    """`second` less `first`, question by question."""
    if bounded is None:
        bounded = in_unit_range(first) and in_unit_range(second)
    gaps, sizes = _arrays(np.subtract(second, first, dtype=float), copies)
    mean = float(np.average(gaps, weights=sizes))
    reach = 1.0 if bounded else max(np.abs(gaps).max(), np.abs(gaps - mean).max())
    lows, highs = _bootstrap(gaps, sizes, -reach, reach)
    enough = bounded or len(gaps) >= FEWEST_UNBOUNDED
    difference = _interval(mean, lows, highs) if enough else Estimate(mean, None, None)
    changed = gaps != 0
    if np.all(np.abs(gaps[changed]) == reach) and len(set(sizes[changed])) <= 1:
        fewer = min(np.sum(gaps > 0), np.sum(gaps < 0))
        p = 2 * bdtr(fewer, changed.sum(), 0.5)
        return PairedTest(difference, min(float(p), 1.0), "exact McNemar")
    beyond = min(np.sum(lows <= 0), np.sum(highs >= 0))
    towards = np.sign(mean) * gaps * sizes / (reach * sizes.max())
    p = 2 * min((beyond + 1) / (DRAWS + 1), _far_tail(towards))
    return PairedTest(difference, min(float(p), 1.0), "paired bootstrap")


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false finding among them is at most the level."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected.tolist()


def _arrays(values: ArrayLike, copies: ArrayLike | None) -> tuple[Floats, Floats]:
    array = np.asarray(values, dtype=float)
    return array, np.ones(len(array)) if copies is None else np.asarray(copies, dtype=float)


def _interval(mean: float, lows: Floats, highs: Floats) -> Estimate:
    low, high = np.quantile(lows, ALPHA / 2), np.quantile(highs, 1 - ALPHA / 2)
    return Estimate(mean, float(low), float(high))


def _bootstrap(values: Floats, sizes: Floats, least: float, most: float) -> tuple[Floats, Floats]:
    """Reweighted means, with one more question that scores `least`, and with one at `most`."""
    # Questions with nearly equal scores share a draw, so the time does not grow with their number.
    level = np.round((values - values.min()) / (np.ptp(values) or 1) * _LEVELS)
    _, kind, counts = np.unique(
        level + (_LEVELS + 1) * sizes, return_inverse=True, return_counts=True
    )
    random = np.random.default_rng(0)
    weights = random.standard_gamma(counts, (DRAWS, len(counts)))
    extra = random.standard_exponential(DRAWS) * sizes.max()
    sums = np.einsum("dk,k", weights, np.bincount(kind, values * sizes) / counts)
    size = np.einsum("dk,k", weights, np.bincount(kind, sizes) / counts) + extra
    return (sums + extra * least) / size, (sums + extra * most) / size


def _far_tail(gaps: Floats) -> float:
    """Chernoff's bound on the bootstrap's tail, for p-values too small for its draws to show."""
    values, counts = np.unique(gaps, return_counts=True)
    stakes = np.geomspace(0.002, 0.98, 40)
    growth = (np.log1p(np.outer(stakes, values)) * counts).sum(axis=1) + np.log1p(-stakes)
    return float(np.exp(-growth.max(initial=0)))
