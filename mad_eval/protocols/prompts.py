"""The wording that methods share. Raise `VERSION` when any changes, here or in `published`."""

import re
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

from mad_eval.config.yaml_file import read_yaml
from mad_eval.errors import MadError, suggest

VERSION = 3


_PEERS = "Other agents answered the same question:\n\n{peers}\n\n"
_SOLVE_AGAIN = (
    "Solve the question again from the start, one step at a time, and check each step.\n\n"
    "{question}\n\nWrite out your reasoning first. {format}"
)
_ANSWER_AGAIN = "Here is the question again:\n\n{question}\n\n{format}"
_STAND_FIRM = (
    "They may well be wrong, so keep your own answer unless you find a real mistake in it. "
)


@dataclass(frozen=True)
class Templates:
    """`{peers}`, `{question}` and `{format}` are filled in; other braces stay as they are."""

    revise: str = (
        f"{_PEERS}Any of these replies may be wrong, and so may yours, so do not copy them. "
        + _SOLVE_AGAIN
    )
    reflect: str = f"Your answer may be right or wrong. {_SOLVE_AGAIN}"
    dispute: str = (
        "Another agent came to a different answer:\n\n{peers}\n\n"
        "At most one of you is right. Find the first step at which your reasoning and theirs "
        "part, and work out from the question which of you has that step right.\n\n{question}\n\n"
        "Then carry on from there to the end. {format}"
    )
    summarize: str = (
        "Several agents answered this question:\n\n{peers}\n\n"
        "For each reply, write one line with its final answer and the main steps that led to it. "
        "Do not add an answer of your own."
    )
    judge: str = (
        "Several agents answered this question:\n\n{peers}\n\n"
        "Decide which reply is most likely to be right. Give your reasons briefly, then end with "
        '"Best reply:" and its number.'
    )

    def without_working(self) -> Templates:
        """For a task that scores the whole reply, in which reasoning would count as the answer."""
        return Templates(*(_WITHOUT_WORKING.get(text, text) for text in astuple(self)))


STYLES = {"short": Templates(), "long": Templates(revise=_PEERS + _STAND_FIRM + _SOLVE_AGAIN)}
_WITHOUT_WORKING = {
    STYLES["short"].revise: f"{_PEERS}Use what is right in them to improve yours. {_ANSWER_AGAIN}",
    STYLES["long"].revise: _PEERS + _STAND_FIRM + _ANSWER_AGAIN,
    STYLES["short"].dispute: _PEERS + _STAND_FIRM + _ANSWER_AGAIN,
    STYLES["short"].reflect: f"Look for mistakes in your answer, and mend them. {_ANSWER_AGAIN}",
}

ROLES = {
    "solver": "You are the solver. Work the problem out step by step and commit to an answer.",
    "critic": (
        "You are the critic. Look for the flaw in the obvious answer and in any reasoning that "
        "you are shown, then give the answer that survives."
    ),
    "verifier": (
        "You are the verifier. Recompute each step and test the result against the question "
        "before you accept an answer."
    ),
}

PEER = "Reply {number}{confidence}"
CONFIDENCE = " (confidence {:.0%})"
SUMMARY = "A summary of their replies"
WORKING = "Work it out one step at a time, check each step, and write out your reasoning first. "
CHOSE = "\nAnswer: {}"
CUT = " [...] "
NAME_AN_OPTION = "Which option do you choose? Reply with its letter alone."
ANSWER_AT_ONCE = "Give your final answer now, alone and with no working."
STATE_CONFIDENCE = "How sure are you? Give only a percentage."
CONFIDENCE_CUE = "Confidence:"
JUDGE_CUE = "Best reply: Reply"
NAME_A_REPLY = "Which reply is best? Give its number alone."
AS_ASKED = "End with your final answer, in the form that the question asks for."
"""Tells a revising agent no more of the task's format than its first answer had to go by."""
ANSWER_LAST = "Finish with a line that has `Answer:` and then your answer alone."
IF_NO_ANSWER = 'If the text does not give the answer, your answer is "{}".'
RESPONSE_ALONE = "Give what is asked for and nothing else."
ONE_LINE = " Keep the whole reply on one line."
NO_BLANK_LINE = " Leave no blank line in your reply."
CHOOSE = "Which of these is the most plausible?"
CHOOSE_AMONG = "Choose one of {}."


def fill(template: str, **values: str) -> str:
    """One pass, so that braces in a question or a reply are never read as fields."""
    return re.sub(r"\{(\w+)\}", lambda field: values.get(field[1], field[0]), template)


def load_templates(prompt: str) -> Templates:
    """A built-in style, or a YAML file that replaces some of the short style's templates."""
    if prompt in STYLES:
        return STYLES[prompt]
    path = Path(prompt).expanduser()
    if not path.is_file():
        raise MadError(f"prompt={prompt}: no such file or style; {suggest(prompt, STYLES)}")
    given = read_yaml(path)
    names = [field.name for field in fields(Templates)]
    if not isinstance(given, dict):
        raise MadError(f"{path}: need one or more of the templates {', '.join(names)}")
    for name, text in given.items():
        if name not in names:
            raise MadError(f"{path}: no template is called {name}: {suggest(str(name), names)}")
        if not isinstance(text, str):
            raise MadError(f"{path}: {name} must be text; put it in quotes")
        if name != "reflect" and "{peers}" not in text:
            raise MadError(f"{path}: {name} needs {{peers}}, where the other replies go")
    return replace(STYLES["short"], **given)


def role_text(role: str | None) -> str:
    """A built-in role's system prompt. Anything longer than a word is a prompt itself."""
    if role and role not in ROLES and re.fullmatch(r"[A-Za-z_-]+", role):
        raise MadError(f"role {role} is unknown: {suggest(role, ROLES)} (or write a sentence)")
    return ROLES.get(role or "", role or "")
