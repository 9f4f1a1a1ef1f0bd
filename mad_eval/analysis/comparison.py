"""Whether one run beats another, and at what cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from statistics import stdev

import numpy as np

from mad_eval.analysis.findings import Outcome, finding, outcome_of, questions_to_settle
from mad_eval.analysis.intervals import (
    Estimate,
    Floats,
    PairedTest,
    estimate,
    holm,
    in_unit_range,
    paired_test,
)
from mad_eval.analysis.loaded import (
    LoadedRun,
    load_run,
    marks_right_or_wrong,
    mean,
    seat_models,
    share,
)
from mad_eval.analysis.metrics import by_metric
from mad_eval.analysis.pairing import CommonGround, Contender, common_ground
from mad_eval.analysis.summary import other_aggregate, totals_of
from mad_eval.cost import FLAT, Cost, Unit, total
from mad_eval.errors import MadError, suggest
from mad_eval.identity.runs import RunIdentity
from mad_eval.store import RunRow, Store
from mad_eval.text import score_text, some
lazy from mad_eval.report.comparison import comparison_file

_PROMPTING = {
    "apply_chat_template": "whether first answers use the chat template",
    "system_instruction": "their system instruction",
}


@dataclass(frozen=True)
class Entrant:
    label: str
    runs: tuple[RunRow, ...]
    models: tuple[str, ...]
    finished: bool


@dataclass(frozen=True)
class Standing:
    """One entrant on a section's shared questions, averaged over its seeds. `None` is unknown."""

    label: str
    score: Estimate
    seed_scores: tuple[float, ...]
    spread: float | None
    """The standard deviation of `seed_scores`, if there are several."""
    reader_score: float | None
    cost: Cost = field(metadata=FLAT)
    """What a question was charged, on average."""
    seconds: float
    """What all the questions took. Turns that came from the store took nothing."""
    tokens_computed: float | None
    """For all the questions."""
    gated: float
    abstentions: float
    truncated_turns: float


@dataclass(frozen=True)
class Difference:
    """`second` less `first`."""

    first: str
    second: str
    difference: Estimate
    reader_difference: float | None
    wins: int
    """Questions on which `second` did better."""
    losses: int
    test: str
    p: float
    cost_ratio: float | None
    """`second`'s cost over `first`'s, in `cost_unit`."""
    cost_unit: str
    p_holm: float = 1.0
    """Corrected for every test in the comparison."""
    outcome: Outcome = Outcome.UNCLEAR
    more_questions: int | None = None
    """If it is unclear, about how many would settle it, should the gap stay as it is."""
    verdict: str = ""


@dataclass(frozen=True)
class Decision(Difference):
    """Of runs that were stopped once it was clear. Its interval and `p_holm` allow for that."""

    questions: int = 0


@dataclass(frozen=True)
class SectionComparison:
    name: str
    within: str | None
    """The group that this is a part of, if the comparison also holds the whole."""
    metric: str | None
    filter: str | None
    higher_is_better: bool
    bounded: bool
    """The scores lie from 0 to 1."""
    questions: int
    standings: tuple[Standing, ...]
    differences: tuple[Difference, ...]
    right_or_wrong: bool = False


@dataclass(frozen=True)
class Comparison:
    entrants: tuple[Entrant, ...]
    sections: tuple[SectionComparison, ...]
    notes: tuple[str, ...]
    """What was left out, and what else a reader should know."""

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        return comparison_file(self, "html")


Run = str | LoadedRun
Test = Callable[[Floats, Floats, Floats, bool], PairedTest]


def compare(
    store: Store,
    runs: Sequence[Run] | Mapping[str, Sequence[Run]],
    baseline: str | None = None,
    subtasks: bool = False,
    metric: str | None = None,
    test: Test = paired_test,
) -> Comparison:
    """Compare runs, or labelled groups of runs that are seeds of one configuration.

    Every pair is tested, or with the label of a `baseline`, each of the others against it.
    `subtasks` adds the tasks and smaller groups inside each group. `metric`, with or without its
    `,filter`, replaces the headline metric in the tasks that have it.
    """
    everyone = _contenders(store, runs)
    if metric:
        rescored = iter(by_metric([run for c in everyone for run in c.runs], metric))
        everyone = [replace(c, runs=tuple(next(rescored) for _ in c.runs)) for c in everyone]
    entrants = tuple(map(_entrant, everyone))
    if baseline is not None:
        labels = {r.row.id: c.label for c in everyone for r in c.runs}
        baseline = labels.get(baseline, baseline)
        if baseline not in labels.values():
            hint = suggest(baseline, set(labels.values()))
            raise MadError(f"the baseline {baseline} is not among the runs compared: {hint}")
    notes = [_unscored(run) for c in everyone for run in c.runs if not _is_scored(run)]
    scored = [replace(c, runs=tuple(filter(_is_scored, c.runs))) for c in everyone]
    scored = [contender for contender in scored if contender.runs]
    grounds, left_out = common_ground(scored)
    notes += [*left_out, *_caveats(scored, grounds)]
    if subtasks:
        grounds = [part for ground in grounds for part in (ground, *ground.parts())]
    sections = [_section(ground, baseline, test) for ground in grounds]
    tested = iter(judge([(s, pair) for s in sections for pair in s.differences]))
    judged = (replace(s, differences=tuple(next(tested) for _ in s.differences)) for s in sections)
    return Comparison(entrants, tuple(judged), tuple(notes))


def _contenders(store: Store, runs: Sequence[Run] | Mapping[str, Sequence[Run]]) -> list[Contender]:
    def load(run: Run) -> LoadedRun:
        return load_run(store, run) if isinstance(run, str) else run

    if isinstance(runs, Mapping):
        return [Contender(label, tuple(map(load, seeds))) for label, seeds in runs.items() if seeds]
    loaded = {run.row.id: run for run in map(load, runs)}
    return [Contender(run.row.name, (run,)) for run in loaded.values()]


def _entrant(contender: Contender) -> Entrant:
    rows = tuple(run.row for run in contender.runs)
    finished = all(row.status == "finished" for row in rows)
    return Entrant(contender.label, rows, seat_models(rows[0]), finished)


def _is_scored(run: LoadedRun) -> bool:
    return run.row.status == "finished" and any(d.score is not None for d in run.debates)


def _unscored(run: LoadedRun) -> str:
    row = run.row
    if row.status == "finished":
        return f"{row.name} is left out: it has no score for each question."
    return (
        f"{row.name} is unfinished ({row.status}, {len(run.debates):,} of {row.questions:,} "
        "debates) and left out: a run is scored when it ends."
    )


def _caveats(contenders: Sequence[Contender], grounds: Sequence[CommonGround]) -> list[str]:
    rows = [run.row for contender in contenders for run in contender.runs]
    notes = [
        f"The runs differ in {what}, which can change a score by itself."
        for option, what in _PROMPTING.items()
        if len({row.harness.get(option) or None for row in rows}) > 1
    ]
    for contender in contenders:
        first, *others = (RunIdentity.of(r.row.settings, r.row.models) for r in contender.runs)
        if unlike := {name for other in others for name in first.differences(other)} - {"seed"}:
            notes.append(
                f"{contender.label} pools runs as if they were seeds, though they differ in "
                f"{', '.join(sorted(unlike))}."
            )
    if stopped := [
        row.name for row in rows if row.settings.get("sweep") and "parts" in row.harness
    ]:
        notes.append(
            f"How far {some(stopped)} ran depended on the scores, which these tests do not allow "
            "for: the sweep's own report does."
        )
    if len({row.settings.get("prompts_version") for row in rows}) > 1:
        notes.append("The runs were made with different versions of mad-eval's prompts.")
    for ground in grounds:
        runs = [run for contender in ground.contenders for run in contender.runs]
        shots = [run.results.get("n-shot", {}) for run in runs]
        if any(len({s[t.name] for s in shots if t.name in s}) > 1 for t in ground.tasks):
            notes.append(f"The runs show different numbers of examples for {ground.name}.")
        elif any(_asked_differently(runs, task.name) for task in ground.tasks):
            notes.append(f"The runs differ in the prompt or decoding of {ground.name}.")
        theirs = [
            f"{score_text(score, run.is_bounded(ground.name))} for {run.row.name}"
            for run in runs
            if (score := other_aggregate(run, ground.name)) is not None
        ]
        if theirs:
            notes.append(
                f"{ground.name} is the mean over its questions here; the harness's own aggregate "
                f"is {', '.join(theirs)}."
            )
    return notes


def _asked_differently(runs: Sequence[LoadedRun], task: str) -> bool:
    return len({run.tasks[task].identity.prompt for run in runs} - {None}) > 1


@dataclass(frozen=True)
class _Sheet:
    """A contender's score on each shared question: a row for each seed."""

    contender: Contender
    scores: Floats
    copies: Floats
    distinct: set[float]
    """The scores that occur, before any averaging."""


def _sheet(ground: CommonGround, contender: Contender) -> _Sheet:
    # A question's repeats share its one score, so only the first counts.
    seeds = [
        [[d.score or 0.0 for d in debates if not d.repeat] for debates in ground.debates(scored)]
        for scored in contender.questions
    ]
    copies = np.array([[len(scores) for scores in seed] for seed in seeds], dtype=float)
    sums = np.array([[sum(scores) for scores in seed] for seed in seeds])
    distinct = {score for seed in seeds for scores in seed for score in scores}
    return _Sheet(contender, sums / copies, copies.min(axis=0), distinct)


def _section(ground: CommonGround, baseline: str | None, tester: Test) -> SectionComparison:
    sheets = [_sheet(ground, contender) for contender in ground.contenders]
    copies = np.stack([sheet.copies for sheet in sheets]).min(axis=0)
    bounded = all(in_unit_range(sheet.scores) for sheet in sheets)
    standings = [_standing(ground, sheet, copies, bounded) for sheet in sheets]
    task = ground.tasks[0]
    places = range(len(sheets))
    pairs = list(combinations(places, 2))
    if baseline is not None:
        pairs = [(a, b) for a in places if standings[a].label == baseline for b in places if b != a]
    differences = []
    for a, b in pairs:
        first, second = sheets[a].scores.mean(axis=0), sheets[b].scores.mean(axis=0)
        test = tester(first, second, copies, bounded)
        gains = second - first if task.higher_is_better else first - second
        before, after = standings[a].reader_score, standings[b].reader_score
        differences.append(
            Difference(
                standings[a].label,
                standings[b].label,
                test.difference,
                None if before is None or after is None else after - before,
                int(copies[gains > 1e-12].sum()),
                int(copies[gains < -1e-12].sum()),
                test.name,
                test.p,
                *_cost_ratio(standings[a], standings[b]),
            )
        )
    return SectionComparison(
        ground.name,
        ground.within,
        task.metric,
        task.filter,
        task.higher_is_better,
        bounded,
        int(copies.sum()),
        tuple(standings),
        tuple(differences),
        marks_right_or_wrong(ground.tasks, (s for sheet in sheets for s in sheet.distinct)),
    )


def _standing(ground: CommonGround, sheet: _Sheet, copies: Floats, bounded: bool) -> Standing:
    contender = sheet.contender
    seeds = [[d for debates in ground.debates(q) for d in debates] for q in contender.questions]
    totals = [totals_of(run, debates) for run, debates in zip(contender.runs, seeds, strict=True)]
    asked = sum(not debate.repeat for debates in seeds for debate in debates)
    seed_scores = tuple(np.average(sheet.scores, axis=1, weights=copies).tolist())
    return Standing(
        contender.label,
        estimate(sheet.scores.mean(axis=0), copies, bounded),
        seed_scores,
        spread=stdev(seed_scores) if len(seeds) > 1 else None,
        reader_score=mean(debate.reader_score for debates in seeds for debate in debates),
        cost=Cost.total(t.cost for t in totals) / asked,
        seconds=sum(t.seconds for t in totals) / len(seeds),
        tokens_computed=share(total(t.tokens_computed for t in totals), len(seeds)),
        gated=sum(t.gated for t in totals) / len(seeds),
        abstentions=sum(t.abstentions for t in totals) / len(seeds),
        truncated_turns=sum(t.truncated_turns for t in totals) / len(seeds),
    )


def _cost_ratio(first: Standing, second: Standing) -> tuple[float | None, str]:
    """In the best unit that is known for both."""
    for unit in (Unit.FLOPS, Unit.DOLLARS, Unit.TOKENS, Unit.CALLS):
        before, after = first.cost.amount(unit), second.cost.amount(unit)
        if before and after:
            return after / before, unit.label
    return None, Unit.CALLS.label


def judge(tests: Sequence[tuple[SectionComparison, Difference]]) -> list[Difference]:
    """Each pair with its outcome and verdict, once p is corrected for all of them."""
    judged = []
    for (section, pair), p_holm in zip(tests, holm([pair.p for _, pair in tests]), strict=True):
        pair = replace(pair, p_holm=p_holm)
        pair = replace(pair, outcome=outcome_of(section, pair))
        pair = replace(pair, more_questions=questions_to_settle(section, pair, len(tests)))
        judged.append(replace(pair, verdict=finding(section, pair)))
    return judged


def decide(section: SectionComparison, pair: Difference, tests: int, margin: float) -> Decision:
    """As `judge`, by Bonferroni's correction, under which no test waits on another's result."""
    made = replace(
        Decision(**vars(pair), questions=section.questions), p_holm=min(pair.p * tests, 1)
    )
    made = replace(made, outcome=outcome_of(section, made, margin))
    return replace(made, verdict=finding(section, made, margin))
