"""The rules that turn a run into a list of findings."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import hypot
from typing import Any

from oddsmith.errors import listing
from oddsmith.learn.core.descent import Settings, Trail
from oddsmith.learn.core.diagnosis import curvature
from oddsmith.learn.core.diagnosis.survey import Survey

# A gap in loss smaller than this is not worth a finding, however small the whole fall.
NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Finding:
    """One thing that went wrong. `summary` puts the numbers of `evidence` into words."""

    kind: str
    summary: str
    advice: str
    evidence: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.kind}: {self.summary} {self.advice}"


def diagnose(trail: Trail, settings: Settings, survey: Survey) -> list[Finding]:
    """Causes come first, then their symptoms."""
    case = _Case(trail, settings, survey)
    findings = [
        case.unscaled,
        case.separable,
        case.diverged,
        case.oscillating,
        case.clipping,
        case.stalled,
        case.one_class,
    ]
    return [finding for finding in findings if finding]


def count_rises(losses: list[float]) -> int:
    """The number of steps that raised the loss by more than rounding could."""
    return sum(after > before * (1 + 1e-9) + 1e-14 for before, after in pairwise(losses))


class _Case:
    """Each kind of finding is a property, which is None if the run does not show it."""

    def __init__(self, trail: Trail, settings: Settings, survey: Survey) -> None:
        self.trail, self.settings, self.survey = trail, settings, survey
        self.epochs = len(trail.losses)
        self.first, self.final = trail.losses[0], survey.loss(trail.point)

    @cached_property
    def safe_rate(self) -> float:
        return curvature.safe_rate(self.survey)

    @cached_property
    def unscaled(self) -> Finding | None:
        columns = curvature.badly_scaled(self.survey)
        if not columns:
            return None
        before, after, width = curvature.conditioning(self.survey)
        if before < 4 * after:
            return None
        names = [self.survey.names[j] for j in columns]
        mean, deviation = (values[columns[0]] for values in self.survey.moments)
        scope = "" if width == len(self.survey.names) else f" of the worst {width} columns"
        bound = "over " if before == curvature.WORST_CONDITION else ""
        return Finding(
            "unscaled",
            f"Far from mean 0 and deviation 1: {listing(names, most=4)}. The worst has mean "
            f"{mean:.4g} and deviation {deviation:.4g}. The condition number{scope} is "
            f"{bound}{before:.3g}; standardised, it is {after:.3g}.",
            "Standardise the columns, and rescale new rows with the same means and deviations.",
            {"columns": names, "condition_before": before, "condition_after": after},
        )

    @cached_property
    def separable(self) -> Finding | None:
        if self.survey.l2 > 0 or not self.survey.optimum.separable:
            return None
        length = hypot(*self.trail.point[:-1])
        names = [self.survey.names[j] for j in self.survey.optimum.growing]
        cause = (
            f"The class of some rows can be told without fail from {listing(names, most=4)}"
            if names
            else "A boundary can put every row on its right side"
        )
        return Finding(
            "separable",
            f"{cause}, so larger weights can always lower the loss and there is no best fit. The "
            f"weights have length {length:.3g} after {self.epochs} epochs, and would grow for "
            "ever.",
            "Add a penalty, such as l2=0.01.",
            {"weight_length": length, "epochs": self.epochs, "columns": names},
        )

    @cached_property
    def diverged(self) -> Finding | None:
        if not self.trail.overflowed and self.final <= self.first + NEGLIGIBLE:
            return None
        ending = " Training stopped before the weights overflowed." if self.trail.overflowed else ""
        return Finding(
            "diverged",
            f"The loss went from {self.first:.4g} to {self.final:.4g}.{ending}",
            self._lower_the_rate(),
            {"first_loss": self.first, "final_loss": self.final, "safe_rate": self.safe_rate},
        )

    @cached_property
    def oscillating(self) -> Finding | None:
        rises = count_rises(self.trail.losses)
        if self.trail.overflowed or rises < max(3, self.epochs / 10):
            return None
        return Finding(
            "oscillating",
            f"The loss rose in {rises} of {self.epochs} epochs: the steps overshoot.",
            "Lower the rate." if self.diverged else self._lower_the_rate(),
            {"rises": rises, "epochs": self.epochs, "safe_rate": self.safe_rate},
        )

    @cached_property
    def clipping(self) -> Finding | None:
        clipped, limit = self.trail.clipped, self.settings.clip_norm
        if clipped <= self.epochs / 2:
            return None
        return Finding(
            "clipping",
            f"The gradient was cut to length {limit:g} in {clipped} of {self.epochs} epochs, so "
            "the limit set the size of those steps, not the slope.",
            self._deeper_cause() or "Raise clip_norm, or set it to None.",
            {"clipped": clipped, "epochs": self.epochs, "clip_norm": limit},
        )

    @cached_property
    def stalled(self) -> Finding | None:
        if self.trail.overflowed:
            return None
        best = min(self.survey.loss(self.survey.optimum.point), *self.trail.losses)
        # Climbing down from a start worse than knowing nothing does not count as progress.
        top = min(self.first, self.survey.loss([0.0] * len(self.trail.point)))
        if self.final - best <= max(0.05 * (top - best), NEGLIGIBLE):
            return None
        remaining = 1.0 if self.final >= top else (self.final - best) / (top - best)
        return Finding(
            "stalled",
            f"The loss ended at {self.final:#.4g}, but {best:.4f} is within reach: "
            f"{remaining:.0%} of the possible fall remains.",
            self._deeper_cause() or self._go_further(),
            {"final_loss": self.final, "best_loss": best, "remaining": remaining},
        )

    @cached_property
    def one_class(self) -> Finding | None:
        share = self.survey.share_of_ones(self.trail.point) if self.stalled else None
        if share not in (0, 1):
            return None
        return Finding(
            "one_class",
            f"Every row is predicted to be {share:.0f}, so accuracy is only that class's share.",
            "Cure the stall. If one class is rare, move the threshold as well.",
            {"predicted": int(share), "final_loss": self.final},
        )

    def _lower_the_rate(self) -> str:
        return (
            f"Lower the rate from {self.settings.learning_rate:.3g}: every rate below 2/L = "
            f"{self.safe_rate:.3g} is safe for this data, and higher ones may work."
        )

    def _deeper_cause(self) -> str | None:
        if self.unscaled:
            return "Standardise the columns first."
        return "Lower the rate first." if self.diverged or self.oscillating else None

    def _go_further(self) -> str:
        rate, cures = self.settings.learning_rate, []
        if self.survey.kind == "squared_error":
            cures.append("use cross-entropy, whose slope does not fade on confident mistakes")
        if self.clipping:
            cures.append("raise clip_norm")
        if rate < self.safe_rate / 2:
            cures.append(f"raise the rate from {rate:.3g} towards 2/L = {self.safe_rate:.3g}")
        elif rate > self.safe_rate and count_rises(self.trail.losses):
            cures.append(f"lower the rate from {rate:.3g} to below 2/L = {self.safe_rate:.3g}")
        if self.epochs < self.settings.epochs:
            cures.append(f"lower tol, which ended the run after {self.epochs} epochs")
        else:
            cures.append("run more epochs")
        advice = ", or ".join(cures)
        return f"{advice[0].upper()}{advice[1:]}."
