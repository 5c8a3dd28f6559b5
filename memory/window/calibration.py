"""What a provider's own counts add to the estimate. It is two bounded numbers, and neither can refuse a turn."""

import math
from dataclasses import dataclass

from hitherto.memory.tokens import Size

MOST = 3.0  # times the estimate, which is about a token for every byte
SLACK = 30  # tokens, for what a provider wraps around new messages
_FADES = 0.99  # what each request leaves of a surprise
_LEAST_SHARE = 0.15  # of the estimate. No tokenizer counts lower, so a lower report has left something out


@dataclass(frozen=True)
class Calibration:
    scale: float = 1  # above 1 only after a provider has counted text higher than the estimate
    fixed: int | None = None  # the most that the system prompt and tools can take, by the requests that had them

    def tokens(self, size: Size) -> int:
        """The most that adding this much to a request is likely to cost."""
        return math.ceil(size.estimated * self.scale) + size.exact

    def after_growth(self, new: Size, counted: int) -> "Calibration":
        """Learn from what a request gained, and by how much the provider's count rose."""
        needed = 1.1 * (counted - new.exact - SLACK) / max(new.estimated, SLACK)
        return Calibration(min(max(1 + (self.scale - 1) * _FADES, needed), MOST), self.fixed)

    def after_request(self, prefix: int, whole: Size, counted: int) -> "Calibration":
        """Learn from a whole request, of which `prefix` estimated tokens were the system prompt and tools."""
        dearer = min(max((counted - whole.exact) / whole.estimated, 1), MOST)
        return Calibration(self.scale, min(self.fixed or counted, counted, math.ceil(prefix * dearer)))


def plausible(size: Size, counted: int) -> bool:
    """Whether a server's token count can be trusted. Some report nothing, omit cached tokens, or cut the prompt."""
    return counted >= _LEAST_SHARE * size.estimated
