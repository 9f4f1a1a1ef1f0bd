"""Makes plain `lm_eval` find our models and tasks, which 0.4.13 has no plugin system for.

`mad_eval.start` runs `install()` in every Python process, so nothing more is imported until
lm-eval itself is.
"""

import sys
lazy from collections.abc import Sequence
lazy from importlib.machinery import ModuleSpec, PathFinder
lazy from types import ModuleType

lazy from mad_eval.harness import hooks

# A module of lm-eval, and the function of `mad_eval.harness.hooks` to run once it has loaded.
HOOKS = {
    "lm_eval.models": "add_models",
    "lm_eval.tasks.manager": "add_tasks",
    "lm_eval.evaluator": "watch_evaluations",
    "lm_eval.config.evaluate_config": "check_config",
    "lm_eval._cli.harness": "shorten_errors",
}


class HarnessFinder:
    """Finds lm-eval's modules as Python would, and runs our hook after each."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_hook(module: ModuleType) -> None:
            execute(module)
            getattr(hooks, HOOKS[name])(module)

        spec.loader.exec_module = execute_and_hook  # type: ignore[method-assign]
        return spec


def install() -> None:
    if HarnessFinder not in sys.meta_path:
        sys.meta_path.insert(0, HarnessFinder)
