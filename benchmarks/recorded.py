"""`mad_hetero` and the votes, on the recorded answers of models too large to run here.

    python -m benchmarks.recorded FILE.jsonl.gz [--letters] [--development]

A line has `model`, `question` (a number), `gold` and `samples`, each an answer and its tokens.
Every three models make a panel, led by the best on the even questions. Those are for development,
and the odd ones for reporting. No text is recorded, so there is no debate.
"""

import argparse
import asyncio
import gzip
import json
from collections import defaultdict
from itertools import combinations
from statistics import fmean

import numpy as np

from mad_eval import extensions, gates
from mad_eval.analysis.intervals import paired_test
from mad_eval.cost import Cost
from mad_eval.protocols import Panel, prompts
from mad_eval.protocols.parameters import bound
from mad_eval.records import Prompt, Question, Reply, Turn
from mad_eval.replay.stored import stored_reader
from mad_eval.text import estimate_text


async def lead_of_two(panel, rules):
    """The plainest early stop."""
    for size in range(2, 13):
        turns = await panel.answer(range(size))
        first, second, *_ = *map(len, panel.groups(turns)), 0, 0
        if first - second >= 2:
            break
    return panel.vote(turns)


METHODS = {
    "A vote of 12": ("mad_majority", {"n_agents": 12}),
    "The lead alone": ("mad_single", {}),
    "A vote of 3": ("mad_majority", {"n_agents": 3}),
    "A vote to a lead of two": (lead_of_two, {"n_agents": 12}),
    "`mad_adaptive`, stopping at 0.85": (
        "mad_adaptive",
        {"n_agents": 12, "stop_probability": 0.85},
    ),
    "`mad_adaptive`, up to 12": ("mad_adaptive", {"n_agents": 12}),
    **{
        f"`mad_hetero`, {effort}": ("mad_hetero", {"effort": effort, "rounds": 1})
        for effort in ("low", "medium", "high")
    },
}


class Recorded:
    """Speaks each model's samples in turn, from the `start`th."""

    def __init__(self, settings, rows: dict, start: int) -> None:
        self.settings, self.rows, self.start = settings, rows, start
        self.turns: list[Turn] = []

    async def speak(self, seat, round, kind, told) -> Turn:
        samples = self.rows[self.settings.agents[seat].model]["samples"]
        draw = seat if told.call.draw is None else told.call.draw
        answer, tokens = samples[(self.start + draw) % len(samples)]
        said = Prompt(()), Reply(""), "", False, Cost(1, tokens), answer or None
        self.turns.append(Turn(len(self.turns), seat, round, kind, *said))
        return self.turns[-1]


async def play(method, arguments: dict, panels: list, questions: dict, reader) -> np.ndarray:
    """Each question's score and tokens, averaged over the panels."""
    name = method if isinstance(method, str) else "mad_majority"
    played = []
    for number, models in enumerate(panels):
        agents = list(models if name == "mad_hetero" else models[:1])
        settings = extensions.settle(name, arguments | {"agents": agents})
        protocol = bound(settings, extensions.load_protocol(name) if name is method else method)
        gate = gates.built_in(settings)[settings.gate]
        for key, rows in questions.items():
            speaker = Recorded(settings, rows, 7 * number)
            question = Question("recorded", "", reader, f"{key} {number}")
            panel = Panel(question, settings, prompts.Templates(), gate, speaker)
            verdict = await protocol(panel, settings)
            tokens = sum(turn.cost.tokens for turn in speaker.turns)
            played.append((verdict.answer == rows[models[0]]["gold"], tokens))
    return np.reshape(played, (len(panels), -1, 2)).mean(axis=0).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--letters", action="store_true", help="it is multiple choice")
    parser.add_argument("--development", action="store_true", help="use the even questions")
    options = parser.parse_args()
    halves: list[dict] = [defaultdict(dict), defaultdict(dict)]
    with gzip.open(options.file) as lines:
        for row in map(json.loads, lines):
            halves[row["question"] % 2][row["question"]][row["model"]] = row

    def skill(model: str) -> float:
        rows = [rows[model] for rows in halves[0].values()]
        return fmean(answer == row["gold"] for row in rows for answer, _ in row["samples"])

    panels = list(combinations(sorted(halves[0][0], key=skill, reverse=True), 3))
    questions = halves[not options.development]
    reader = stored_reader("letter" if options.letters else "number")
    print(f"{len(questions)} questions, {len(panels)} panels\n")
    print("| | Score | Against the vote of 12 | Its tokens |\n|---|--:|---|--:|")
    vote = None
    for label, (method, arguments) in METHODS.items():
        scores, tokens = found = asyncio.run(play(method, arguments, panels, questions, reader))
        vote = found if vote is None else vote
        gap = estimate_text(paired_test(vote[0], scores).difference, True, signed=True)
        print(
            f"| {label} | {100 * scores.mean():.1f} | {gap} | {tokens.sum() / vote[1].sum():.0%} |"
        )


if __name__ == "__main__":
    main()
