"""Turning local token counts into a provider's, learnt from the usage that it reports.

A request costs `a * latin + b * cjk + c`. A Kalman filter tracks the three numbers with their uncertainty, so a
script or a model that has not been seen yet is priced with caution, and one that has is priced closely.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hitherto.memory.tokens import Size

MARGIN = 1.08  # texts differ, however well the average is known
_NOISE = 0.03
_DRIFT = (0.01**2, 0.01**2, 5.0**2)
_FLOOR = (0.6, 0.25, 0.0)


@dataclass(frozen=True)
class Calibration:
    mean: Sequence[float] = (1.4, 0.75, 300.0)
    covariance: Sequence[Sequence[float]] = ((0.15**2, 0, 0), (0, 0.2**2, 0), (0, 0, 120.0**2))

    def tokens(self, size: Size) -> int:
        """The most that adding this much text to a request is likely to cost."""
        return self._upper((size.latin, size.cjk, 0)) + size.exact

    def request_tokens(self, size: Size) -> int:
        """The same for a whole request, with what the provider wraps around its tools."""
        return self._upper((size.latin, size.cjk, 1)) + size.exact

    def likely(self, size: Size) -> int:
        return round(_dot(self.mean, (size.latin, size.cjk, 0))) + size.exact

    def learn(self, size: Size, reported: int) -> "Calibration":
        seen = (size.latin, size.cjk, 1)
        prior = [[value + (i == j) * _DRIFT[i] for j, value in enumerate(row)] for i, row in enumerate(self.covariance)]
        spread = [_dot(row, seen) for row in prior]
        variance = _dot(spread, seen) + (_NOISE * reported) ** 2
        error = reported - size.exact - _dot(self.mean, seen)
        return Calibration(
            [max(_FLOOR[i], self.mean[i] + spread[i] * error / variance) for i in range(3)],
            [[prior[i][j] - spread[i] * spread[j] / variance for j in range(3)] for i in range(3)],
        )

    def _upper(self, seen: Sequence[float]) -> int:
        variance = _dot([_dot(row, seen) for row in self.covariance], seen)
        return math.ceil(_dot(self.mean, seen) * MARGIN + 1.5 * math.sqrt(max(variance, 0)))


def plausible(size: Size, reported: int) -> bool:
    """Some servers report nothing, or leave out what they had cached. Believing them would unbound the window."""
    return reported > 0.4 * size.latin + 0.15 * size.cjk


def _dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))
