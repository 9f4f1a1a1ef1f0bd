"""The methods as lm-eval models."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, ClassVar, Self

from lm_eval import utils
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.evaluator_utils import _handle_back_comp

from mad_eval.analysis.summary import Summary, summarize
from mad_eval.backends.pool import Backends
from mad_eval.config import unused_arguments
from mad_eval.errors import MadError
from mad_eval.extensions import settle
from mad_eval.harness.contexts import pack_chat
from mad_eval.harness.evaluation import Evaluation
from mad_eval.harness.refusals import Refusal, check_kinds
from mad_eval.harness.scoring import GoldKeeper, held_steady
from mad_eval.methods import METHODS
from mad_eval.report.jsonable import fields_of
from mad_eval.report.summary import summary_text
from mad_eval.running.ranks import Ranks
from mad_eval.running.run import Run
from mad_eval.running.setup import Setup
from mad_eval.store import Store, lifecycle

logger = logging.getLogger(__name__)


class MadModel(LM):
    """Takes the model arguments as keywords. Models given the same `backends` share weights."""

    method: ClassVar[str]

    def __init__(self, backends: Backends | None = None, /, **arguments: Any) -> None:
        super().__init__()
        _log_with_harness()
        self.settings = settle(self.method, arguments)
        # A sweep writes out the number of seats even where the method fixes it.
        if (unused := unused_arguments(self.settings, arguments)) and not self.settings.sweep:
            logger.warning("%s has no use for %s", self.method, ", ".join(unused))
        self._ranks = Ranks.join()
        self._rank, self._world_size = self._ranks.rank, self._ranks.size
        self._backends = backends
        self._own_backends = Backends()
        # Made now so that a mistake shows before any task loads.
        self._setup: Setup | None = self._set_up()
        Store(self.settings.store, create=True).close()
        self._evaluation: Evaluation | None = None
        self.summary: Summary | None = None
        """Of the last evaluation."""

    @classmethod
    def create_from_arg_string(cls, arg_string: str, additional_config: dict | None = None) -> Self:
        return cls.create_from_arg_obj(
            utils.simple_parse_args_string(arg_string), additional_config
        )

    @classmethod
    def create_from_arg_obj(cls, arg_dict: dict, additional_config: dict | None = None) -> Self:
        """The harness passes the number 1 when the user has chosen no batch size."""
        flags = additional_config or {}
        chosen = {}
        if flags.get("device"):
            chosen["device"] = flags["device"]
        if flags.get("batch_size") != 1 and str(flags.get("batch_size")).isdigit():
            chosen["batch_size"] = flags["batch_size"]
        return cls(**(chosen | arg_dict))

    def run_mad_evaluation(self, evaluate: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """Stands in for the harness's `evaluate(**arguments)`; see `hooks.watch_evaluations`."""
        loaded = arguments["task_dict"]
        if "tasks" in loaded:
            groups, tasks = loaded.get("groups", {}), loaded["tasks"]
        else:
            groups, tasks = _handle_back_comp(loaded)
        check_kinds(tasks)
        with self._running() as run, _templates_compiled_once(), ExitStack() as stack:
            for task in tasks.values():
                stack.enter_context(held_steady(task))
            if run.setup.chats and not arguments["apply_chat_template"]:
                arguments = _in_chat(arguments)
            self._evaluation = Evaluation(run, tasks, groups, arguments)
            run.meanwhile = GoldKeeper(run, tasks, self._evaluation.documents)
            results = evaluate(**arguments)
            self._evaluation.finish(results)
            if self.rank == 0:
                self.summary = summarize(run.store, run.id)
            if self.summary and not self.settings.sweep:
                print(f"\n{summary_text(self.summary)}\n", file=sys.stderr)
        return results

    def generate_until(self, requests: list[Instance]) -> list[Any]:
        if self._evaluation:
            responses = self._evaluation.respond(requests)
            # Scoring may load a judge, and no agent speaks again.
            self._own_backends.close()
            return responses
        if not requests:
            return []
        # Called directly and not through `evaluate`, so there are no tasks to score by.
        with self._running() as run:
            responses = Evaluation(run, {}, {}, {}).respond(requests)
            lifecycle.set_status(run.store, run.id, "finished")
        return responses

    loglikelihood = generate_until

    def loglikelihood_rolling(self, requests: list[Instance]) -> list[float]:
        raise Refusal({request.task_name: "it measures perplexity" for request in requests})

    def get_model_info(self) -> dict[str, Any]:
        """Becomes `config.mad` in the harness's results."""
        info: dict[str, Any] = self.settings.model_dump(mode="json")
        if summary := self.summary:
            info |= {"run": summary.run.id, "name": summary.run.name, "store": str(summary.store)}
            info |= {"chat": bool(summary.run.harness["apply_chat_template"])}
            info |= {"models": summary.run.models, **fields_of(summary.totals)}
        return {"mad": info}

    def set_cache_hook(self, cache_hook: Any) -> None:
        raise MadError(
            "--use_cache would serve another configuration's answers: leave it out, since the "
            "store already reuses every turn that it safely can"
        )

    def apply_chat_template(self, chat_history: list, add_generation_prompt: bool = True) -> str:
        return pack_chat(chat_history)

    @property
    def tokenizer_name(self) -> str:
        return "mad_chat"

    def all_gather(self, tensor: Any) -> Any:
        """The harness only asks so as to pad every rank to equal work, which debates don't need."""
        return tensor.repeat(self.world_size)

    def gather_object(self, obj: Any, dst: int = 0) -> list[Any]:
        return self._ranks.gather(obj)

    def _set_up(self) -> Setup:
        return Setup(self.settings, self._backends or self._own_backends)

    @contextmanager
    def _running(self) -> Iterator[Run]:
        setup, self._setup = self._setup or self._set_up(), None
        try:
            with Run(setup, self._ranks).guarded() as run:
                yield run
        finally:
            self._evaluation = None
            self._own_backends.close()


MODELS: Mapping[str, type[MadModel]] = {
    name: type(name, (MadModel,), {"method": name, "__doc__": method.summary})
    for name, method in METHODS.items()
}
globals().update(MODELS)  # The harness finds a model as `module:name`.


def _in_chat(arguments: dict[str, Any]) -> dict[str, Any]:
    """Revisions are chat. Were first answers not, the template's gain would pass for debate's."""
    logger.info("Asking as under --apply_chat_template; chat=false asks first in plain text")
    multiturn = arguments["fewshot_as_multiturn"] is not False
    return arguments | {"apply_chat_template": True, "fewshot_as_multiturn": multiturn}


def _log_with_harness() -> None:
    ours, theirs = logging.getLogger("mad_eval"), logging.getLogger("lm_eval")
    if theirs.handlers and not ours.handlers:
        ours.handlers, ours.propagate = list(theirs.handlers), theirs.propagate
        ours.setLevel(theirs.level)


@contextmanager
def _templates_compiled_once() -> Iterator[None]:
    """The harness compiles a task's Jinja templates anew at every use: most of its time."""
    utils.env.from_string = lru_cache(maxsize=256)(utils.env.from_string)
    try:
        yield
    finally:
        del utils.env.from_string
