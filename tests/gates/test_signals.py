import math
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mad_eval.answers import READERS
from mad_eval.cost import Cost
from mad_eval.gates import SIGNAL_GATES, fitted, signals
from mad_eval.records import Logprobs, Prompt, Reply, Turn

NUMBER = READERS["number"]()


def turn(tokens):
    """From (piece, probability) pairs."""
    pieces, chances = tuple(piece for piece, _ in tokens), [chance for _, chance in tokens]
    surprise = array("f", [-math.log(chance) for chance in chances])
    figures = Logprobs(pieces, array("f", map(math.log, chances)), None, surprise, surprise)
    reply = Reply("".join(pieces), figures=figures)
    answer, mean = NUMBER.read(reply.text, ""), sum(chances) / max(len(chances), 1)
    return Turn(0, 0, 1, "answer", Prompt(()), reply, "", True, Cost(), answer, mean)


def evidence(tokens, **probes):
    taken = {name: [turn([(text, 1)]) for text in texts] for name, texts in probes.items()}
    return signals.Evidence(turn(tokens), taken, NUMBER)


def test_one_unsure_stretch_hides_in_the_mean_and_not_in_the_window():
    sure = [(" so", 1.0)] * 200
    found = evidence([*sure, *[(" um", 0.3)] * signals.WINDOW, *sure])
    assert signals.mean_prob(found) > 0.95
    assert signals.window(found) == pytest.approx(0.3)


def test_the_answers_own_tokens_are_found_through_a_thousands_comma():
    tokens = [("1200", 0.1), (" first. Answer:", 0.2), (" 1", 0.5), (",", 1.0), ("200", 0.8)]
    assert signals.answer_prob(evidence([*tokens, (".", 0.3)])) == pytest.approx(0.4)


def test_an_options_probability_is_read_where_the_forced_answer_first_spells_it():
    def value(*tokens):
        found = signals.Evidence(turn([("7", 1)]), {"at_once": [turn(tokens)]}, NUMBER)
        return signals.option_prob(found)

    assert value(("7", 0.6), (" is", 1), (" 7", 1)) == pytest.approx(0.6)
    assert value(("8", 0.6)) == pytest.approx(0.2)


def test_content_is_numbers_or_else_names():
    assert signals.content_prob(evidence([("Ann", 0.1), (" has", 0.2), (" 7", 0.6)])) == (
        pytest.approx(0.6)
    )
    assert signals.content_prob(evidence([("Ann", 0.3), (" has", 0.2)])) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("said", "value"),
    [(" 95%.", 0.95), ("0.7", 0.7), ("0.5%", 0.005), ("1", 0.01), ("110 %", 1), ("Very", 0)],
)
def test_a_stated_chance_is_read_as_people_mean_it(said, value):
    assert signals.stated(evidence([("7", 1)], stated=[said])) == pytest.approx(value)


def test_consistency_ranks_any_repeated_answer_above_any_other():
    again = signals.confirmed("resample", evidence([("7", 0.01)], resample=["so 7.0"]))
    changed = signals.confirmed("resample", evidence([("7", 1.0)], resample=["8"]))
    silent = signals.confirmed("resample", evidence([("Unsure", 1.0)], resample=["Unsure"]))
    assert again > 0.8 > 0.2 >= changed == silent


def test_a_fitted_gate_is_the_logistic_of_its_parts():
    gate = fitted({"bias": -1, "mean_prob": 2, "resample": 3})
    assert gate.probes == ("resample",)
    assert gate.signal(evidence([("7", 0.5)], resample=["7"])) == pytest.approx(
        1 / (1 + math.e**-3)
    )
    assert gate.signal(evidence([("7", 0.5)])) is None
    assert fitted({"bias": -1e9}).signal(evidence([])) == 0


@given(st.lists(st.tuples(st.text("A7,. \\{", max_size=4), st.floats(1e-6, 1))), st.text())
def test_every_gate_gives_a_share_for_any_reply(tokens, said):
    probes = {name for gate in SIGNAL_GATES.values() for name in gate.probes}
    found = evidence(tokens, **{name: [said] for name in probes})
    for gate in SIGNAL_GATES.values():
        assert 0 <= gate.signal(found) <= 1 + 1e-6
