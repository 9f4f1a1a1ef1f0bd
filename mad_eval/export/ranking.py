"""Debate runs ranked among ordinary models' results files, task by task."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mad_eval.cost import FLAT, Cost
from mad_eval.errors import MadError
from mad_eval.report.table import Column, Table, stacked
from mad_eval.store import Store
from mad_eval.text import dollars_text, quantity, score_text
lazy from mad_eval.export.harness_results import harness_results
lazy from mad_eval.export.scorecard import Entry, Metric, Scorecard

_UNKNOWN = Cost._make([None] * len(Cost._fields))


@dataclass(frozen=True)
class Standing:
    """Costs are for one question. An ordinary results file records none."""

    rank: int | None
    """`None` if the file lacks the board's metric."""
    model: str
    score: float | None
    stderr: float | None
    questions: int | None
    shots: int | None
    cost: Cost = field(metadata=FLAT)
    notes: str = ""


@dataclass(frozen=True)
class Board:
    task: str
    metric: str
    higher_is_better: bool
    standings: tuple[Standing, ...]
    warnings: tuple[str, ...]

    def table(self) -> Table[Standing]:
        bounded = all(0 <= (standing.score or 0) <= 1 for standing in self.standings)

        def score(standing: Standing) -> str:
            error = "" if standing.stderr is None else f" ± {score_text(standing.stderr, bounded)}"
            return score_text(standing.score, bounded) + error

        direction = "" if self.higher_is_better else "; lower is better"
        return Table(
            f"{self.task} ({self.metric}{direction})",
            [
                Column("Rank", lambda standing: str(standing.rank or "-")),
                Column("Model or panel", lambda standing: standing.model, words=True),
                Column("Score", score),
                Column("Cost", lambda standing: cost_text(standing.cost)),
                Column("Notes", lambda standing: standing.notes, words=True),
            ],
            self.standings,
            ["± is one standard error, and the cost is for one question.", *self.warnings],
        )


def leaderboard(
    store: Store | None = None, runs: Iterable[str] = (), files: Iterable[str | Path] = ()
) -> list[Board]:
    """A board for each task of `runs` and `files`. A folder stands for its `results_*.json`."""
    cards = [Scorecard.read(harness_results(store, run)) for run in runs if store]
    for card in map(_read, _results_files(files)):
        if card.run is None or all(card.run != known.run for known in cards):
            cards.append(card)
    entrants: dict[str, list[tuple[Scorecard, Entry]]] = {}
    for card in cards:
        for entry in card.entries:
            entrants.setdefault(entry.task, []).append((card, entry))
    if not entrants:
        raise MadError("nothing to rank: name finished runs, or lm-eval's results files")
    return [_board(task, listed) for task, listed in entrants.items()]


def boards_csv(boards: Sequence[Board]) -> str:
    return stacked("", [({"Task": b.task, "Metric": b.metric}, b.table()) for b in boards]).csv()


def _results_files(given: Iterable[str | Path]) -> Iterator[Path]:
    paths: dict[Path, None] = {}
    for path in (Path(name).expanduser() for name in given):
        found = sorted(path.rglob("results*.json")) if path.is_dir() else [path]
        if not found:
            raise MadError(f"{path} holds no results*.json: give lm-eval's --output_path")
        paths |= dict.fromkeys(file.resolve() for file in found)
    return iter(paths)


def _read(path: Path) -> Scorecard:
    try:
        card = Scorecard.read(json.loads(path.read_bytes()))
    except OSError as error:
        raise MadError(f"{path}: {error.strerror}") from None
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        card = None
    if not card or not card.entries:
        raise MadError(f"{path} has no scores of lm-eval 0.4: give one of its results_*.json")
    return card


def _board(task: str, entrants: Sequence[tuple[Scorecard, Entry]]) -> Board:
    def metric_of(entry: Entry, key: str) -> Metric | None:
        return next((metric for metric in entry.metrics if metric.key == key), None)

    entries = [entry for _, entry in entrants]
    headline = max(
        (metric for entry in entries for metric in entry.metrics),
        key=lambda metric: sum(bool(metric_of(entry, metric.key)) for entry in entries),
    )
    sign = 1 if headline.higher_is_better else -1
    metrics = [metric_of(entry, headline.key) for entry in entries]
    versions = {entry.version for entry in entries}
    standings = []
    for (card, entry), metric in zip(entrants, metrics, strict=True):
        notes = [] if entry.shots is None else [f"{entry.shots}-shot"]
        notes += entry.caveats
        if len(versions) > 1:
            notes.append(f"task version {entry.version or 'unknown'}")
        ahead = sum(sign * m.value > sign * metric.value for m in metrics if m and metric)
        standings.append(
            Standing(
                rank=ahead + 1 if metric else None,
                model=card.model,
                score=metric.value if metric else None,
                stderr=metric.stderr if metric else None,
                questions=entry.questions,
                shots=entry.shots,
                cost=entry.cost / entry.questions if entry.cost and entry.questions else _UNKNOWN,
                notes="; ".join(notes if metric else [*notes, f"has no {headline.key}"]),
            )
        )
    standings.sort(key=lambda standing: standing.rank or len(entrants) + 1)
    return Board(
        task, headline.key, headline.higher_is_better, tuple(standings), _warnings(entries)
    )


def _warnings(entries: Sequence[Entry]) -> tuple[str, ...]:
    traits = {
        "questions": "questions",
        "shots": "few-shot examples",
        "version": "task version",
        "in_words": "way of choosing an option",
    }
    unlike = [word for name, word in traits.items() if len({getattr(e, name) for e in entries}) > 1]
    return (f"Not like for like: the rows differ in {', '.join(unlike)}.",) if unlike else ()


def cost_text(cost: Cost) -> str:
    amounts = [] if cost.dollars is None else [dollars_text(cost.dollars)]
    if cost.flops is not None:
        amounts.insert(0, f"{quantity(cost.flops)}FLOPs")
    elif cost.tokens is not None:
        amounts.insert(0, f"{cost.tokens:,.0f} tokens")
    return ", ".join(amounts) or "unknown"
