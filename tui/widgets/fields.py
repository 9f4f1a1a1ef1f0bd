"""The fields of forms, and a line of help for each."""

from collections.abc import Mapping
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.reactive import reactive
from textual.widget import Widget
from textual.widgets import Input

from mad_eval.tui.background import background
from mad_eval.tui.widgets.dialogs import Menu
from mad_eval.tui.wording import line, muted

HELP = {
    "method": "Who speaks when, and how the verdict is reached.",
    "panel": "A preset of models, your own, or a YAML file that lists them.",
    "file": "A YAML file with a list of models under agents:, and any settings.",
    "seats": "Seat 1 is the lead. Adding a model starts a panel of your own.",
    "effort": "How much it may spend on a question.",
    "n_agents": "The number of seats. The models go round again if there are more seats.",
    "rounds": "The most rounds. The first answers count as round 1.",
    "gate": "How the lead's answer is judged sure enough to need no debate.",
    "threshold": "There is no debate when the gate's value is above this.",
    "decide": "A plain vote, or one led, weighted or pooled over all rounds; or a judge.",
    "judge": "The judge's model: a Hub id, a folder or NAME@URL. By default the lead's.",
    "stop": "End once all agree, once the vote cannot change, or only after the last round.",
    "prompt": "short, long (agents hold their ground), or a YAML file of templates.",
    "topology": "Whom an agent reads: everyone, its neighbours in a ring, or a star's centre.",
    "peers": "Show an agent all its peers' replies, or only those that disagree with it.",
    "speak": "All revise at once, or in turn, each reading the revisions before its own.",
    "summarize": "Show each agent a summary of its peers' replies in their place.",
    "show_confidence": "Tell agents how confident each peer was.",
    "stop_probability": "Stop sampling once the commonest answer leads with this probability.",
    "softmax_temperature": "The lower, the more the best-rated samples outweigh the rest.",
    "subset": "How many replies each new one is merged from.",
    "final_vote": "End with a vote, and not with a reply drawn at random.",
    "max_tokens": "The longest reply, in tokens. Thinking has a budget of its own.",
    "temperature": "For sampled turns. The lead's first answer is decoded as the task says.",
    "seed": "Runs with one seed share their first answers, and so are paired.",
    "budget_tokens": "Stop, resumably, before the run would spend more tokens than this.",
    "budget_dollars": "The same in dollars. It needs a price under more, as in price=0.15+0.6.",
    "name": "What the run is called in lists and commands.",
    "more": "Any other model arguments, as in dtype=int8, reader=number.",
    "task-search": "Type to search; enter chooses a task. Patterns such as mmlu_* work.",
    "task-list": "Enter or space chooses a task, or drops it.",
    "limit": "Questions from each task, so from each of MMLU's 57 subjects; or a share below 1.",
    "flags": "Any other options of lm_eval.",
    "start": "The run is a process of its own, and carries on if you quit.",
    "question": "The debate is kept as an unscored run.",
}
"""By a field's id. Model arguments stand in this order."""


def help_line(field: Widget | None) -> Content:
    return muted(HELP.get(str(field and field.id), ""))


def text_field(id: str, hint: str = "") -> Input:
    return Input(placeholder=hint, id=id, compact=True, select_on_focus=False, max_length=4000)


class Choice(Widget, can_focus=True):
    """Textual's `Select` mounts five widgets, and a form with a dozen would open slowly."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "open", "Choose"),
        Binding("left", "step(-1)", show=False),
        Binding("right", "step(1)", show=False),
    ]
    value = reactive("", init=False)
    placeholder = reactive("")
    """What the value "" stands for."""

    class Changed(Message):
        pass

    def __init__(self, id: str, options: Mapping[str, str], value: str = "") -> None:
        """`options` are the values, each with a few words on it."""
        super().__init__(id=id)
        self._options = options
        self.set_reactive(Choice.value, value)

    def render(self) -> Content:
        about = muted(f"  {self._options.get(self.value, '')}" * bool(self.value))
        shown = (line(self.value) or muted(self.placeholder)) + about
        return shown.truncate(max(self.size.width - 2, 1), ellipsis=True, pad=True) + muted(" ▾")

    def watch_value(self) -> None:
        self.post_message(self.Changed())

    def on_click(self) -> None:
        self.action_open()

    def action_step(self, step: int) -> None:
        values = list(self._options)
        place = values.index(self.value) if self.value in values else 0
        self.value = values[(place + step) % len(values)]

    @background
    async def action_open(self) -> None:
        entries = {value or "default": about for value, about in self._options.items()}
        menu = Menu(str(self.id), entries, "Value", "", self.value)
        if chosen := await self.app.push_screen_wait(menu):
            self.value = chosen if chosen in self._options else ""
