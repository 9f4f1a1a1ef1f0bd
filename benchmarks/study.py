"""The tables of docs/results.md, made from docs/outcomes with no model.

python -m benchmarks.study [TABLE...]
"""

import sys
from collections.abc import Callable, Mapping
from functools import cache, partial

import pandas as pd

from benchmarks.outcomes import load
from mad_eval.analysis.intervals import ALPHA, PairedTest, estimate, holm, paired_test
from mad_eval.calibration.discrimination import auroc
from mad_eval.methods import METHODS
from mad_eval.report.table import Column, Table
from mad_eval.text import estimate_text, percent, score_text

Cells = Mapping[str, str]
"""From a row's label to its cell, as `SWEEP/CELL`."""
TASKS = {
    "mad_arithmetic": "Arithmetic",
    "mad_gsm8k": "GSM8K",
    "mad_mmlu": "MMLU",
    "mad_chess_move_engine": "Chess move",
    "mad_chess_validity": "Chess validity",
    "mad_biographies": "Biographies",
}


@cache
def outcomes(cell: str) -> pd.DataFrame:
    return load(*cell.split("/", 1))


def by_task(cell: str, like: str | None = None) -> dict[str, pd.DataFrame]:
    """On the questions of `like`, all of which it must have."""
    tasks = outcomes(cell).loc[outcomes(like or cell).index].groupby("task", sort=False)
    return {f"{TASKS[task]} ({len(rows)})": rows for task, rows in tasks}


def markdown(rows: Mapping[str, Mapping[str, str]]) -> str:
    """From each row's label to its texts, by header. Trailing spaces tell equal headers apart."""
    headers = dict.fromkeys(header for row in rows.values() for header in row)
    columns = [Column("", str, words=True)]
    columns += [Column(h.strip(), partial(lambda h, label: rows[label].get(h), h)) for h in headers]
    return Table("", columns, list(rows)).markdown()


def scores(cells: Cells) -> str:
    """Each task's score, and its TFLOPs for a question."""
    rows: dict[str, dict[str, str]] = {label: {} for label in cells}
    for label, cell in cells.items():
        for place, (task, own) in enumerate(by_task(cell).items()):
            rows[label][task] = estimate_text(estimate(own.score, bounded=True), True)
            rows[label]["TFLOPs" + " " * place] = f"{own.gflops.mean() / 1000:.1f}"
    return markdown(rows)


def shares(cells: Cells, base: str) -> str:
    """On `base`'s questions: each task's score, its share of `base`'s cost, and their means."""
    rows: dict[str, dict[str, str]] = {}
    for label, cell in cells.items():
        tasks = by_task(cell, base).items()
        table = pd.DataFrame({task: own[["score", "gflops"]].mean() for task, own in tasks}).T
        table["gflops"] /= [own.gflops.mean() for own in by_task(base).values()]
        table.loc["Mean"] = table.mean()
        rows[label] = {}
        for place, (task, score, share) in enumerate(table.itertuples()):
            rows[label] |= {task: score_text(score, True), "Cost" + " " * place: f"{share:.0%}"}
    return markdown(rows)


def gaps(cell: str, rivals: Cells) -> str:
    """`cell` less each rival. † stands after Holm's correction for the whole table."""
    tests = {
        (label, task): test
        for label, rival in rivals.items()
        for task, test in _tests(by_task(cell), by_task(rival, cell)).items()
    }
    rows: dict[str, dict[str, str]] = {label: {} for label in rivals}
    corrected = holm([test.p for test in tests.values()])
    for ((label, task), test), p in zip(tests.items(), corrected, strict=True):
        rows[label][task] = estimate_text(test.difference, True, signed=True) + " †" * (p < ALPHA)
    return markdown(rows)


def _tests(
    own: Mapping[str, pd.DataFrame], rival: Mapping[str, pd.DataFrame]
) -> dict[str, PairedTest]:
    both = {
        task: rows.assign(rival=rival[task].score, weight=1 / len(rows))
        for task, rows in own.items()
    }
    tests = {task: paired_test(b.rival, b.score, bounded=True) for task, b in both.items()}
    if len(both) > 1:
        whole = pd.concat(both.values())
        tests["Mean"] = paired_test(
            whole.rival, whole.score, whole.weight / whole.weight.min(), True
        )
    return tests


def gates(cells: Cells, lead: str) -> str:
    """How well each gate tells the lead's right first answers from its wrong ones."""
    rows = {}
    for label, cell in cells.items():
        for task, own in by_task(cell).items():
            right, passed = by_task(lead)[task].score[own.index] == 1, own.route == "gated"
            area = auroc(own.gate_value.to_numpy(), right.to_numpy())
            rows[f"{label} on {task}"] = {
                "AUROC": estimate_text(area, bounded=False),
                "Passed": percent(passed.mean()),
                "Right if passed": percent(right[passed].mean()),
                "Right if not": percent(right[~passed].mean()),
            }
    return markdown(rows)


def _ladder(effort: str, rounds: int = 2) -> str:
    return f"ladder/mad_hetero effort={effort}, rounds={rounds}"


LEAD, HETERO, VOTE = "ladder/mad_single", _ladder("medium"), "vote/mad_majority"
RIVALS = {
    "The lead alone": LEAD,
    "A vote of 12": VOTE,
    "Adaptive, up to 12": "vote/mad_adaptive stop_probability=0.95",
    "Adaptive to a lead of two, up to 12": "vote/mad_adaptive stop_probability=0.85",
    "Adaptive to a lead of two, up to 3": "few/mad_adaptive n_agents=3",
    "CISC of 2": "few/mad_cisc n_agents=2",
    "CISC of 3": "few/mad_cisc n_agents=3",
}
STEPS = {
    "granite-4.0-350m alone": "ladder/members granite-4.0-350m",
    "OLMo-2-1B alone": "ladder/members OLMo-2-0425-1B-Instruct",
    "Low effort, no debate": _ladder("low", 1),
    "Low effort": _ladder("low"),
    "Medium effort, no debate": _ladder("medium", 1),
    "Medium effort, and a weak model": "weak/mad_hetero",
    "High effort, no debate": _ladder("high", 1),
    "High effort": _ladder("high"),
}
DEBATE = "debate/mad"
BASELINES = {
    "Single": "debate/mad_single",
    "Reflection": "debate/mad_reflect",
    "Majority of three": "debate/mad_majority",
    "Equal-cost vote": "debate/equal_vote",
    "mad_hetero": HETERO,
}
OTHERS = {
    "Single": "others/mad_single",
    "Majority of three": "others/mad_majority",
    "Debate": "others/mad",
}
THINKING = {
    "The lead alone": "thinking/mad_single thinking=false",
    "mad_hetero": "thinking/mad_hetero thinking=false",
    "The lead alone, thinking": "thinking/mad_single thinking=true",
    "mad_hetero, thinking": "thinking/mad_hetero thinking=true",
}
PUBLISHED = {name: f"{'merged' if name == 'mad_rsa' else 'published'}/{name}" for name in METHODS}

TABLES: dict[str, Callable[[], str]] = {
    "hetero": partial(shares, RIVALS | {"mad_hetero": HETERO}, VOTE),
    "hetero_gaps": partial(gaps, HETERO, RIVALS),
    "steps": partial(shares, STEPS, VOTE),
    "gates": partial(gates, {"cross_check": HETERO, "option_prob": "option/mad_hetero"}, LEAD),
    "thinking": partial(scores, THINKING),
    "debate": partial(shares, BASELINES | {"Debate": DEBATE}, DEBATE),
    "debate_gaps": partial(gaps, DEBATE, BASELINES),
    "others": partial(scores, OTHERS),
    "published": partial(scores, PUBLISHED),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        print(TABLES[name]())
