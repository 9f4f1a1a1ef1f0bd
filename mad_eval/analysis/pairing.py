"""What runs have in common: the same questions, of the same task, scored in the same way."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

from mad_eval.analysis.loaded import LoadedRun, sections_of
from mad_eval.store import DebateRow, TaskRow
from mad_eval.text import counted

Questions = Mapping[str, list[DebateRow]]
"""Scored debates by their question's key. Duplicates and repeats share one."""


@dataclass(frozen=True, eq=False)
class Contender:
    """One run, or several that are seeds of one configuration."""

    label: str
    runs: tuple[LoadedRun, ...]

    @cached_property
    def questions(self) -> list[Mapping[str, Questions]]:
        """For each run, by task."""
        return [scored_questions(run) for run in self.runs]

    @cached_property
    def tasks(self) -> dict[str, TaskRow]:
        """Those that every seed has scored."""
        first = self.runs[0].tasks
        return {
            name: task
            for name, task in first.items()
            if all(name in scored for scored in self.questions)
        }

    def clash(self, other: Contender, task: str) -> str | None:
        """Why some run of the one cannot be set against some run of the other, if so."""
        runs = (zip(c.runs, c.questions, strict=True) for c in (self, other))
        causes = (
            _clash(one.tasks[task], two.tasks[task], ours[task], theirs[task])
            for (one, ours), (two, theirs) in product(*runs)
            if one is not two
        )
        return next(filter(None, causes), None)

    def keys(self, task: str) -> set[str]:
        return set.intersection(*(set(scored[task]) for scored in self.questions))


@dataclass(frozen=True)
class CommonGround:
    """A task or a group, cut down to what its contenders share."""

    name: str
    contenders: tuple[Contender, ...]
    tasks: tuple[TaskRow, ...]
    keys: Mapping[str, Sequence[str]]
    """The shared questions of each task."""
    within: str | None = None

    def debates(self, scored: Mapping[str, Questions]) -> list[list[DebateRow]]:
        """One run's debates on each shared question."""
        return [scored[task.name][key] for task in self.tasks for key in self.keys[task.name]]

    def parts(self) -> list[CommonGround]:
        """The smaller groups and the tasks inside a group."""
        members = defaultdict(list)
        for task in self.tasks:
            if self.name in task.groups:
                for name in (*task.groups[task.groups.index(self.name) + 1 :], task.name):
                    members[name].append(task)
        return [
            replace(self, name=name, tasks=tuple(tasks), within=self.name)
            for name, tasks in sorted(members.items(), key=lambda m: (m[0] == m[1][0].name, m[0]))
        ]


def scored_questions(run: LoadedRun) -> dict[str, Questions]:
    tasks: defaultdict[str, defaultdict[str, list[DebateRow]]]
    tasks = defaultdict(lambda: defaultdict(list))
    for debate in run.debates:
        if debate.score is not None:
            tasks[debate.task][debate.key].append(debate)
    return dict(tasks)


def _clash(one: TaskRow, other: TaskRow, ours: Questions, theirs: Questions) -> str | None:
    """How the first was scored otherwise than the second."""
    parts = [p for p in ("version", "metric", "filter") if getattr(one, p) != getattr(other, p)]
    if parts:
        own, others = (_listed(f"{p} {getattr(task, p)}" for p in parts) for task in (one, other))
        return f"it has {own}, not {others}"
    if "scoring" in one.identity.differences(other.identity):
        return "the task's filters, metrics or scoring code were not the same"
    # Format 1 has no targets, and spells only a number the same in every run.
    by_number = one.reader == other.reader == "number"
    changed = [ours[key][0] for key in ours if key in theirs]
    changed = [d for d in changed if _other_gold(ours[d.key], theirs[d.key], by_number)]
    if changed:
        return (
            f"the gold answer differs on {counted(len(changed), 'question')}, "
            f"such as row {changed[0].doc_id}"
        )
    return None


def _other_gold(ours: Sequence[DebateRow], theirs: Sequence[DebateRow], by_number: bool) -> bool:
    """A question that a task holds twice may have two answers, and a run may have only one."""
    if ours[0].target and theirs[0].target:
        one, other = {d.target for d in ours}, {d.target for d in theirs}
    elif by_number and ours[0].gold and theirs[0].gold:
        one, other = {d.gold for d in ours}, {d.gold for d in theirs}
    else:
        return False
    return not (one <= other or other <= one)


def common_ground(contenders: Sequence[Contender]) -> tuple[list[CommonGround], list[str]]:
    """The sections that can be compared, and a sentence on each thing left out."""
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    holders: dict[str, list[Contender]] = {}
    tasks = []
    for name in dict.fromkeys(name for c in contenders for r in c.runs for name in r.tasks):
        having = _alike(name, contenders, left_out)
        if len(having) >= min(2, len(contenders)):
            holders[name] = having
            task = having[0].tasks[name]
            groups = (g for g in task.groups if all(g in c.tasks[name].groups for c in having))
            tasks.append(replace(task, groups=tuple(groups)))
    grounds, notes = [], []
    for section, members in sections_of(tasks).items():
        taking_part = [c for c in contenders if any(c in holders[t.name] for t in members)]
        keys = {
            task.name: sorted(set.intersection(*(c.keys(task.name) for c in taking_part)))
            for task in members
            if holders[task.name] == taking_part
        }
        shared = tuple(task for task in members if keys.get(task.name))
        if shared:
            grounds.append(CommonGround(section, tuple(taking_part), shared, keys))
            notes += _unshared(grounds[-1])
        else:
            notes.append(f"{section} is left out: the runs have none of its questions in common.")
    everything = {t.name: t for c in contenders for run in c.runs for t in run.tasks.values()}
    sections = sections_of(everything.values())
    reasons = [f"{_listed(_briefly(names, sections))}: {why}." for why, names in left_out.items()]
    return grounds, reasons + notes


def _briefly(tasks: Sequence[str], sections: Mapping[str, Sequence[TaskRow]]) -> list[str]:
    """A group's name stands for all of its tasks."""
    names = []
    for section, members in sections.items():
        among = [task.name for task in members if task.name in tasks]
        names += [section] if len(among) == len(members) else among
    return names


def _alike(
    task: str, contenders: Sequence[Contender], left_out: defaultdict[str, list[str]]
) -> list[Contender]:
    """The contenders that scored `task` in the commonest way."""
    having = [contender for contender in contenders if task in contender.tasks]
    if not having:
        left_out["left out, since no run has a score for each question"].append(task)
        return []
    clash = cache(lambda one, other: one.clash(other, task))
    usual = having[0]
    if any(clash(contender, usual) for contender in having):
        usual = min(having, key=lambda one: sum(bool(clash(other, one)) for other in having))
    alike: list[Contender] = []
    for contender in sorted(having, key=lambda contender: contender is not usual):
        causes = (clash(contender, other) for other in (contender, *alike))
        if cause := next(filter(None, causes), None):
            left_out[f"{contender.label} is left out, since {cause}"].append(task)
        else:
            alike.append(contender)
    if missing := [contender.label for contender in contenders if contender not in having]:
        fate = "left out, with " if len(having) == 1 else ""
        left_out[f"{fate}no scores from {_listed(missing)}"].append(task)
    return [contender for contender in having if contender in alike]


def _unshared(ground: CommonGround) -> list[str]:
    shared = sum(len(ground.keys[task.name]) for task in ground.tasks)
    extra = []
    for contender in ground.contenders:
        held = max(
            sum(len(scored.get(task.name, ())) for task in run.tasks_in(ground.name))
            for run, scored in zip(contender.runs, contender.questions, strict=True)
        )
        if held > shared:
            extra.append(f"{held - shared:,} more of {contender.label}")
    if not extra:
        return []
    return [
        f"{ground.name} is compared on the {counted(shared, 'question')} that the runs share, "
        f"leaving out {_listed(extra)}."
    ]


def _listed(names: Iterable[str], most: int = 4) -> str:
    *others, last = names
    if len(others) >= most:
        others, last = others[: most - 1], f"{len(others) - most + 2} others"
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True)
class Disagreement:
    """A question on which two runs scored differently."""

    first: DebateRow
    second: DebateRow
    second_is_better: bool
    bounded: bool


def disagreements(
    first: LoadedRun, second: LoadedRun, section: str | None = None
) -> list[Disagreement]:
    """In the first run's order, on all that the two share or on one task or group."""
    ours, theirs = scored_questions(first), scored_questions(second)
    found = []
    for task in first.tasks_in(first.section(section)) if section else first.tasks.values():
        name = task.name
        if name not in ours.keys() & theirs.keys():
            continue
        if _clash(task, second.tasks[name], ours[name], theirs[name]):
            continue
        scores = (d.score or 0 for side in (ours, theirs) for ds in side[name].values() for d in ds)
        bounded = all(0 <= score <= 1 for score in scores)
        for key, debates in ours[name].items():
            copies = ([d for d in ds if not d.repeat] for ds in (debates, theirs[task.name][key]))
            for one, other in zip(*copies, strict=False):
                if one.score != other.score:
                    rose = (other.score or 0) > (one.score or 0)
                    found.append(Disagreement(one, other, rose == task.higher_is_better, bounded))
    return found
