"""A sequence fed chosen tokens: thinking, stop strings, limits and pieces."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mad_eval.backends.local.chat import Chat
from mad_eval.backends.local.sequence import Limits, Sequence
from mad_eval.backends.local.transcript import Drawn
from mad_eval.records import Sampling
from tests.backends.local import tiny

TOKENIZER = tiny.tokenizer(tiny.TEMPLATE + "{# </think> #}")
THINKER = Chat("thinker", TOKENIZER, None)
PLAIN = Chat("plain", tiny.tokenizer(), None)


def reply_to(said, chat=THINKER, opened=False, think_tokens=99, max_tokens=99, stop=()):
    """The model says `said` and then ends, each token with its own place as its figure."""
    request = tiny.ask("?", max_tokens, stop=stop)
    limits = Limits(think_tokens, think_tokens + 11 + max_tokens, frozenset([257]))
    sequence = Sequence(request, [0], Sampling(), limits, chat, opened)
    tokens = chat._tokenizer.encode(said) if isinstance(said, str) else said
    for place, token in enumerate([*tokens, 257]):
        if not sequence.done:
            sequence.accept(Drawn(token, place))
    return sequence.result.result()


def test_stop_strings_apply_only_after_the_thinking():
    reply = reply_to("\n\n<think>a\n\nb</think>\n\n4\n\n5", stop=("\n\n",))
    assert (reply.text, reply.thinking, reply.truncated) == ("4", "a\n\nb", False)
    assert (reply.figures.pieces, list(reply.figures.logprob)) == (("4",), [23])


@pytest.mark.parametrize("opened", [True, False])
def test_a_tag_that_the_template_opened_is_closed_by_the_reply(opened):
    reply = reply_to("so 7.</think>The answer is 9", opened=opened)
    assert (reply.text, reply.thinking) == ("The answer is 9", "so 7.")
    assert "".join(reply.figures.pieces) == reply.text


def test_thinking_past_its_budget_is_closed_and_an_answer_follows():
    reply = reply_to("maybe 12It is 9", opened=True, think_tokens=8, max_tokens=8)
    assert (reply.text, reply.thinking, reply.truncated) == ("It is 9", "maybe 12", True)


def test_thinking_does_not_use_up_the_replys_limit():
    reply = reply_to("a long thought</think>12345", opened=True, max_tokens=3)
    assert (reply.text, reply.truncated) == ("123", True)


def test_a_thought_that_a_limit_cuts_off_is_no_answer():
    reply = reply_to("<think>maybe 12" + "." * 99, PLAIN, think_tokens=0, max_tokens=15)
    assert (reply.text, reply.truncated) == ("", True)
    assert reply.thinking.startswith("maybe 12")


def test_tags_count_even_where_they_are_special_tokens():
    tokenizer = tiny.tokenizer(tiny.TEMPLATE + "{# [/THINK] #}")
    tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=True)
    reply = reply_to("[THINK]7[/THINK]9", Chat("special", tokenizer, None))
    assert (reply.text, reply.thinking) == ("9", "7")


@given(st.text("ab \n]é−😀", max_size=20), st.text("ab\n😀", min_size=1, max_size=3))
def test_the_text_ends_before_a_stop_string_and_its_pieces_join_to_it(said, stop):
    reply = reply_to(said, PLAIN, stop=(stop,))
    assert reply.text == said.split(stop)[0] == "".join(reply.figures.pieces)
    assert len(reply.figures.pieces) == len(reply.figures.entropy)
    assert not reply.truncated


@given(st.lists(st.integers(0, 319).filter(lambda token: token != 257), max_size=25))
def test_any_tokens_read_as_the_tokenizer_decodes_them(tokens):
    reply = reply_to(tokens, PLAIN)
    assert reply.text == TOKENIZER.decode(tokens, skip_special_tokens=True)


HARMONY = ["<|channel|>", "<|message|>", "<|fin|>", "<|return|>"]
DECLARED = {"fields": {"reasoning_content": {"open": "<ponder>", "close_pattern": r"</ponder>\s*"}}}
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


def thinker(template, tokens, response_template=None, thinking=None):
    tokenizer = tiny.tokenizer(template)
    tokenizer.add_tokens(tokens, special_tokens=True)
    tokenizer.response_template = response_template
    return Chat("thinker", tokenizer, thinking)


@pytest.mark.parametrize(
    ("opening", "closing", "tokens", "declared"),
    [
        ("<|channel|>analysis<|message|>", FINAL, HARMONY, None),
        ("<|channel>thought\n", "<channel|>", ["<|channel>", "<channel|>"], None),
        ("<ponder>", "</ponder>", ["<ponder>", "</ponder>"], DECLARED),
    ],
)
def test_each_makers_thinking_is_kept_apart_and_can_be_closed(opening, closing, tokens, declared):
    chat = thinker(tiny.TEMPLATE + ("" if declared else f"{{# {opening} #}}"), tokens, declared)

    def reply(said, think_tokens):
        limits = Limits(think_tokens, 200, frozenset())
        request = tiny.ask("?", 99, stop=("\n",))
        sequence = Sequence(request, [0], Sampling(), limits, chat, opened=False)
        for token in chat._tokenizer.encode(said):
            sequence.accept(Drawn(token))
        return sequence.result.result(0)

    whole = reply(f"{opening}Is it 41?\nNo.{closing}<42>\n", 99)
    assert (whole.text, whole.thinking, whole.truncated) == ("<42>", "Is it 41?\nNo.", False)
    assert "".join(whole.figures.pieces) == "<42>"
    cut = reply(f"{opening}Is it 41?42\n", len(chat._tokenizer.encode(f"{opening}Is it 41?")))
    assert (cut.text, cut.thinking, cut.truncated) == ("42", "Is it 41?", True)
    assert chat.thinks
    assert chat.render(tiny.ask("?").prompt, at_once=True).endswith(opening + closing)


@pytest.mark.parametrize("thinking", [None, False, True])
def test_a_model_whose_switch_is_off_by_default_thinks_only_when_it_is_on(thinking):
    template = "{% if enable_thinking %}<|think|>{% endif %}{# <channel|> #}" + tiny.TEMPLATE
    chat = thinker(template, ["<|channel>", "<channel|>"], thinking=thinking)
    assert chat.thinks == bool(thinking)
    assert chat.render(tiny.ask("?").prompt).endswith("thought\n" if thinking else "assistant")


@given(
    st.lists(
        st.sampled_from(["so", " 7", "é", "😀", "\n", ">", "</thought>", "<think>"]), max_size=40
    ),
    st.integers(0, 120),
)
def test_skimming_a_thought_changes_nothing(words, stretch):
    tokens = TOKENIZER.encode("".join(words) + "</think>It is 9")
    sequence = Sequence(
        tiny.ask("?", 999), [0], Sampling(), Limits(999, 2000, frozenset([257])), THINKER, True
    )
    skimmed = sequence.skim(tokens[:stretch])
    for place, token in [*enumerate([*tokens, 257])][skimmed:]:
        sequence.accept(Drawn(token, place))
    whole, reply = (
        reply_to(tokens, opened=True, think_tokens=999, max_tokens=999),
        sequence.result.result(),
    )
    assert (reply.text, reply.thinking, reply.figures) == (
        whole.text,
        whole.thinking,
        whole.figures,
    )
    assert skimmed or "</thought>" in words or not 12 < stretch < len(tokens) - 8
