"""Kinds of reply that other evaluators misread, each in several wordings."""

import json

import pytest

from mad_eval.answers import READERS, ChoiceReader, reader_for
from tests.stock import stock_config

OPTIONS = ["copper", "a noble gas", "table salt", "liquid water"]
LETTERED = "Which is ionic?" + "".join(map("\n{}. {}".format, "ABCD", OPTIONS, strict=False))
PEARS = "A shop has 3 crates of 14 pears. How many pears are there?"


def cases(table):
    return [(reply, answer) for answer, replies in table.items() for reply in replies]


NUMBERS = {
    "42": [
        '```json\n{"reasoning": "3 crates of 14", "final_answer": "42", "confidence": 0.9}\n```',
        "{'answer': 42, 'steps': 2}",
        "<final_answer>\n42\n</final_answer>\nChecked 2 times.",
        "[ANSWER]42[/ANSWER] from 3 crates",
        "So <|begin_of_box|>42<|end_of_box|> in 3 crates of 15.",
        "Die Antwort ist 42. Zur Probe teilen wir durch 7.",
        "La réponse est : 42.",
        "Ответ — 42 груши в 5 ящиках.",
        "Всего 14 груш в ящике. Значит, получается 42.",
        "每箱14个。答案是４２。共2步",
        "答えは42です。",
        "정답은 42개입니다.",
        "คำตอบคือ ๔๒",
        "উত্তর হল ৪২।",
        "الإجابة هي ٤٢",
        "Jibu ni 42.",
        "Respuesta paso a paso: Hay 3 cajas.\n3 * 14 = 42.",
        "The answer is 42 or 3 * 14.",
        r"\boxed{42}, \boxed{42}",
        "The count rose from 40 to 42.",
        "The answer is 42, and 7 of them are ripe.",
    ],
    "1250": [
        *("The answer is 1 250", "1'250", "1’250", "1_250", r"\boxed{1~250}", r"\boxed{1\ 250}"),
        *("Die Antwort lautet 1.250.", "La respuesta es 1,250.", "1.250,00 €"),
    ],
    "1.25": ["The answer is 1.250", "1,25", r"\boxed{1{,}25}", "1¼", "1 ¼ cups", "١٫٢٥"],
    "3.125": ["Die Antwort ist 3,125."],
    "0.125": ["The answer is 0,125", "Die Antwort ist 0.125", "⅛", "1⁄8", "¹⁄₈", "1.25×10⁻¹"],
    "1250000": ["1.250.000", "12,50,000", "1 250 000", "12.5 lakh", "125万", "1,25 Millionen"],
    "35000": ["答案是3万5000。"],
    "1250.75": ["1.250,75", "1 250,75", "1'250.75"],
    "18": ["It covers 18 m².", "答案是18千克"],
    "90": ["The answer is 90 minutes or 1.5 hours."],
    "0.5": ["The answer is 0.5 or 50%.", "The answer is 1/2 or 0.5"],
    "1/3": ["The answer is 1/3 or 0.333."],
    None: [
        *("The answer is either 41 or 42.", "It is 41, or maybe 42.", "Answer: 41 or 42 pears"),
        *("Answer: 41 pears or 42 pears", "Answer: **41** or **42**", "Answer: $41 or $42"),
        *("The answer is 40 to 45.", "3 * 14 is near 50.\nAnswer: 40-45", "Answer: 40–45"),
        *("There are between 40 and 45 pears.", "The answer is 41 and 42.", "Answer: 41, 42"),
        *(r"\boxed{41} or \boxed{42}", r"\boxed{41 \text{ or } 42}", "Answer: 41 (or 42)"),
        *("Die Antwort ist 41 oder 42.", "答案是41或42", "Ответ: 41 или 42"),
        "At first the answer is 40. On reflection the answer is 41 or 42.",
        "We start from 7. The answer is 2³",
        "The answer is 2√3",
    ],
}


@pytest.mark.parametrize(("reply", "answer"), cases(NUMBERS))
def test_a_number(reply, answer):
    assert READERS["number"]().read(reply, PEARS) == answer


LETTERS = {
    "C": [
        *('{"answer": "C"}', "<answer>C</answer>", "<answer>\n(C) table salt\n</answer>"),
        *("Ionic.\n\n**C**", "Ionic.\n$$\nC\n$$", "Ionic. So, C", "Ionic. → C", "Ionic.\n`C`"),
        *("Ionic.\n\\(\\text{C}\\)", "A is a metal.\nB is a gas.\n\nC", "Ionic. Hence (C)."),
        *("答案：Ｃ", "【答案】C", "应选C项。", "所以选C", "正解は「C」です", "C가 정답입니다."),
        *("Ответ: С", "Правильный вариант — C.", "Die richtige Antwort ist C.", "C ist richtig."),
        *("A resposta correta é a C.", "La risposta è C", "Cevap: C", "सही उत्तर C है।"),
        *("الإجابة هي C", "Đáp án là C.", "Jawabannya adalah C.", "คำตอบคือข้อ C"),
        *("A es un metal, no es correcta. La C es la correcta.", "B不正确。C是正确的。"),
        "A réponse fausse. La bonne réponse est la C.",
    ],
    "A": ["A Copper", "A es correcta.", "A resposta é A.", "答案是A，因为B不对。"],
    None: [
        *("Answer: A or C", "Answer: A and C", "Answer: (A), (C)", "Answer: A/C", "答案是A和C"),
        *("The answer is either A or C.", "Answer: both A and C", "Antwort: A oder C"),
        *(r"\boxed{A}, \boxed{C}", r"\boxed{A, C}", "The answers are A and C.", "Answer: A + C"),
        *("The answer is B. No, the answer is A or C.", "A 错误。", "A Terra tem sal."),
    ],
}


@pytest.mark.parametrize(("reply", "answer"), cases(LETTERS))
def test_a_letter(reply, answer):
    assert READERS["letter"]().read(reply, LETTERED) == answer
    assert ChoiceReader("ABCD", OPTIONS).read(reply, "Which is ionic?") == answer


WORDS = {
    "yes": [
        '{"answer": "yes"}',
        "<answer>Yes</answer>",
        "Sure, yes.",
        "Yes, and no one doubts it.",
    ],
    None: ["Yes and no.", "Answer: yes/no", "Maybe yes, maybe no.", "Answer: both yes and no"],
}


@pytest.mark.parametrize(("reply", "answer"), cases(WORDS))
def test_yes_or_no(reply, answer):
    assert READERS["yes_no"]().read(reply, "") == answer


PHRASES = {
    "Oslo": [
        *("Sure, the answer is Oslo.", "Sure! Oslo.", "It's Oslo.", "I think it is Oslo."),
        *("The capital of Norway is Oslo.", "Oslo is the capital of Norway.", '{"answer": "Oslo"}'),
        *("That city is **Oslo**, on a fjord.", "<answer>Oslo</answer>", 'The answer is "Oslo".'),
        "The answer is Oslo, because the king lives there.",
        "Oslo\n\nLet me know!",
        "Here is the answer that you wanted:\n\nOslo",
    ],
    "St. Olaf's, D.C.": ["Answer: St. Olaf's, D.C."],
    "Trick or Treat": ["Answer: Trick or Treat"],
    None: ["The answer is either Oslo or Bergen.", "Answer: Oslo, or maybe Bergen"],
}


@pytest.mark.parametrize(("reply", "excerpt"), cases(PHRASES))
def test_a_phrase_as_the_reply_words_it(reply, excerpt):
    assert READERS["short"]().excerpt(reply, "What is the capital of Norway?") == excerpt


def same(first, second):
    reader = READERS["math"]()
    one, other = (
        reader.read(text if "$" in text else rf"So it is $\boxed{{{text}}}$.", "Solve.")
        for text in (first, second)
    )
    assert one and other
    return reader.same(one, other)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("101_2", "101_{3}"), ("101₂", "101"), (r"12_{\text{six}}", r"12_{\text{ten}}")),
        *(
            (r"7\text{ AM}", r"7\text{ PM}"),
            ("7 a.m.", "7 p.m."),
            (r"44\text{ BC}", r"44\text{ AD}"),
        ),
        *((r"30^\circ\text{ N}", r"30^\circ\text{ S}"), (r"2\text{ thousand}", "2")),
        *(("0.0000001", "0.0000002"), ("3.1415926", "3.1415927"), ("2^{-800}", "2^{-801}")),
        *(("10^{-20}", "0"), ("1+10^{-20}", "1"), ("(10^{-20},1)", "(10^{-30},1)")),
        *(("10^{-20}x", "10^{-30}x"), ("y=10^{-20}x", "y=10^{-30}x"), (r"\pi^{-50}", "0.0000001")),
        *(("x=1, y=2", "x=2, y=1"), ("(1,2)", "(2,1)"), ("125, 216", "125,216"), ("1,2", "1.2")),
        (r"$\boxed{x=1}$ or $\boxed{x=4}$", "4"),
        ("Thus the roots are $1$ and $4$.", "4"),
    ],
)
def test_unequal_expressions_are_two_votes(first, second):
    assert not same(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("101_2", "101_{2}"), (r"7:00\text{ p.m.}", "7 PM"), (r"2\text{ million}", "2,000,000")),
        *((r"\frac13", "0.3333333"), ("2^{-80}", r"\frac{1}{2^{80}}"), ("10^{-7}", "0.0000001")),
        *((r"\sqrt{8}-2\sqrt{2}", "0"), (r"\cos\frac{\pi}{3}", "0.5"), ("y=2x+1", "2x+1=y")),
        *(("√2/2", r"\frac{\sqrt2}{2}"), ("2π", r"2\pi"), ("½", "0.5"), ("x⁻¹", r"\frac1x")),
        *(("√(x+1)", r"\sqrt{x+1}"), ("(-∞,3]", r"(-\infty,3]"), ("∛8", "2"), ("1{,}5", "1.5")),
        *((r"1, 2, \text{ and } 3", "3,2,1"), ("x_1=1, x_2=4", "4, 1"), ("x=1, x=4", "1 or 4")),
        (r"$\boxed{125}$ and $\boxed{216}$", "216, 125"),
        ("The answers are $125$ and $216$.", r"\{216, 125\}"),
        (r'$ {"answer": "\frac{1}{2}"}', "0.5"),
    ],
)
def test_equal_expressions_are_one_vote(first, second):
    assert same(first, second)


@pytest.mark.parametrize(
    "reply",
    ["The answer is $3$ or $7$.", "The answer is either 3 or 7.", r"\boxed{3} or \boxed{7}"],
)
def test_two_values_are_a_hedge_where_one_is_asked_for(reply):
    assert READERS["math"]().read(reply, "How many ways are there?") is None


def test_the_recorded_misreadings(shared):
    wrong = []
    for line in (shared / "misread-replies.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        name, question, expected = row["reader"], row["question_or_options"], row["expected"]
        if name == "choice":
            reader, question = ChoiceReader("ABCD", question), ""
        elif name.startswith("task:"):
            reader = reader_for(stock_config(name.removeprefix("task:")))
        else:
            reader = READERS[name]()
        if isinstance(question, list):
            question = "".join(map("\n{}. {}".format, "ABCDEFGHIJ", question, strict=False))
        answer = reader.read(row["reply"], question)
        if isinstance(expected, dict):
            [(relation, reply)] = expected.items()
            other = reader.read(reply, question)
            right = bool(answer and reader.same(answer, other)) == (relation == "same_as")
        else:
            right = answer in (expected if isinstance(expected, list) else [expected])
        wrong += [] if right else [(row["reply"], answer)]
    assert wrong == []
