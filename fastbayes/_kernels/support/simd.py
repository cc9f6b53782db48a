"""The few operations that numba does not offer, in generic LLVM, so they compile for any processor."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature

from fastbayes._kernels.support import simd_in_python
from fastbayes._kernels.support.types import BLOCK, CACHE_LINE

TILE_LINES = 7
"""The cache lines that AVX2's or NEON's registers hold, with one to spare."""

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)

Intrinsic = tuple[Signature, Callable[..., ir.Value | None]]
"""What numba asks of an intrinsic: its signature, and the function that generates its code."""


def intrinsic(definition: Callable[..., Intrinsic]) -> Callable[..., Any]:
    """Make an operation that kernels can call. With the JIT off, its namesake in plain Python stands in."""
    return getattr(simd_in_python, definition.__name__) if config.DISABLE_JIT else extending.intrinsic(definition)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _data(context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value) -> ir.Value:
    return context.make_array(array_type)(context, builder, array).data


def _vector_at(builder: ir.IRBuilder, data: ir.Value, position: ir.Value, vector: ir.VectorType) -> ir.Value:
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


def _load(builder: ir.IRBuilder, data: ir.Value, position: ir.Value, vector: ir.VectorType) -> ir.Value:
    return builder.load(_vector_at(builder, data, position, vector), align=1)


def _line_of(context: BaseContext, dtype: types.Float) -> ir.VectorType:
    return ir.VectorType(context.get_value_type(dtype), CACHE_LINE * 8 // dtype.bitwidth)


def _repeat(builder: ir.IRBuilder, scalar: ir.Value, vector: ir.VectorType) -> ir.Value:
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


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


@intrinsic
def trailing_zeros(typer: Context, word: types.Type) -> Intrinsic:
    """The position of the lowest set bit of a 64-bit word."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate


@intrinsic
def count_ones(typer: Context, word: types.Type) -> Intrinsic:
    """The number of set bits of a 64-bit word."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), generate


@intrinsic
def fused_multiply_add(typer: Context, a: types.Type, b: types.Type, c: types.Type) -> Intrinsic:
    """`a * b + c`, rounded once."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@intrinsic
def multiply_add(typer: Context, a: types.Type, b: types.Type, c: types.Type) -> Intrinsic:
    """`a * b + c` in the precision of `c`: fused where the processor can, in vector and scalar code alike."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        return _call(builder, f"llvm.fmuladd.f{c.bitwidth}", arguments[2].type, *arguments)

    return c(c, c, c), generate


@intrinsic
def prefetch(typer: Context, array: types.Type, position: types.Type) -> Intrinsic:
    """Start to load element `position` of a contiguous array. A position past its end does no harm."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> None:
        address = builder.gep(_data(context, builder, array, arguments[0]), [arguments[1]])
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, types.int64), generate


@intrinsic
def mask_above(typer: Context, scores: types.Type, start: types.Type, bound: types.Type) -> Intrinsic:
    """Bit i says whether `scores[start + i] > bound`, over one cache line of scores."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        vector = _line_of(context, scores.dtype)
        line = _load(builder, _data(context, builder, scores, arguments[0]), arguments[1], vector)
        above = builder.fcmp_ordered(">", line, _repeat(builder, arguments[2], vector))
        return builder.zext(builder.bitcast(above, ir.IntType(vector.count)), _INT64)

    return types.uint64(scores, types.int64, scores.dtype), generate


@intrinsic
def largest_in_line(typer: Context, scores: types.Type, start: types.Type) -> Intrinsic:
    """The largest of one cache line of scores."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        data = _data(context, builder, scores, arguments[0])
        return _largest(builder, _load(builder, data, arguments[1], _line_of(context, scores.dtype)))

    return scores.dtype(scores, types.int64), generate


@intrinsic
def two_largest(typer: Context, scores: types.Type) -> Intrinsic:
    """The largest score and the next, which may equal it, as float32. `scores` fills whole lines."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        array = context.make_array(scores)(context, builder, arguments[0])
        vector = _line_of(context, scores.dtype)
        firsts, seconds = (cgutils.alloca_once_value(builder, vector([-math.inf] * vector.count)) for _ in range(2))
        with cgutils.for_range_slice(builder, _INT64(0), array.nitems, _INT64(vector.count)) as (start, _):
            line = _load(builder, array.data, start, vector)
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
        narrowed = [context.cast(builder, value, scores.dtype, types.float32) for value in both]
        return context.make_tuple(builder, signature.return_type, narrowed)

    return types.UniTuple(types.float32, 2)(scores), generate


@intrinsic
def copy_line(typer: Context, source: types.Type, start: types.Type, out: types.Type, place: types.Type) -> Intrinsic:
    """Copy one cache line from `source[start]` on to `out[place]` on."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> None:
        vector = _line_of(context, out.dtype)
        line = _load(builder, _data(context, builder, source, arguments[0]), arguments[1], vector)
        builder.store(
            line, _vector_at(builder, _data(context, builder, out, arguments[2]), arguments[3], vector), align=1
        )

    return types.void(source, types.int64, out, types.int64), generate


@intrinsic
def copy_scaled(
    typer: Context, source: types.Type, start: types.Type, factor: types.Type, out: types.Type, place: types.Type
) -> Intrinsic:
    """Copy BLOCK values from `source[start]` on, times `factor`, to the float64 `out[place]` on."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> None:
        given = ir.VectorType(context.get_value_type(source.dtype), BLOCK)
        wide = ir.VectorType(ir.DoubleType(), BLOCK)
        values = builder.fpext(_load(builder, _data(context, builder, source, arguments[0]), arguments[1], given), wide)
        scaled = builder.fmul(values, _repeat(builder, arguments[2], wide))
        target = _vector_at(builder, _data(context, builder, out, arguments[3]), arguments[4], wide)
        builder.store(scaled, target, align=1)

    return types.void(source, types.int64, types.float64, out, types.int64), generate


@intrinsic
def reached_by(typer: Context, scores: types.Type, k: types.Type) -> Intrinsic:
    """A value that at least k of the scores reach, or -inf; found without a branch that could be mispredicted.

    It is the k-th highest of the maxima at each position within a cache line. `scores` fills whole lines.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        array = context.make_array(scores)(context, builder, arguments[0])
        vector = _line_of(context, scores.dtype)
        lowest = vector([-math.inf] * vector.count)

        maxima = cgutils.alloca_once_value(builder, lowest)
        with cgutils.for_range_slice(builder, _INT64(0), array.nitems, _INT64(vector.count)) as (start, _):
            builder.store(_larger(builder, _load(builder, array.data, start, vector), builder.load(maxima)), maxima)
        with cgutils.for_range(builder, arguments[1], start=_INT64(1)):
            line = builder.load(maxima)
            is_lower = builder.fcmp_ordered("<", line, _repeat(builder, _largest(builder, line), vector))
            builder.store(builder.select(is_lower, line, lowest), maxima)
        return _largest(builder, builder.load(maxima))

    return scores.dtype(scores, types.int64), generate


@intrinsic
def add_rows(
    typer: Context,
    out: types.Type,
    matrix: types.Type,
    offsets: types.Type,
    scales: types.Type,
    start: types.Type,
    lines: types.Type,
) -> Intrinsic:
    """Over 1 to TILE_LINES cache lines from `start`: add to `out` the sum of `scales[i] * matrix.flat[offsets[i]:]`.

    The sum stays in vector registers from the first row to the last.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> None:
        out_data, matrix_data, offset_data, scale_data = (
            _data(context, builder, kind, array) for kind, array in zip(signature.args[:4], arguments[:4], strict=True)
        )
        n_rows = context.make_array(offsets)(context, builder, arguments[2]).nitems
        vector = _line_of(context, out.dtype)
        multiply_add = f"llvm.fmuladd.v{vector.count}f{out.dtype.bitwidth}"

        def add_lines(count: int) -> None:
            places = [builder.add(arguments[4], _INT64(line * vector.count)) for line in range(count)]
            totals = [cgutils.alloca_once_value(builder, _load(builder, out_data, at, vector)) for at in places]
            with cgutils.for_range(builder, n_rows) as loop:
                row = builder.gep(matrix_data, [builder.load(builder.gep(offset_data, [loop.index]))])
                scale = _repeat(builder, builder.load(builder.gep(scale_data, [loop.index])), vector)
                for at, total in zip(places, totals, strict=True):
                    terms = scale, _load(builder, row, at, vector), builder.load(total)
                    builder.store(_call(builder, multiply_add, vector, *terms), total)
            for at, total in zip(places, totals, strict=True):
                builder.store(builder.load(total), _vector_at(builder, out_data, at, vector), align=1)

        # Registers cannot be indexed, so each width has a loop of its own.
        for count in range(1, TILE_LINES + 1):
            with builder.if_then(builder.icmp_signed("==", arguments[5], _INT64(count))):
                add_lines(count)

    return types.void(out, matrix, offsets, scales, types.int64, types.int64), generate
