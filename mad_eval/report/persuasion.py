"""Who persuades whom, for better or worse."""

from collections.abc import Sequence

from mad_eval.analysis.persuasion import Party, Sway
from mad_eval.report.table import Column, Table
from mad_eval.text import short_model


def persuasion_table(found: Sequence[Sway]) -> Table[Sway]:
    shown: list[Column[Sway]] = [
        Column("Answer of", lambda sway: _name(sway.source), words=True),
        Column("Adopted by", lambda sway: _name(sway.listener), words=True),
        Column("Times", lambda sway: f"{sway.times:,}"),
        Column("Better", lambda sway: f"{sway.better:,}"),
        Column("Worse", lambda sway: f"{sway.worse:,}"),
    ]
    note = "Where several had given the answer that an agent went over to, each is credited."
    return Table("Who persuades whom", shown, found, [note])


def _name(party: Party | None) -> str:
    if party is None:
        return "no one it read"
    return f"{'any' if party.seat is None else party.seat + 1} {short_model(party.model)}"
