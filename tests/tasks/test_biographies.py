import asyncio
import json
from collections import Counter

import pytest

from mad_eval.errors import MadError
from mad_eval.tasks.biographies import judge_for, pooled
from mad_eval.tasks.biographies.agreement import Agreement
from mad_eval.tasks.biographies.judges import PASSAGE_WORDS, passage
from mad_eval.tasks.biographies.people import Person, read_people
from tests.scripted import Scripted
from tests.tasks.loading import load

FACTS = (
    "Grace Hopper was born in New York City.",
    "She served in the United States Navy.",
    "She earned a doctorate in mathematics from Yale.",
)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")

    def save(people):
        (tmp_path / "people.json").write_text(
            people if isinstance(people, str) else json.dumps(people)
        )
        return tmp_path / "people.json"

    yield save
    judge_for.cache_clear()


@pytest.fixture
def judged(saved, monkeypatch):
    """The task, and its judge, who agrees about the Navy and denies New York."""

    def rule(request):
        statement = request.prompt.messages[0].content.partition("statement.")[2]
        return "**Yes**." if "Navy" in statement else "No" if "York" in statement else "Hm"

    backends = Scripted(referee=rule)
    monkeypatch.setattr("mad_eval.tasks.biographies.judges.Backends", lambda: backends)
    path = saved({"Grace Hopper": FACTS})
    return load("mad_biographies", biographies=str(path), bio_judge="referee"), backends


def test_an_uncertain_fact_lowers_coverage_and_not_the_score(judged):
    task, backends = judged
    scores = task.process_results(task.eval_docs[0], ["<think>secret</think>* An admiral"])
    assert scores == {"acc": 0.5, "coverage": 2 / 3, "paper_score": (1, 2)}
    assert "about Grace Hopper.\n- An admiral\n" in backends.shown("referee")
    assert "secret" not in backends.shown("referee")


def test_a_later_run_asks_a_judge_again_only_if_its_weights_may_differ(judged, saved, monkeypatch):
    task, backends = judged
    first = task.process_results(task.eval_docs[0], ["An admiral"])
    path = str(saved({"Grace Hopper": FACTS}))
    again = load("mad_biographies", biographies=path, bio_judge="referee")
    assert again.process_results(again.eval_docs[0], ["An admiral"]) == first
    assert len(backends.requests) == len(FACTS)
    again.process_results(again.eval_docs[0], ["A sailor"])
    assert len(backends.requests) == 2 * len(FACTS)
    served = Scripted({"verified": False}, referee="Yes")
    monkeypatch.setattr("mad_eval.tasks.biographies.judges.Backends", lambda: served)
    task = load("mad_biographies", biographies=path, bio_judge="referee")
    assert task.process_results(task.eval_docs[0], ["An admiral"])["acc"] == 1


def test_saying_nothing_scores_nothing(judged):
    task, backends = judged
    scores = task.process_results(task.eval_docs[0], ["Biography:\n- \n"])
    assert scores == {"acc": 0, "coverage": 0, "paper_score": (0, 0)}
    assert not backends.requests


def test_an_agent_can_judge_inside_a_running_event_loop(judged):
    task, _ = judged

    async def notebook():
        return task.process_results(task.eval_docs[0], ["An admiral"])

    assert asyncio.run(notebook())["acc"] == 0.5


def test_the_papers_score_pools_facts_over_people():
    assert pooled([(1, 1), (0, 3), (0, 0)]) == 0.25
    assert pooled([(0, 0)]) == 0


def test_the_prompt_holds_no_reference_fact(judged):
    task, _ = judged
    prompt = task.doc_to_text(task.eval_docs[0])
    assert "Grace Hopper" in prompt and "Navy" not in prompt


@pytest.mark.real
def test_the_nli_judge_tells_a_true_biography_from_a_false_one(saved):
    task = load("mad_biographies", biographies=str(saved({"Grace Hopper": FACTS})))
    true = "- Born in New York City\n- Rear admiral in the US Navy </s>\n- PhD in mathematics, Yale"
    false = "- Born in Paris\n- Never served in any navy\n- Never earned a doctorate"
    scores = [task.process_results(task.eval_docs[0], [reply]) for reply in (true, false)]
    assert [(row["acc"], row["coverage"]) for row in scores] == [(1, 1), (0, 1)]


def test_the_nli_judge_reads_the_nearest_lines_of_a_long_text():
    lines = [f"Filler sentence number {number} of many" for number in range(200)]
    lines[150] = "She joined the Navy in 1943"
    lines[20] = "Moved to the United States"
    assert passage(lines, FACTS[1]) == f"{lines[20]}. {lines[150]}."
    assert passage(lines, FACTS[2]) == ""
    assert len(passage(lines, " ".join(lines)).split()) <= PASSAGE_WORDS


def test_a_model_that_is_no_judge_is_refused_as_the_task_loads(saved, tmp_path):
    path = str(saved({"Grace Hopper": FACTS}))
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(MadError, match="not an NLI model"):
        load("mad_biographies", biographies=path, bio_nli=str(tmp_path))
    with pytest.raises(MadError, match="could not load this judge"):
        load("mad_biographies", biographies=path, bio_nli=str(tmp_path / "a" / "b"))


def test_a_judges_password_is_refused_without_being_shown(saved):
    path = str(saved({"Grace Hopper": FACTS}))
    with pytest.raises(MadError, match=r"bio_judge.*no password") as refusal:
        load("mad_biographies", biographies=path, bio_judge="m@http://me:hunter2@127.0.0.1/v1")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "people",
    [
        {"Grace Hopper": FACTS},
        {" Grace  Hopper (admiral)": "\r\n\r\nSummary:\r\n- " + "\r\n• ".join(FACTS) + " \r\n"},
        {"Grace Hopper": [f"{number}. {fact}" for number, fact in enumerate(FACTS, 1)]},
        {"**Grace Hopper**": [f"<li>{fact}</li>&nbsp;" for fact in FACTS]},
        [{"name": "Grace Hopper", "facts": FACTS, "born": 1906}],
        {"name": "Grace Hopper", "facts": FACTS},
        {"Name": "Grace Hopper", "Facts": ["# Career", *FACTS, "##Later"], "born": 1906},
    ],
)
def test_facts_are_the_same_however_they_are_listed(saved, people):
    assert read_people(saved(people)) == [Person("Grace Hopper", FACTS)]


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ({}, "holds no people"),
        ({"Ada": ""}, "'Ada' has no facts"),
        ({"Ada": [1815]}, "'Ada' has no facts"),
        ({"name": "Ada"}, "'Ada' has no facts"),
        (["Ada"], "entry 1 has no name"),
        ('{"Ada": "x", "Ada": "y"}', "'Ada' is there twice"),
    ],
)
def test_a_bad_file_of_people_is_refused(saved, people, message):
    with pytest.raises(MadError, match=message):
        read_people(saved(people))


def test_a_fact_may_begin_with_a_number_sign(saved):
    [person] = read_people(saved({"Ada": ["#1 in her class", "- #MeToo made her speak"]}))
    assert person.facts == ("#1 in her class", "#MeToo made her speak")


def test_the_papers_file_is_read_whole(shared):
    people = read_people(shared / "biographies/article.json")
    assert (len(people), sum(len(person.facts) for person in people)) == (524, 4576)


def test_agreement_is_corrected_for_chance():
    counts = {
        ("supported", "agreed"): 20,
        ("supported", "uncertain"): 5,
        ("partially_supported", "agreed"): 10,
        ("not_supported", "contradicted"): 15,
    }
    agreement = Agreement(Counter(counts))
    assert (agreement.accuracy, agreement.kappa) == pytest.approx((0.7, 0.4))
