"""What a results file says, ours or any other model's, with all that qualifies its scores."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from mad_eval.analysis.loaded import is_number
from mad_eval.config import Settings
from mad_eval.config.privacy import public_name, public_settings
from mad_eval.records import Cost, digest, precedence
from mad_eval.report.naming import model_names, system_text
from mad_eval.text import some

IN_WORDS = "multiple choice answered in words, not by likelihood"
LEAD_ALONE = "the lead alone answered {}, whose free text has no vote"


@dataclass(frozen=True)
class Metric:
    name: str
    filter: str
    value: float
    stderr: float | None
    higher_is_better: bool

    @property
    def key(self) -> str:
        return self.name if self.filter == "none" else f"{self.name}, {self.filter}"


@dataclass(frozen=True)
class Entry:
    """A task, or a group that has a score of its own."""

    task: str
    version: str | None
    metrics: tuple[Metric, ...]
    """The headline first."""
    questions: int | None
    available: int | None
    shots: int | None
    dataset: str | None
    """Its id on the Hub."""
    subset: str | None
    split: str | None
    in_words: bool
    cost: Cost | None
    """For all the questions."""
    filtered: tuple[str, ...] = ()
    lead_alone: tuple[str, ...] = ()

    @property
    def is_limited(self) -> bool:
        return bool(self.questions and self.available and self.questions < self.available)

    @property
    def caveats(self) -> list[str]:
        caveats = [IN_WORDS] if self.in_words else []
        if self.is_limited:
            caveats.append(f"limited to {self.questions:,} of {self.available:,} questions")
        if self.filtered:
            caveats.append(f"a content filter stopped turns in {some(self.filtered)}")
        if self.lead_alone:
            caveats.append(LEAD_ALONE.format(some(self.lead_alone)))
        return caveats


@dataclass(frozen=True)
class Scorecard:
    model: str
    """An ordinary model's name, or the method and its whole panel."""
    settings: Settings | None
    """`None` for an ordinary model."""
    run: str | None
    date: datetime | None
    harness_version: str
    entries: tuple[Entry, ...]

    @classmethod
    def read(cls, results: Mapping[str, Any]) -> Self:
        ours = results.get("config", {}).get("mad") or {}
        settings = public_settings(Settings.saved(ours)) if ours else None
        date = results.get("date")
        return cls(
            model=system_text(settings) if settings else _ordinary_name(results),
            settings=settings,
            run=ours.get("run"),
            date=datetime.fromtimestamp(date, UTC) if is_number(date) else None,
            harness_version=results.get("lm_eval_version", "unknown"),
            entries=tuple(_entries(results, ours)),
        )

    @property
    def slug(self) -> str:
        """A file name that is the same for every run of this method, rules and panel."""
        assert self.settings
        models = "+".join(model_names(self.settings.agents, short=True).values())
        name = re.sub(r"[^\w.+-]+", "-", f"{self.settings.method_name}--{models}", flags=re.ASCII)
        return f"{name[:120]}--{digest(self.settings.model_dump(mode='json'))[:6]}"

    def note(self, entry: Entry) -> str:
        """Goes wherever a score goes, so that no one takes it for one model's standard score."""
        shots = [] if entry.shots is None else [f"{entry.shots}-shot"]
        about = "; ".join([entry.task, *shots, *entry.caveats])
        return f"Not a standard single-model score. {self.model}. Run by mad-eval on {about}."


def _ordinary_name(results: Mapping[str, Any]) -> str:
    config = results.get("config", {})
    arguments = config.get("model_args")
    if isinstance(arguments, dict):
        arguments = ",".join(f"{name}={value}" for name, value in arguments.items())
    # Files from before 0.4.3 have no `model_name`.
    named = re.search(r"\b(?:pretrained|model)=([^,]+)", arguments or "")
    name = results.get("model_name") or (named and named[1]) or config.get("model") or "unnamed"
    return public_name(str(name))


def _entries(results: Mapping[str, Any], ours: Mapping[str, Any]) -> Iterator[Entry]:
    members = results.get("group_subtasks", {})

    def below(name: str) -> list[str]:
        return [part for child in members.get(name, ()) for part in (child, *below(child))]

    scored = {name: found for name in results["results"] if (found := _metrics(results, name))}
    inner = {part for name in scored for part in below(name)}
    names = [name for name in scored if name not in inner]
    for name in names:
        leaves = [part for part in (name, *below(name)) if not members.get(part)]
        configs = list(filter(None, map(results.get("configs", {}).get, leaves))) or [{}]
        counts = [results.get("n-samples", {}).get(leaf) for leaf in leaves]
        version = results.get("versions", {}).get(name)
        yield Entry(
            task=name,
            version=None if version in (None, "N/A", "Yaml") else str(version),
            metrics=scored[name],
            questions=sum(count["effective"] for count in counts) if all(counts) else None,
            available=sum(count["original"] for count in counts) if all(counts) else None,
            shots=_common(configs, "num_fewshot"),
            dataset=_hub_id(_common(configs, "dataset_path")),
            subset=_common(configs, "dataset_name"),
            split=_common(configs, "test_split") or _common(configs, "validation_split"),
            in_words=bool(ours) and any(map(_is_choice, configs)),
            cost=_cost(ours, name, alone=len(names) == 1),
            lead_alone=tuple(task for task in ours.get("lead_alone", ()) if task in leaves),
            filtered=tuple(
                one for one in ours.get("filtered", ()) if one.rpartition(":")[0] in leaves
            ),
        )


def _metrics(results: Mapping[str, Any], task: str) -> tuple[Metric, ...]:
    """In the task's own order, each by its most lenient filter first."""
    values = results["results"][task]
    directions = results.get("higher_is_better", {}).get(task, {})
    metrics = []
    for key, value in values.items():
        name, comma, filter = key.partition(",")
        if comma and not name.endswith("_stderr") and is_number(value):
            error = values.get(f"{name}_stderr,{filter}")
            upwards = directions.get(name) is not False
            metrics.append(
                Metric(name, filter, value, error if is_number(error) else None, upwards)
            )
    metrics.sort(key=lambda metric: precedence(metric.name, metric.filter, directions))
    return tuple(metrics)


def _is_choice(config: Mapping[str, Any]) -> bool:
    reader = (config.get("metadata") or {}).get("mad_reader")
    return config.get("output_type") == "multiple_choice" or reader == "letter"


def _cost(ours: Mapping[str, Any], task: str, alone: bool) -> Cost | None:
    """The harness's own file has only the run's totals, which cannot be split among tasks."""
    totals = ours.get("tasks", {}).get(task) or (alone and "calls" in ours and ours)
    return Cost(*(totals[k] for k in Cost._fields)) if totals else None


def _common(configs: list[dict[str, Any]], key: str) -> Any:
    first, *rest = (config.get(key) for config in configs)
    return first if all(value == first for value in rest) else None


def _hub_id(path: str | None) -> str | None:
    """`json` and `csv` name loaders of local files, not data sets."""
    return path if path and re.fullmatch(r"\w[\w.-]*/[\w.-]+", path) else None
