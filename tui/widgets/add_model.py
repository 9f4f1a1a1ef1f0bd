"""Adding a Hub id, a folder or a server's model to a panel."""

import asyncio
import importlib
import re
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.widgets import Input, Label, Static

from mad_eval.config import PRESETS, resolve
from mad_eval.errors import MadError
from mad_eval.store import Store
from mad_eval.text import counted
from mad_eval.tui.background import background
from mad_eval.tui.launching.draft import preset_models
from mad_eval.tui.widgets.dialogs import Dialog
from mad_eval.tui.widgets.fields import text_field
from mad_eval.tui.widgets.table import Column, Table
from mad_eval.tui.wording import GOOD, line, muted, problem

_ADDRESS = re.compile(r"(?:(.+?)@)?(\w+://.+|[\w.-]+:\d+(?:/.*)?)")
_SERVER = "Enter asks the server for its models. A key is named by its variable, never typed."


class AddModel(Dialog[Any]):
    """Gives the model as `agents` takes it. A server is asked only on enter."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]
    KEYS = "↑↓ choose · enter add · esc close"

    def __init__(self) -> None:
        super().__init__("Add a model")
        self._typed = text_field("model", "org/model, ./folder or http://host:8000/v1")
        self._key = text_field("key", "only if the server wants one, as in MY_API_KEY")
        self._table = Table[str]([Column("", str, 10, grow=1)], id="models")
        self._status = Static()
        self._known: list[str] = []
        self._served_at = ""

    def body(self) -> ComposeResult:
        yield Grid(Label("Model"), self._typed, Label("Key variable"), self._key, classes="fields")
        yield from (self._status, self._table)

    @background
    async def on_mount(self) -> None:
        self._offer()
        library = self.app.library  # type: ignore[attr-defined]
        runs = await library.read(Store.runs) if library.path.exists() else []
        used = [a["model"] for run in runs for a in run.settings["agents"] if not a.get("urls")]
        presets = [model for name in PRESETS for model in preset_models(name)]
        self._known = list(dict.fromkeys([*used, *presets]))
        self._offer()

    @on(Input.Changed)
    def _offer(self) -> None:
        self.workers.cancel_group(self, self._ask_server.__name__)
        typed, self._served_at = self._typed.value.strip(), ""
        if _ADDRESS.fullmatch(typed):
            self._status.update(muted(_SERVER))
            self._table.show([])
        else:
            self._status.update(muted("Type one, or choose from your runs and the presets:"))
            alike = [name for name in self._known if typed.casefold() in name.casefold()]
            # A whole name comes first, or enter would take a longer one that holds it.
            offered = [typed, *alike] if "/" in typed else [*alike, typed]
            self._table.show(list(filter(None, dict.fromkeys(offered))))

    def action_move(self, step: int) -> None:
        self._table.action_move(step)

    @on(Input.Submitted)
    @on(Table.Selected)
    def _chosen(self) -> None:
        try:
            if (name := self._table.row) and self._served_at:
                self.dismiss(self._entry(name, self._served_at))
            elif address := _ADDRESS.fullmatch(self._typed.value.strip()):
                url = address[2] if "://" in address[2] else f"http://{address[2]}"
                url = url.rstrip("/") + "/v1" * (url.rstrip("/").count("/") == 2)
                self._entry("any", url)
                self._ask_server(address[1], url)
            elif name:
                self.dismiss(_local(name))
        except MadError as error:
            self._status.update(problem(str(error)))

    @background
    async def _ask_server(self, name: str | None, url: str) -> None:
        self._status.update(muted(f"Asking {url}…"))
        # The client takes a second to import.
        servers = await asyncio.to_thread(
            importlib.import_module, "mad_eval.backends.server.servers"
        )
        try:
            models = await servers.served_models(url.split("|")[0], self._key.value.strip() or None)
        except MadError as error:
            self._status.update(problem(str(error)))
            return
        if name and (name in models or not models):
            self.dismiss(self._entry(name, url))
        elif not models:
            self._status.update(problem(f"it lists no models: type NAME@{url}"))
        else:
            lacks = f", but not {name}" if name else ""
            self._status.update(line(f"✓ It serves {counted(len(models), 'model')}{lacks}:", GOOD))
            self._served_at = url
            self._table.show(models)

    def _entry(self, name: str, url: str) -> Any:
        key = self._key.value.strip()
        entry = {"model": f"{name}@{url}", "key_env": key} if key else f"{name}@{url}"
        resolve("mad", {"agents": [entry]})
        return entry


def _local(name: str) -> str:
    folder = Path(name).expanduser() if name.startswith("~/") else Path(name)
    if name.startswith((".", "/", "~")) or folder.is_dir():
        if not (folder / "config.json").is_file():
            raise MadError(f"{name} is no model's folder: it has no config.json")
    elif not re.fullmatch(r"[\w.-]+(/[\w.-]+)?", name):
        raise MadError(f"{name} is no Hub id (org/model), folder or address")
    return name
