"""`mad-eval ask`"""

import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from mad_eval.cli.shared import Required, Shared
from mad_eval.errors import MadError
from mad_eval.harness.arguments import mapping
from mad_eval.report.jsonable import json_text
lazy from mad_eval.analysis.transcripts import transcript
lazy from mad_eval.cli.live import Events, Replies
lazy from mad_eval.config import resolve
lazy from mad_eval.running.ask import ask
lazy from mad_eval.store import Store


def run(
    *question: Required,
    model: str = "mad",
    model_args: Annotated[tuple[str, ...], Parameter(("--model_args", "--model-args", "-a"))] = (),
    shared: Shared,
) -> None:
    """
    Args:
        question: - reads it from standard input.
        model: The method, as for lm_eval. By default mad.
        model_args: As for lm_eval, such as panel=tiny,rounds=3. reader=number lets the agents vote.
    """
    try:
        _ask(" ".join(question), model, model_args, shared)
    except MadError as error:
        if shared.json:
            print(json_text({"event": "error", "message": str(error)}, indent=None), flush=True)
        raise


def _ask(question: str, method: str, model_args: Sequence[str], shared: Shared) -> None:
    given = mapping("--model_args", model_args)
    if shared.store:
        given["store"] = shared.store
    settings = resolve(method, given)
    if question == "-":
        question = sys.stdin.read()
    try:
        question = question.encode().decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeError:
        raise MadError("the question is not UTF-8 text") from None
    models = [agent.model for agent in settings.seats]
    with Events(models) if shared.json else Replies(models) as shown:
        debate = ask(settings, question, shown)
        with Store(settings.store) as store:
            shown.done(transcript(store, debate))
