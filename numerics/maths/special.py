"""Special functions. They are computed in f64, nearly all by SciPy, and rounded once."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from ..element import Values


def _scipy(name: str, *values: Values) -> Values:
    function = getattr(import_module("scipy.special"), name)
    return function(*(np.asarray(value, np.float64) for value in values))


def _from_scipy(name: str) -> Callable[..., Values]:
    def function(*values: Values) -> Values:
        return _scipy(name, *values)

    function.__name__ = function.__qualname__ = name
    return function


bessel_j0 = _from_scipy("j0")
bessel_j1 = _from_scipy("j1")
bessel_y0 = _from_scipy("y0")
bessel_y1 = _from_scipy("y1")
bessel_i0 = _from_scipy("i0")
bessel_i1 = _from_scipy("i1")
bessel_k0 = _from_scipy("k0")
bessel_k1 = _from_scipy("k1")
scaled_bessel_k0 = _from_scipy("k0e")
scaled_bessel_k1 = _from_scipy("k1e")
digamma = _from_scipy("digamma")
erfcx = _from_scipy("erfcx")
erfinv = _from_scipy("erfinv")
igamma = _from_scipy("gammainc")
igammac = _from_scipy("gammaincc")
ndtri = _from_scipy("ndtri")
zeta = _from_scipy("zeta")


def airy_ai(x: Values) -> Values:
    return np.where(np.isfinite(x) & (x > 200), 0.0, _scipy("airy", x)[0])


def lgamma(x: Values) -> Values:
    return np.where(np.isinf(x), np.inf, _scipy("gammaln", x))


def spherical_bessel_j0(x: Values) -> Values:
    return _scipy("spherical_jn", 0, x)


def _of_degree(name: str, x: Values, n: Values) -> Values:
    """Evaluate SciPy's polynomial `name` of degree `n` at `x`. A negative degree gives 0."""
    function = getattr(import_module("scipy.special"), name)
    degree = np.asarray(n).astype(np.int64)
    return np.where(degree < 0, 0.0, function(np.maximum(degree, 0), np.asarray(x, np.float64)))


def laguerre(x: Values, n: Values) -> Values:
    return _of_degree("eval_laguerre", x, n)


def legendre(x: Values, n: Values) -> Values:
    return _of_degree("eval_legendre", x, n)


def shifted_chebyshev_t(x: Values, *, n: int) -> Values:
    return _of_degree("eval_sh_chebyt", x, n)


def shifted_chebyshev_u(x: Values, *, n: int) -> Values:
    return _of_degree("eval_sh_chebyu", x, n)


def shifted_chebyshev_v(x: Values, *, n: int) -> Values:
    return shifted_chebyshev_u(x, n=n) - shifted_chebyshev_u(x, n=n - 1)


def shifted_chebyshev_w(x: Values, *, n: int) -> Values:
    return shifted_chebyshev_u(x, n=n) + shifted_chebyshev_u(x, n=n - 1)
