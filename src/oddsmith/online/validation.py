"""Progressive validation: each row is scored before it is learned from."""

import math
from operator import sub
from typing import NamedTuple, Self


class Validation(NamedTuple):
    """Running sums over the rows. A negative row also counts for those that were sampled away."""

    rows: int
    weight: float
    loss: float
    predicted: float
    """The number of events that the model expected."""
    observed: float

    @property
    def log_loss(self) -> float:
        return self.loss / self.weight if self.weight else math.nan

    @property
    def normalized_entropy(self) -> float:
        """The log loss over that of always predicting the observed rate. Below 1 is skill."""
        if not 0 < self.observed < self.weight:
            return math.nan
        rate = self.observed / self.weight
        return -self.log_loss / (rate * math.log(rate) + (1 - rate) * math.log1p(-rate))

    @property
    def predicted_over_observed(self) -> float:
        return self.predicted / self.observed if self.observed else math.nan

    def since(self, earlier: Self) -> Self:
        """The same, for the rows that came after `earlier`."""
        return type(self)(*map(sub, self, earlier, strict=False))

    def to_dict(self) -> dict[str, float]:
        names = "rows", "log_loss", "normalized_entropy", "predicted_over_observed"
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.10g}" for name, value in self.to_dict().items())
        return f"Validation({figures})"
