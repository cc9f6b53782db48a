"""The few operations that numba does not offer, in generic LLVM, so they compile for any processor."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from fastbayes._kernels.support import simd_in_python
from fastbayes._kernels.support.types import BLOCK, CACHE_LINE, LANE_LINES

TILE_LINES = 7
"""The cache lines that AVX2's or NEON's registers hold, with one to spare."""

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


class _Buffer(NamedTuple):
    """A contiguous array, as the generator of an intrinsic receives it."""

    data: ir.Value
    size: ir.Value
    line: ir.VectorType  # the type of one cache line of its elements


def intrinsic(signature_for: Callable[..., Signature]) -> Callable[..., Callable[..., Any]]:
    """Make an operation that kernels can call, from a function that generates its code.

    `signature_for` takes the types of the arguments. The result is the generator's namesake in plain Python, which
    numba replaces by the generated code, and which itself runs when the JIT is off.
    """

    def register(generate: Callable[..., ir.Value | None]) -> Callable[..., Any]:
        def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Any) -> ir.Value | None:
            arguments = zip(signature.args, values, strict=True)
            return generate(builder, *(_unpacked(context, builder, kind, value) for kind, value in arguments))

        operation = getattr(simd_in_python, generate.__name__)
        extending.type_callable(operation)(lambda context: signature_for)
        extending.lower_builtin(operation, types.VarArg(types.Any))(lower)
        return operation

    return register


def _unpacked(context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> _Buffer | ir.Value:
    if not isinstance(kind, types.Array):
        return value
    array = context.make_array(kind)(context, builder, value)
    element = context.get_data_type(kind.dtype)
    return _Buffer(array.data, array.nitems, ir.VectorType(element, CACHE_LINE // context.get_abi_sizeof(element)))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _load(builder: ir.IRBuilder, data: ir.Value, position: ir.Value, vector: ir.VectorType) -> ir.Value:
    return builder.load(builder.bitcast(builder.gep(data, [position]), vector.as_pointer()), align=1)


def _store(builder: ir.IRBuilder, values: ir.Value, data: ir.Value, position: ir.Value) -> None:
    builder.store(values, builder.bitcast(builder.gep(data, [position]), values.type.as_pointer()), align=1)


def _repeat(builder: ir.IRBuilder, scalar: ir.Value, vector: ir.VectorType) -> ir.Value:
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


def _is_above(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return (builder.icmp_unsigned if isinstance(a.type.element, ir.IntType) else builder.fcmp_ordered)(">", a, b)


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _halves(builder: ir.IRBuilder, line: ir.Value) -> list[ir.Value]:
    half = line.type.count // 2
    lanes = (ir.VectorType(_INT32, half)(list(range(first, first + half))) for first in (0, half))
    return [builder.shuffle_vector(line, line, some) for some in lanes]


def _largest(builder: ir.IRBuilder, line: ir.Value) -> ir.Value:
    while line.type.count > 1:
        line = _larger(builder, *_halves(builder, line))
    return builder.extract_element(line, _INT32(0))


@intrinsic(lambda word: types.uint64(types.uint64))
def trailing_zeros(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    """The position of the lowest set bit of a 64-bit word."""
    return builder.cttz(word, ir.IntType(1)(0))


@intrinsic(lambda word: types.uint64(types.uint64))
def count_ones(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    """The number of set bits of a 64-bit word."""
    return builder.ctpop(word)


@intrinsic(lambda a, b, c: types.float64(types.float64, types.float64, types.float64))
def fused_multiply_add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    """`a * b + c`, rounded once."""
    return builder.fma(a, b, c)


@intrinsic(lambda a, b, c: c(c, c, c))
def multiply_add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    """`a * b + c` in the precision of `c`: fused where the processor can, in vector and scalar code alike."""
    return _call(builder, f"llvm.fmuladd.{c.type.intrinsic_name}", c.type, a, b, c)


@intrinsic(lambda array, position: types.void(array, types.int64))
def prefetch(builder: ir.IRBuilder, array: _Buffer, position: ir.Value) -> None:
    """Start to load element `position` of a contiguous array. A position past its end does no harm."""
    address = builder.bitcast(builder.gep(array.data, [position]), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))


@intrinsic(lambda scores, start, bound: types.uint64(scores, types.int64, scores.dtype))
def mask_above(builder: ir.IRBuilder, scores: _Buffer, start: ir.Value, bound: ir.Value) -> ir.Value:
    """Bit i says whether `scores[start + i] > bound`, over one cache line of floats or unsigned integers."""
    line = _load(builder, scores.data, start, scores.line)
    above = _is_above(builder, line, _repeat(builder, bound, scores.line))
    bits = builder.bitcast(above, ir.IntType(scores.line.count))
    return bits if bits.type == _INT64 else builder.zext(bits, _INT64)


@intrinsic(lambda keys, size, start, out: types.void(keys, types.int64, types.int64, out))
def count_higher(builder: ir.IRBuilder, keys: _Buffer, size: ir.Value, start: ir.Value, out: _Buffer) -> None:
    """For two cache lines of keys from `start` on, write how many of the first `size` keys are above each."""
    line = _load(builder, keys.data, start, ir.VectorType(keys.line.element, 2 * keys.line.count))
    counts = cgutils.alloca_once_value(builder, ir.VectorType(out.line.element, line.type.count)(None))
    with cgutils.for_range(builder, size) as loop:
        other = _repeat(builder, builder.load(builder.gep(keys.data, [loop.index])), line.type)
        so_far = builder.load(counts)
        builder.store(builder.add(so_far, builder.zext(_is_above(builder, other, line), so_far.type)), counts)
    _store(builder, builder.load(counts), out.data, start)


@intrinsic(lambda text, at, bits, factors, start: types.uint64(text, types.int64, types.uint8, factors, types.int64))
def weigh_bytes(
    builder: ir.IRBuilder, text: _Buffer, at: ir.Value, bits: ir.Value, factors: _Buffer, start: ir.Value
) -> ir.Value:
    """The sum of `(text[at + i] | bits) * factors[start + i]` over BLOCK bytes, in 64 bits."""
    narrow, wide = (ir.VectorType(kind, BLOCK) for kind in (text.line.element, _INT64))
    letters = builder.zext(builder.or_(_load(builder, text.data, at, narrow), _repeat(builder, bits, narrow)), wide)
    products = builder.mul(letters, _load(builder, factors.data, start, wide))
    return _call(builder, f"llvm.vector.reduce.add.v{BLOCK}i64", _INT64, products)


@intrinsic(lambda scores, start: scores.dtype(scores, types.int64))
def largest_in_line(builder: ir.IRBuilder, scores: _Buffer, start: ir.Value) -> ir.Value:
    """The largest of one cache line of scores."""
    return _largest(builder, _load(builder, scores.data, start, scores.line))


@intrinsic(lambda scores: types.UniTuple(types.float32, 2)(scores))
def two_largest(builder: ir.IRBuilder, scores: _Buffer) -> ir.Value:
    """The largest score and the next, which may equal it, as float32. `scores` fills whole lines."""
    vector = scores.line
    firsts, seconds = (cgutils.alloca_once_value(builder, vector([-math.inf] * vector.count)) for _ in range(2))
    with cgutils.for_range_slice(builder, _INT64(0), scores.size, _INT64(vector.count)) as (start, _):
        line = _load(builder, scores.data, start, vector)
        first = builder.load(firsts)
        builder.store(_larger(builder, _smaller(builder, line, first), builder.load(seconds)), seconds)
        builder.store(_larger(builder, line, first), firsts)

    first = builder.load(firsts)
    second = builder.load(seconds)
    while first.type.count > 1:
        halves = _halves(builder, first)
        second = _larger(builder, _larger(builder, *_halves(builder, second)), _smaller(builder, *halves))
        first = _larger(builder, *halves)
    both = (builder.extract_element(line, _INT32(0)) for line in (first, second))
    return cgutils.pack_array(builder, [builder.fptrunc(value, ir.FloatType()) for value in both])


@intrinsic(lambda source, start, out, place: types.void(source, types.int64, out, types.int64))
def copy_line(builder: ir.IRBuilder, source: _Buffer, start: ir.Value, out: _Buffer, place: ir.Value) -> None:
    """Copy one cache line from `source[start]` on to `out[place]` on."""
    _store(builder, _load(builder, source.data, start, out.line), out.data, place)


@intrinsic(lambda source, start, factor, out, place: types.void(source, types.int64, types.float64, out, types.int64))
def copy_scaled(
    builder: ir.IRBuilder, source: _Buffer, start: ir.Value, factor: ir.Value, out: _Buffer, place: ir.Value
) -> None:
    """Copy BLOCK values from `source[start]` on, times `factor`, to the float64 `out[place]` on."""
    given = ir.VectorType(source.line.element, BLOCK)
    wide = ir.VectorType(ir.DoubleType(), BLOCK)
    values = builder.fpext(_load(builder, source.data, start, given), wide)
    _store(builder, builder.fmul(values, _repeat(builder, factor, wide)), out.data, place)


@intrinsic(lambda scores, k: scores.dtype(scores, types.int64))
def reached_by(builder: ir.IRBuilder, scores: _Buffer, k: ir.Value) -> ir.Value:
    """A value that at least k of the scores reach, or -inf; found without a branch that could be mispredicted.

    The scores, which fill whole lines, are dealt to the lanes of a few lines. The value is the k-th highest of the
    lanes' maxima, of which there are `LANE_LINES` lines, or half as many for a small k. k must not be above that.
    """
    vector = scores.line
    result = cgutils.alloca_once(builder, vector.element)

    def search(n_lines: int) -> None:
        maxima = cgutils.alloca_once(builder, vector, n_lines)
        lines = [builder.gep(maxima, [_INT64(number)]) for number in range(n_lines)]
        turns = [cgutils.alloca_once_value(builder, vector([-math.inf] * vector.count)) for _ in lines]
        with cgutils.for_range_slice(builder, _INT64(0), scores.size, _INT64(vector.count)) as (start, _):
            first, *others = map(builder.load, turns)
            others.append(_larger(builder, _load(builder, scores.data, start, vector), first))
            for line, turn in zip(others, turns, strict=True):
                builder.store(line, turn)
        found = list(map(builder.load, turns))
        for line, place in zip(found, lines, strict=True):
            builder.store(line, place)

        counts = ir.VectorType(_INT32, vector.count)
        n_higher = [cgutils.alloca_once_value(builder, counts(None)) for _ in lines]
        lanes = builder.bitcast(maxima, vector.element.as_pointer())
        with cgutils.for_range(builder, _INT64(n_lines * vector.count)) as loop:
            other = _repeat(builder, builder.load(builder.gep(lanes, [loop.index])), vector)
            for line, count in zip(found, n_higher, strict=True):
                is_higher = builder.zext(_is_above(builder, other, line), counts)
                builder.store(builder.add(builder.load(count), is_higher), count)
        negated = vector([-math.inf] * vector.count)
        for line, count in zip(found, n_higher, strict=True):
            is_among = _is_above(builder, _repeat(builder, builder.trunc(k, _INT32), counts), builder.load(count))
            negated = builder.select(is_among, _larger(builder, builder.fneg(line), negated), negated)
        builder.store(builder.fneg(_largest(builder, negated)), result)

    with builder.if_else(builder.icmp_signed("<=", k, _INT64(vector.count // 2))) as (is_small, is_large):
        with is_small:
            search(LANE_LINES // 2)
        with is_large:
            search(LANE_LINES)
    return builder.load(result)


@intrinsic(
    lambda out, matrix, offsets, scales, start, lines: types.void(
        out, matrix, offsets, scales, types.int64, types.int64
    )
)
def add_rows(
    builder: ir.IRBuilder,
    out: _Buffer,
    matrix: _Buffer,
    offsets: _Buffer,
    scales: _Buffer,
    start: ir.Value,
    lines: ir.Value,
) -> None:
    """Over 1 to TILE_LINES cache lines from `start`: add to `out` the sum of `scales[i] * matrix.flat[offsets[i]:]`.

    The sum stays in vector registers from the first row to the last.
    """
    vector = out.line
    multiply_add = f"llvm.fmuladd.v{vector.count}{vector.element.intrinsic_name}"

    def add_lines(count: int) -> None:
        places = [builder.add(start, _INT64(line * vector.count)) for line in range(count)]
        totals = [cgutils.alloca_once_value(builder, _load(builder, out.data, at, vector)) for at in places]
        with cgutils.for_range(builder, offsets.size) as loop:
            row = builder.gep(matrix.data, [builder.load(builder.gep(offsets.data, [loop.index]))])
            scale = _repeat(builder, builder.load(builder.gep(scales.data, [loop.index])), vector)
            for at, total in zip(places, totals, strict=True):
                terms = scale, _load(builder, row, at, vector), builder.load(total)
                builder.store(_call(builder, multiply_add, vector, *terms), total)
        for at, total in zip(places, totals, strict=True):
            _store(builder, builder.load(total), out.data, at)

    # Registers cannot be indexed, so each width has a loop of its own.
    for count in range(1, TILE_LINES + 1):
        with builder.if_then(builder.icmp_signed("==", lines, _INT64(count))):
            add_lines(count)
