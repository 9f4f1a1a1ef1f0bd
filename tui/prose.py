"""A reply as it is meant to be read: Markdown and LaTeX rendered, as styled text and no more.

Links, images, HTML and entities stay as they were typed, so nothing is hidden or can be clicked.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from textual.content import Content, Span

from mad_eval.tui.maths import unicode_maths
from mad_eval.tui.wording import BAD, GOOD, lines, muted, text

ANSWER, HIT = "bold underline on $primary 25%", "bold $background on $warning"
_INLINE = ("backticks", "emphasis")
# At its own limit of nesting, the parser would drop the rest of a reply.
_MARKDOWN = MarkdownIt("zero", {"maxNesting": 10_000}).enable(
    ["heading", "list", "fence", "blockquote", "hr", "table", "newline", "escape", *_INLINE]
)
_MARKDOWN.parse("Its rules are compiled on first use, which two threads must not share.")
_STYLES = {"strong": "bold", "em": "italic", "heading": "bold $text-primary", "th": "bold"}
_CODE = "$text-secondary"
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_NOT_MARKDOWN = re.compile(
    rf"""(?P<code>```.*?(?:```|\Z)|`[^`\n]+`)
    | \\\((?P<round>.{{1,500}}?)\\\) | \\\[(?P<square>.{{1,2000}}?)\\\]
    | \$\$(?P<double>.{{1,2000}}?)\$\$
    # Prices are no formulas: one has no space just inside its dollars, or has a command.
    | (?<![\\\w])\$(?P<single>(?!\s)[^$\n]{{1,300}}(?<![\s\\])
        | \ [^$\n]{{0,200}}[\\^=][^$\n]{{0,200}})\$(?!\d)
    | (?P<bare>\\begin\{{(?P<kind>\w+\*?)\}}.{{1,2000}}?\\end\{{(?P=kind)\}}
        | \\(?:boxed|d?frac|sqrt|text)(?:{_BRACES})+ | \\(?:times|cdot|div)\b)
    # Products, powers, names in code and GSM8K's mark, which Markdown would eat.
    | (?P<literal>(?<=[\w)\]])\*+(?=[\w(\[]|-[\d(])|__+|^\#{{4}}(?=\ *[-$\d][\d,. ]*$))""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_CUE = re.compile(r"(?i)answer|####")


@lru_cache(maxsize=256)
def rendered(source: str) -> Content:
    try:
        tree = SyntaxTreeNode(_MARKDOWN.parse(_NOT_MARKDOWN.sub(_shielded, source)))
        return _blocks(tree.children)
    except RecursionError:  # A model that loops can nest without end.
        return text(source)


def readable(answer: str) -> str:
    return unicode_maths(answer) if re.search(r"[\\^]", answer) else answer


def with_answer(words: Content, answer: str | None) -> Content:
    """Marks the answer where the reply last gives it."""
    if not answer or len(answer) > 200:
        return words
    spelt = r"[,\s]?".join(map(re.escape, readable(answer).replace(" ", "")))
    pattern = re.compile(rf"(?<![\w.−-]){spelt.replace(re.escape('-'), '[-−]')}(?!\w|[.,]\d*[1-9])")
    cue = max((found.end() for found in _CUE.finditer(words.plain)), default=0)
    found = list(pattern.finditer(words.plain))
    # A letter may also be a word, as A is: it counts where it comes first after "answer".
    after = [match for match in found if match.start() >= cue > 0 and answer.isalpha()]
    return words.stylize(ANSWER, *(after or found[-1:])[0].span()) if found else words


def hits(words: str, terms: Sequence[str]) -> Iterator[re.Match[str]]:
    return re.finditer("|".join(map(re.escape, terms)) or "(?!)", words, re.IGNORECASE)


def with_hits(words: Content, terms: Sequence[str]) -> Content:
    return words.add_spans([Span(*hit.span(), HIT) for hit in hits(words.plain, terms)])


@lru_cache(maxsize=64)
def difference(before: str, after: str) -> Content:
    """Word by word: what is gone is struck out, and what is new is underlined."""
    old, new = (re.findall(r"\S+\s*", f"{words} ") for words in (before, after))
    matcher = SequenceMatcher(None, list(map(str.strip, old)), list(map(str.strip, new)))
    parts = []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        gone, come = "".join(old[start:end]), "".join(new[new_start:new_end])
        if kind == "equal":
            parts.append(text(come))
            continue
        # What takes a passage's place follows it on the same line.
        gone = f"{gone.rstrip()} " if gone and come else gone
        for words, style in ((gone, f"strike {BAD}"), (come, f"underline {GOOD}")):
            parts.append(text(words).highlight_regex(r"\S+( \S+)*", style=style))
    return Content("").join(parts)


def _shielded(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    shown = found["literal"] or unicode_maths(found[str(found.lastgroup)])
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", shown)


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> Content:
    """As far apart as they were written."""
    parts: list[Content] = []
    for before, node in zip([None, *nodes], nodes, strict=False):
        is_apart = before and before.map and node.map and _end(before) < node.map[0]
        parts += [Content()] * bool(is_apart) + [_block(node)]
    return lines(parts)


def _end(node: SyntaxTreeNode) -> int:
    """A list's lines include the blank ones after it."""
    is_list = node.type.endswith(("list", "item")) and node.children
    return _end(node.children[-1]) if is_list else (node.map or (0, 0))[1]


def _block(node: SyntaxTreeNode) -> Content:
    match node.type:
        case "fence":
            return text(node.content.rstrip("\n"), _CODE)
        case "hr":
            return muted("────────")
        case "bullet_list" | "ordered_list":
            return _blocks(node.children)
        case "list_item":
            # A line such as "- 5" may be a subtraction, so the writer's own mark stays.
            mark = f"{node.info}{node.markup} "
            return _indented(_blocks(node.children), text(mark, "$text-primary"), " " * len(mark))
        case "blockquote":
            return _indented(_blocks(node.children), muted("> "), muted("> "))
        case "table":
            return _table([row for part in node.children for row in part.children])
    return _inline(node)


def _indented(block: Content, first: Content, later: Content | str) -> Content:
    parts = block.split("\n", allow_blank=True)
    return lines(Content.assemble(later if n else first, part) for n, part in enumerate(parts))


def _table(rows: Sequence[SyntaxTreeNode]) -> Content:
    cells = [[_inline(cell) for cell in row.children] for row in rows]
    widths = [max(cell.cell_length for cell in column) for column in zip(*cells, strict=True)]
    return lines(
        muted(" │ ").join(c.pad_right(w - c.cell_length) for c, w in zip(row, widths, strict=True))
        for row in cells
    )


def _inline(node: SyntaxTreeNode) -> Content:
    if node.type.endswith("break"):
        return Content("\n")
    if not node.children:
        return text(node.content, _CODE * (node.type == "code_inline"))
    inside = Content("").join(map(_inline, node.children))
    return inside.stylize_before(_STYLES[node.type]) if node.type in _STYLES else inside
