"""How often `--until-decided` errs and how soon it stops, on simulated right-or-wrong scores.

python -m benchmarks.until_decided [--sweeps 1000]
"""

import argparse
from itertools import accumulate

import numpy as np

from mad_eval.analysis.sequential import anytime_test
from mad_eval.sweep.plan import MARGIN
from mad_eval.sweep.sampling import batches


def looks(questions: int) -> list[int]:
    return list(accumulate(len(one["task"]) for one in batches({"task": range(questions)}, 0)))


def comparison(random, stops: list[int], gap: float, differing: float, tests: int) -> tuple:
    """Whether a difference is found, and after how many questions it is decided."""
    chances = [(differing - gap) / 2, 1 - differing, (differing + gap) / 2]
    gaps = random.choice([-1.0, 0.0, 1.0], stops[-1], p=chances)
    for size in stops:
        found = anytime_test(np.zeros(size), gaps[:size], np.ones(size), True, tests).difference
        differs = found.low > 0 or found.high < 0
        if differs or max(-found.low, found.high) < MARGIN / 100:
            break
    return differs, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=1000)
    sweeps, random = parser.parse_args().sweeps, np.random.default_rng(0)
    print("| Gap | Questions | Differing | Tests | Called different | Median questions |")
    print("|--:" * 6 + "|")
    for gap, questions in ((0, 14042), (0.1, 5000), (0.05, 14042)):
        stops = looks(questions)
        for differing, tests in ((0.15, 1), (0.3, 1), (0.15, 5), (0.3, 5)):
            # With no gap, any one of a sweep's tests can make it err.
            shape = (sweeps, 1 if gap else tests, 2)
            made = (comparison(random, stops, gap, differing, tests) for _ in np.ndindex(shape[:2]))
            found, sizes = np.reshape(list(made), shape).T
            print(
                f"| {100 * gap:g} | {questions:,} | {differing:.0%} | {tests} "
                f"| {found.any(axis=0).mean():.1%} | {np.median(sizes):,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
