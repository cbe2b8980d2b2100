"""Matplotlib pictures of how fits change with the penalty."""

from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.model.model import Model

MOST_NAMED, MOST_DRAWN = 10, 500


def plot_path(
    Cs: FloatArray, curves: FloatArray, features: IntArray, model: Model, ax: Any = None
) -> Any:
    """`curves` is (Cs, rows of coef, `features`). The largest are coloured and named."""
    ax, order = _axes(ax), np.argsort(Cs)
    lines = curves[order].reshape(len(Cs), -1)
    sizes = np.abs(lines).max(axis=0)
    ranked = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_DRAWN)]
    for line in ranked[:MOST_NAMED]:
        row, place = divmod(line, len(features))
        name = model.encoder.feature_name(features[place])
        name = name if model.is_binary else f"{name} ({model.classes[row]})"
        ax.plot(Cs[order], lines[:, line], label=name, zorder=3)
    named = list(ax.lines[-min(len(ranked), MOST_NAMED) :]) if len(ranked) else []
    ax.plot(Cs[order], lines[:, ranked[MOST_NAMED:]], color="0.8", linewidth=0.8)
    ax.set_ylabel("Coefficient")
    if named:
        legend = ax.legend(handles=named, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


def plot_scores(
    Cs: FloatArray,
    l1_ratios: FloatArray,
    means: FloatArray,
    errors: FloatArray,
    chosen_C: float,
    name: str,
    ax: Any = None,
) -> Any:
    """`means` and `errors` are (l1_ratios, Cs). A negated loss is drawn as the loss."""
    ax, order, sign = _axes(ax), np.argsort(Cs), -1 if name.startswith("neg_") else 1
    for ratio, mean, error in zip(l1_ratios, means[:, order], errors[:, order], strict=True):
        label = f"l1_ratio = {ratio:g}"
        ax.errorbar(Cs[order], sign * mean, error, marker="o", markersize=4, capsize=3, label=label)
    ax.axvline(chosen_C, color="0.4", linestyle="--", label=f"Chosen: C = {chosen_C:.3g}")
    ax.set_ylabel(f"Held-out {name.removeprefix('neg_').replace('_', ' ')} ± 1 standard error")
    ax.legend(frameon=False)
    return ax


def _axes(ax: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(8, 4.5), layout="constrained")
    ax.set(xscale="log", xlabel="C (the penalty weakens to the right)")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
