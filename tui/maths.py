"""LaTeX formulas as Unicode. Whatever pylatexenc would drop or run together is kept apart here."""

import re
from functools import lru_cache

from pylatexenc import latex2text, latexwalker, macrospec
from pylatexenc.latex2text import EnvironmentTextSpec, LatexNodes2Text, MacroTextSpec

_RAISED = dict(zip("0123456789+-=()∘′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾°′", strict=True)) | dict(
    zip("abcdijkmnTxy", "ᵃᵇᶜᵈⁱʲᵏᵐⁿᵀˣʸ", strict=True)
)
_LOWERED = dict(zip("0123456789+-=()aeijkmnx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑᵢⱼₖₘₙₓ", strict=True))
_SCRIPT = re.compile(r"(?<!\\)([\^_])(?:(-?\d+)|(?=\s*[{\w\\]))")
_PARSER = latexwalker.get_default_latex_context_db()
_WRITER = latex2text.get_default_latex_context_db()


def _term(text: str) -> str:
    """In brackets, unless it is one number or one symbol."""
    is_one = re.fullmatch(r"[\d.,]+|√?(\d+|\w)[⁰¹²³⁴-⁹ⁿ₀-₉!]*|\([^()]*\)|[a-zA-Z]{3,}", text)
    return text if is_one else f"({text})"


def _script(mark: str, small: dict[str, str], text: str) -> str:
    tight = text.replace(" ", "")
    return (
        "".join(map(small.__getitem__, tight)) if set(tight) <= small.keys() else mark + _term(text)
    )


_MACROS = {
    # The spaces keep `2\frac{1}{2}` from reading as 21/2.
    "frac dfrac tfrac cfrac": ("{{", lambda top, bottom: f" {_term(top)}/{_term(bottom)} "),
    "binom dbinom tbinom": ("{{", lambda n, k: f"C({n}, {k})"),
    "sqrt": ("[{", lambda root, of: f"{_script('', _RAISED, root)}√{_term(of)}"),
    "raised": ("{", lambda text: _script("^", _RAISED, text)),
    "lowered": ("{", lambda text: _script("_", _LOWERED, text)),
    "pmod": ("{", lambda text: f"(mod {text})"),
    "overline": ("{", lambda text: "".join(f"{letter}\u0305" for letter in text)),
    "boxed fbox operatorname underline": ("{", str),
    "implies": ("", lambda: "⟹"),
    "iff": ("", lambda: "⟺"),
    "input": ("", lambda: "input "),
    "bmod": ("", lambda: "mod"),
    "left right big Big bigg Bigg bigl bigr displaystyle limits hline nonumber": ("", str),
}


def _macro(node: latexwalker.LatexMacroNode, l2tobj: LatexNodes2Text, macroname: str) -> str:
    arguments, write = _KNOWN.get(macroname, ("", lambda: f"{macroname} "))
    given = node.nodeargd.argnlist if node.nodeargd else [None] * len(arguments)
    return write(*(l2tobj.nodelist_to_text([part]).strip() if part else "" for part in given))  # type: ignore[operator]


def _as_macro(script: re.Match[str]) -> str:
    name = "raised" if script[1] == "^" else "lowered"
    return f"\\{name}{{{script[2]}}}" if script[2] else f"\\{name} "


def _spaced(command: re.Match[str]) -> str:
    """An empty group keeps the space after a symbol, which would be lost before a command."""
    known = _PARSER.get_macro_spec(command[1])
    return command[0] if known and known.args_parser.argspec else f"\\{command[1]}{{}} "


def _cases(node: latexwalker.LatexEnvironmentNode, l2tobj: LatexNodes2Text) -> str:
    return (
        "{ "
        + "; ".join(filter(str.strip, l2tobj.nodelist_to_text(node.nodelist).split("\n")))
        + " }"
    )


_KNOWN = {name: rule for names, rule in _MACROS.items() for name in names.split()}
_PARSER.add_context_category(
    "mad", [macrospec.MacroSpec(name, rule[0]) for name, rule in _KNOWN.items()], prepend=True
)
_WRITER.add_context_category(
    "mad",
    [MacroTextSpec(name, _macro) for name in _KNOWN],
    [EnvironmentTextSpec("cases", _cases)],
    prepend=True,
)
_WRITER.set_unknown_macro_spec(MacroTextSpec("", _macro))
_CONVERTER = LatexNodes2Text(_WRITER, strict_latex_spaces={"between-latex-constructs": True})


@lru_cache(maxsize=4096)
def unicode_maths(formula: str) -> str:
    """A formula that cannot be parsed comes back as it is."""
    if not re.search(r"[\\^_{]", formula):
        return formula.strip()
    source = _SCRIPT.sub(_as_macro, re.sub(r"\\(left|right)\.", "", formula))
    # To TeX, a per cent sign starts a comment and two minus signs are a dash.
    source = re.sub(r"(?<!\\)%", r"\\%", source).replace("--", "-{}-")
    source = re.sub(r"(?<!\\)\\([a-zA-Z]+) +(?=\\)", _spaced, source)
    try:
        written = _CONVERTER.latex_to_text(source, latex_context=_PARSER, tolerant_parsing=False)
    except Exception:  # It raises several kinds on broken input, which a reply may well be.
        return formula
    written = re.sub(r"(?<=[(\[]) +| +(?=[)\],]|\.(?!\d))", "", written)
    lines = (" ".join(line.split()) for line in written.split("\n"))
    return "\n".join(filter(None, lines))
