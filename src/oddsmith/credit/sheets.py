"""A table of results, which becomes a data frame, JSON or text."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from oddsmith.credit.card import Card
from oddsmith.credit.record import Study
from oddsmith.encoding.bins import Bins
from oddsmith.model.confusion import share
from oddsmith.model.metrics import plain
from oddsmith.report.grid import Grid
from oddsmith.report.wording import count, decimal, percent

Row = dict[str, Any]

# Each column's heading, and how its numbers are written. A column that is not listed holds text.
_NUMBERS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "points": ("Points", str),
    "cutoff": ("Cut-off", str),
    "count": ("Rows", count),
    "goods": ("Goods", count),
    "bads": ("Bads", count),
    "n_bins": ("Bins", str),
    "share": ("Share", percent),
    "bad_rate": ("Bad rate", percent),
    "predicted_bad_rate": ("Predicted", percent),
    "bads_so_far": ("Bads so far", percent),
    "goods_so_far": ("Goods so far", percent),
    "approval_rate": ("Approved", percent),
    "bads_declined": ("Bads declined", percent),
    "goods_declined": ("Goods declined", percent),
    "expected": ("Development", percent),
    "actual": ("Now", percent),
    "unseen": ("Unseen", count),
    "woe": ("WoE", decimal),
    "iv": ("IV", decimal),
    "psi": ("PSI", decimal),
    "coefficient": ("Coefficient", decimal),
    "std_error": ("Std. error", decimal),
    "vif": ("VIF", partial(decimal, places=2)),
    "lift": ("Lift", partial(decimal, places=2)),
    "mean_points": ("Mean points", partial(decimal, places=1)),
}


def rows_of(**columns: Any) -> list[Row]:
    values = [each.tolist() if isinstance(each, np.ndarray) else each for each in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def as_json(rows: list[Row]) -> list[Row]:
    return [{name: plain(value) for name, value in row.items()} for row in rows]


def grid(rows: list[Row], names: str) -> Grid:
    """`names` are the columns to show, with spaces between them."""
    looks = {name: _NUMBERS.get(name, (name.capitalize(), str)) for name in names.split()}
    return Grid(
        [heading for heading, _ in looks.values()],
        [[written(row[name]) for name, (_, written) in looks.items()] for row in rows],
        "".join(">" if name in _NUMBERS else "<" for name in looks),
    )


def bin_rows(card: Card, study: Study, term: Bins | None) -> list[Row]:
    """A column that is not on the card has no `term`, and gives no points."""
    counts = np.add(study.goods, study.bads)
    return rows_of(
        variable=[study.name] * len(counts),
        bin=study.bins,
        count=counts,
        share=counts / card.totals.size,
        goods=study.goods,
        bads=study.bads,
        bad_rate=share(np.array(study.bads), counts),
        woe=study.woe,
        iv=card.totals.information(study.goods, study.bads),
        points=term.points if term else [0] * len(counts),
    )


def card_rows(card: Card, *, with_dropped: bool = False) -> list[Row]:
    terms = {term.column: term for term in card.terms}
    studies = card.record.studies if with_dropped else card.studies
    return [row for each in studies for row in bin_rows(card, each, terms.get(each.name))]


def selection_rows(card: Card) -> list[Row]:
    """Every candidate column, from the most information down."""
    coefficients = dict(zip((each.column for each in card.terms), card.model.coef[0], strict=True))
    return [
        {
            "variable": each.name,
            "iv": each.iv,
            "n_bins": len(each.bins),
            "trend": each.trend,
            "kept": each.dropped is None,
            "why": each.dropped or "",
            "coefficient": float(coefficients.get(each.name, math.nan)),
            "std_error": each.std_error or math.nan,
            "vif": each.vif or math.nan,
        }
        for each in sorted(card.record.studies, key=lambda each: -each.iv)
    ]


def card_parts(card: Card) -> list[str | Grid]:
    """The card as a terminal or a notebook shows it. Labels can be long, so they come last."""
    points = card_rows(card)
    for row, above in zip(points[:0:-1], points[-2::-1], strict=True):
        row["variable"] *= row["variable"] != above["variable"]
    parts: list[str | Grid] = [
        scale_sentence(card),
        grid(points, "variable points count bads bad_rate woe bin"),
    ]
    selection = selection_rows(card)
    parts.append(grid([row for row in selection if row["kept"]], "variable iv coefficient trend"))
    if dropped := [row | {"dropped": row["variable"]} for row in selection if not row["kept"]]:
        parts.append(grid(dropped, "dropped iv why"))
    return parts


def scale_sentence(card: Card) -> str:
    rules = card.rules
    lowest, highest = card.score_range()
    return (
        f"Scores run from {lowest} to {highest}, and higher is safer: {rules.base_score:g} means "
        f"{rules.base_odds:g} good to 1 bad, and {rules.pdo:g} more points double the odds."
    )


def numbered(rows: list[Row]) -> list[Row]:
    return [{"#": number, **row} for number, row in enumerate(rows, 1)]
