"""Lists of runs and of debates, as rows for CSV."""

from mad_eval.analysis.debates import DebateList
from mad_eval.analysis.listing import RunLine
from mad_eval.report.table import Record
from mad_eval.store import DebateId
from mad_eval.text import panel_text

_OF_DEBATE = ("task", "doc_id", "repeat", "route", "gate_value", "answer", "gold", "score")


def run_records(line: RunLine) -> list[Record]:
    run = line.run
    about = {"run": run.name, "method": run.method_name, "panel": panel_text(line.models)}
    about |= {"status": run.status}
    return [
        about | {"task": h.section, "metric": h.metric, "score": h.score} for h in line.headlines
    ]


def debate_records(listing: DebateList) -> dict[DebateId, Record]:
    return {
        line.debate.id: {"run": listing.run.row.name}
        | {name: getattr(line.debate, name) for name in _OF_DEBATE}
        | {"lead_score": line.tally.lead_score, "rounds": line.tally.rounds}
        | line.tally.cost._asdict()
        | {"question_opening": line.question}
        for line in listing.lines
    }
