"""Vectors of 64 floats for Numba kernels. LLVM maps them onto the registers that the CPU has.

Arrays are flat, and hold float32, or bfloat16 as uint16. Numba's cache does not watch this file:
after changing it, delete `__pycache__`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from mad_eval.backends.local.cpu import LANES

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
WIDE = "+avx512f" in _FEATURES
"""Whether the registers hold four such vectors or more. AVX2's hold only one and its operands."""
VNNI = "+avx512vnni" in _FEATURES
"""Whether one instruction multiplies a word's four bytes and adds them to an int32."""
_FLOAT, _INT, _SHORT = ir.FloatType(), ir.IntType(32), ir.IntType(16)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
kernel: Any = njit(**_OPTIONS, fastmath={"reassoc", "contract", "nsz"})
parallel_kernel: Any = njit(**_OPTIONS, parallel=True)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


class Code:
    """An LLVM builder with a few words more."""

    def __init__(self, builder: Any) -> None:
        self.b = builder

    def call(self, name: str, result: Any, *args: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.b.module, kind, f"llvm.{name}")
        return self.b.call(function, args, **options)

    def read(self, array: Any, index: Any, kind: Any) -> Any:
        return self.b.load(self.pointer(array, index, kind), align=2)

    def pointer(self, array: Any, index: Any, kind: Any) -> Any:
        return self.b.bitcast(self.b.gep(array, [index]), kind.as_pointer())

    def shuffle(self, a: Any, b: Any, order: Any) -> Any:
        return self.b.shuffle_vector(a, b, ir.VectorType(_INT, len(order))(list(order)))

    def by_register(self, size: int, emit: Callable[..., Any], *vectors: Any) -> Any:
        """Apply `emit` to each run of `size` lanes, for an instruction of that fixed width."""
        runs = (range(start, start + size) for start in range(0, LANES, size))
        parts = [emit(*(self.shuffle(whole, whole, run) for whole in vectors)) for run in runs]
        while len(parts) > 1:
            both = range(2 * LANES // len(parts))
            parts = [self.shuffle(parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)]
        return parts[0]

    def multiply_pairs(self, element: Any, *words: Any) -> Any:
        """Multiply two vectors' int16 or bytes, and add neighbouring products."""
        name = "x86.avx2.pmadd.wd" if element == _SHORT else "x86.avx2.pmadd.ub.sw"
        count = 256 // element.width
        given = ir.VectorType(element, count)
        result = ir.VectorType(ir.IntType(2 * element.width), count // 2)

        def emit(*parts: Any) -> Any:
            product = self.call(name, result, *(self.b.bitcast(part, given) for part in parts))
            return self.b.bitcast(product, parts[0].type)

        return self.by_register(8, emit, *words)

    def add_bytes(self, *sums_and_words: Any) -> Any:
        """Multiply two vectors' bytes, and add each word's four products to its sum."""
        name = "x86.avx512.vpdpbusd.512"
        return self.by_register(16, lambda *p: self.call(name, p[0].type, *p), *sums_and_words)

    def splat(self, value: Any, lanes: int = LANES) -> Any:
        one = self.b.insert_element(ir.VectorType(value.type, 1)(None), value, _INT(0))
        return self.shuffle(one, one, [0] * lanes)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.call(f"fmuladd.v{a.type.count}f32", a.type, a, b, c)

    def unpack(self, words: Any, half: int) -> Any:
        """The first or second bfloat16 of each word, as float32."""
        b, ints = self.b, words.type
        bits = b.and_(words, ints(-0x10000)) if half else b.shl(words, ints(16))
        return b.bitcast(bits, ir.VectorType(_FLOAT, ints.count))

    def fetch(self, address: Any) -> None:
        line = self.b.bitcast(address, ir.IntType(8).as_pointer())
        self.call("prefetch.p0", ir.VoidType(), line, _INT(0), _INT(2), _INT(1))

    def load(self, array: Any, index: Any, floats: Any) -> Any:
        if array.type.pointee == _FLOAT:
            return self.read(array, index, floats)
        ints = _like(floats, _INT)
        bits = self.b.zext(self.read(array, index, _like(floats, _SHORT)), ints)
        return self.b.bitcast(self.b.shl(bits, ints(16)), floats)

    def store(self, array: Any, index: Any, value: Any) -> None:
        b = self.b
        if array.type.pointee != _FLOAT:
            # Round to the nearest, and to even on a tie, as torch does.
            ints = _like(value.type, _INT)
            bits = b.bitcast(value, ints)
            half = b.add(b.and_(b.lshr(bits, ints(16)), ints(1)), ints(0x7FFF))
            value = b.trunc(b.lshr(b.add(bits, half), ints(16)), _like(ints, _SHORT))
        b.store(value, self.pointer(array, index, value.type), align=2)


def _like(shape: Any, element: Any) -> Any:
    return ir.VectorType(element, LANES) if isinstance(shape, ir.VectorType) else element


def primitive(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(code, *arguments)`. Kind `None` is an array's pointer."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.make_array(given)(context, builder, value).data
                if kind is None
                else context.cast(builder, value, given, kind)
                for kind, given, value in zip(
                    kinds, signature.args[0], cgutils.unpack_tuple(builder, args[0]), strict=True
                )
            ]
            return emit(Code(builder), *values) or context.get_dummy_value()

        def typer(typing_context: Any, *args: Any) -> Any:
            return result(types.StarArgTuple.from_types(args)), generate

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return decorate


@primitive(_lanes, types.float32)
def splat(code: Code, value: Any) -> Any:
    return code.splat(value)


@primitive(_lanes, None, types.intp)
def load(code: Code, array: Any, index: Any) -> Any:
    return code.load(array, index, _FLOATS)


@primitive(types.none, None, types.intp, _lanes)
def store(code: Code, array: Any, index: Any, value: Any) -> None:
    code.store(array, index, value)


@primitive(types.float32, None, types.intp)
def get(code: Code, array: Any, index: Any) -> Any:
    """`load` for one number."""
    return code.load(array, index, _FLOAT)


@primitive(types.none, None, types.intp, types.float32)
def put(code: Code, array: Any, index: Any, value: Any) -> None:
    code.store(array, index, value)


@primitive(types.intp, None)
def per_word(code: Code, array: Any) -> Any:
    """How many of the array's numbers make a word, as a constant for the compiler."""
    return cgutils.intp_t(1 if array.type.pointee == _FLOAT else 32 // array.type.pointee.width)


@primitive(types.none, None, types.intp, None, types.intp)
def move(code: Code, target: Any, i: Any, source: Any, j: Any) -> None:
    """Copy one word."""
    code.b.store(code.read(source, j, _INT), code.pointer(target, i, _INT), align=2)


@primitive(types.none, None, types.intp)
def prefetch(code: Code, array: Any, index: Any) -> None:
    """Start fetching what `dot` would read at `index`."""
    start = code.pointer(array, index, ir.IntType(8))
    for line in range(0, LANES * 4, 64):
        code.fetch(code.b.gep(start, [_INT(line)]))


@primitive(_lanes, _lanes, None, types.intp, None, types.intp)
def dot(code: Code, total: Any, one: Any, i: Any, many: Any, j: Any) -> Any:
    """Add to each lane the product of the word at `one[i]` and its own word from `many[j:]`.

    A word is 32 bits: a float32, or two bfloat16, whose two products are both added.
    """
    if one.type.pointee == _FLOAT:
        return code.fma(code.splat(code.read(one, i, _FLOAT)), code.read(many, j, _FLOATS), total)
    words = code.splat(code.read(one, i, _INT)), code.read(many, j, _INTS)
    if "+avx512bf16" not in _FEATURES:
        low, high = ([code.unpack(word, half) for word in words] for half in range(2))
        return code.fma(high[0], high[1], code.fma(low[0], low[1], total))
    name = "x86.avx512bf16.dpbf16ps.512"
    return code.by_register(16, lambda *args: code.call(name, args[0].type, *args), total, *words)


@primitive(_lanes, _lanes, None, types.intp, None, types.intp)
def integer_dot(code: Code, total: Any, one: Any, i: Any, many: Any, j: Any) -> Any:
    """`dot` for integers. The lanes hold integers until `to_floats`.

    Words of two int16 add to an int32. So do words of four bytes, unsigned in `one` and signed in
    `many`, under `VNNI`; without it they add in pairs to two int16, which wrap around.
    """
    b, element = code.b, many.type.pointee
    words = code.splat(code.read(one, i, _INT)), code.read(many, j, _INTS)
    if VNNI and element != _SHORT:
        return b.bitcast(code.add_bytes(b.bitcast(total, _INTS), *words), _FLOATS)
    sums = _INTS if element == _SHORT else ir.VectorType(_SHORT, 2 * LANES)
    products = code.multiply_pairs(element, *words)
    return b.bitcast(b.add(b.bitcast(total, sums), b.bitcast(products, sums)), _FLOATS)


@primitive(_lanes, _lanes, None)
def to_floats(code: Code, total: Any, many: Any) -> Any:
    """The sums that `integer_dot` made of an array like `many`."""
    sums = code.b.bitcast(total, _INTS)
    if many.type.pointee != _SHORT and not VNNI:
        sums = code.multiply_pairs(_SHORT, sums, _INTS(0x10001))
    return code.b.sitofp(sums, _FLOATS)


@primitive(_lanes, _lanes, types.int32, types.int32)
def between(code: Code, value: Any, first: Any, last: Any) -> Any:
    """Minus infinity outside lanes `first` to `last`."""
    b, index = code.b, _INTS(list(range(LANES)))
    inside = b.and_(
        b.icmp_signed(">=", index, code.splat(first)), b.icmp_signed("<=", index, code.splat(last))
    )
    return b.select(inside, value, _FLOATS(-math.inf))


@primitive(_lanes, _lanes, _lanes)
def maximum(code: Code, a: Any, b: Any) -> Any:
    return code.b.select(code.b.fcmp_ordered(">", a, b), a, b)


@primitive(types.float32, _lanes)
def highest(code: Code, value: Any) -> Any:
    return code.call("vector.reduce.fmax.v64f32", _FLOAT, value, fastmath=("nnan",))


@primitive(types.float32, _lanes)
def total(code: Code, value: Any) -> Any:
    return code.call("vector.reduce.fadd.v64f32", _FLOAT, _FLOAT(0), value, fastmath=("reassoc",))


@primitive(_lanes, _lanes)
def exp(code: Code, x: Any) -> Any:
    """2^n e^r, with |r| < 0.35 in a Taylor series. Good to 3e-7 up to x = 88; 0 below -87."""
    b = code.b
    # Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the lowest bits.
    rounder = _FLOATS(1.5 * 2**23)
    shifted = code.fma(x, _FLOATS(1 / math.log(2)), rounder)
    n = b.fsub(shifted, rounder)
    coarse = 355 / 512
    r = code.fma(n, _FLOATS(coarse - math.log(2)), code.fma(n, _FLOATS(-coarse), x))
    series = _FLOATS(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = code.fma(series, r, _FLOATS(1 / math.factorial(power)))
    scale = b.shl(b.add(b.bitcast(shifted, _INTS), _INTS(127)), _INTS(23))
    value = b.fmul(series, b.bitcast(scale, _FLOATS))
    return b.select(b.fcmp_ordered("<", x, _FLOATS(-87.0)), _FLOATS(0.0), value)


def _arithmetic(operation: Any, instruction: str) -> None:
    apply = primitive(_lanes, _lanes, _lanes)(lambda code, a, b: getattr(code.b, instruction)(a, b))

    @overload(operation)
    def _(a, b):  # type: ignore[no-untyped-def]
        if a == _lanes:
            return (lambda a, b: apply(a, b)) if b == _lanes else (lambda a, b: apply(a, splat(b)))
        return None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
