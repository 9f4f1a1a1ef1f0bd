import runpy

import pytest

from mad_eval.identity.code import code_hash

SOURCE = '''
"""Scoring."""
import re
from helpers import tidy

PROMPT = "Q: {}"
LIMIT = 3
TABLE = {}
TABLE.update(a=1)

def ask(doc):
    return PROMPT.format(doc)

def close(a, b):
    return abs(a - b) < LIMIT + TABLE["a"]

class Rule:
    def holds(self):
        return True

def score(doc, results, strict=True):
    """Right or wrong."""
    import late
    return close(tidy(results[0]), doc) and Rule().holds() and late.OK  # all three
'''
FILES = {"utils.py": SOURCE, "helpers.py": "def tidy(x):\n    return x\n", "late.py": "OK = 1\n"}


@pytest.fixture
def hashed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def after(old, new):
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        return code_hash(runpy.run_path(str(tmp_path / "utils.py"))["score"])

    return after


@pytest.mark.parametrize(
    "edit",
    [
        *(("results[0]", "results[-1]"), ("strict=True", "strict=False"), ("a - b", "a + b")),
        *(("LIMIT = 3", "LIMIT = 4"), ("a=1", "a=2"), ("return True", "return False")),
        *(("return x", "return -x"), ("OK = 1", "OK = 0")),
    ],
)
def test_an_edit_to_what_a_function_uses_changes_its_hash(hashed, edit):
    assert hashed("", "") != hashed(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        *(("all three", "each"), ("Right or wrong.", "Marks it."), ("import re\n", "\n\n\n")),
        *(("Q: {}", "Question: {}"), ("format(doc)", "format(doc).strip()")),
    ],
)
def test_comments_and_other_functions_do_not(hashed, edit):
    assert hashed("", "") == hashed(*edit)


def test_code_that_has_no_file_is_told_apart_by_its_helpers_too():
    def cell(limit):
        names = {"__name__": "__main__"}
        exec(f"def near(x): return x < {limit} or near(1)\ndef score(x): return near(x)", names)
        return code_hash(names["score"])

    assert cell(3) == cell(3) != cell(4)


def test_a_lazy_import_in_such_code_counts_the_same_before_and_after_its_first_use():
    names = {"__name__": "__main__"}
    exec("lazy from textwrap import dedent\ndef score(x): return dedent(x)", names)
    before = code_hash(names["score"])
    names["score"]("")
    assert code_hash(names["score"]) == before


def test_closures_are_told_apart_by_what_they_hold():
    def within(margin):
        return lambda x: x < margin

    assert code_hash(within(1)) == code_hash(within(1)) != code_hash(within(2))
