"""How likely each revision is to be of the failing kind, given every run so far.

The model: there are two kinds of revision, which fail at two unknown rates. It assumes nothing about their
order, so a history may flip any number of times, and it judges each revision from even odds.
The rates lie on a small grid, which makes Bayes' rule a sum. Every revision's runs teach the rates, and the
rates say what a run is worth: two passes settle a deterministic test, and prove little of a flaky one.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from oddlane.jobs.search.tallies import Tally

_NEVER, _ALWAYS = 1e-9, 1 - 1e-9
_SOMETIMES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
_SMALLEST_EFFECT = 0.6
"""Cohen's h. Closer rates count as one: 0% and 10% differ, as do 20% and 50%, but not 20% and 40%."""
_HIGH_SHARES = np.array([0.1, 0.5, 0.9]).reshape(-1, 1, 1)
"""How many revisions may be of the failing kind. Were it always half, a long run of like revisions would
seem to be two kinds that are hard to tell apart."""


def _rate_pairs() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each pair of a low and a high rate, and the logarithm of its prior."""

    def apart(low: float, high: float) -> bool:
        return bool(2 * (np.arcsin(high**0.5) - np.arcsin(low**0.5)) >= _SMALLEST_EFFECT)

    families = (
        (0.80, [(_NEVER, _ALWAYS)]),
        (0.10, [(_NEVER, high) for high in _SOMETIMES if apart(_NEVER, high)]),
        (0.03, [(low, _ALWAYS) for low in _SOMETIMES if apart(low, _ALWAYS)]),
        (0.07, [(low, high) for low in _SOMETIMES for high in _SOMETIMES if apart(low, high)]),
    )
    rates = [pair for _, pairs in families for pair in pairs]
    priors = [share / len(pairs) for share, pairs in families for _ in pairs]
    return np.array(rates), np.log(priors)


_RATES, _LOG_PRIOR = _rate_pairs()
# Multiplied by a row of (passes, failures), these give its log likelihood under each pair of rates.
_IF_LOW, _IF_HIGH = (np.log([1 - rates, rates]) for rates in _RATES.T)


class Belief:
    def __init__(self, tallies: Mapping[int, Tally]) -> None:
        counts = np.array([(each.passes, each.failures) for each in tallies.values()], dtype=float)
        # For each revision (a row) and each pair of rates (a column).
        if_low, if_high = counts @ _IF_LOW, counts @ _IF_HIGH
        if_either = np.logaddexp(if_low, if_high)
        high = np.exp(if_high - if_either)
        over_shares = (_HIGH_SHARES * high + (1 - _HIGH_SHARES) * (1 - high)).prod(axis=1).sum(axis=0)
        log_posterior = _LOG_PRIOR + if_either.sum(axis=0) + np.log(over_shares + np.finfo(float).tiny)
        weights = np.exp(log_posterior - log_posterior.max())
        self._weights = weights / weights.sum()
        self._high_by_rates = dict(zip(tallies, high, strict=True))
        self._high: dict[int, float] = dict(zip(tallies, (high @ self._weights).tolist(), strict=True))

    def failing(self, index: int) -> bool:
        return self._high[index] > 0.5

    def doubt(self, index: int) -> float:
        """The chance that `failing` is wrong. It is one half for a revision with no result."""
        high = self._high.get(index, 0.5)
        return min(high, 1 - high)

    def differ(self, one: int, other: int) -> float:
        """The chance that the two are of different kinds, in whichever direction is likelier."""
        first, second = self._high_by_rates[one], self._high_by_rates[other]
        return float(max(self._weights @ (first * (1 - second)), self._weights @ (second * (1 - first))))
