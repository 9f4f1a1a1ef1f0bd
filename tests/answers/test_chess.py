import random

import chess
import pytest

from mad_eval.answers import READERS
from mad_eval.answers.chess import board_in, legal_move

GAME = "1. e4 e5 2. Bc4 Nc6 3. Nh3 Nf6 4. d3 d5"
MOVE_QUESTION = f"You are White.\n{GAME}\nWhat is your best choice for move 5?"
SQUARE_QUESTION = "These moves were played.\ng2g3 f7f5\nWhere can the piece on f1 move?"


@pytest.mark.parametrize(
    ("move", "replies"),
    [
        ("Nc3", ["Nc3", "b1c3", "Nb1-c3", "5.Nc3!?", "Answer: 5. Nc3", "nc3", "♘c3", "Nbc3+"]),
        ("Nc3", ["I would play knight to c3.", "Answer: b1 to c3", r"\boxed{\text{Nc3}}"]),
        ("Nc3", ["5. Nc3 dxc4 6. dxc4 Qxd1+", "After 4...d5 I like **Nc3**, then Bg5."]),
        ("Nc3", ["Agent 1 plays exd5. I prefer 5. Nc3, and if 5...d4 then 6. Ne2."]),
        ("Nc3", ["The pawn on d5 is loose. Play Nc3 to press on d5."]),
        ("Nc3", ["1. e4 e5 2. Bc4 Nc6 was a quiet start. Now Nc3."]),
        ("Nc3", ["Answer: My choice for move 5 is 6. Nc3.", "It is 6. Nc3. That is legal."]),
        ("Nc3", ["Answer: I choose 6. Nc3, since Bg5 would hang a piece."]),
        (None, ["Answer: I began with 2. Bc4.", "I am unsure about 6. Nc3"]),
        ("O-O", ["0-0", "O-O!", "5. O–O", "e1g1", "I castle kingside.", "Answer: o-o"]),
        ("exd5", ["exd5", "e4d5", "ed5", "Answer: e4xd5"]),
        ("Bxd5", ["Bd5", "Bishop takes d5", "Answer: B:d5"]),
        ("b4", ["b4", "5. B4 a5 6. b5", "Answer: b2-b4", "pawn to b4"]),
        (None, ["I am unsure.", "The bishop on c4 is attacked.", "e4 e5 2. Bc4 Nc6", "1-0", ""]),
    ],
)
def test_spellings_of_a_move_are_one_vote(move, replies):
    reader = READERS["move"]()
    found = {reply: reader.read(reply, MOVE_QUESTION) for reply in replies}
    assert found == dict.fromkeys(replies, move)


def test_an_illegal_move_is_not_exchanged_for_a_legal_one_nearby():
    answer = READERS["move"]().read("Nc3 is dull. Answer: Qxh7#", MOVE_QUESTION)
    assert answer == "Qh7"
    assert legal_move(answer, board_in(MOVE_QUESTION)) is None


@pytest.mark.parametrize(
    ("square", "replies"),
    [
        ("g2", ["g2", "G2", "(g2)", "f1g2", "Bg2", "f1-g2", "Answer: f1 to g2", "Answer: **g2**."]),
        ("g2", ["As g3 is played, the bishop on f1 can go to g2.", "Not h3.\nAnswer: g2"]),
        ("a8", ["Answer: a8"]),
        (None, ["I am unsure.", "The piece on f1 is a bishop.", "Answer: f1", "i9", "g22"]),
    ],
)
def test_spellings_of_a_square_are_one_vote(square, replies):
    reader = READERS["square"]()
    found = {reply: reader.read(reply, SQUARE_QUESTION) for reply in replies}
    assert found == dict.fromkeys(replies, square)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_game_and_its_legal_moves_are_read_back(seed):
    rng = random.Random(seed)
    start = chess.Board.from_chess960_pos(seed * 97) if seed % 2 else chess.Board()
    board = start.copy()
    while board.ply() < 40 * seed + 1 and not board.is_game_over():
        board.push(rng.choice(list(board.legal_moves)))
    heading = f"Chess960 from {start.fen()}\n" if board.chess960 else ""
    for line in (start.variation_san(board.move_stack), " ".join(map(str, board.move_stack))):
        question = f"{heading}Moves: {line}\nWhat now?"
        assert board_in(question).fen() == board.fen()
    for move in board.legal_moves:
        answers = {READERS["move"]().read(text, question) for text in (board.san(move), str(move))}
        assert [legal_move(answer, board) for answer in answers] == [move]


def test_other_questions_have_no_board():
    assert board_in("What is 3+4?\n1. Add them.") is None
    assert board_in("1. e4 e4") is None


def test_changing_a_board_does_not_change_the_next():
    board_in(MOVE_QUESTION).clear()
    assert len(board_in(MOVE_QUESTION).piece_map()) == 32
