"""`mad-eval show`"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from mad_eval.analysis.debates import FILTERS, DebateLine, debate_name, find_debate, list_debates
from mad_eval.analysis.loaded import LoadedRun, load_run, seat_models, with_provisional
from mad_eval.analysis.persuasion import persuasion
from mad_eval.analysis.summary import Summary, summarize
from mad_eval.analysis.transcripts import transcript
from mad_eval.cli.shared import Shared
from mad_eval.errors import MadError
from mad_eval.report import terminal
from mad_eval.report.files import writing
from mad_eval.report.jsonable import fields_of, json_text
from mad_eval.report.persuasion import persuasion_table
from mad_eval.report.summary import (
    PROVISIONAL,
    method_text,
    provisional_text,
    route_table,
    totals_text,
)
from mad_eval.report.terminal import paragraph
from mad_eval.report.transcript import mark, transcript_text
from mad_eval.store import Store
from mad_eval.text import counted, one_line, panel_text, terminal_safe
lazy from mad_eval.analysis.provisional import provisional_scores
lazy from mad_eval.analysis.rounds import dynamics
lazy from mad_eval.report.pages import html_page, markdown_page
lazy from mad_eval.report.rounds import agent_table, round_table

USUAL_LIMIT = 50
_ONLY = Parameter(help=f"Choose debates (repeatable): {', '.join(FILTERS)}.")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    list: bool = False
    """List the debates, one a line."""
    only: Annotated[tuple[str, ...], _ONLY] = ()
    search: Annotated[str, Parameter(allow_leading_hyphen=True)] = ""
    """Choose debates whose text or thinking holds this."""
    task: str | None = None
    """Keep to one task or group."""
    limit: int | None = None
    """The most debates. For a page, 50 by default."""
    html: str | None = None
    """Write the chosen debates to this file, as one self-contained page."""
    markdown: str | None = None
    """Write them as Markdown. - prints it."""
    thinking: bool = False
    """Print the models' thinking too."""
    prompts: bool = False
    """Include each turn's exact prompt."""
    persuasion: bool = False
    """Add who persuades whom to the summary."""
    source: bool = False
    """Print the file of the run's own protocol, as it was."""


def run(run: str, /, *debates: str, options: Options = Options(), shared: Shared) -> None:
    """
    Args:
        run: Its name or id.
        debates: Such as gsm8k:12. By default, the summary is printed.
    """
    if options.limit is not None and options.limit < 1:
        raise MadError(f"--limit {options.limit}: need 1 or more")
    with Store(shared.store) as store:
        is_export = shared.json or options.html or options.markdown
        loaded = load_run(store if is_export else with_provisional(store), run)
        if options.source:
            if not (source := loaded.row.settings.get("protocol_source")):
                raise MadError(f"run {loaded.row.name} holds no protocol of its own")
            shared.print(source, terminal_safe)
        elif options.html or options.markdown:
            limit = options.limit or len(debates) or USUAL_LIMIT
            _write_pages(loaded, _chosen(loaded, debates, options), limit, options, shared)
        elif debates and not options.list:
            _print_debates(loaded, _chosen(loaded, debates, options), options, shared)
        elif options.list or options.only or options.search or options.limit:
            _print_list(loaded, _chosen(loaded, debates, options), options, shared)
        else:
            _print_summary(loaded, options, shared)


def _chosen(run: LoadedRun, debates: Sequence[str], options: Options) -> list[DebateLine]:
    filters = [name.replace("-", "_") for names in options.only for name in names.split(",")]
    lines = list_debates(run).select(filters, options.search, options.task)
    if not debates:
        return lines
    by_id = {line.debate.id: line for line in lines}
    named = dict.fromkeys(find_debate(run, name) for name in debates)
    return [by_id[id] for id in named if id in by_id]


def _print_summary(run: LoadedRun, options: Options, shared: Shared) -> None:
    summary = summarize(run.store, run, options.task)
    if shared.json:
        found = [dynamics(run, section.name) for section in summary.sections]
        sways = persuasion(run, options.task) if options.persuasion else None
        print(json_text(fields_of(summary) | {"dynamics": found, "persuasion": sways}))
        return
    for block in _summary_blocks(run, summary, options):
        print(block, end="\n\n", flush=True)
    print(totals_text(summary.totals))


def _summary_blocks(run: LoadedRun, summary: Summary, options: Options) -> Iterator[str]:
    """One by one, so that a large run's score does not wait for its rounds to be replayed."""
    row = run.row
    about = [f"Run {row.name} ({row.id})", method_text(row), panel_text(seat_models(row))]
    if row.status != "finished":
        why = f"retrying: {row.error}" if row.state == "retrying" else row.error or row.status
        ended = f"{len(run.debates):,} of {counted(row.questions, 'debate')}"
        about.append(f"Unfinished, with {ended} ({why.rstrip('.')}).")
        scores = [f"{provisional_text(so_far)}." for so_far in provisional_scores(run)]
        about += [*scores, PROVISIONAL] if scores else ["It is scored when it ends."]
    yield "\n".join(map(paragraph, about))
    for section in summary.sections:
        yield route_table(section).text()
        if section.routes[-1].score is not None:
            course = dynamics(run, section.name)
            if len(course.rounds) > 1 or len(course.agents) > 1:
                yield from (round_table(course).text(), agent_table(course).text())
    if options.persuasion:
        sways = persuasion(run, options.task)
        yield persuasion_table(sways).text() if sways else "No agent changed its answer."
    if row.questions == len(run.debates) == 1:
        only = transcript(run.store, run.debates[0].id)
        yield transcript_text(only, options.thinking, options.prompts)


def _print_debates(
    run: LoadedRun, lines: list[DebateLine], options: Options, shared: Shared
) -> None:
    found = [transcript(run.store, line.debate.id) for line in lines[: options.limit]]
    if shared.json:
        print(json_text(found))
    else:
        texts = [transcript_text(one, options.thinking, options.prompts) for one in found]
        print("\n\n\n".join(texts) or "No debate fits.")
        _mention_provisional(run)


def _print_list(run: LoadedRun, lines: list[DebateLine], options: Options, shared: Shared) -> None:
    shown = lines[: options.limit]
    if shared.json:
        print(json_text(shown))
        return
    rows = [
        (
            debate_name(line.debate),
            line.debate.route or "",
            one_line(line.debate.answer or "-", 8),
            mark(line.right, line.debate.score, line.bounded).removeprefix("score ") or "-",
            line.question,
        )
        for line in shown
    ]
    if shown:
        print(terminal.lines(("Debate", "Route", "Answer", "Score", "Question"), rows))
    first = f"The first {len(shown):,} of " if len(shown) < len(lines) else ""
    print(f"{first}{len(lines):,} chosen from {counted(len(run.debates), 'debate')}.")
    _mention_provisional(run)


def _mention_provisional(run: LoadedRun) -> None:
    if run.row.status != "finished" and any(debate.score is not None for debate in run.debates):
        print("The run is unfinished: right and wrong are provisional, by our reader.")


def _write_pages(
    run: LoadedRun, lines: list[DebateLine], limit: int, options: Options, shared: Shared
) -> None:
    if not lines:
        raise MadError(f"no debate of run {run.row.name} fits, so there is no page to write")
    shown = lines[:limit]
    found = [transcript(run.store, line.debate.id) for line in shown]
    summary = summarize(run.store, run, options.task)
    pages = ((options.html, html_page), (options.markdown, markdown_page))
    files = [name for name, _ in pages if name]
    for name, page in pages:
        if name:
            with writing(name) as file:
                file.write(page(summary, found, options.prompts))
    if "-" in files:
        return
    if shared.json:
        print(json_text({"files": files, "debates": len(shown), "chosen": len(lines)}))
    else:
        more = f" (of {len(lines):,}; --limit takes more)" if len(shown) < len(lines) else ""
        print(one_line(f"Wrote {counted(len(shown), 'debate')}{more} to {' and '.join(files)}"))
