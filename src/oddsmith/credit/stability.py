"""Whether new applicants resemble those that a card was developed on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.credit.bands import band_labels
from oddsmith.credit.card import Card
from oddsmith.credit.evidence import Totals, row_weight
from oddsmith.credit.frames import frame
from oddsmith.credit.points import Placed
from oddsmith.credit.sheets import Row, as_json, grid, rows_of
from oddsmith.encoding.factors import Factor
from oddsmith.errors import InputError
from oddsmith.report.grid import Grid
from oddsmith.report.shown import Shown
from oddsmith.report.wording import decimal

SCORE, UNSEEN, UNDATED = "(score)", "(unseen)", "(no date)"
COLUMNS = "variable psi verdict mean_points unseen"
WATCH, SHIFTED = 0.1, 0.25
LIMITS = (
    f"By convention a PSI under {WATCH} is stable, and one over {SHIFTED} has shifted. "
    '"Few rows" means that chance alone exceeds the figure more than once in a hundred times.'
)


class _Spread(NamedTuple):
    """How the score or a column is spread over its bins. `actual` is (periods, bins)."""

    name: str
    bins: list[str]
    expected: FloatArray
    actual: FloatArray
    points: FloatArray | None
    unseen: FloatArray
    """By period: the rows with a value that has no bin."""


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Shown):
    """The population stability index: sum((new share - old) * ln(new share / old)) over bins."""

    _card: Card
    _spreads: list[_Spread]
    _periods: list[str]
    _sums: FloatArray
    """Of the scores, by period."""
    _row: float

    @classmethod
    def of(
        cls, card: Card, placed: Placed, periods: Factor | None, weights: FloatArray | None
    ) -> Self:
        if not placed.n_rows:
            raise InputError("There are no rows to monitor.")
        labels = [] if periods is None else [*periods.values, UNDATED]
        n_periods = max(len(labels), 1)
        when = 0 if periods is None else periods.codes.astype(np.intp) % n_periods

        def counts(places: IntArray, n_bins: int) -> FloatArray:
            cells = np.bincount(when * n_bins + places % n_bins, weights, n_periods * n_bins)
            return cells.reshape(n_periods, n_bins).astype(np.float64)

        points, bands = placed.points(), card.record.scores
        actual = counts(np.searchsorted(bands.cuts, points, "right"), len(bands.goods))
        expected = card.expected(bands.goods, bands.bads)
        is_unseen = np.any([np.zeros(placed.n_rows, bool), *placed.unseen().values()], axis=0)
        unseen = counts(is_unseen.astype(np.intp), 2)[:, 1]
        spreads = [_Spread(SCORE, band_labels(bands.cuts), expected, actual, None, unseen)]
        for study, term, places in zip(card.studies, card.terms, placed.places, strict=True):
            bins, expected = (
                [*study.bins, UNSEEN],
                card.expected([*study.goods, 0], [*study.bads, 0]),
            )
            actual = counts(places, len(bins))
            by_bin = term.by_bin(term.points)
            spreads.append(_Spread(study.name, bins, expected, actual, by_bin, actual[:, -1]))
        sums = np.sum(
            [each.actual @ each.points for each in spreads if each.points is not None], axis=0
        )
        return cls(card, spreads, labels, sums, row_weight(weights))

    @property
    def psi(self) -> float:
        """Of the score, over all the rows."""
        return self.column_rows()[0]["psi"]

    @property
    def verdict(self) -> str:
        """On the score: "stable", "watch", "shifted", or "few rows" if chance could explain it."""
        return self.column_rows()[0]["verdict"]

    def table(self) -> Any:
        """A frame with the PSI of the score and of each column, and the rows with unseen values."""
        return frame(self.column_rows(), self._card.record.library)

    def bins(self) -> Any:
        """A frame with each bin's share then and now, and its part of the PSI."""
        return frame(self.bin_rows(), self._card.record.library)

    def by_period(self) -> Any:
        """A frame like `table()`, for each period in turn."""
        if not self._periods:
            raise InputError("There are no periods, because `monitor` was given no `date`.")
        return frame(self.period_rows(), self._card.record.library)

    def to_dict(self) -> dict[str, Any]:
        rows = {
            "columns": self.column_rows(),
            "bins": self.bin_rows(),
            "periods": self.period_rows(),
        }
        return {"psi": self.psi, **{name: as_json(each) for name, each in rows.items()}}

    def column_rows(self) -> list[Row]:
        return list(self._rows(slice(None)))

    def period_rows(self) -> list[Row]:
        return [
            {"period": label, **row}
            for place, label in enumerate(self._periods)
            if self._spreads[0].actual[place].any()
            for row in self._rows(slice(place, place + 1))
        ]

    def bin_rows(self) -> list[Row]:
        return [
            row
            for spread in self._spreads
            for actual in [spread.actual.sum(axis=0)]
            for row in rows_of(
                variable=[spread.name] * len(actual),
                bin=spread.bins,
                expected=spread.expected / spread.expected.sum(),
                actual=actual / actual.sum(),
                psi=self._psi_parts(spread.expected, actual),
            )
            if row["expected"] or row["actual"]
        ]

    def _psi_parts(self, expected: FloatArray, actual: FloatArray) -> FloatArray:
        """PSI is the information value of old rows against new, with its rule for an empty bin."""
        old, new = expected / self._card.record.row_weight, actual / self._row
        return Totals(old.sum(), new.sum()).information(old, new)

    def _rows(self, periods: slice) -> Iterator[Row]:
        for spread in self._spreads:
            actual = spread.actual[periods].sum(axis=0)
            psi = float(self._psi_parts(spread.expected, actual).sum())
            total = self._sums[periods].sum() if spread.points is None else actual @ spread.points
            yield {
                "variable": spread.name,
                "count": float(actual.sum()),
                "psi": psi,
                "verdict": self._verdict(psi, spread.expected, actual),
                "mean_points": float(total / actual.sum()),
                "unseen": float(spread.unseen[periods].sum()),
            }

    def _verdict(self, psi: float, expected: FloatArray, actual: FloatArray) -> str:
        from scipy.special import chdtri

        if psi < WATCH:
            return "stable"
        freedom = np.count_nonzero(expected + actual) - 1
        unit = self._card.record.row_weight / expected.sum() + self._row / actual.sum()
        if psi < unit * chdtri(freedom, 0.01):
            return "few rows"
        return "watch" if psi <= SHIFTED else "shifted"

    def period_summary(self) -> Grid | None:
        """For each period, the score and the column that moved most."""
        rows, step = self.period_rows(), len(self._spreads)
        summary = []
        for first in range(0, len(rows), step):
            most = max(rows[first + 1 : first + step], key=lambda row: row["psi"])
            summary.append(rows[first] | {"column": f"{most['variable']} ({decimal(most['psi'])})"})
        table = grid(summary, "period count mean_points psi verdict column")
        return table._replace(header=[*table.header[:-1], "Moved most (PSI)"]) if rows else None

    def _parts(self) -> list[str | Grid]:
        parts = [
            f"The score's PSI against development is {decimal(self.psi)}: {self.verdict}.",
            grid(self.column_rows(), COLUMNS),
            self.period_summary(),
            LIMITS,
        ]
        return [part for part in parts if part is not None]
