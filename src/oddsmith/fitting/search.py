"""Fit every fold over a grid of penalties, and widen the grid while the best lies at its edge."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.fitting.folds import FoldFit
from oddsmith.fitting.part_folds import PartFit
from oddsmith.fitting.problem import BaseProblem
from oddsmith.solvers.driver import Settings

MOST_GROWTH = 12
# The grid stops growing where a step improves the score by less than this share of the curve's
# own size. On separable data the log loss would otherwise fall for ever.
PLATEAU = 1e-4


class Trial[Mark](NamedTuple):
    coef: FloatArray
    iterations: int
    mark: Mark


class Search[Mark]:
    """`trials[fold][ratio][i]` is the fit at `Cs[i]`, which rise. Run it inside `solving()`."""

    def __init__(
        self,
        problem: BaseProblem,
        folds: Sequence[Any],
        l1_ratios: Sequence[float],
        settings: Settings,
        judge: Callable[[int, Any], Mark],
    ) -> None:
        """`folds` are `Fold`s or `PartFold`s. `judge` marks a fit to the one of that number."""
        self._problem, self._folds, self._l1_ratios = problem, folds, l1_ratios
        self._settings, self._judge = settings, judge
        self.Cs: list[float] = []
        self.trials: list[list[list[Trial[Mark]]]] = [[[] for _ in l1_ratios] for _ in folds]
        self.warnings: dict[type, UserWarning] = {}

    def add(self, Cs: Sequence[float]) -> None:
        """Try rising `Cs` that lie wholly above or wholly below those so far."""
        is_above = not self.Cs or Cs[0] > self.Cs[-1]
        for number, fold in enumerate(self._folds):
            for l1_ratio, trials in zip(self._l1_ratios, self.trials[number], strict=True):
                start = trials[-1 if is_above else 0].coef if trials else None
                fits = fold.fits(self._problem, Cs, l1_ratio, self._settings, start)
                added = [self._trial(number, fit) for fit in fits]
                trials[:] = trials + added if is_above else added + trials
        self.Cs = [*self.Cs, *Cs] if is_above else [*Cs, *self.Cs]

    def _trial(self, number: int, fit: FoldFit | PartFit) -> Trial[Mark]:
        for warning in fit.warnings:
            self.warnings.setdefault(type(warning), warning)
        return Trial(fit.coef, fit.iterations, self._judge(number, fit))

    def marks(self) -> list[list[list[Mark]]]:
        return [[[trial.mark for trial in path] for path in fold] for fold in self.trials]

    def grow(self, curves: Callable[[], Iterable[FloatArray]]) -> None:
        """`curves` gives the scores by C that choices will be made from. Higher is better."""
        if len(self.Cs) < 2:
            return
        step = min(self.Cs[1] / self.Cs[0], 10.0)
        for _ in range(MOST_GROWTH // 2):
            current = list(curves())
            if any(_still_rises(curve) for curve in current):
                self.add([self.Cs[-1] * step, self.Cs[-1] * step**2])
            elif any(_still_rises(curve[::-1]) for curve in current):
                self.add([self.Cs[0] / step**2, self.Cs[0] / step])
            else:
                return


def _still_rises(curve: FloatArray) -> bool:
    return bool(curve[-1] - np.max(curve[:-1]) > PLATEAU * np.abs(curve).max())
