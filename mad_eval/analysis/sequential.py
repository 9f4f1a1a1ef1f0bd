"""A paired test that stays valid however often it is looked at as questions come in.

It is a confidence sequence by betting (Waudby-Smith and Ramdas 2024). Against each candidate for
the true gap, gamblers stake a fixed share of their wealth on every question. If the candidate is
right the bets are fair, so by Ville's inequality their mean wealth is unlikely ever to grow large.
Fixed stakes make the result depend on which questions were asked, and not on their order.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from mad_eval.analysis.intervals import ALPHA, Estimate, Floats, PairedTest, paired_test

_STAKES = np.geomspace(0.04, 0.95, 24)
"""The best stake is about the gap over the share of questions on which the two differ."""
_WORST = -1 + 1e-9


def anytime_test(
    first: Floats, second: Floats, copies: Floats, bounded: bool, tests: int = 1
) -> PairedTest:
    """As `paired_test`, for questions in random order. Its interval holds for all `tests` at once.

    No bet is safe on a score without bounds. That gets the ordinary test, for one look at the end.
    """
    if not bounded:
        return paired_test(first, second, copies, bounded)
    gaps, counts = np.unique(second - first, return_counts=True)
    enough = np.log(2 * tests / ALPHA)
    low, high = _lowest(gaps, counts, enough), -_lowest(-gaps, counts, enough)
    won = max(_log_wealth(gaps, counts, 0), _log_wealth(-gaps, counts, 0))
    mean = float(np.average(second - first, weights=copies))
    return PairedTest(Estimate(mean, low, high), min(2 * float(np.exp(-won)), 1.0), "betting")


def _lowest(gaps: Floats, counts: NDArray[np.intp], enough: float) -> float:
    """The least mean that has not been ruled out."""

    def beyond(mean: float) -> float:
        return _log_wealth(gaps, counts, mean) - enough

    return float(brentq(beyond, _WORST, 1)) if beyond(_WORST) > 0 else -1.0


def _log_wealth(gaps: Floats, counts: NDArray[np.intp], mean: float) -> float:
    """From betting that the gaps, which lie from -1 to 1, are above `mean`."""
    returns = np.log1p(np.outer(_STAKES, (gaps - mean) / (1 + mean)))
    return float(np.logaddexp.reduce(returns @ counts) - np.log(len(_STAKES)))
