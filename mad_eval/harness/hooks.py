"""What is changed in lm-eval as it loads. Other models and tasks behave as before."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

lazy from lm_eval.api.registry import model_registry

from mad_eval.errors import MadError
from mad_eval.methods import METHODS
lazy import mad_eval.tasks
lazy from mad_eval.config.agent import refuse_passwords
lazy from mad_eval.extensions import settle
lazy from mad_eval.harness.logs import checked_first


def add_models(_: ModuleType) -> None:
    for name in METHODS:
        if name not in model_registry:
            model_registry.register(name, target=f"mad_eval.harness.models:{name}")


def add_tasks(module: ModuleType) -> None:
    """Index our tasks wherever the harness indexes its own, and before the user's."""
    stock = Path(inspect.getfile(module)).parent
    ours = Path(mad_eval.tasks.__file__).parent

    class TaskIndex(module.TaskIndex):  # type: ignore[name-defined]
        def build(self, paths: list[Path], **options: Any) -> Any:
            if paths[:1] == [stock]:
                paths = [stock, ours, *paths[1:]]
            return super().build(paths, **options)

    module.TaskIndex = TaskIndex  # type: ignore[attr-defined]


def watch_evaluations(module: ModuleType) -> None:
    """Hand our models the live tasks, which the harness otherwise keeps from a model."""
    evaluate = module.evaluate

    @functools.wraps(evaluate)
    def watched(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(evaluate).bind(*args, **kwargs)
        call.apply_defaults()
        run = getattr(type(call.arguments["lm"]), "run_mad_evaluation", None)
        if run is None:
            return evaluate(*args, **kwargs)
        return run(call.arguments["lm"], evaluate, call.arguments)

    module.evaluate = watched  # type: ignore[attr-defined]
    simple_evaluate = module.simple_evaluate

    @functools.wraps(simple_evaluate)
    def checked(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(simple_evaluate).bind(*args, **kwargs).arguments
        if not (isinstance(call["model"], str) and call["model"] in METHODS):
            return simple_evaluate(*args, **kwargs)
        with checked_first(call["model"], call.get("model_args"), module.eval_logger):
            return simple_evaluate(*args, **kwargs)

    module.simple_evaluate = checked  # type: ignore[attr-defined]


def check_config(module: ModuleType) -> None:
    """The harness prints the whole of a `--config` file, with any key that is in it."""
    configure = module.EvaluatorConfig._configure

    @functools.wraps(configure)
    def checked(config: Any) -> Any:
        configured = configure(config)
        if config.model in METHODS:
            refuse_passwords(config.metadata)
            settle(config.model, config.model_args)
        return configured

    module.EvaluatorConfig._configure = checked
    from_cli = module.EvaluatorConfig.from_cli.__func__

    def without_default_device(cls: Any, namespace: Any) -> Any:
        """The harness fills in `cuda:0`, which could then not be told from the user's own."""
        config = from_cli(cls, namespace)
        if config.model in METHODS and not getattr(namespace, "device", None):
            file = getattr(namespace, "config", None)
            config.device = cls.load_yaml_config(file).get("device") if file else None
        return config

    module.EvaluatorConfig.from_cli = classmethod(without_default_device)


def shorten_errors(module: ModuleType) -> None:
    """On the command line, our own errors are one line and not a traceback."""
    parse_args = module.HarnessCLI.parse_args

    def checked(cli: Any) -> Any:
        # Its complaints about an argument quote the argument.
        if any(word.rpartition("=")[2] in METHODS for word in sys.argv):
            refuse_passwords(sys.argv)
        return parse_args(cli)

    module.HarnessCLI.parse_args = _reporting(checked)
    module.HarnessCLI.execute = _reporting(module.HarnessCLI.execute)


def _reporting(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return step(*args, **kwargs)
        except MadError as error:
            raise SystemExit(error.report()) from None

    return guarded
