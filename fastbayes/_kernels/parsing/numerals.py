"""Read numbers from UTF-8 text that ends in a newline, so that no scan needs a test for the end."""

from fractions import Fraction

import numpy as np

from fastbayes._kernels.support.jit import helper
from fastbayes._kernels.support.simd import fused_multiply_add
from fastbayes._kernels.support.types import Array

NEWLINE, SPACE, TAB, COMMA = b"\n \t,"
_ZERO, _PLUS, _MINUS, _POINT, _E, _CAPITAL_E = b"0+-.eE"
_TEN = np.uint64(10)
_FULL = np.uint64(10**18)  # a mantissa this large has 19 digits, and further ones cannot change a float64
_HUGE_INDEX = 10**15

# Each power of ten as the sum of two floats: 106 bits, enough to round a 19-digit mantissa as Python's `float` does.
_MAX_POWER = 280
_EXACT = [Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1)]
_POWERS = np.array([(float(power), float(power - Fraction(float(power)))) for power in _EXACT])


@helper
def byte_at(text: Array, at: int) -> int:
    return np.int64(text[np.uint64(at)])


@helper
def is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@helper
def skip_blanks(text: Array, at: int) -> int:
    while is_blank(byte_at(text, at)):
        at += 1
    return at


@helper
def end_of_line(text: Array, at: int) -> int:
    while byte_at(text, at) != NEWLINE:
        at += 1
    return at


@helper
def _is_digit(byte: int) -> bool:
    return np.uint64(byte - _ZERO) < _TEN


@helper
def read_index(text: Array, at: int) -> tuple[int, int]:
    """Return the whole number at `at`, capped far above any limit, and where it ends: `at` if there is none."""
    index = 0
    while _is_digit(byte_at(text, at)):
        index = min(10 * index + byte_at(text, at) - _ZERO, _HUGE_INDEX)
        at += 1
    return index, at


@helper
def _scaled(mantissa: int, exponent: int) -> float:
    if mantissa == 0:
        return 0.0
    near = max(-_MAX_POWER, min(exponent, _MAX_POWER))
    power = _POWERS[near + _MAX_POWER, 0]
    power_rest = _POWERS[near + _MAX_POWER, 1]
    high = np.float64(mantissa)
    low = np.float64(np.int64(mantissa - np.uint64(high)))
    product = high * power
    value = product + (fused_multiply_add(high, power, -product) + (high * power_rest + low * power))
    return (
        value
        if near == exponent
        else value * _POWERS[max(-_MAX_POWER, min(exponent - near, _MAX_POWER)) + _MAX_POWER, 0]
    )


@helper
def read_number(text: Array, start: int) -> tuple[float, int]:
    """Return the finite decimal number at `start`, and where it ends: `start` if there is none."""
    negative = byte_at(text, start) == _MINUS
    first = start + (negative | (byte_at(text, start) == _PLUS))
    at = first
    mantissa = np.uint64(0)
    exponent = 0
    while _is_digit(byte_at(text, at)):
        if mantissa < _FULL:
            mantissa = _TEN * mantissa + np.uint64(byte_at(text, at) - _ZERO)
        else:
            exponent += 1
        at += 1
    has_point = byte_at(text, at) == _POINT
    if has_point:
        at += 1
        while _is_digit(byte_at(text, at)):
            if mantissa < _FULL:
                mantissa = _TEN * mantissa + np.uint64(byte_at(text, at) - _ZERO)
                exponent -= 1
            at += 1
    if at == first + has_point:
        return 0.0, start
    if byte_at(text, at) == _E or byte_at(text, at) == _CAPITAL_E:
        sign = byte_at(text, at + 1)
        digits = at + 1 + ((sign == _MINUS) | (sign == _PLUS))
        power, at = read_index(text, digits)
        if at == digits:
            return 0.0, start
        exponent += -power if sign == _MINUS else power
    value = np.float64(mantissa) if exponent == 0 else _scaled(mantissa, exponent)
    if not value < np.inf:
        return 0.0, start
    return -value if negative else value, at
