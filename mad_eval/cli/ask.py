"""`mad-eval ask`"""

import sys
from argparse import ArgumentParser, Namespace

from mad_eval.analysis.jsonable import json_text
from mad_eval.cli.mappings import mapping
from mad_eval.errors import MadError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("question", metavar="QUESTION", nargs="+", help="- reads it from standard input")
    add("--model", metavar="METHOD", default="mad", help="as for lm_eval (default: mad)")
    add(
        "--model_args",
        "--model-args",
        "-a",
        metavar="ARGS",
        action="append",
        default=[],
        help="as for lm_eval, such as panel=tiny,rounds=3; reader=number lets the agents vote",
    )


def run(arguments: Namespace) -> None:
    try:
        _ask(arguments)
    except MadError as error:
        if arguments.json:
            print(json_text({"event": "error", "message": str(error)}, indent=None), flush=True)
        raise


def _ask(arguments: Namespace) -> None:
    from mad_eval.analysis.transcripts import transcript
    from mad_eval.cli.live import Events, Replies
    from mad_eval.config import resolve
    from mad_eval.running.ask import ask
    from mad_eval.store import Store

    given = mapping("--model_args", arguments.model_args)
    if arguments.store:
        given["store"] = arguments.store
    settings = resolve(arguments.model, given)
    question = " ".join(arguments.question)
    if question == "-":
        question = sys.stdin.read()
    try:
        question = question.encode().decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeError:
        raise MadError("the question is not UTF-8 text") from None
    models = [agent.model for agent in settings.seats]
    with Events(models) if arguments.json else Replies(models) as shown:
        debate = ask(settings, question, shown)
        with Store(settings.store) as store:
            shown.done(transcript(store, debate))
