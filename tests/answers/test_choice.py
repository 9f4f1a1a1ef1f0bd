import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mad_eval.answers import READERS, ChoiceReader
from mad_eval.answers.listing import options_in

TEXTS = ["a parked lorry", "a moving car", "[4+2]", "none of the above"]
QUESTION = (
    "Which has momentum?\n"
    + "\n".join(map("{}. {}".format, "ABCD", TEXTS, strict=False))
    + "\nAnswer:"
)


@pytest.fixture(params=["letter", "choice", "choice with texts"])
def read(request):
    reader = {
        "letter": READERS["letter"](),
        "choice": ChoiceReader("ABCD"),
        "choice with texts": ChoiceReader("ABCD", TEXTS),
    }[request.param]
    return lambda reply: reader.read(reply, QUESTION)


def test_the_chosen_letter_is_read(read):
    replies = [
        "The answer is B because a car moves",
        "Answer:\n\nAnswer: B",
        "I chose (A) before. Final answer: (B)",
        "B",
        " B. a moving car\n",
        "(b)",
        "**Answer**: **B**",
        "answer: b",
        "Answer - B",
        "It's B.",
        "Q: Which has momentum?\nA: (B)",
        "Answer: B\nReply 1's answer is A.",
        "The others are right, B is the answer.",
        r"\boxed{\text{B}}",
        r"The answer is \(B\).",
        "Answer: X\nAnswer: B",
        "Answer: (X) B",
        "The answer is option B.",
        "The answer is most likely (B).",
        "The answer is not A. The answer is B.",
        "Answer: B\nAgent 1's answer is A, which ignores motion.",
        "Answer: B, a car, and not A.",
        "A car moves, so I would choose B.",
        "A car has momentum. Option B is correct, and option C is a sum.",
        "A. Too still.\nB. This moves.\nC. A sum.\nD. No.\nSo the best option is B.",
        "(B) a moving car\n\nA) is still.\nC) This is correct arithmetic, and no more.",
        "The one with momentum is:\n\nB) the car\n\nIt has mass and speed.",
        "The answer is A moving car.",
        "Momentum needs speed. So it must be a moving car.",
    ]
    assert {reply: read(reply) for reply in replies} == dict.fromkeys(replies, "B")


def test_a_reply_that_chooses_nothing_abstains(read):
    replies = [
        "I am unsure.",
        "",
        "A car is a vehicle.",
        "The answer is a matter of physics.",
        "The answer is A vehicle of some kind",
        "The answer is A or B.",
        "Answer: (A), (B)",
        "Answer: B or maybe C",
        "A:",
        "Q: Which is red?\nA: (C)\n\nQ: Which is",
        "Answer: E",
        "Answer: X",
        "Option A is incorrect.",
        "It is not a moving car.",
        "A. a parked lorry\nB. a moving car\nC. [4+2]",
    ]
    assert {reply: read(reply) for reply in replies} == dict.fromkeys(replies)


def test_a_and_i_are_letters_where_they_are_not_words():
    reader = ChoiceReader("ABCDEFGHIJ")
    assert reader.read("The answer is A because it moves", "") == "A"
    assert reader.read("Answer: I", "") == "I"
    assert reader.read("Answer: I think that it moves", "") is None


def test_an_options_words_may_look_like_a_letter():
    reader = ChoiceReader("ABCD", ["T cells", "platelets", "B cells", "A and B"])
    assert reader.read("Answer: B cells", "") == "C"
    assert reader.read("Answer: A and B", "") == "D"
    assert reader.read("Answer: B. platelets", "") == "B"


def test_short_options_are_not_found_inside_other_words():
    reader = ChoiceReader("ABCD", ["1", "-1", "1.5", "no"])
    assert reader.read(r"\boxed{-1}", "") == "B"
    assert reader.read("The answer is 1.5.", "") == "C"
    assert reader.read("The answer is 15.", "") is None
    assert reader.read("No option fits step 1 here.", "") is None


LABELS = [*string.ascii_uppercase, "AA", "AB", "AC"]


@given(st.sampled_from(LABELS), st.sampled_from(["", ")", ") since it moves", ".", "\n"]))
def test_a_forced_continuation_is_read(label, rest):
    reader = ChoiceReader(LABELS)
    assert reader.read(reader.cue + label + rest, "") == label


def test_the_instruction_suggests_no_option():
    reader = ChoiceReader(LABELS)
    assert "Answer:" in reader.instruction
    assert reader.read(reader.instruction, "") is None


@pytest.mark.parametrize(
    "question",
    [
        "Vitamin A. Which?\nA. x\nB. y\nC. [4+2]\nAnswer:",
        "Q: Which?\n(A) x (B) y (C) [4+2]\nA: Let's think.",
        "Which?: A) x, B) y, C) [4+2]",
        "Before:\nA. p\nB. q\nC. r\n\nWhich?\nA. x\nB. y\nC. [4+2]",
    ],
)
def test_options_are_found_in_the_question_unchanged(question):
    assert options_in(question) == {"A": "x", "B": "y", "C": "[4+2]"}
