import numba
import numpy as np

from fastbayes._kernels.support.elementary import exp, log


@np.errstate(all="ignore")  # with the JIT off, NumPy would warn where machine code does not
@numba.njit
def apply(function, values):
    return np.array([function(value) for value in values])


def test_exp_equals_numpys():
    x = np.r_[np.linspace(-708, 709, 20_001), np.linspace(-1, 1, 2001), 1e-300]
    np.testing.assert_allclose(apply(exp, x), np.exp(x), rtol=1e-15)
    assert apply(exp, np.array([0, -709, -1e30, -np.inf])).tolist() == [1, 0, 0, 0]


def test_log_equals_numpys():
    x = np.r_[np.geomspace(1e-307, 1e308, 20_001), np.linspace(0.5, 2, 3001), 1 + 1e-15]
    np.testing.assert_allclose(apply(log, x), np.log(x), rtol=1e-15)
