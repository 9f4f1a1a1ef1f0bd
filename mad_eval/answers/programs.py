"""Python programs as answers: two agree if their syntax trees match after renaming."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from functools import lru_cache

from mad_eval.answers.reader import Reader
from mad_eval.records import digest

MOST_CHARACTERS = 50_000
_FENCE = re.compile(r"```[\w+-]*|\[/?(?:BEGIN|DONE|PYTHON)\]|</?code>")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_HEADER = re.compile(r"^def \w+\(.*?\)[^\n:]*:[ \t]*$", re.MULTILINE | re.DOTALL)


class CodeReader(Reader):
    name = "code"
    votes = True

    def __init__(self) -> None:
        super().__init__("Finish with your whole solution in one Python code block.")

    def read(self, reply: str, question: str) -> str | None:
        program = program_in(reply, question)
        return program and f"program {digest(_canonical(program))[:8]}"

    def excerpt(self, reply: str, question: str) -> str | None:
        return program_in(reply, question)


@lru_cache(maxsize=1024)
def program_in(reply: str, question: str) -> str | None:
    """The last block that defines what is asked for, less the lines that only try it out."""
    wanted, headers = wanted_function(question), _HEADER.findall(question)
    blocks = _FENCE.split(reply.replace("\r\n", "\n"))
    found: list[tuple[bool, str]] = []
    for block in blocks:
        for text in _readings(block, headers[-1] if headers else None):
            if (tree := parsed(text)) and (names := _implemented(tree)):
                found.append((wanted in names, ast.unparse(_without_trials(tree))))
                break
    return max(reversed(found), key=lambda one: one[0])[1] if found else None


def wanted_function(question: str) -> str | None:
    """The one that the question begins, or else the first that its tests call."""
    if begun := re.findall(r"^def (\w+)\(", question, re.MULTILINE):
        return begun[-1]
    called = re.findall(r"(?<![\w.])(\w+)\(", question.partition("assert ")[2])
    wrappers = ("set", "sorted", "list", "tuple", "len", "abs", "round", "str", "int", "float")
    return next((name for name in called if name not in wrappers), None)


def parsed(text: str) -> ast.Module | None:
    if len(text) > MOST_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            # This refuses a stray `return`, and a tree too deep to walk. Nothing is run.
            compile(ast.unparse(tree), "<reply>", "exec")
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    return tree


def _readings(block: str, header: str | None) -> Iterator[str]:
    """As a whole program; as one among prose with no fence; as the body of the begun function."""
    yield textwrap.dedent(block).strip()
    if header and re.search(r"\b(return|yield)\b", block):
        body = block.strip("\n").rstrip()
        yield f"{header}\n{textwrap.indent(textwrap.dedent(body), '    ')}"
        # Servers and templates strip the first line's indent, and only that.
        yield f"{header}\n    {body.lstrip()}"
        yield f"{header}\n{body}"
    if start := re.search(r"^(?:def|class|import|from|async def) \w", block, re.MULTILINE):
        code = block[start.start() :]
        ends = [found.start() for found in re.finditer(r"\n(?=\S)", code)][:200]
        yield from (code[:end] for end in reversed([*ends, len(code)]))


def _implemented(tree: ast.Module) -> set[str]:
    return {
        node.name
        for node in tree.body
        if isinstance(node, _DEFINITIONS)
        and not all(isinstance(line, ast.Pass) or _is_remark(line) for line in node.body)
    }


def _is_remark(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _without_trials(tree: ast.Module) -> ast.Module:
    """Examples of use may read input or assert something wrong."""
    definitions = [node for node in tree.body if isinstance(node, _DEFINITIONS)]
    own = {node.name for node in definitions}
    used = {name for node in definitions for name in _names(node, ast.Load) - _locals(node)}

    def is_needed(node: ast.stmt) -> bool:
        tries_it = isinstance(node, ast.Assert) or _names(node, ast.Load) & {*own, "__name__"}
        is_a_trial = tries_it or _names(node, ast.Load) & {"input", "print", *dropped}
        if node in definitions or _names(node, ast.Store) & used or not is_a_trial:
            return True
        dropped.update(_names(node, ast.Store))
        return False

    dropped: set[str] = set()
    return ast.Module(list(filter(is_needed, tree.body)), [])


def _names(node: ast.AST, context: type) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _locals(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    shared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    arguments = {part.arg for part in parts if isinstance(part, ast.arg)}
    return (_names(node, ast.Store) | arguments) - shared


def _canonical(program: str) -> str:
    """With no imports, annotations or docstrings, and its variables numbered."""
    tree = parsed(program)
    if tree is None:
        return program
    numbers: dict[str, str] = {}
    own = _locals(tree)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                line
                for line in body
                if not (_is_remark(line) or isinstance(line, ast.Import | ast.ImportFrom))
            ]
        if isinstance(node, _FUNCTIONS):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.arg, node.annotation = numbers.setdefault(node.arg, f"#{len(numbers)}"), None
        elif isinstance(node, ast.Name) and node.id in own:
            node.id = numbers.setdefault(node.id, f"#{len(numbers)}")
    return ast.dump(tree)
