"""A debate in words: the phrases that the terminal and the pages share, and its text form."""

from rich.console import Console
from rich.text import Text

from mad_eval.analysis.debates import debate_name
from mad_eval.analysis.transcripts import Speech, Transcript
from mad_eval.records import TurnKind, is_cut_off
from mad_eval.report.terminal import WIDTH, paragraph
from mad_eval.text import (
    counted,
    one_line,
    quantity,
    score_text,
    short_model,
    some,
    terminal_safe,
)

_ANSWER_WIDTH = 60
KINDS = {
    "forced": "asked to choose",
    "summary": "summarising its peers",
    "judge": "as judge",
    "aside": "aside",
    "follow_up": "asked to go on",
    "resample": "asked again",
    "snap": "stopped for its answer",
    "stated": "asked how sure it is",
}


def speaker_text(seat: int, model: str, kind: TurnKind = "answer") -> str:
    doing = f", {KINDS[kind]}" if kind in KINDS else ""
    return one_line(f"Agent {seat + 1} ({short_model(model)}){doing}")


def mark(right: bool | None, score: float | None, bounded: bool) -> str:
    """Empty if there is no score."""
    if right is None:
        return "" if score is None else f"score {score_text(score, bounded)}"
    return "right" if right else "wrong"


def speech_facts(found: Transcript, speech: Speech) -> list[str]:
    """Its mark comes first, and is empty if it has none."""
    turn = speech.turn
    facts = [mark(speech.right, turn.score, found.bounded)]
    if turn.score == 0 and turn.reader_score == 1:
        facts.append("right by our reader")
    if turn.kind in ("answer", "resample", "snap") and found.task.reader != "text":
        facts.append("no answer" if turn.answer is None else f"answer {_short(turn.answer)}")
        if speech.changed and speech.previous:
            facts.append(f"was {_short(speech.previous.answer or 'none')}")
        if speech.adopted:
            facts.append(f"following agent {some([str(seat + 1) for seat in speech.adopted])}")
    if turn.confidence is not None:
        facts.append(f"confidence {turn.confidence:.2f}")
    facts += ["truncated"] * is_cut_off(turn.kind, turn.truncated)
    return facts + ["prompt shortened"] * turn.shortened


def gate_text(found: Transcript) -> str:
    """Empty if no gate was asked."""
    if found.debate.gate_value is None:
        return ""
    said = f"Gate: {found.gate} is {found.debate.gate_value:.3f}"
    if found.debate.route == "gated":
        return f"{said}, above {found.threshold:g}, so the lead's answer stands."
    then = "votes" if found.debate.route == "voted" else "debates"
    return f"{said}, not above {found.threshold:g}, so the panel {then}."


def verdict_text(found: Transcript) -> str:
    debate = found.debate
    turn = next((speech.turn for speech in found.speeches if speech.is_verdict), None)
    if turn is None:
        return "No verdict yet."
    source = f"agent {turn.seat + 1}'s reply in round {turn.round}"
    if debate.answer is not None:
        facts = [
            f"{_short(debate.answer)}, {'agreed by all' if debate.agreed else f'from {source}'}"
        ]
    elif found.task.reader == "text":
        facts = [source]
    else:
        facts = ["no answer", f"the harness got the guess {debate.guess}" if debate.guess else ""]
    facts.append(mark(found.right, debate.score, found.bounded))
    said = f"Verdict: {'; '.join(filter(None, facts))}."
    if debate.gold is not None and not found.right:
        said += f" The gold answer is {_short(debate.gold)}."
    return said


def cost_text(found: Transcript) -> str:
    cost = found.cost
    spent = f"{quantity(cost.tokens)} tokens, {quantity(cost.flops)} FLOPs"
    return f"Charged: {counted(cost.calls, 'call')}, {spent}."


def transcript_text(found: Transcript, thinking: bool = False, prompts: bool = False) -> str:
    blocks = [paragraph(f"{debate_name(found.debate)} in run {found.run}"), quoted(found.question)]
    for round, speeches in found.rounds.items():
        blocks.append(f"Round {round} ".ljust(WIDTH, "─"))
        for speech in speeches:
            who = speaker_text(speech.turn.seat, speech.model, speech.turn.kind)
            facts = ", ".join(filter(None, speech_facts(found, speech)))
            lines = [paragraph(f"{who}: {facts}" if facts else who, "", "  ")]
            if prompts:
                for message in speech.prompt.messages:
                    lines += [
                        f"  Prompt, {one_line(message.role)}:",
                        quoted(message.content, "  ┊ "),
                    ]
            if speech.thinking and thinking:
                lines += ["  Thinking:", quoted(speech.thinking, "  ┊ ")]
            elif speech.thinking:
                lines.append(f"  ({counted(len(speech.thinking.split()), 'word')} of thinking)")
            blocks.append("\n".join([*lines, quoted(speech.prompt.prefill + speech.text)]))
    ending = filter(None, (gate_text(found), verdict_text(found), cost_text(found)))
    return "\n\n".join([*blocks, "\n".join(map(paragraph, ending))])


def quoted(text: str, margin: str = "  │ ") -> str:
    """The margin keeps a reply from passing for our own words."""
    lines = Text(terminal_safe(text.strip("\n").rstrip())).wrap(Console(), WIDTH - len(margin))
    return "\n".join((margin + line.plain).rstrip() for line in lines)


def _short(answer: str) -> str:
    return one_line(answer, _ANSWER_WIDTH)
