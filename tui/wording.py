"""How things are worded and marked on every screen.

Textual reads a plain string as markup, so other people's text goes through `text` or `line`.
"""

from collections.abc import Iterable

from textual.content import Content
from textual.widget import Widget

from mad_eval.text import one_line, score_text, short_model, terminal_safe
from mad_eval.tui.themes import colour_of

GOOD, BAD, CAUTION, FAINT = "$text-success", "$text-error", "$text-warning", "$text-muted"
_STATES = {
    "starting": ("◌", "$text-primary"),
    "running": ("▶", "$text-primary"),
    "retrying": ("↻", CAUTION),
    "scoring": ("▶", "$text-primary"),
    "finished": ("✓", GOOD),
    "stopped": ("■", CAUTION),
    "failed": ("✗", BAD),
}


def text(words: str, style: str = "") -> Content:
    return Content.styled(terminal_safe(words), style)


def line(words: str, style: str = "") -> Content:
    """Runs of spaces stay, since they may be part of a command."""
    return Content.styled(terminal_safe(words).replace("\n", " "), style)


def muted(words: str) -> Content:
    return text(words, FAINT)


def problem(words: str) -> Content:
    return Content.styled("✗ ", f"bold {BAD}") + text(words, BAD)


def dotted(parts: Iterable[Content | str | None]) -> Content:
    """The parts that are not empty, with a dot between them."""
    return muted(" · ").join(line(p) if isinstance(p, str) else p for p in parts if p)


def lines(parts: Iterable[Content | str | None]) -> Content:
    return Content("\n").join(
        text(part) if isinstance(part, str) else part for part in parts if part is not None
    )


def boxed[Boxed: Widget](widget: Boxed, title: str = "") -> Boxed:
    widget.border_title = line(title)
    return widget.add_class("box")


def state(name: str) -> Content:
    mark, colour = _STATES.get(name, ("?", FAINT))
    return line(f"{mark} {name}", colour)


def agent_label(seat: int, model: str, full: bool = False) -> Content:
    name = model if full else short_model(model)
    return Content.styled(f"{seat + 1} ", f"bold {colour_of(seat)}") + line(name, colour_of(seat))


def marked(answer: str | None, right: bool | None, most: int = 24, none: str = "none") -> Content:
    """An answer with a tick or a cross, once it has been scored."""
    mark, colour = {True: ("✓ ", GOOD), False: ("✗ ", BAD), None: ("", "")}[right]
    return Content.styled(mark + (none if answer is None else one_line(answer, most)), colour)


def judgement(right: bool | None, score: float | None, bounded: bool) -> Content:
    if right is not None:
        return Content.styled("right", GOOD) if right else Content.styled("wrong", BAD)
    return muted("" if score is None else f"score {score_text(score, bounded)}")


def first_that_fits(forms: Iterable[Content], width: int) -> Content:
    """Of ever shorter forms. If none fits, the last is cut."""
    for form in forms:
        if form.cell_length <= width:
            break
    return form.truncate(width, ellipsis=True)


def bar(share: float, width: int, colour: str = "$primary", begun: float = 0) -> Content:
    """It is lighter from `share` to `begun`."""
    filled, reach = (round(max(min(part, 1), 0) * width) for part in (share, max(share, begun)))
    light, rest = (
        ("╍" * (reach - filled), f"{colour} 60%"),
        ("─" * (width - reach), "$border-blurred"),
    )
    return Content.assemble(("━" * filled, colour), light, rest)
