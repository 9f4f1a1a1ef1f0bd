"""Recorded replies of real models. With `-s`, this prints the table in docs/answers.md."""

import json
import re
from dataclasses import dataclass

import pytest

from mad_eval.answers import READERS

# The debates carry no labels, so these are model-labelled, as (row, agent, round). A reply is
# right if it is read as the gold answer, except for those listed here.
MMLU_MISSED = {
    *((6, 1, 1), (64, 2, 1)),
    *((25, 0, 1), (37, 1, 1), (47, 0, 1), (47, 1, 1)),
}
"""They point to the gold option in words of their own, with neither its letter nor its text."""
MMLU_MISTAKEN = {(0, 1, 1)}
"""It answers with the proposition B, which is option C."""


@dataclass
class Case:
    question: str
    reply: str
    gold: str
    right: bool | None


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def labelled(row):
    if "ground_truth" in row:
        return [
            Case(row["question"], value["solution"], row["ground_truth"], value["is_correct"])
            for value in row.values()
            if isinstance(value, dict)
        ]
    options = map("\n{}. {}".format, "ABCDEFGHIJ", row.get("choices", ()), strict=False)
    question = row["question"] + "".join(options)
    return [Case(question, row["response"], row["gold"], row["is_correct"])]


def debated(path):
    for number, row in enumerate(rows(path)):
        question = row["question"].partition(" Explain your answer, putting")[0]
        for agent, messages in enumerate(row["agents"]):
            for round, message in enumerate(messages[1::2]):
                yield (number, agent, round), Case(question, message["content"], row["gold"], None)


def reads_as_gold(name, case):
    reader = READERS[name]()
    answer, gold = (reader.read(text, case.question) for text in (case.reply, case.gold))
    return answer is not None and gold is not None and reader.same(answer, gold)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("example_model_solutions", "number"),
        ("gsm8k-gpt-oss", "number"),
        ("gsm8k-qwen3-think", "number"),
        ("aime-think", "math"),
        ("math-boxed", "math"),
        ("mmlu-pro-chat", "letter"),
    ],
)
def test_right_replies_are_read_as_right_and_wrong_ones_as_wrong(shared, file, name):
    path = shared / "gsm8k-solutions" / f"{file}.jsonl"
    cases = [case for row in rows(path) for case in labelled(row)]
    right = [reads_as_gold(name, case) for case in cases if case.right]
    wrong = [reads_as_gold(name, case) for case in cases if case.right is False]
    print(f"\n{file}: {sum(right)} of {len(right)} right, {sum(wrong)} of {len(wrong)} wrong")
    assert sum(right) >= 0.98 * len(right)
    assert sum(wrong) <= 1


def test_gsm8k_debates_are_read_as_their_plain_boxes_say(shared):
    cases = [case for _, case in debated(shared / "debates" / "gsm8k.jsonl")]
    boxes = [re.findall(r"\\boxed\{([^}]*)\}", case.reply) for case in cases]
    for case, found in zip(cases, boxes, strict=True):
        if found and found[-1].isdigit():
            assert READERS["number"]().read(case.reply, case.question) == found[-1]
    read = sum(reads_as_gold("number", case) for case in cases)
    print(f"\ndebates/gsm8k: {read} of {len(cases)} read as right")
    assert read >= 296


def test_mmlu_debates_are_read_where_they_name_or_quote_an_option(shared):
    cases = dict(debated(shared / "debates" / "mmlu.jsonl"))
    read = {place for place, case in cases.items() if reads_as_gold("letter", case)}
    right = (read - MMLU_MISTAKEN) | MMLU_MISSED
    print(f"\ndebates/mmlu: {len(read & right)} of {len(right)} right, {len(read - right)} wrong")
    assert len(read & right) >= 248
