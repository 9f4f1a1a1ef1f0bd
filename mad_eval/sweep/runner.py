"""Running a sweep's cells one after another, on one store and one copy of each model."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from lm_eval.tasks import TaskManager
from more_itertools import map_reduce

from mad_eval.analysis.equal_vote import equal_vote, is_near
from mad_eval.backends.backend import Backend
from mad_eval.backends.pool import Backends
from mad_eval.config import Settings
from mad_eval.config.arguments import arguments_of
from mad_eval.cost import Cost
from mad_eval.errors import CapReached, MadError, Unsuited
from mad_eval.harness.arguments import argument_text
from mad_eval.harness.models import MODELS
from mad_eval.harness.reuse import repeating
from mad_eval.methods import DEBATE
from mad_eval.records import Message, Prompt, Request, digest
from mad_eval.report.files import write_files
from mad_eval.running.setup import Setup
from mad_eval.running.signals import interruptible, run_to_end
from mad_eval.store import Store, TurnRow
from mad_eval.store.batches import absorb
from mad_eval.sweep.benchmarks import Benchmark, load_benchmarks
from mad_eval.sweep.cells import MODELS as MODELS_AXIS
from mad_eval.sweep.cells import Cell, CellRun, check_plan, make_cells
from mad_eval.sweep.journal import Journal, opened
from mad_eval.sweep.plan import EQUAL_VOTE, MARGIN, Plan
from mad_eval.sweep.release import release_hash
from mad_eval.sweep.verdicts import Field, undecided

logger = logging.getLogger(__name__)


@dataclass
class Runner:
    asked: Settings
    """For the options that hold for the whole sweep: its caps and whether it resumes."""
    seeds: Sequence[int]
    benchmarks: list[Benchmark]
    cells: list[Cell]
    backends: Backends
    store: Store
    folder: Path
    journal: Journal
    batches: dict[str, list[Benchmark]]
    """Each benchmark's, by its name. It is its own one batch, unless the sweep may stop early."""

    def __post_init__(self) -> None:
        self._finished = {run.id for run in self.store.runs() if run.status == "finished"}
        self._spent: dict[str, Cost] = {}

    def complete(self) -> None:
        """Run every cell on all its questions, or on as many as its comparisons need."""
        parts = (part for listed in self.batches.values() for part in listed if not part.whole)
        write_files(self.folder, {part.samples_file: json.dumps(part.rows) for part in parts})
        self.journal.cells, self.journal.planned = [], len(self.cells)
        try:
            for cell in self.run([first for first, *_ in self.batches.values()]):
                self.journal.cells.append(cell)
            while behind := self._behind():
                for place in behind:
                    self.journal.cells[place] = self._extend(self.journal.cells[place])
                self.journal.save(self.folder)
        finally:
            self.journal.save(self.folder)

    def mark_finished(self) -> None:
        self.journal.finished = True
        self.journal.save(self.folder)

    def run(self, benchmarks: Sequence[Benchmark], pilot: bool = False) -> Iterator[Cell]:
        """Each cell, once it has a finished run for every seed."""
        by_name = {benchmark.name: benchmark for benchmark in benchmarks}
        measured: dict[tuple[str, Settings], Cell] = {}
        self.journal.left_out = []
        for number, cell in enumerate(self.cells, 1):
            logger.info("Cell %d of %d: %s, %s", number, len(self.cells), cell.task, cell.label)
            play = partial(self._play, by_name[cell.task], pilot)
            if cell.method != EQUAL_VOTE:
                try:
                    measured[cell.task, cell.settings] = play(cell)
                except Unsuited as error:
                    self.journal.left_out.append(str(error))
                else:
                    yield measured[cell.task, cell.settings]
                    continue
            if not (rival := measured.get((cell.task, cell.settings))):
                self.journal.planned -= 1
                continue
            asked = partial(self._turns, by_name[cell.task])
            turns = asked(rival)
            vote = play(replace(cell, settings=equal_vote(rival.settings, turns)))
            if not is_near(turns, votes := asked(vote)):
                vote = play(replace(cell, settings=equal_vote(rival.settings, turns, votes)))
            yield vote

    def _play(self, benchmark: Benchmark, pilot: bool, cell: Cell) -> Cell:
        return replace(cell, runs=tuple(self._run(cell, s, benchmark, pilot) for s in self.seeds))

    def _behind(self) -> list[int]:
        """The places of the undecided cells whose turn it is to get a batch."""
        cells, margin = self.journal.cells, self.journal.margin
        if margin is None:
            return []
        fields = [Field(self.store, own) for own in map_reduce(cells, lambda c: c.task).values()]
        wanted = set(map(id, undecided(fields, self.journal.against, margin)))
        done = {
            place: least
            for place, cell in enumerate(cells)
            if id(cell) in wanted
            and (least := min(map(self._batches_in, cell.runs))) < len(self.batches[cell.task])
        }
        fewest = min(done.values(), default=0)
        return [place for place, count in done.items() if count == fewest]

    def _extend(self, cell: Cell) -> Cell:
        done = min(map(self._batches_in, cell.runs))
        batch = self.batches[cell.task][done]
        logger.info("Batch %d, of %d: %s, %s", done + 1, batch.questions, cell.task, cell.label)
        for run in (run for run in cell.runs if self._batches_in(run) == done):
            settings = cell.settings.model_copy(update={"seed": run.seed})
            absorb(self.store, run.id, self._evaluate(settings, batch, f"{run.name}/batch"))
            self._spent.pop(run.id, None)
        return replace(cell, runs=tuple(self._listed(cell, r.seed, r.id) for r in cell.runs))

    def _batches_in(self, run: CellRun) -> int:
        return len(self.store.run(run.id).parts)

    def _turns(self, benchmark: Benchmark, cell: Cell) -> list[TurnRow]:
        """On the benchmark's rows alone, since a resumed run may hold later batches."""
        rows = {task: set(listed) for task, listed in benchmark.rows.items()}
        turns = (turn for run in cell.runs for turn in self.store.turns(run.id))
        return [turn for turn in turns if turn.doc_id in rows.get(turn.task, ())]

    def _run(self, cell: Cell, seed: int, benchmark: Benchmark, pilot: bool) -> CellRun:
        settings = cell.settings.model_copy(update={"seed": seed})
        setup = Setup(settings, self.backends)
        # A run that lacks only a price is played again, from its turns, to be charged.
        rates = [agent.model_dump(include={"price", "parameters"}) for agent in settings.seats]
        key = digest(setup.identity().verdicts, benchmark.fingerprint, rates, release_hash())
        if self.journal.runs.get(key) not in self._finished:
            if pilot:
                _load_weights(setup)
            name = self._name(cell, seed) + ("/pilot" if pilot else "")
            self.journal.runs[key] = self._evaluate(settings, benchmark, name)
            self._finished.add(self.journal.runs[key])
            self.journal.save(self.folder)
        return self._listed(cell, seed, self.journal.runs[key])

    def _evaluate(self, settings: Settings, benchmark: Benchmark, name: str) -> str:
        """Gives the id of the finished run."""
        options = {"name": name, "sweep": self.journal.id, "fitted_on": settings.fitted_on}
        arguments = self._arguments(settings) | options | self._caps()
        model = MODELS[settings.method](self.backends, **arguments)
        try:
            benchmark.evaluate(model)
        except CapReached as error:
            raise CapReached(f"what the sweep has left of its {error}") from None
        assert model.summary
        return model.summary.run.id

    def _listed(self, cell: Cell, seed: int, run: str) -> CellRun:
        row = self.store.run(run)
        # Without `sweep=`: in another process, a server of the same name may be another server.
        text = argument_text(self._arguments(cell.settings.model_copy(update={"seed": seed})))
        asked = self.batches[cell.task][: len(row.parts)]
        commands = (batch.command(cell.settings.method, text, self.folder) for batch in asked)
        return CellRun(seed, row.id, row.name, "\n".join(commands))

    def _arguments(self, settings: Settings) -> dict[str, Any]:
        return arguments_of(settings) | {"store": str(self.store.path)}

    def _name(self, cell: Cell, seed: int) -> str:
        details = [v if name == MODELS_AXIS else f"{name}={v}" for name, v in cell.details.items()]
        rival = [cell.rival] if cell.rival != DEBATE else []
        seeds = [f"seed={seed}"] if len(self.seeds) > 1 else []
        name = "/".join([self.folder.name, cell.task, cell.method, *rival, *details, *seeds])
        return re.sub(r"[^\w./=+-]+", "_", name)

    def _caps(self) -> dict[str, Any]:
        """A cap is for the whole sweep, so each run gets what the finished ones have left."""
        caps = {}
        for unit, least in (("tokens", 1), ("dollars", 0)):
            if (cap := getattr(self.asked, f"budget_{unit}")) is not None:
                spent = sum(
                    getattr(self._spent_by(run), unit) for run in self.journal.runs.values()
                )
                caps[f"budget_{unit}"] = max(cap - spent, least)
        return caps

    def _spent_by(self, run: str) -> Cost:
        """What is unknown counts for nothing."""
        if run not in self._spent:
            fresh = (turn.cost for turn in self.store.turns(run) if turn.fresh)
            self._spent[run] = Cost.total(Cost._make(x or 0 for x in cost) for cost in fresh)
        return self._spent[run]


@contextmanager
def prepared(plan: Plan, backends: Backends | None, index: TaskManager | None) -> Iterator[Runner]:
    """Finds every mistake that it can before the first turn."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise MadError("a sweep is one process: start it without a launcher, and use servers")
    asked = check_plan(plan)
    with interruptible(), ExitStack() as stack:
        if backends is None:
            backends = Backends()
            stack.callback(backends.close)
        benchmarks = load_benchmarks(plan, index)
        names = [benchmark.names for benchmark in benchmarks]
        cells = make_cells(plan, names, lambda agent: backends.get(agent).info.thinks)
        if plan.until_decided and len(cells) == len(benchmarks):
            raise MadError("--until-decided needs two methods or settings to compare")
        for settings in dict.fromkeys(cell.settings for cell in cells):
            Setup(settings.model_copy(update={"budget_dollars": asked.budget_dollars}), backends)
        store = stack.enter_context(Store(plan.store or asked.store, create=True))
        agents = dict.fromkeys(agent for cell in cells for agent in cell.settings.seats)
        served = [agent for agent in agents if not backends.get(agent).info.verified]
        folder, journal = stack.enter_context(opened(plan, store.path, served, asked.resume))
        stack.enter_context(repeating(task for one in benchmarks for task in one.tasks.values()))
        journal.against = plan.against
        journal.margin = (plan.margin or MARGIN) / 100 if plan.until_decided else None
        batches = {
            one.name: one.batches(plan.sample_seed) if plan.until_decided else [one]
            for one in benchmarks
        }
        seeds = plan.seeds or [asked.seed]
        yield Runner(asked, seeds, benchmarks, cells, backends, store, folder, journal, batches)


def _load_weights(setup: Setup) -> None:
    """Before a pilot's clock starts, or the time of loading would be scaled up with the rest."""
    greeting = Request(Prompt((Message("user", "Hello"),)), max_tokens=2)
    for backend in {id(backend): backend for backend in setup.backends}.values():
        if backend.info.device:
            run_to_end(_greet(backend, greeting))


async def _greet(backend: Backend, greeting: Request) -> None:
    try:
        await backend.generate(greeting)
    finally:
        await backend.release()
