"""Fit the coefficients in `numerics/maths/`, and print them, lowest power first.

Each fit minimises the largest weighted error on a grid, by Lawson's reweighted least squares.
Coefficients are rounded to f32 one at a time, and the rest are fitted again to make up for it.
"""

import numpy as np
from scipy import special

HALF_LN2 = np.log(2) / 2


def grid(low, high):
    return low + (high - low) * (1 - np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)) / 2


def minimax(columns, target, weigh):
    """The `c` that minimises max |weigh(c) * (columns @ c - target)|, and that maximum."""
    emphasis = np.ones(len(target))
    c = np.zeros(columns.shape[1])
    for step in range(300):
        scale = weigh(c) * np.sqrt(emphasis)
        scaled = columns * scale[:, None]
        norms = np.linalg.norm(scaled, axis=0)
        c = np.linalg.lstsq(scaled / norms, target * scale, rcond=None)[0] / norms
        error = np.abs(weigh(c) * (columns @ c - target))
        if step > 10:
            emphasis = emphasis * error / (emphasis @ error) + 1e-30
    return c, error.max()


def fit(name, columns, target, weigh, dtype=np.float32):
    columns = np.stack(columns, axis=1)
    fixed = []
    for done in range(columns.shape[1]):
        rest = target - columns[:, :done] @ np.array(fixed, float)
        c, error = minimax(columns[:, done:], rest, lambda c: weigh(np.concatenate([fixed, c])))
        fixed.append(dtype(c[0]))
    print(f"{name} = ({', '.join(map(str, fixed))})  # relative error {error:.1e}")


def powers(x, first, last, step=1):
    return [x**n for n in range(first, last + 1, step)]


def fit_erf():
    """erf = n / hypot(n, d), so n - d tan(asin(erf)) = 0, which is linear in both polynomials."""
    a = grid(0, 3.92)
    ratio = special.erf(a) / np.sqrt(special.erfc(a) * (1 + special.erf(a)))
    odd, even = powers(a, 3, 13, 2), powers(a, 0, 2, 2)

    def weigh(c):
        return 1 / ((a + np.stack(odd, axis=1) @ c[: len(odd)]) * (1 + ratio**2))

    fit("_ERF_ODD + _ERF_EVEN", odd + [-each * ratio for each in even], -a, weigh)


def main():
    r = grid(-HALF_LN2, HALF_LN2)
    fit("_EXP", powers(r, 2, 6), np.expm1(r) - r, lambda _: np.exp(-r))
    h = grid(0, HALF_LN2 / 2)
    fit("_COTH", powers(h, 2, 4, 2), h / np.tanh(h) - 1, lambda _: np.ones_like(h))
    s = grid(0, 3 - 2 * np.sqrt(2))
    fit("_LOG", powers(s, 2, 6, 2), 2 * np.arctanh(s) / s - 2, lambda _: np.full_like(s, 0.5))
    fit_erf()
    a = grid(0, 10.1)
    t, scaled = (a - 2) / (a + 2), special.erfcx(a) * (a + 2)
    fit("_ERFC", powers(t, 0, 11), scaled, lambda _: 1 / scaled, np.float64)


if __name__ == "__main__":
    main()
