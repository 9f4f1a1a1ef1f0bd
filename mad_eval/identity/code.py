"""A hash of a user's Python code, which changes with what it does and not with its comments.

It covers a function, what that uses in its file, and the user's own modules that those import.
"""

import ast
import functools
import importlib.util
import inspect
import sysconfig
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path
from types import CodeType, LazyImportType
from typing import Any

from mad_eval.records import digest

_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_BY_NAME = ("builtins", "lm_eval.api", "lm_eval.filters", "numpy")
"""Their releases have versions, which say when they change."""
_DEEPEST = 12


def code_hash(value: Any) -> str:
    """Of plain data and of any functions and classes in it."""
    return digest(_described(value, 0))


def _described(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if depth > _DEEPEST:
        return None
    described = functools.partial(_described, depth=depth + 1)
    if isinstance(value, Mapping):
        return sorted(((str(key), described(item)) for key, item in value.items()), key=repr)
    if isinstance(value, Set):
        return sorted(map(described, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(described, value))
    if isinstance(value, functools.partial):
        return described([value.func, value.args, value.keywords])
    if inspect.ismethod(value) or type(value).__name__ == "method-wrapper":
        return described(value.__self__ if value.__name__ == "__call__" else value.__func__)
    value = inspect.unwrap(value) if callable(value) else value
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return described(type(value))
    if (value.__module__ or "").startswith(_BY_NAME):
        return value.__qualname__
    source, uses = _source(value)
    return [source, described(uses)]


def _source(code: Any) -> tuple[list[str], list[Any]]:
    """Its text, and the values that it uses which the text does not show."""
    if inspect.isclass(code):
        methods = [member for member in vars(code).values() if inspect.isfunction(member)]
        return [code.__name__], [methods, code.__bases__]
    closure = inspect.getclosurevars(code)
    # Lists and dicts in a closure are mostly caches and counters, which change as the code runs.
    held = {k: v for k, v in closure.nonlocals.items() if not isinstance(v, list | dict | set)}
    uses = [held, code.__defaults__]
    file = Path(code.__code__.co_filename)
    if not file.is_file():
        # A notebook's cell has no file.
        used = (code.__globals__.get(name) for name in _names(code.__code__))
        used = (value.resolve() if isinstance(value, LazyImportType) else value for value in used)
        plain = [value for value in used if value is not code and not inspect.ismodule(value)]
        return list(_bytecode(code.__code__)), [*uses, plain]
    line = code.__code__.co_firstlineno
    own = [
        node
        for node in ast.walk(_parsed(file))
        if isinstance(node, _DEFINITION | ast.Lambda)
        if line in (part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    ]
    return list(_reached(file, own, file.parent, set())), uses


def _reached(file: Path, roots: Iterable[ast.AST], home: Path, seen: set[Path]) -> Iterator[str]:
    """The roots, every statement of their file that they depend on, and the modules imported."""
    seen.add(file)
    taken, waiting = list(roots), list(_parsed(file).body)
    for node in taken:
        names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        found = [statement for statement in waiting if _binds(statement) & names]
        waiting = [statement for statement in waiting if statement not in found]
        taken += found
        yield ast.unparse(node)
    for node in (part for statement in taken for part in ast.walk(statement)):
        for module in _imported(node, file):
            if module not in seen and (module.is_relative_to(home) or not _is_library(module)):
                yield from _reached(module, _parsed(module).body, home, seen)


def _binds(statement: ast.stmt) -> set[str]:
    """The names that a statement defines, or may change as `TABLE.update(...)` does."""
    if isinstance(statement, _DEFINITION):
        return {statement.name}
    if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
        return set()
    parts = statement.targets if isinstance(statement, ast.Assign) else [statement]
    names = set()
    for node in (node for part in parts for node in ast.walk(part)):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name | _DEFINITION):
            names.add(node.id if isinstance(node, ast.Name) else node.name)
    return names


def _imported(node: ast.AST, file: Path) -> Iterator[Path]:
    """Found without importing them. Our own code has versions of its own."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    base, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
    for name in filter(None, (base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names))):
        top, *below = name.split(".")
        places = [file.parents[max(level - 1, 0)] / top]
        with suppress(ImportError, ValueError):
            if not level and (spec := importlib.util.find_spec(top)) and spec.has_location:
                origin = Path(spec.origin or "")
                places.append(
                    origin.parent if origin.stem == "__init__" else origin.with_suffix("")
                )
        stems = [] if top == "mad_eval" else [place.joinpath(*below) for place in places]
        files = (f for stem in stems for f in (stem.with_suffix(".py"), stem / "__init__.py"))
        yield from [found for found in files if found.is_file()][:1]


def _is_library(file: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return bool(installed) or file.is_relative_to(sysconfig.get_path("stdlib"))


def _parsed(file: Path) -> ast.Module:
    return _without_docstrings(file.read_bytes())


@functools.lru_cache(maxsize=64)
def _without_docstrings(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | _DEFINITION) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return tree


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _bytecode(code: CodeType) -> Iterator[str]:
    yield f"{code.co_code.hex()} {code.co_names}"
    for constant in code.co_consts:
        yield from _bytecode(constant) if inspect.iscode(constant) else [code_hash(constant)]
