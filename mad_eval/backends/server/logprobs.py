"""Picks the visible reply's tokens out of all that a server lists.

vLLM, SGLang and llama.cpp list every token written: thinking, its tags, and the end token too.
"""

import codecs
import math
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

import msgspec
import numpy as np

from mad_eval.answers.thinking import end_of_thinking
from mad_eval.backends.server.completion import Token
from mad_eval.records import Logprobs

_END_TOKEN = re.compile(r"<[|｜/].*>|<e\w+>")
_BYTES = msgspec.json.Decoder(list[int] | None)


def visible_logprobs(
    tokens: Sequence[Token], visible: str, thought: bool, stop: Sequence[str]
) -> Logprobs | None:
    """`None` if there are no tokens, or the reply's cannot be told from the thinking's."""
    if not visible:
        return Logprobs((), array("f"), array("f"))
    if all(token.logprob is None for token in tokens):
        return None
    pieces = [token.token for token in tokens]
    if not visible.isascii():
        # A character may be split between tokens, whose own text then shows escapes.
        spelt = _BYTES.decode_lines(b"\n".join([token.bytes for token in tokens]))
        if None not in spelt:
            decode = codecs.getincrementaldecoder("utf-8")("replace").decode
            pieces = [decode(bytes(one or ())) for one in spelt]
    if _END_TOKEN.fullmatch(pieces[-1]) and not visible.endswith(pieces[-1]):
        pieces.pop()
    span = _locate("".join(pieces), visible, thought, stop)
    if span is None:
        return None
    start, end = span
    ends = list(accumulate(map(len, pieces)))
    first, last = bisect_right(ends, start), bisect_left(ends, end)
    pieces[last] = pieces[last][: len(pieces[last]) - (ends[last] - end)]
    pieces[first] = pieces[first][start - (ends[first - 1] if first else 0) :]
    while first and not pieces[first - 1]:
        first -= 1
    # `None` becomes NaN.
    values = np.minimum(np.array([token.logprob for token in tokens], dtype=float), 0)
    if (lacking := np.isnan(values)).any():
        # They get a value that leaves the mean probability as it is.
        values[lacking] = math.log(max(np.exp(values[~lacking]).mean(), 1e-30))
    logprobs = array("f", values[first : last + 1].astype(np.float32).tobytes())
    return Logprobs(tuple(pieces[first : last + 1]), logprobs)


def _locate(
    written: str, visible: str, thought: bool, stop: Sequence[str]
) -> tuple[int, int] | None:
    after = end_of_thinking(written)
    unmarked = thought and not after
    start = written.rfind(visible) if unmarked else written.find(visible, after)
    if start >= 0:
        return start, start + len(visible)
    # Some servers spell tokens otherwise than the text, as SentencePiece's spaces are.
    end = min(
        (at for text in stop if (at := written.find(text, after)) > after), default=len(written)
    )
    return None if unmarked or end == after else (after, end)
