"""From scikit-learn's `cv` and `scoring` to folds, and a judge that marks each fit to one."""

from collections.abc import Callable, Sequence
from copy import copy
from inspect import signature
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from oddsmith.arrays import Array, FloatArray
from oddsmith.errors import InputError
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.fitting.folds import Fold, FoldFit, refuse_rare_classes
from oddsmith.fitting.part_folds import PartFit, PartFold
from oddsmith.fitting.partitioned import PartitionedProblem
from oddsmith.fitting.problem import Problem
from oddsmith.model.model import probabilities


def count_parts(cv: Any, scoring: Any) -> int:
    """Rows in blocks are split as they are read, and judged by sums."""
    if not (cv is None or (isinstance(cv, Integral) and int(cv) > 1)):
        raise InputError(
            f"For rows that are not in memory, cv must be a number of folds, not {cv!r}."
        )
    if scoring not in (None, "neg_log_loss", "accuracy"):
        raise InputError(
            'For rows that are not in memory, scoring must be "neg_log_loss" or "accuracy", '
            f"not {scoring!r}."
        )
    return int(cv or 5)


def part_folds(
    problem: PartitionedProblem, scoring: Any
) -> tuple[list[PartFold], Callable[[int, Any], float]]:
    refuse_rare_classes(problem, 2)
    totals = problem.rows.cell_totals.sum(axis=1)
    if not totals.all():
        raise InputError(f"There are too few rows for {len(totals)} folds.")

    def judge(number: int, fit: PartFit) -> float:
        sums = fit.hits if scoring == "accuracy" else -fit.losses
        return float(sums[number] / totals[number])

    return list(map(PartFold, np.eye(len(totals), dtype=bool))), judge


def folds_of(problem: Problem, X: Any, cv: Any, for_splitter: dict[str, Any]) -> list[Fold]:
    labels = problem.targets.labels
    splitter = check_cv(cv, labels, classifier=True)
    if cv is None or isinstance(cv, int):
        refuse_rare_classes(problem, 2)
        if for_splitter.get("groups") is not None:
            raise InputError("`groups` needs a splitter that uses them, such as cv=GroupKFold().")
    rows = X if hasattr(X, "shape") else labels
    pairs = splitter.split(rows, problem.classes[labels], **for_splitter)
    everything = np.arange(len(labels))
    folds = [Fold(everything[train], everything[test]) for train, test in pairs]
    if not folds:
        raise InputError("cv gave no folds. A generator of them can be used only once.")
    return folds


def judge_of(
    problem: Problem, folds: Sequence[Fold], X: Any, scoring: Any, for_scorer: dict[str, Any]
) -> Callable[[int, FoldFit], float]:
    tested = [problem.targets.take(fold.test) for fold in folds]
    if "sample_weight" not in for_scorer:
        tested = [targets._replace(weights=None) for targets in tested]
    totals = [targets.class_totals().sum() for targets in tested]

    def by_log_loss(number: int, fit: FoldFit) -> float:
        return float(-tested[number].losses(fit.scores).sum() / totals[number])

    def by_scorer(number: int, fit: FoldFit) -> float:
        test = folds[number].test
        rows = X.tocsr() if hasattr(X, "tocsr") else X
        held_out = _HeldOut().at(problem, fit, _safe_indexing(rows, test))
        extras = {name: np.asarray(values)[test] for name, values in for_scorer.items()}
        labels = problem.classes[tested[number].labels]
        return float(scorer(held_out, held_out.rows, labels, **extras))

    if scoring in (None, "neg_log_loss"):
        return by_log_loss
    scorer = _told_the_classes(get_scorer(scoring), problem.classes)
    return by_scorer


class _HeldOut(LogisticRegression):
    """A fold's fit as a scorer sees it. Its test rows keep their offsets and the fold's fills."""

    def at(self, problem: Problem, fit: FoldFit, rows: Any) -> Self:
        self.model_, self.rows, self._scores = problem.model(fit.coef), rows, fit.scores
        return self

    def _probabilities(self, X: Any, offset: Any = None) -> FloatArray:
        return probabilities(self._log_odds(X, offset))

    def _log_odds(self, X: Any, offset: Any = None) -> FloatArray:
        if X is not self.rows:
            return super()._log_odds(X, offset)
        return self._scores[0] if len(self._scores) == 1 else self._scores.T


def _told_the_classes(scorer: Any, classes: Array) -> Any:
    """A metric that takes `labels` can then score a fold that lacks a class."""
    accepted = signature(scorer._score_func).parameters if hasattr(scorer, "_score_func") else {}
    if "labels" not in accepted:
        return scorer
    known = {"labels": classes}
    if len(classes) == 2 and "pos_label" in accepted:
        known["pos_label"] = classes[1]
    scorer = copy(scorer)
    scorer._kwargs = known | scorer._kwargs
    return scorer
