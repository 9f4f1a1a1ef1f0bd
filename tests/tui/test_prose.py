import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mad_eval.text import terminal_safe
from mad_eval.tui import prose


def styled(words, style):
    return [words.plain[s.start : s.end] for s in words.spans if str(s.style).startswith(style)]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("### Step 1\n\nAdd **both**, `x*y`.", "Step 1\n\nAdd both, x*y."),
        (r"\( \frac{a+b}{2c} \times 3^{10} \)", "(a+b)/(2c) × 3¹⁰"),
        (r"$2\frac{1}{2}$ and $x_1 \le \sqrt{x+1}$", "2 1/2 and x₁ ≤ √(x+1)"),
        ("\\[\n5\n- 3 = \\boxed{2}\n\\]", "5\n- 3 = 2"),
        (r"So \boxed{\binom{5}{2}} at $90^\circ$, $5--3$", "So C(5, 2) at 90°, 5--3"),
        (r"$e^{i\pi} + \mystery{7} + 5% + 1$", "e^(iπ) + mystery 7 + 5% + 1"),
        ("|a|bb|\n|-|-|\n|1|2|", "a │ bb\n1 │ 2 "),
        ("```py\n**a** $x^2$\n```", "**a** $x^2$"),
    ],
)
def test_markdown_and_latex_are_rendered(written, shown):
    assert prose.rendered(written).plain == shown


@pytest.mark.parametrize(
    "written",
    [
        "3*4+5*6 and (1+2)*3*(4) and 2**3+4**2",
        "It costs $5 and then $10, or $3-$4.",
        "#### 72",
        "7. seven\n   - 5\n\n9) nine",
        "__init__ and snake_case_name",
        "<answer>7</answer> &#27; [link](http://x) ![i](y) [@click=app.quit]x[/]",
        "  12\n+ 30".strip(),
    ],
)
def test_what_only_looks_like_markup_stays(written):
    assert prose.rendered(written).plain == written


def test_endless_nesting_loses_nothing():
    for written in (">" * 3000 + " 7", "*" * 3000 + "7" + "*" * 3000, "$" + "{" * 290 + "7$"):
        assert "7" in prose.rendered(written).plain


_PIECES = [
    *"*_`$#>-|{}[]()^\\\n 7x\x1b\u202e",
    "\\(",
    "\\)",
    "\\frac",
    "\\input",
    "&#x202e;",
    "[b]",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join))
def test_any_reply_becomes_safe_text_in_our_own_styles(written):
    shown = prose.with_answer(prose.rendered(written), written[:5])
    assert shown.plain == terminal_safe(shown.plain)
    assert not [span for span in shown.spans if re.search("@|link", str(span.style))]


@pytest.mark.parametrize(
    ("written", "answer", "start"),
    [
        ("7 and 17 make no 7.5, so 7.", "7", 25),
        ("It is 1,200 and not -1200.", "1200", 6),
        ("A cat. Answer: A. A cat purrs.", "A", 15),
        (r"So $\boxed{\frac{1}{2}}$", r"\frac{1}{2}", 3),
    ],
)
def test_the_answer_is_marked_where_it_is_given(written, answer, start):
    [span] = [s for s in prose.with_answer(prose.rendered(written), answer).spans if s.style]
    assert (span.start, span.style) == (start, prose.ANSWER)


def test_a_revision_shows_what_went_and_what_came():
    changes = prose.difference("So 3 + 4 is 8.\nDone.", "So 3 + 4 is really 7.\nDone.")
    assert (styled(changes, "strike"), styled(changes, "underline")) == (["8."], ["really 7."])
