import asyncio
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from mad_eval.backends.server.completion import Body, Completion, Token
from mad_eval.backends.server.dialect import Dialect
from mad_eval.backends.server.logprobs import visible_logprobs
from mad_eval.backends.server.reading import charged, read_reply
from mad_eval.config import Agent
from mad_eval.records import Sampling
from tests.backends.server.asking import ask, connect, request
from tests.scripted_server import THOUGHT

THINKING = ["reasoning", "reasoning_content", "tags", "opened", "hidden"]


def test_a_reply_has_its_text_counts_and_the_probabilities_of_its_own_tokens(server):
    server.say = lambda body: "It is 7."
    reply = ask(connect(server))
    assert (reply.text, reply.truncated) == ("It is 7.", False)
    assert (reply.tokens_read, reply.tokens_written, reply.tokens_computed) == (6, 5, None)
    assert reply.figures.pieces == ("It", " is", " 7", ".")
    assert min(reply.figures.logprob) > -1, "the end token's -3 is left out"


def test_what_a_server_does_not_give_is_unknown(server):
    server.logprobs = server.usage = False
    reply = ask(connect(server))
    assert (reply.figures, reply.tokens_read, reply.tokens_written) == (None, None, None)


def test_cached_tokens_are_read_but_not_computed():
    usage = {"prompt_tokens": 50, "completion_tokens": 5}
    usage["prompt_tokens_details"] = {"cached_tokens": 32}
    completion = Completion()
    completion.add(
        Body.read(
            json.dumps(
                {"choices": [{"message": {"content": "4"}, "logprobs": None}], "usage": usage}
            )
        )
    )
    dialect = Dialect(Agent(model="m"), "other")
    assert (
        charged(read_reply(completion, request(), dialect), [completion.usage]).tokens_computed
        == 23
    )


def test_only_a_greedy_reply_has_its_probabilities_after_sampling(server):
    backend = connect(server)
    greedy = ask(backend).figures
    assert greedy.sampled_logprob == greedy.logprob
    assert ask(backend, sampling=Sampling(0.7)).figures.sampled_logprob is None


def test_half_a_character_is_replaced_and_whole_ones_are_kept():
    said = json.dumps({"choices": [{"message": {"content": "😀 \\ud83d \ud83d"}}]})
    assert Body.read(said).choices[0].said.text == "😀 \\ud83d \ufffd"


def test_the_token_limit_marks_a_reply_truncated(server):
    reply = ask(connect(server), max_tokens=3)
    assert (reply.text, reply.truncated) == ("The products come", True)


def test_stop_strings_beyond_the_four_that_are_sent_still_apply(server):
    server.say = lambda body: "Seven. Question: what next"
    reply = ask(connect(server), stop=("a1", "a2", "a3", "a4", "tion:"))
    assert len(server.requests[-1]["stop"]) == 4
    assert reply.text == "".join(reply.figures.pieces) == "Seven. Ques"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("place", THINKING)
def test_thinking_is_neither_cut_by_stop_strings_nor_shown_nor_measured(server, place, streamed):
    server.thinking, server.say, server.delay = place, lambda body: "4\n\nMore", 0.1 * streamed
    backend, shown = connect(server), []
    on_text = shown.append if streamed else None
    reply = ask(backend, max_tokens=5, think_tokens=50, stop=("\n\n",), on_text=on_text)
    assert backend.info.thinks
    assert (reply.text, reply.truncated) == ("4", False)
    assert reply.thinking == ("" if place == "hidden" else THOUGHT)
    assert reply.figures.pieces == ("4",)
    assert reply.figures.logprob[0] > -1
    assert set(shown) <= {"", "4"}


@pytest.mark.parametrize("place", THINKING)
def test_thinking_that_runs_out_of_tokens_gives_no_answer(server, place):
    server.thinking = place
    reply = ask(connect(server), max_tokens=2, think_tokens=5)
    assert (reply.text, reply.truncated, reply.figures.pieces) == ("", True, ())


@pytest.mark.parametrize("this_time", ["reasoning", "hidden", None])
def test_the_visible_reply_cannot_spend_what_thinking_left(server, this_time):
    server.thinking = "reasoning"
    backend, server.thinking = connect(server), this_time
    reply = ask(backend, max_tokens=3, think_tokens=100)
    assert (reply.text, reply.truncated) == ("The products come", True)


def test_a_model_that_first_thinks_midway_is_asked_again_with_room(server):
    backend = connect(server)
    server.thinking, server.say = "tags", lambda body: "4"
    assert not backend.info.thinks
    assert ask(backend, max_tokens=20, think_tokens=50, stop=("\n\n",)).text == "4"


def test_a_streamed_reply_grows_and_ends_as_the_plain_one_does(server):
    backend, shown = connect(server), []
    plain = ask(backend)
    streamed = ask(backend, on_text=shown.append)
    assert replace(streamed, seconds=0) == replace(plain, seconds=0)
    assert shown[0] != shown[-1] == plain.text
    assert all(plain.text.startswith(text) for text in shown)


def test_a_prefill_is_asked_for_and_left_out_of_the_text(server):
    server.say = lambda body: "The answer is (B)"
    reply = ask(connect(server), "Which?", prefill="The answer is")
    (message,) = server.requests[-1]["messages"]
    assert message["role"] == "user"
    assert message["content"].startswith("Which?")
    assert message["content"].endswith("The answer is")
    assert reply.text == "".join(reply.figures.pieces) == " (B)"


def test_a_backend_is_made_inside_a_running_loop_and_used_from_others(server):
    async def in_a_notebook():
        return connect(server)

    backend = asyncio.run(in_a_notebook())
    assert ask(backend).text == ask(backend).text != ""


@given(
    thought=st.text("ab é日\n", max_size=12),
    visible=st.text("ab é日\n", min_size=1, max_size=12),
    width=st.integers(1, 4),
)
def test_figures_cover_the_visible_text_however_tokens_split_its_bytes(thought, visible, width):
    def tokens(text, logprob):
        data = text.encode()
        parts = [data[at : at + width] for at in range(0, len(data), width)]
        return [
            Token(part.decode(errors="backslashreplace"), logprob, Raw(json.dumps([*part])))
            for part in parts
        ]

    listed = tokens(f"<think>{thought}</think>", -9) + tokens(visible, -1) + tokens("<|end|>", -9)
    figures = visible_logprobs(listed, visible, True, ())
    assert "".join(figures.pieces) == visible
    assert list(figures.logprob) == [-1] * len(tokens(visible, -1))


def test_tokens_spelt_otherwise_than_the_text_are_used_unless_thinking_may_be_among_them():
    listed = [Token(piece, -1) for piece in ("▁It", "▁is", "</s>")]
    assert visible_logprobs(listed, "It is", False, ()).pieces == ("▁It", "▁is")
    assert visible_logprobs(listed, "It is", True, ()) is None
