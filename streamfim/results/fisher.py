"""Fisher's exact test: the upper tail of the hypergeometric distribution.

Differences of log factorials would lose five digits at billions of baskets. So the first term is
put together from each cell's distance to its expected count, as in Loader's method for binomials.
"""

import math

import numpy as np

from streamfim.runtime.jit import helper, kernel, routine

_DIGITS = 12
# What rounding to so many digits can add to a value.
ROUNDING = 10.0 ** (1 - _DIGITS)


def p_values(
    both: np.ndarray, antecedent: np.ndarray, consequent: np.ndarray, baskets: float
) -> np.ndarray:
    """The chance that independent sides would share at least `both` baskets."""
    counts = np.array([both, antecedent, consequent], np.float64)
    p = np.empty(len(both))
    _upper_tails(counts, float(baskets), p)
    # The last digits are noise, and would make 0.05000000000000003 of one in twenty.
    scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.maximum(p, 1e-290))))
    return np.where(p > 1e-290, np.rint(p * scale) / scale, p)


@kernel
def _upper_tails(counts: np.ndarray, baskets: float, p: np.ndarray) -> None:
    for rule in range(len(p)):
        both, rows, columns = counts[0, rule], counts[1, rule], counts[2, rule]
        if both <= max(0.0, rows + columns - baskets):
            p[rule] = 1.0
        elif both > min(rows, columns) or max(rows, columns) > baskets:
            p[rule] = math.nan  # Only an edited file has such counts.
        elif both * baskets > rows * columns:
            p[rule] = _falling_tail(both, rows, columns, baskets)
        else:
            # Fewer with the consequent are more without it.
            p[rule] = 1 - _falling_tail(rows - both + 1, rows, baskets - columns, baskets)


@routine
def _falling_tail(both: float, rows: float, columns: float, baskets: float) -> float:
    """The chance of `both` or more, which is above its mean, in a table with these totals."""
    left, right, neither = rows - both, columns - both, baskets - rows - columns + both
    log_chance = -_stirling_rest(baskets)
    for total in (rows, columns, baskets - rows, baskets - columns):
        log_chance += _stirling_rest(total)
    excess = (both * neither - left * right) / baskets
    for cell, above in ((both, excess), (left, -excess), (right, -excess), (neither, excess)):
        if cell:
            log_chance -= _stirling_rest(cell) + cell * math.log1p(above / (cell - above))
    tail = term = 1.0
    while term > tail * 1e-17:
        both, neither = both + 1, neither + 1
        term *= left * right / (both * neither)
        left, right = left - 1, right - 1
        tail += term
    return math.exp(log_chance) * tail


@helper
def _stirling_rest(n: float) -> float:
    """log(n!) - (n log(n) - n)."""
    if n < 16:
        return math.lgamma(n + 1) - n * math.log(max(n, 1.0)) + n
    square = 1 / (n * n)
    series = 1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))
    return math.log(2 * math.pi * n) / 2 + series / n
