"""A few rows times a block of keys or values, for CPUs with only 16 vector registers.

`lanes.dot` fills them with one row's sums, so each row would unpack the block anew. Here the rows
share a strip of the lanes at a time. The sums are `dot`'s to the bit, as their order is the same.
Numba's cache does not watch this file either.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mad_eval.backends.local.cpu.lanes import LANES, Code, primitive

_STRIPS = {1: 64, 2: 32, 3: 16, 4: 16, 5: 16, 6: 16}
"""For a number of rows, the lanes whose sums fit in the registers beside their operands."""
MOST_ROWS = max(_STRIPS)
_REGISTER, _LINE = 8, 16
"""In words."""
_FLOAT, _INT, _INDEX = ir.FloatType(), ir.IntType(32), cgutils.intp_t
_FLOATS, _INTS = ir.VectorType(_FLOAT, _REGISTER), ir.VectorType(_INT, _REGISTER)
_AT = types.intp


@primitive(types.none, None, _AT, None, _AT, _AT, _AT, None, _AT, _AT, _AT)
def add_product(
    code: Code,
    sums: Any,
    at: Any,
    x: Any,
    start: Any,
    stride: Any,
    rows: Any,
    pool: Any,
    block: Any,
    words: Any,
    ahead: Any,
) -> None:
    """Add to the lanes at `sums[at]` the product of `x[start:]` and the block at `pool[block]`.

    `sums` and `x` are float32, and each further row lies `stride` further on in both. The block has
    `words` words for each lane. As much again is fetched from `pool[ahead]`.
    """
    b = code.b
    done = b.append_basic_block()
    cases = b.switch(rows, done)
    for count, strip in _STRIPS.items():
        cases.add_case(_INDEX(count), case := b.append_basic_block())
        b.position_at_end(case)
        offsets = [b.mul(stride, _INDEX(row)) for row in range(count)]
        targets = [b.gep(sums, [b.add(at, offset)]) for offset in offsets]
        inputs = [b.gep(x, [b.add(start, offset)]) for offset in offsets]
        now, later = (code.pointer(pool, index, _INT) for index in (block, ahead))
        with cgutils.for_range(b, _INDEX(LANES // strip)) as part:
            first = b.mul(part.index, _INDEX(strip))
            own = [b.gep(target, [first]) for target in targets]
            coming = b.gep(later, [b.mul(first, words)])
            is_float = pool.type.pointee == _FLOAT
            _strip(code, own, inputs, b.gep(now, [first]), words, coming, strip, is_float)
        b.branch(done)
    b.position_at_end(done)


def _strip(
    code: Code,
    targets: list[Any],
    inputs: list[Any],
    block: Any,
    words: Any,
    ahead: Any,
    lanes: int,
    is_float: bool,
) -> None:
    b = code.b
    columns = [_INDEX(lane) for lane in range(0, lanes, _REGISTER)]
    places = [[code.pointer(target, column, _FLOATS) for column in columns] for target in targets]
    sums = [[cgutils.alloca_once_value(b, b.load(p, align=4)) for p in row] for row in places]
    pack = 1 if is_float else 2
    with cgutils.for_range(b, words) as word:
        for line in range(0, lanes, _LINE):
            code.fetch(b.gep(ahead, [b.add(b.mul(word.index, _INDEX(lanes)), _INDEX(line))]))
        here = b.gep(block, [b.mul(word.index, _INDEX(LANES))])
        for half in range(pack):
            # Or LLVM keeps the words for the second half, and spills the sums to make room.
            b.fence("seq_cst", "singlethread")
            k = b.add(b.mul(word.index, _INDEX(pack)), _INDEX(half))
            if is_float:
                many = [code.read(here, column, _FLOATS) for column in columns]
            else:
                many = [code.unpack(code.read(here, column, _INTS), half) for column in columns]
            for row, own in zip(inputs, sums, strict=True):
                one = code.splat(code.read(row, k, _FLOAT), _REGISTER)
                for floats, total in zip(many, own, strict=True):
                    b.store(code.fma(one, floats, b.load(total)), total)
    for row, own in zip(places, sums, strict=True):
        for place, total in zip(row, own, strict=True):
            b.store(b.load(total), place, align=4)
