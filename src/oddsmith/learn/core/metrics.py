"""Score predicted labels against the true ones."""

from oddsmith.errors import InputError
from oddsmith.learn.core import checks
from oddsmith.learn.core.checks import Numbers


def confusion_matrix(y_true: Numbers, y_pred: Numbers) -> list[list[int]]:
    """[[tn, fp], [fn, tp]]: the row is the true label, and the column is the predicted one."""
    truths, guesses = checks.labels(y_true, "y_true"), checks.labels(y_pred, "y_pred")
    if len(truths) != len(guesses):
        raise InputError(f"y_true has {len(truths)} labels, but y_pred has {len(guesses)}.")
    if not truths:
        raise InputError("There are no labels to score.")
    counts = [[0, 0], [0, 0]]
    for truth, guess in zip(truths, guesses, strict=True):
        counts[truth][guess] += 1
    return counts


def accuracy(y_true: Numbers, y_pred: Numbers) -> float:
    """(tn + tp) / n, the share of predictions that are right."""
    (tn, fp), (fn, tp) = confusion_matrix(y_true, y_pred)
    return (tn + tp) / (tn + fp + fn + tp)


def f1(y_true: Numbers, y_pred: Numbers) -> float:
    """2 tp / (2 tp + fp + fn), the harmonic mean of precision and recall. 0 if tp is 0."""
    (_, fp), (fn, tp) = confusion_matrix(y_true, y_pred)
    return 2 * tp / (2 * tp + fp + fn) if tp else 0.0
