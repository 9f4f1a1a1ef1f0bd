"""Reads squares and moves, and the position that a question describes.

An illegal answer is read and counted like any other: a reader that preferred legal ones would
be doing the agents' work.
"""

import functools
import re
from dataclasses import dataclass
from itertools import takewhile

import chess

from mad_eval.answers.statements import (
    ENDING,
    REACH,
    UNSURE,
    Statement,
    VotingReader,
    first_sentence,
    sentences,
)

_FEN = re.compile(
    r"(?:[1-8pnbrqkPNBRQK]{1,8}/){7}[1-8pnbrqkPNBRQK]{1,8} [wb] [-A-HKQa-hkq]{1,4} (?:-|[a-h][36])"
    r"(?: \d{1,4} \d{1,4})?"
)
_MOVE_NUMBER = re.compile(r"\b\d{1,4}\.+")
_ORIGIN = re.compile(r"\b(?:piece|pawn|knight|bishop|rook|queen|king) (?:on|at) ([a-h][1-8])\b")
_SQUARE = re.compile(
    r"(?<![a-z0-9])(?:[kqrbn]?[a-h]?[1-8]?[-x]?)?([a-h][1-8])(?:=?[qrbn])?(?![a-z0-9])",
    re.IGNORECASE,
)
_PIECES = {"king": "K", "queen": "Q", "rook": "R", "bishop": "B", "knight": "N", "pawn": ""}
_FIGURINES = str.maketrans("♔♕♖♗♘♚♛♜♝♞–‑×", "KQRBNKQRBN--x", "♙♟")
_MOVE = re.compile(
    rf"""(?<![A-Za-z0-9])(?:(?P<number>\d{{1,3}})\ ?(?P<dots>\.{{1,3}}|…)\ ?[*`]{{0,2}})?(?:
      (?P<castle>[O0o]-[O0o](?P<long>-[O0o])?)(?!-\d)
    | (?i:castl(?:e|es|ing)\ (?:on\ the\ )?(?P<side>king|queen|short|long)(?:[- ]?side)?)
    | (?i:(?P<piece>{"|".join(_PIECES)})(?:\ (?:on|at|from)\ (?P<origin>[a-h][1-8]))?
        \ (?:to|takes(?:\ on)?|captures(?:\ on)?)\ (?P<target>[a-h][1-8]))
    | (?P<capital>[A-H][1-8])
    | (?P<san>[KQRBNPkqrn]?[a-h]?[1-8]?(?:[-x:]|(?<=[1-8])\ to\ )?[a-h][1-8](?:=?[QRBNqrbn])?)
    )(?![A-Za-z0-9])""",
    re.VERBOSE,
)
_NAMES_A_SQUARE = re.compile(r"\b(?:on|at|from|the|of|to|controls?|attacks?|defends?|and) $")


def board_in(question_text: str) -> chess.Board | None:
    """The position after a question's FEN, its line of moves in SAN or UCI, or both."""
    board = _position(question_text)
    return board.copy() if board else None


@functools.lru_cache(maxsize=256)
def _position(text: str) -> chess.Board | None:
    fen = _FEN.search(text)
    try:
        start = chess.Board(fen[0] if fen else chess.STARTING_FEN, chess960="Chess960" in text)
    except ValueError:
        return None
    for line in text.splitlines():
        moves = _MOVE_NUMBER.sub(" ", line.rpartition(": ")[2]).split()
        board = start.copy()
        try:
            for move in moves:
                board.push(_parse(board, move))
        except ValueError:
            continue
        if moves:
            return board
    return start if fen else None


def _parse(board: chess.Board, move: str) -> chess.Move:
    is_uci = re.fullmatch(r"(?:[a-h][1-8]){2}[qrbn]?", move)
    parsed = board.parse_uci(move) if is_uci else board.parse_san(move)
    if not parsed:
        raise ValueError("null move")
    return parsed


class SquareReader(VotingReader):
    """Where a piece should go. The square that it stands on is never the answer."""

    name = "square"
    asks = "Finish with a line that has `Answer:` and then the one square that you choose."

    def stated(self, statement: Statement, question: str) -> str | None:
        return next(iter(_squares(first_sentence(statement.text), question)), None)

    def implied(self, text: str, question: str) -> str | None:
        for sentence in reversed(sentences(text[-ENDING:])):
            if UNSURE.search(sentence):
                break
            squares = _squares(sentence, question)
            if len(squares) > 4 and not re.search(r"[g-z]{2}", sentence):
                break  # It is copying out the game.
            if squares:
                bold = "".join(sentence.split("**")[1::2])
                goal = re.split(r"\b(?:to|is)\b", sentence, maxsplit=1)[-1]
                return (_squares(bold, question) or _squares(goal, question) or squares)[0]
        return None


def _squares(text: str, question: str) -> list[str]:
    origin = _ORIGIN.findall(question)[-1:]
    return [square for square in map(str.lower, _SQUARE.findall(text)) if square not in origin]


@dataclass(frozen=True, slots=True)
class _Written:
    move: str
    number: int | None
    by_black: bool
    start: int
    end: int
    bold: bool
    continues: bool
    """It comes straight after another move, as part of a line of play."""

    @property
    def opens(self) -> bool:
        """At most a little markup comes before it."""
        return self.start <= 3


class MoveReader(VotingReader):
    """The next move, spelt in SAN without its check sign."""

    name = "move"
    asks = "Finish with a line that has `Answer:` and then your one move in algebraic notation."

    def stated(self, statement: Statement, question: str) -> str | None:
        board = _position(question)
        moves = _moves(first_sentence(_numbers_attached(statement.text)))
        if not moves:
            return None
        move = moves[0]
        recounts = board and not move.opens and 0 < (move.number or 0) < board.fullmove_number
        return None if recounts else _spelling(move.move, board)

    def implied(self, text: str, question: str) -> str | None:
        board = _position(question)
        moves = _moves(text[-ENDING:])
        first = _moves(text[:REACH])
        opening = [move for move in first[:1] if move.opens]
        due = (board.fullmove_number, board.turn == chess.BLACK) if board else None
        numbered = [move for move in moves if (move.number, move.by_black) == due]
        # A move with another number belongs to the game so far, or to a line that might follow.
        free = [move for move in moves if not (move.continues or (due and move.number))]
        if due and len(moves) == 1 and (moves[0].number or 0) > due[0]:
            free = moves  # Alone it follows nothing, so the agent has miscounted.
        line = [*opening, *takewhile(lambda move: move.continues, first[1:])]
        if opening and due and any(move.number and move.number < due[0] for move in line):
            opening, free = [], [move for move in free if move.start > line[-1].end]
        chosen = [move for move in numbered + free if move.bold] or numbered or opening
        if not chosen:
            last = (sentences(_numbers_attached(text[-ENDING:])) or [""])[-1]
            if not free or UNSURE.search(last):
                return None
            chosen = [move for move in _moves(last) if move.number is None][:1] or free
        return _spelling(chosen[-1].move, board)


def _numbers_attached(text: str) -> str:
    """So that the dot of `6. Nc3` ends no sentence."""
    return _MOVE.sub(lambda move: move[0].replace(". ", "."), text)


def _moves(text: str) -> list[_Written]:
    text = text.translate(_FIGURINES)
    moves: list[_Written] = []
    for match in _MOVE.finditer(text):
        before = text[: match.start()]
        if match["castle"] or match["side"]:
            is_long = match["long"] or (match["side"] or "").lower() in ("queen", "long")
            move = "O-O-O" if is_long else "O-O"
        elif match["piece"]:
            move = _PIECES[match["piece"].lower()]
            move += ((match["origin"] or "") + match["target"]).lower()
        elif len(match[0]) == 2 and _NAMES_A_SQUARE.search(before[-12:]):
            continue
        else:
            move = re.sub(r"^P|[-:]| to ", "", match["san"] or match["capital"].lower())
            move = move.capitalize() if move[0] in "kqrn" else move
        number = int(match["number"]) if match["number"] else None
        by_black = match["dots"] not in (None, ".")
        bold = (before + match[0]).count("**") % 2 == 1
        continues = bool(moves) and not before[moves[-1].end :].strip(" +#!?")
        moves.append(_Written(move, number, by_black, *match.span(), bold, continues))
    return moves


def _spelling(move: str, board: chess.Board | None) -> str:
    if board is None:
        return move
    try:
        return board.san(_parse(board, move)).rstrip("+#")
    except ValueError:
        return move.replace("x", "")


def legal_move(answer: str | None, board: chess.Board) -> chess.Move | None:
    """The move that an answer from `MoveReader` stands for, if the position allows it."""
    try:
        return _parse(board, answer) if answer else None
    except ValueError:
        return None
