"""Picks a generative task's reader from what the task is, never from its name."""

import inspect
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mad_eval.answers.behaviour import BehaviourReader
from mad_eval.answers.choice import LetterReader
from mad_eval.answers.filters import BRACKETED, ENDINGS, LETTER, NUMBER, PHRASE, filters_of
from mad_eval.answers.maths import MathReader
from mad_eval.answers.number import NumberReader
from mad_eval.answers.phrase import PatternReader, ShortReader, WordReader
from mad_eval.answers.programs import CodeReader
from mad_eval.answers.reader import Reader
from mad_eval.answers.shapes import WORD_PAIRS, Shape
from mad_eval.answers.statements import VotingReader
from mad_eval.errors import MadError, suggest
lazy from mad_eval.answers.chess import MoveReader, SquareReader

_TEXT = (
    "Reply with your full, revised response and nothing else. Keep to every instruction in the "
    "original request, and do not mention the other responses."
)
CODE_ALONE = (
    "Reply with code alone, in the form that the original request asks for. If the request "
    "begins a function, carry on from where it ends and do not repeat it."
)
_EXACT = re.compile(r"exact(?:_match)?|em|math_verify")
_MATCHES = re.compile(r"(?:^|[\W_])(?:exact|em|f1|acc|accuracy|match|correct|verify)(?:$|[\W_])")
_KNOWS_LATEX = re.compile(r"(?i)boxed|latex|math_verify|is_equiv")


READERS: dict[str, Callable[[], Reader]] = {
    "number": NumberReader,
    "math": MathReader,
    "letter": LetterReader,
    "short": ShortReader,
    "yes_no": lambda: WordReader(("Yes", "No")),
    "code": CodeReader,
    "behaviour": BehaviourReader,
    "text": lambda: Reader(_TEXT),
    "square": lambda: SquareReader(),
    "move": lambda: MoveReader(),
}


def reader_for(config: Mapping[str, Any], shape: Shape | None = None) -> Reader:
    """`config` is as `task.dump_config()` gives it; `shape` is its targets', if they are known."""
    if name := (config.get("metadata") or {}).get("mad_reader"):
        if name not in READERS:
            hint = suggest(str(name), READERS)
            raise MadError(f"{config.get('task')}: mad_reader={name} is not a reader; {hint}")
        return READERS[name]()
    if config.get("unsafe_code"):
        return CodeReader() if _tests_a_function(config) else Reader(CODE_ALONE)
    is_maths = matches_answers(config) and _KNOWS_LATEX.search(_scoring_code(config))
    if is_maths and (not shape or shape.kind not in ("letter", "word")):
        return MathReader()
    reader = (shape and _for_targets(shape)) or _for_config(config, shape)
    worded = [candidate for candidate in filters_of(config) if candidate.has_own_wording]
    if worded and isinstance(reader, VotingReader):
        reader.task_wording = re.compile(worded[0].steps[0][0])
    return reader


def matches_answers(config: Mapping[str, Any]) -> bool:
    """Whether its first metric is of the sort that compares an answer with the target."""
    return not config.get("unsafe_code") and bool(_MATCHES.search(_first_metric(config)))


def scores_whole_reply(config: Mapping[str, Any]) -> bool:
    """Whether no filter or code of the task's looks for the answer first."""
    filters = filters_of(config)
    return bool(filters) and not config.get("process_results") and not any(f.steps for f in filters)


def _tests_a_function(config: Mapping[str, Any]) -> bool:
    """Where there is a suffix, the reply is only a gap in the function."""
    is_tested = re.search(r"assert|check\(|test", str(config.get("doc_to_target")))
    return bool(is_tested) and "suffix" not in str(config.get("doc_to_text"))


def _for_targets(shape: Shape) -> Reader | None:
    if shape.kind == "word":
        return WordReader(shape.words)
    return READERS[shape.kind]() if shape.kind in ("number", "math", "letter") else None


def _for_config(config: Mapping[str, Any], shape: Shape | None) -> Reader:
    patterned = [candidate for candidate in filters_of(config) if candidate.steps]
    if any(candidate.takes_only(NUMBER) for candidate in patterned):
        return NumberReader()
    if any(candidate.takes_only(kind) for candidate in patterned for kind in (BRACKETED, LETTER)):
        return LetterReader()
    for pair in WORD_PAIRS:
        if any(c.takes_only(word) for c in patterned for word in (pair[0], pair[0].title())):
            return WordReader(pair)
    exact = _EXACT.fullmatch(_first_metric(config))
    if not (patterned or exact or shape):
        return Reader(_TEXT)
    if not shape and _letters_options(config):
        return LetterReader()
    if shape and shape.kind == "text":
        if config.get("process_results") and not patterned:
            return Reader(_TEXT)
        return PatternReader(patterned[0] if patterned else str)
    # Our readers know the usual wordings; any other is for the task's own pattern.
    if patterned and not any(set(c.forms(PHRASE)) & {*ENDINGS, "{}"} for c in patterned):
        return PatternReader(patterned[0])
    return ShortReader() if shape or matches_answers(config) else PatternReader(patterned[0])


def _first_metric(config: Mapping[str, Any]) -> str:
    """The harness scores by exact match if a generative task lists none."""
    metric = (config.get("metric_list") or [{}])[0].get("metric", "exact_match")
    named = re.match(r"def (\w+)", metric) if isinstance(metric, str) else None
    name = named[1] if named else getattr(metric, "__name__", metric)
    # A function that was not imported is its file's path, then its name.
    return name.rpartition(".")[2].lower()


def _scoring_code(config: Mapping[str, Any]) -> str:
    code = config.get("process_results") or ""
    if inspect.isfunction(code):
        code = " ".join((*code.__code__.co_names, *map(str, code.__code__.co_consts)))
    elif re.fullmatch(r"\S+", code := str(code)) and Path(code).with_suffix(".py").is_file():
        # A task's YAML that was read without importing its functions.
        code = Path(code).with_suffix(".py").read_text(encoding="utf-8")
    return f"{code} {config.get('metric_list')}"


def _letters_options(config: Mapping[str, Any]) -> bool:
    template = str(config.get("doc_to_text", ""))
    return bool(re.search(r"\bA[.)] .{0,200}?\bB[.)] ", template, re.DOTALL))
