"""Who persuades whom, for better or worse."""

from collections.abc import Sequence

from mad_eval.analysis.persuasion import Party, Sway
from mad_eval.report.table import Column, Table
from mad_eval.text import short_model


def persuasion_table(found: Sequence[Sway]) -> Table[Sway]:
    shown: list[Column[Sway]] = [
        Column("Who persuades", lambda sway: _name(sway.source), words=True),
        Column("Whom", lambda sway: _name(sway.listener), words=True),
        Column("Times", lambda sway: f"{sway.times:,}"),
        Column("Better", lambda sway: f"{sway.better:,}"),
        Column("Worse", lambda sway: f"{sway.worse:,}"),
    ]
    note = "Where several had given the answer that an agent went over to, each is credited."
    return Table("Changes of answer", shown, found, [note])


def _name(party: Party | None) -> str:
    if party is None:
        return "no one it read"
    seat = "judge" if party.is_judge else "any" if party.seat is None else party.seat + 1
    return f"{seat} {short_model(party.model)}"
