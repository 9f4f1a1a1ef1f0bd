import csv
import re

from mad_eval.analysis import list_debates, load_run
from mad_eval.tui.screens.debate_page import DebatePage
from mad_eval.tui.widgets.board import board_view
from tests.synthetic import Suite, add_run
from tests.tui.driving import LARGE, driven, using
from tests.tui.stores import GAME, MARKUP


@driven
async def test_rounds_are_stepped_and_each_turn_says_what_changed(store):
    async with using(runs=[store.run("awkward")]) as user:
        for words in ("✗ 8  wrong", "conf. 0.40", "▸ thinking, 5 words", "! truncated"):
            assert words in user.sees
        assert "twelve" not in user.sees
        await user.press("t")
        assert "twelve" in user.sees
        await user.press("right")
        for words in (
            "changed from ✗ 8",
            "following 2",
            "✓ 7 ←2",
            "kept its answer",
            "★ verdict",
        ):
            assert words in user.sees
        await user.click("✗ 8")
        assert "changed from" not in user.sees


@driven
async def test_playing_keeps_back_what_comes_later(store, monkeypatch):
    async with using(LARGE, runs=[store.run("awkward")]) as user:
        monkeypatch.setattr(DebatePage, "SECONDS_A_ROUND", 600)
        await user.press("space")
        assert "I slipped" not in user.sees
        assert "gold 7" not in user.sees
        await user.press("space", "t")
        for later in ("I slipped", "gold 7", "★", "←2"):
            assert later not in user.sees
        monkeypatch.setattr(DebatePage, "SECONDS_A_ROUND", 0.05)
        await user.press("space")
        await user.waits_for("gold 7")
        assert user.app.screen.views[0].round == 2


@driven
async def test_model_text_is_shown_as_text_everywhere(store):
    shown = MARKUP.replace("\x1b", "␛")
    async with using((240, 40), runs=[store.run("awkward")]) as user:
        for keys in (
            (),
            ("r",),
            ("c",),
            ("2", "v"),
            ("escape", "l"),
            ("escape", "right", "1", "p"),
        ):
            await user.press(*keys)
            assert shown in user.sees, keys
            assert "\x1b" not in user.sees
        user.app.follow(store.run("awkward").id)
        await user.waits_for(shown)
        assert "[red]marker" in user.sees


@driven
async def test_a_reply_is_rendered_unless_it_is_code_or_the_raw_text_is_asked_for(store):
    with store.database.writing() as sql:
        sql.execute("UPDATE replies SET text = '# **a** $x^2$' WHERE text LIKE 'Three and%'")
    async with using(runs=[store.run("awkward")]) as user:
        assert "a x²" in user.sees
        await user.press("r")
        assert "# **a** $x^2$" in user.sees
        with store.database.writing() as sql:
            sql.execute("UPDATE tasks SET reader = 'code'")
        await user.press("r", "c", "c")
        assert "# **a** $x^2$" in user.sees


@driven
async def test_the_token_table_follows_the_chosen_line(store):
    async with using(runs=[store.run("awkward")]) as user:
        await user.press("3", "l")
        assert "rambler gave no token probabilities" in user.told
        await user.press("1", "right", "l")
        assert "·slipped:" in user.sees
        assert "0.950" in user.sees
        await user.press("down")
        assert "·slipped:" not in user.sees
        assert "·is" in user.sees


@driven
async def test_filter_and_search_narrow_the_list_together(store):
    listing = list_debates(load_run(store, "debate"))
    flipped = listing.select(["right_to_wrong"])
    both = listing.select(["right_to_wrong"], "D. ")
    assert 0 < len(both) < len(flipped)
    async with using(runs=[store.run("debate")]) as user:
        await user.press("f")
        await user.click("right to wrong")
        await user.press("enter")
        assert f"{len(flipped)} of 90 debates" in user.sees
        await user.find('"d. " PENS')
        assert f"{len(both)} of 90 debates" in user.sees
        await user.press("slash")
        await user.type("nowhere")
        await user.press("enter", "enter", "p", "l", "right")
        assert "No debate matches." in user.sees
        await user.press("escape")
        assert f"{len(flipped)} of 90 debates" in user.sees


@driven
async def test_the_gates_decision_stands_beside_its_threshold(store):
    first, second = store.debates(store.run("gated").id)[:2]
    assert (first.route, second.route) == ("debated", "gated")
    async with using(runs=[store.run("gated")]) as user:
        await user.press("enter")
        assert f"debated: {first.gate_value:.3f} ≤ 0.8" in user.sees
        await user.press("j")
        assert f"gated: {second.gate_value:.3f} > 0.8" in user.sees
        assert "Not asked" in user.sees


@driven
async def test_every_seat_of_a_large_panel_can_be_reached_at_any_size(store):
    add_run(store, "crowd", "mad", Suite("gsm8k", 1), n_agents=12, rounds=5, stop="never")
    async with using(runs=[store.run("crowd")]) as user:
        await user.press("9", "full_stop", "full_stop")
        assert "12 of 12" in user.sees
        for size in ((140, 50), (30, 8), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.press("right")
        await user.press("p")
        assert "round 4" in user.sees


@driven
async def test_a_long_reply_scrolls_and_is_cut_only_in_its_column(store):
    long = "".join(f"step {number}\n" for number in range(2500))
    with store.database.writing() as sql:
        sql.execute("UPDATE replies SET text = ? WHERE text LIKE 'Three and%'", (long,))
    async with using(runs=[store.run("awkward")]) as user:
        assert "2 [red]marker ─" not in user.sees, "a long turn has the full width"
        await user.press("down")
        assert "✗ 8  wrong" not in user.sees
        await user.press("1", "end")
        assert "characters: v shows" in user.sees
        await user.press("v", "end")
        assert "step 2499" in user.sees
        await user.press("escape", "w")
        assert "2 [red]marker ─" in user.sees


@driven
async def test_a_search_opens_on_its_hit_wherever_that_is(store):
    long = "".join(f"step {number}\n" for number in range(2500))
    with store.database.writing() as sql:
        sql.execute("UPDATE replies SET thinking = ? WHERE text LIKE 'I slipped%'", (long,))
    async with using(LARGE, runs=[store.run("awkward")]) as user:
        await user.find('"STEP 2400" three')
        assert "Three and four." in user.sees
        await user.press("n")
        assert user.app.screen.views[0].round == 2
        assert "step 2400" in user.sees


@driven
async def test_subjects_and_filters_combine_and_the_list_is_sorted_and_exported(store, tmp_path):
    subjects = ["mmlu_subject00", "mmlu_subject02"]
    wanted = list_debates(load_run(store, "debate")).select(["wrong"], section=subjects)
    async with using((120, 40), runs=[store.run("debate")]) as user:
        for entry in ("○ wrong  ", *(f"task {name}" for name in subjects)):
            await user.press("f")
            await user.click(entry)
            await user.press("enter")
        assert f"{len(wanted)} of 90 debates" in user.sees
        await user.click("Tokens")
        await user.click("Tokens")
        await user.press("e", "end", "enter", "g")
        await user.enter("gsm8k:700")
        assert "no ended debate gsm8k:700" in user.sees
        await user.enter("gsm8k:7")
        assert "─ gsm8k:7 ─" in user.sees
    [listed] = tmp_path.glob("mad_exports/debates_*.csv")
    tokens = [int(row["tokens"]) for row in csv.DictReader(listed.read_text().splitlines())]
    assert tokens == sorted((line.tally.tokens for line in wanted), reverse=True)


@driven
async def test_the_grid_holds_every_answer_of_five_agents_in_four_rounds(store):
    run = add_run(store, "five", "mad", Suite("gsm8k", 1), n_agents=5, rounds=4, stop="never")
    async with using(runs=[store.run(run)]) as user:
        grid = "\n".join(re.findall(r"(?m)^    \d .*", user.sees))
    answers = [("✗✓"[int(turn.score)], turn.answer) for turn in store.turns(run)]
    assert re.findall(r"([✓✗]) (\d+)", grid) == answers


@driven
async def test_each_answer_of_one_seat_has_a_place_of_its_own(store):
    run = add_run(store, "samples", "mad_majority", Suite("gsm8k", 1))
    with store.database.writing() as sql:
        sql.execute("UPDATE turns SET seat = 0 WHERE run = ? AND seat = 1", (run,))
    async with using((120, 40), runs=[store.run(run)]) as user:
        assert "╭─ 1.2 Lead-8B" in user.sees
        assert "changed from" not in user.sees


@driven
async def test_a_turn_in_the_feed_opens_its_debate(store):
    async with using() as user:
        user.app.follow(store.run("halted").id)
        await user.waits_for("25 of 90 questions")
        await user.press("enter")
        assert "gsm8k:24" in user.sees
        assert "marks are provisional" in user.sees
        assert re.search("Verdict [✓✗]", user.sees)
        assert "Runs › halted  " in user.sees


@driven
async def test_a_debate_is_exported_as_a_page(store, tmp_path):
    async with using(runs=[store.run("awkward")]) as user:
        await user.press("e", "enter")
    [page] = tmp_path.glob("mad_exports/debate_*_sums_0.html")
    assert "I slipped" in page.read_text()


def test_the_board_marks_each_agents_square():
    rows = board_view(GAME, "move", {0: "Ba4", 1: "Bxc6", 2: "Qh8", 3: None}).plain.split("\n")
    assert rows[2].startswith("6  ♟    2♞")
    assert rows[4].startswith("4  1 ")
    assert rows[-2:] == ["3 Qh8 illegal", "4 no answer"]
    shared = board_view(GAME, "square", {0: "a4", 1: "a4"}).plain.split("\n")
    assert shared[4].startswith("4  * ")
    assert board_view("Is 1. e4 good?", "choice", {0: "A"}) is None
