"""exp and log as polynomials, good to a few units in the last place. Unlike libm's, they vectorise in a loop."""

import math

import numpy as np

from fastbayes._kernels.support.jit import helper
from fastbayes._kernels.support.simd import multiply_add

_EXP_TERMS = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_EXP_FIRST = 1 / math.factorial(12)
_LOG_TERMS = tuple(2 / n for n in range(17, 0, -2))
_LOG_FIRST = 2 / 19
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has bits to spare for an exponent
_MANTISSA_BITS = np.uint64(52)
_ONE = np.float64(1).view(np.uint64)
_ROOT_HALF = np.sqrt(0.5).view(np.uint64)
# Added to this, a small number is rounded to a whole one, which with the exponent's bias stands in the lowest bits.
_ROUNDER = 2.0**52 + 1023
_ROUNDER_BITS = np.float64(2.0**52).view(np.uint64)


@helper
def exp(x: float) -> float:
    """Return e ** x, for x up to 709. Below -708 the result is 0."""
    rounded = multiply_add(x, 1 / math.log(2), _ROUNDER)
    exponent = rounded - _ROUNDER
    rest = multiply_add(exponent, -_LN2_LOW, multiply_add(exponent, -_LN2_HIGH, x))
    series = _EXP_FIRST
    for term in _EXP_TERMS:
        series = multiply_add(series, rest, term)
    power_of_two = np.uint64(np.float64(rounded).view(np.uint64) << _MANTISSA_BITS).view(np.float64)
    return 0.0 if x < -708.0 else series * power_of_two


@helper
def log(x: float) -> float:
    """Return ln x, for finite x above 1e-307."""
    bits = np.float64(x).view(np.uint64)
    biased = (bits + (_ONE - _ROOT_HALF)) >> _MANTISSA_BITS
    mantissa = np.uint64(bits - (biased << _MANTISSA_BITS) + _ONE).view(np.float64)  # between the roots of 1/2 and 2
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = _LOG_FIRST
    for term in _LOG_TERMS:
        series = multiply_add(series, ratio * ratio, term)
    exponent = np.uint64(biased | _ROUNDER_BITS).view(np.float64) - _ROUNDER
    return multiply_add(exponent, math.log(2), series * ratio)
