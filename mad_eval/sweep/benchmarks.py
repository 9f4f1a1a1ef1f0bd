"""The sweep's tasks, loaded once and run through the harness many times."""

import json
import logging
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import lm_eval.evaluator
from lm_eval.tasks import TaskManager
from more_itertools import first

from mad_eval.errors import MadError, suggest
from mad_eval.harness.identities import task_identity
from mad_eval.harness.models import MadModel
from mad_eval.harness.refusals import check_kinds
from mad_eval.harness.reuse import Loaded, parts
from mad_eval.records import digest
from mad_eval.report.files import file_name
from mad_eval.sweep import sampling
from mad_eval.sweep.plan import EVERY_TASK, HarnessOptions, Plan, by_task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Benchmark:
    """What one run answers: a task, or a group that has a score of its own."""

    names: tuple[str, ...]
    """Its own, then those of the groups and tags through which it was asked for."""
    spec: str
    """What `--tasks` takes."""
    loaded: Loaded
    rows: sampling.Rows
    whole: bool
    options: HarnessOptions
    batch: tuple[str, int] | None = None
    """If it is one: the fingerprint of the whole, and its place in it, from 1."""

    @property
    def tasks(self) -> dict[str, Any]:
        return self.loaded.tasks

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def questions(self) -> int:
        return sum(map(len, self.rows.values()))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the task's definition or its documents. Read it before the first run."""
        tasks = [task_identity(task, self.rows[name]) for name, task in self.tasks.items()]
        versions = [(t.get_config("metadata") or {}).get("version") for t in self.tasks.values()]
        options = json.dumps(asdict(self.options), default=str)
        return digest(options, self.rows, tasks, versions, self.batch)

    @property
    def samples_file(self) -> Path:
        """In the sweep's folder."""
        place = f"-{self.batch[1]}" if self.batch else ""
        return Path("samples", f"{file_name(self.name)}{place}.json")

    def batches(self, seed: int) -> list[Benchmark]:
        parts = enumerate(sampling.batches(self.rows, seed), 1)
        return [replace(self._only(rows), batch=(self.fingerprint, n)) for n, rows in parts]

    def pilot(self, size: int) -> Benchmark:
        return self._only(sampling.pilot(self.rows, size))

    def _only(self, rows: sampling.Rows) -> Benchmark:
        return replace(self, loaded=self.loaded.only(rows), rows=rows, whole=False)

    def evaluate(self, model: MadModel) -> None:
        """The prompts are those of a separate `lm_eval`: each call reseeds the few-shot sampler."""
        options = asdict(self.options)
        del options["include_path"]
        lm_eval.evaluator.simple_evaluate(
            model,
            tasks=[self.spec],
            samples=None if self.whole else self.rows,
            task_manager=self.loaded,
            log_samples=False,
            **options,
        )

    def command(self, method: str, model_args: str, folder: Path) -> str:
        # The harness would ask every row of a group's tasks that `--samples` leaves out.
        groups = self.loaded.task_dict["groups"].values()
        is_part = any(len(group.get_all_tasks()) > len(self.tasks) for group in groups)
        tasks = ",".join(self.tasks) if is_part else self.spec
        words = ["lm_eval", "--model", method, "--model_args", model_args, "--tasks", tasks]
        if not self.whole:
            words += ["--samples", str(folder / self.samples_file)]
        for name, value in asdict(self.options).items():
            if value is True:
                words.append(f"--{name}")
            elif value is not None and value is not False:
                words += [f"--{name}", value if isinstance(value, str) else json.dumps(value)]
        return shlex.join(words)


def load_benchmarks(plan: Plan, index: TaskManager | None = None) -> list[Benchmark]:
    options = plan.harness
    metadata = dict(options.metadata or {})
    index = index or TaskManager(include_path=options.include_path, metadata=metadata)
    specs: dict[str, tuple[str, ...]] = {}
    for pattern in plan.tasks:
        is_file = pattern.endswith(".yaml") and Path(pattern).is_file()
        matches = [pattern] if is_file else index.match_tasks([pattern])
        if not matches:
            hint = suggest(pattern, index.all_tasks, "`lm_eval ls tasks` lists them")
            raise MadError(f"no task {pattern}: {hint}")
        for spec, *parents in (part for match in matches for part in parts(index, match)):
            specs[spec] = (*specs.get(spec, ()), *parents)
    benchmarks = [_load(plan, index, spec, parents) for spec, parents in specs.items()]
    names = {name for benchmark in benchmarks for name in benchmark.names}
    for name in plan.named_tasks - names:
        raise MadError(f"an option names {name}, which is not swept: {suggest(name, names)}")
    return benchmarks


def _load(plan: Plan, index: TaskManager, spec: str, parents: tuple[str, ...]) -> Benchmark:
    loaded = Loaded.of(index, spec)
    name, tasks = loaded.name, loaded.tasks
    check_kinds(tasks)
    unsafe = any(getattr(task, "UNSAFE_CODE", False) for task in tasks.values())
    if unsafe and not plan.harness.confirm_run_unsafe_code:
        raise MadError(f"{name} runs code that models write: give --confirm_run_unsafe_code")
    names = (name, *parents)
    sizes = {leaf: len(task.eval_docs) for leaf, task in tasks.items()}
    rows = _rows(plan, names, sizes)
    whole = sum(map(len, rows.values())) == sum(sizes.values())
    return Benchmark(names, spec, loaded, rows, whole, plan.harness)


def _rows(plan: Plan, names: tuple[str, ...], sizes: Mapping[str, int]) -> sampling.Rows:
    def applying(option: Any) -> list[Any]:
        """The most specific first."""
        given = by_task(option)
        return [given[name] for name in (*names, EVERY_TASK) if name in given]

    rows = sampling.usable(sizes, applying(plan.hold_out))
    for task in (task for task, listed in rows.items() if not listed):
        # The harness would read an empty list as every row.
        raise MadError(f"--hold-out leaves none of the {sizes[task]:,} rows of {task}: narrow it")
    if (size := first(applying(plan.sample), None)) is None:
        return rows
    rows = sampling.sample(rows, size, plan.sample_seed)
    if (taken := sum(map(len, rows.values()))) != size:
        reason = "one for each subtask" if taken > size else "all that it has"
        logger.warning("%s: taking %d questions, not %d: %s", names[0], taken, size, reason)
    return rows
