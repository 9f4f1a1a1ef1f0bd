"""Help, made from the screen's own account of itself and its keys."""

import inspect
from collections.abc import Iterator

from textual.binding import Binding
from textual.content import Content
from textual.screen import Screen

from mad_eval.tui.widgets.dialogs import Reading


def explained_keys(screen: Screen) -> Iterator[list[Binding]]:
    """For each action that works here and has an explanation, its keys."""
    by_action: dict[str, list[Binding]] = {}
    for node in (screen, screen.app):
        for binding in Binding.make_bindings(_declared(node)):
            action = binding.action.partition("(")[0]
            if binding.tooltip and node.check_action(action, ()):
                by_action.setdefault(binding.action, []).append(binding)
    return iter(by_action.values())


def help_for(screen: Screen) -> Reading:
    paragraphs = inspect.cleandoc(screen.HELP or "").split("\n\n")
    about = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
    keys = [
        (" ".join(dict.fromkeys(map(screen.app.get_key_display, bindings))), bindings[0].tooltip)
        for bindings in explained_keys(screen)
    ]
    keys += [("tab", "Move to the next field or pane"), ("^p", "Search all commands")]
    lines = [Content.assemble((f"{key:>7}  ", "bold $text-primary"), what) for key, what in keys]
    return Reading(f"Help: {screen.title}", Content("\n").join([*lines, "", about]))


def _declared(node: object) -> list:
    return [binding for cls in type(node).__mro__ for binding in vars(cls).get("BINDINGS", ())]
