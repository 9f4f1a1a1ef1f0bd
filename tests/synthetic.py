"""Stores of any size with plausible runs, written straight to the tables and so very quickly.

    with Store(path, create=True) as store:
        add_run(store, "single", "mad_single", MMLU)
        add_run(store, "debate", "mad", MMLU)

`python -m tests.synthetic FILE [QUESTIONS]` writes one run of each method.
"""

import json
import math
import random
import sys
import time
from array import array
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from mad_eval.config import resolve
from mad_eval.records import Logprobs, digest
from mad_eval.store import Store, lifecycle
from mad_eval.store.packing import pack
from mad_eval.store.rows import TaskRow, TurnRow

PANEL = ("acme/Lead-8B-Instruct", "acme/Second-7B", "acme/Third-3B")
PARAMETERS = 7e9


@dataclass(frozen=True)
class Suite:
    """`questions` dealt among `tasks` tasks, which form a group if there are several."""

    name: str
    questions: int
    tasks: int = 1
    multiple_choice: bool = False
    version: str = "1.0"
    first: int = 0

    @property
    def metric(self):
        return ("acc", "none") if self.multiple_choice else ("exact_match", "flexible-extract")

    def task(self, number):
        return f"{self.name}_subject{number % self.tasks:02}" if self.tasks > 1 else self.name


MMLU = Suite("mmlu", 14_042, tasks=57, multiple_choice=True)
GSM8K = Suite("gsm8k", 1_319)
SMALL = Suite("gsm8k", 40)


def add_run(store, name, method="mad", *suites, skill=0.6, done=None, figures=False, **arguments):
    """Returns the run's id. `done` stops the run, unscored, after that many debates.

    First answers depend only on the question, the seat and the seed, so methods share them.
    """
    suites = suites or (SMALL,)
    if not arguments.keys() & {"agents", "pretrained"}:
        arguments["agents"] = list(PANEL)
    poster = {"gate": "mean_prob", "decide": "majority"}
    settings = resolve(method, poster | arguments | {"name": name})
    tasks = {
        suite.task(number): (suite, TaskRow(
            suite.task(number),
            suite.version,
            suite.multiple_choice,
            "choice" if suite.multiple_choice else "number",
            (suite.name,) if suite.tasks > 1 else (),
        ))
        for suite in suites
        for number in range(suite.first, suite.first + min(suite.tasks, suite.questions))
    }  # fmt: skip
    plan = lifecycle.RunPlan(
        name,
        method,
        digest(name),
        settings.model_dump(mode="json"),
        [{"identity": a.model, "verified": True, "parameters": PARAMETERS} for a in settings.seats],
        {"limit": None, "samples": None, "command": ["lm_eval", "--model", method]},
        [task for _, task in tasks.values()],
        sum(suite.questions for suite in suites),
    )
    owned = lifecycle.begin(store, plan, resume=False)
    writer = _Writer(owned.id, settings, skill, figures, scored=done is None)
    numbers = [(s, n) for s in suites for n in range(s.first, s.first + s.questions)]
    for suite, number in numbers[:done]:
        writer.debate(suite, number)
    with store.database.writing() as sql:
        for table, rows in writer.rows.items():
            for row in rows[:1]:
                marks = ", ".join("?" * len(row))
                sql.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)
        seconds = len(writer.rows["turns"]) * 0.11
        sql.execute("UPDATE runs SET seconds = ? WHERE id = ?", (seconds, owned.id))
        if done is None:
            sql.executemany(
                "UPDATE tasks SET metric = ?, filter = ? WHERE run = ? AND name = ?",
                [(*suite.metric, owned.id, task) for task, (suite, _) in tasks.items()],
            )
    if done is None:
        table = {key[0]: {key[1]: fmean(scores)} for key, scores in writer.scores.items()}
        lifecycle.finish(store, owned.id, json.dumps({"results": table}))
    else:
        lifecycle.set_status(store, owned.id, "stopped", "stopped by Ctrl-C")
    owned.lock.release()
    return owned.id


class _Writer:
    def __init__(self, run, settings, skill, figures, scored):
        self.run, self.settings, self.skill = run, settings, skill
        self.figures, self.scored = figures, scored
        self.rows = {name: [] for name in ("messages", "replies", "figures", "debates", "turns")}
        self.scores = {}

    def debate(self, suite, number):
        settings, task = self.settings, suite.task(number)
        a, b = 3 + number % 89, 2 + number // 89
        text = f"A shelf holds {a} boxes with {b} pens in each. How many pens are there?"
        values = [a * b, a * b + a, a * b - 1, a * b + 100]
        self.choices = list(map(str, values))
        if suite.multiple_choice:
            self.choices = ["ABCD"[(number + place) % 4] for place in range(4)]
            options = sorted(zip(self.choices, values, strict=True))
            text += "".join(f"\n{letter}. {value}" for letter, value in options)
        self.key, self.turns, self.texts = digest(task, text), [], []
        self.id = (self.run, task, number // suite.tasks, 0)
        self.rows["messages"].append((self.key, "user", text))
        ease = (int(self.key[:6], 16) / 16**6 - 0.5) * 0.8
        luck = random.Random(f"{self.key}{settings.seed}")
        draws = [(luck.random(), luck.random()) for _ in range(max(8, len(settings.agents)))]

        def first(seat):
            chance, other = draws[seat]
            right = chance < self.skill + ease - 0.04 * (seat % 3)
            answer = self.choices[0 if right else 1 + int(other**2 * 3)]
            return self.speak(seat, 1, answer, 0.55 + 0.3 * other + 0.12 * right)

        def revise(own, lead, turns):
            chance = luck.random()
            answer = self.choices[0] if chance < 0.15 else lead if chance < 0.65 else own.answer
            peers = [turn for turn in turns if turn is not own]
            return self.speak(own.seat, own.round + 1, answer, 0.7 + 0.25 * luck.random(), peers)

        turns, route = [first(0)], "direct"
        gate = turns[0].confidence if settings.gate != "none" else None
        if gate is not None and gate > settings.threshold:
            route = "gated"
        else:
            turns += [first(seat) for seat in range(1, len(settings.agents))]
            route = "debated" if len(turns) > 1 and settings.rounds > 1 else "direct"
            for _ in range(1, settings.rounds):
                if len(turns) > 1 and settings.stop != "never" and _agree(turns):
                    break
                leading = _winner(turns).answer
                turns = [revise(turn, leading, turns) for turn in turns]
        verdict = _winner(turns)
        metric = ",".join(suite.metric)
        scores = (self.choices[0], verdict.score, verdict.score, f'{{"{metric}": {verdict.score}}}')
        scores = scores if self.scored else (self.choices[0], None, None, None)
        self.rows["debates"].append((
            *(*self.id, self.key, self.key, route, gate, verdict.number, verdict.answer),
            *(len(turns) > 1 and _agree(turns), None, *scores),
            None,
        ))  # fmt: skip
        for section in {task, suite.name}:
            self.scores.setdefault((section, metric), []).append(verdict.score)

    def speak(self, seat, round, answer, confidence, peers=()):
        opening = "Each box holds the same number of pens, so I multiply the two numbers."
        if round > 1:
            opening = "I have read the other agents' working and checked my own once more."
        text = f"{opening}\n\nThe answer is {answer}."
        reply = f"{self.key[:16]}{self.run}{seat}.{round}"
        prompt = [self.key]
        if peers:
            quotes = [f"Reply {n}:\n{self.texts[peer.number]}" for n, peer in enumerate(peers, 1)]
            prompt.append(f"{reply}.peers")
            self.rows["messages"].append((prompt[-1], "user", "\n\n".join(quotes)))
        self.texts.append(text)
        read, written = 90 + 400 * (round - 1), 60 + int(confidence * 1e4) % 90
        truncated = written == 149
        self.rows["replies"].append((
            *(reply, reply, self.run, json.dumps(prompt), "", 0, truncated),
            *(read, written, read + written, 0.4, text, ""),
        ))  # fmt: skip
        if self.figures:
            pieces = tuple(f"{' ' * bool(n)}{word}" for n, word in enumerate(text.split(" ")))
            logprob = array("f", [math.log(confidence) * (n % 3) for n in range(len(pieces))])
            self.rows["figures"].append((reply, *pack(Logprobs(pieces, logprob))))
        score = float(answer == self.choices[0]) if self.scored else None
        turn = TurnRow(
            *(*self.id, len(self.turns), seat, round, "answer", reply, time.time(), answer),
            *(confidence, False, False, truncated, True, read, written, read + written),
            *(2 * PARAMETERS * (read + written), None, score, score),
        )
        self.turns.append(turn)
        self.rows["turns"].append((*turn[:-2], None, *turn[-2:]))
        return turn


def _agree(turns):
    return len({turn.answer for turn in turns}) == 1


def _winner(turns):
    votes = Counter(turn.answer for turn in turns)
    return max(turns, key=lambda turn: (votes[turn.answer], turn.confidence))


def add_methods(store, *suites, **options):
    """One run of each method, named single, reflect, majority, debate and gated."""
    names = ("single", "reflect", "majority", "debate", "gated")
    methods = ("mad_single", "mad_reflect", "mad_majority", "mad", "mad_hetero")
    return {
        name: add_run(store, name, method, *suites, **options)
        for name, method in zip(names, methods, strict=True)
    }


if __name__ == "__main__":
    size = int(sys.argv[2]) if sys.argv[2:] else 200
    with Store(sys.argv[1], create=True) as made:
        both = Suite("gsm8k", min(size, 1319)), Suite("mmlu", size, 57, multiple_choice=True)
        add_methods(made, *both, figures=size <= 500)
