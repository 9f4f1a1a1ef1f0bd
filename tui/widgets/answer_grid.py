"""Who answered what in each round: as a grid above a debate, and as one line in a list."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from textual.content import Content
from textual.style import Style

from mad_eval.analysis.debates import Given
from mad_eval.analysis.transcripts import Speech, Transcript
from mad_eval.report.transcript import KINDS
from mad_eval.text import counted
from mad_eval.tui.prose import readable
from mad_eval.tui.themes import colour_of
from mad_eval.tui.wording import (
    BAD,
    GOOD,
    agent_label,
    first_that_fits,
    judgement,
    line,
    lines,
    marked,
    muted,
)

_MARGIN, _NARROWEST, _WIDEST = 8, 9, 30
_STAR = line("★", "bold $text-warning")
_SIGNS = {True: line("✓", GOOD), False: line("✗", BAD), None: muted("·")}


class Lane(NamedTuple):
    """A seat, or where a seat gives several answers in a round, one of them."""

    seat: int
    sample: int = 0

    @classmethod
    def of(cls, speech: Speech) -> Lane:
        return cls(speech.turn.seat, speech.sample)


def lanes_of(debate: Transcript) -> list[Lane]:
    """Seats that never spoke are left out of a large panel."""
    seats = range(len(debate.models) if len(debate.models) <= 6 else 1)
    return sorted({*map(Lane, seats), *map(Lane.of, debate.speeches)})


def lane_label(debate: Transcript, lane: Lane) -> Content:
    label = agent_label(lane.seat, debate.models[lane.seat])
    note = " judge" if lane.seat == debate.judge else f".{lane.sample + 1}" * bool(lane.sample)
    number, name = label.divide([label.plain.index(" ")])
    return number + line(note, f"bold {colour_of(lane.seat)}") + name


def seat_numbers(seats: Sequence[int], most: int = 4) -> Content:
    numbers = muted(",").join(line(str(s + 1), f"bold {colour_of(s)}") for s in seats[:most])
    return numbers + muted("…" * (len(seats) > most))


def answer_text(answer: str | None, right: bool | None, most: int = 24, none: str = "∅") -> Content:
    return marked(answer and readable(answer), right, most, none)


def answer_line(rounds: Sequence[Sequence[Given]]) -> Iterator[Content]:
    """Ever shorter forms of it."""
    then, gap = muted(" › "), Content(" ")
    if sum(map(len, rounds)) <= 24:
        for most in (12, 5):
            yield then.join(gap.join(_tight(one, most) for one in given) for given in rounds)
    signs = [Content("").join(_SIGNS[one.right] for one in given) for given in rounds]
    if len(rounds) == 1:
        yield from (_camps(rounds[0], most) for most in (8, 3, 2, 1))
    if any(one.right is not None for one in rounds[0]):
        yield then.join(signs)
        yield muted("›").join(signs)
        rights = [f"{sum(bool(one.right) for one in given)}/{len(given)}" for given in rounds]
        yield _SIGNS[True] + " " + then.join(map(line, rights))
        yield _SIGNS[True] + " " + muted(" … ").join(map(line, rights[:: len(rights) - 1 or 1]))
    else:
        yield then.join(map(_camps, rounds))


def answer_grid(
    debate: Transcript,
    width: int,
    rounds: Sequence[int],
    current: int = 0,
    in_view: Sequence[Lane] = (),
    known_to: int | None = None,
) -> Content:
    """A row for each of `rounds`. Past the round `known_to`, and the verdict, are kept back."""
    lanes = lanes_of(debate)
    room = min((width - _MARGIN) // len(lanes), _WIDEST)
    crowded = room < _NARROWEST
    heads = (_padded([lane_label(debate, lane)], room) for lane in lanes)
    rows = [] if crowded else [Content.assemble(muted("Round".ljust(_MARGIN)), *heads)]
    for round in rounds:
        # An answer stands for its lane before any turn that serves it.
        said = sorted(debate.rounds.get(round, ()), key=lambda s: s.turn.kind == "answer")
        speeches = {Lane.of(speech): speech for speech in said}
        style = "bold $background on $primary" if round == current else "on $panel"
        number = f"{round}/{max(debate.rounds)}" if len(rounds) < len(debate.rounds) else round
        row = _clickable(Content.styled(f"{number:^5}", style), f"round({round})")
        row += " " * (_MARGIN - 5)
        if known_to is not None and round > known_to:
            rows.append(row + muted("…"))
            continue
        for place, lane in enumerate(lanes):
            speech = speeches.get(lane)
            if crowded:
                cell = _sign(speech, known_to is None) if len(lanes) < width // 2 else Content()
            else:
                cell = _padded(_cell(debate, speech, known_to is None), room)
            if round == current and lane in in_view and len(in_view) < len(lanes):
                cell = cell.stylize_before("on $panel", 0, max(len(cell) - 1, 1))
            row += _clickable(cell, f"turn({round},{place})")
        if crowded:
            answers = [Given(s.turn.answer, s.right) for s in said if s.turn.kind == "answer"]
            if said and not answers:
                row += muted(f"  {KINDS[said[0].turn.kind]}")
            elif debate.task.reader != "text":
                row += Content("  ") + _camps(answers) + _switches(debate, said)
        rows.append(row)
    return lines(rows)


def _cell(debate: Transcript, speech: Speech | None, has_ended: bool) -> Iterator[Content]:
    if speech is None or speech.turn.kind != "answer":
        yield muted(KINDS[speech.turn.kind] if speech else "·")
        return
    star = Content(" ") + _STAR if speech.is_verdict and has_ended else Content()
    if debate.task.reader == "text":
        judged = judgement(speech.right, speech.turn.score, debate.bounded)
        yield (judged or muted(counted(len(speech.text.split()), "word"))) + star
        yield _SIGNS[speech.right] + star
        return
    for most, seats in ((20, 4), (10, 4), (6, 2), (4, 1)):
        cell = answer_text(speech.turn.answer, speech.right, most)
        if speech.adopted:
            cell += muted(" ←") + seat_numbers(speech.adopted, seats)
        elif speech.changed and speech.turn.answer is not None:
            cell += muted(" new")
        yield (cell.stylize("bold") if speech.changed else cell) + star
    tight = _tight(Given(speech.turn.answer, speech.right), 5)
    yield tight + muted("←" * bool(speech.adopted)) + star[1:]


def _switches(debate: Transcript, said: Sequence[Speech]) -> Content:
    """Who followed whom, where they are few enough to name."""
    moved = [speech for speech in said if speech.adopted]
    return Content("").join(
        Content("   ")
        + lane_label(debate, Lane.of(s)).split(" ")[0]
        + muted("←")
        + seat_numbers(s.adopted)
        for s in (moved if len(moved) <= 4 else ())
    )


def _sign(speech: Speech | None, has_ended: bool) -> Content:
    if speech is None or speech.turn.kind != "answer":
        return Content(" ")
    return _STAR if speech.is_verdict and has_ended else _SIGNS[speech.right]


@lru_cache(maxsize=4096)
def _tight(given: Given, most: int) -> Content:
    if given.right is None:
        return answer_text(given.answer, None, most)
    colour = GOOD if given.right else BAD
    return _SIGNS[given.right] + answer_text(given.answer, None, most, "∅").stylize(colour)


def _camps(given: Sequence[Given], most: int = 8) -> Content:
    """The commonest answers first."""
    camps = Counter(given).most_common(most)
    shown = [_tight(one, 8) + muted(f"×{count}" * (count > 1)) for one, count in camps]
    rest = len(given) - sum(count for _, count in camps)
    return Content("  ").join(shown + [muted(f"+{rest}")] * bool(rest))


def _padded(forms: Iterator[Content] | list[Content], room: int) -> Content:
    cell = first_that_fits(forms, room - 1)
    return cell.pad_right(room - cell.cell_length)


def _clickable(words: Content, action: str) -> Content:
    return words.stylize(Style.from_meta({"@click": f"screen.{action}"}))
