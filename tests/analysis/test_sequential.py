import numpy as np
import pytest

from benchmarks.until_decided import comparison, looks
from mad_eval.analysis.sequential import anytime_test


def judged(gaps, tests=1, bounded=True):
    gaps = np.asarray(gaps, dtype=float)
    return anytime_test(np.zeros(len(gaps)), gaps, np.ones(len(gaps)), bounded, tests)


def test_equal_methods_are_seldom_called_different_at_any_look():
    random, stops = np.random.default_rng(1), looks(1000)
    assert np.mean([comparison(random, stops, 0, 0.3, 1)[0] for _ in range(100)]) <= 0.05


def test_a_wide_gap_is_found_early():
    random, stops = np.random.default_rng(2), looks(5000)
    found, sizes = zip(*(comparison(random, stops, 0.1, 0.25, 1) for _ in range(50)), strict=True)
    assert all(found) and np.median(sizes) <= 500


@pytest.mark.parametrize("seed", range(20))
def test_the_interval_and_p_agree_and_neither_order_nor_side_matters(seed):
    random = np.random.default_rng(seed)
    gaps = np.clip(random.normal(random.uniform(-0.2, 0.2), 0.5, random.integers(1, 300)), -1, 1)
    found, mirrored = judged(gaps, 3), judged(-gaps[::-1], 3)
    low, high = found.difference.low, found.difference.high
    assert low <= gaps.mean() <= high
    assert (found.p * 3 < 0.05) == (low > 0 or high < 0)
    assert (mirrored.difference.low, mirrored.p) == pytest.approx((-high, found.p))
    assert judged(gaps).difference.low >= low


def test_extreme_and_unbounded_scores():
    assert judged([1] * 5000).difference.high == 1 and judged([-1] * 5000).p == 0
    assert 0 < judged([0] * 500).difference.high < 0.02
    assert judged([3, 50, -7] * 9, bounded=False).name == "paired bootstrap"
