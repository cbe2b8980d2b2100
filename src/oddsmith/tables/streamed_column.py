"""Type one column of a file that is too large to hold, as if it had been read whole.

Numbers and dates are typed block by block, for as long as the blocks agree. Any other column is
kept as codes into its distinct cells, which are typed together at the end.
"""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from oddsmith.encoding.reading import Reading
from oddsmith.errors import InputError
from oddsmith.tables.cells import BadCells, Cells
from oddsmith.tables.column import Typed
from oddsmith.tables.deciding import ColumnReader, KindReader
from oddsmith.tables.numbers import largest
from oddsmith.tables.options import FileOptions
from oddsmith.tables.text import is_nearly_unique


class Disagreement(InputError):
    """A block does not fit the earlier ones. Only the column's distinct cells can settle it."""

    def __init__(self, column: str, message: str) -> None:
        super().__init__(message)
        self.column = column


class StreamedColumn(ColumnReader):
    """`read` gives what to keep of each block. After `settle`, `values` decodes that."""

    def __init__(
        self,
        name: str,
        options: FileOptions,
        most_distinct: int,
        *,
        categorical: bool,
        is_needed: bool,
        fault: InputError | None = None,
    ) -> None:
        """A `fault` is why the blocks cannot be typed one by one, if that is known already."""
        super().__init__(options, categorical=categorical)
        self.name, self._most, self._is_needed, self._fault = name, most_distinct, is_needed, fault
        self._by_block = KindReader(options)
        self._distinct = _Distinct() if fault or categorical else None
        self._file_mark: str | None = None
        self._has_cells, self._largest = False, 0.0
        self._dtype: pl.DataType | None = None
        self._decoding: pl.Series | None = None
        self.reading, self.remarks = Reading("number"), tuple[str, ...]()
        self.is_identifier = False
        """Whether it was given up, as text that is different in nearly every row."""

    def read(
        self, cells: pl.Series, block: Cells, file_mark: str | None, counts: pl.Series | None = None
    ) -> Typed:
        self._file_mark = file_mark
        if self.is_identifier:
            return Typed(blanks(len(cells)), self.reading)
        if self._distinct is None and (values := self._typed(cells, block)) is not None:
            return Typed(_compact(values), self.reading)
        self._reads_as_text(cells)
        self._distinct = self._distinct or _Distinct()
        codes = self._distinct.codes(cells, block.lines)
        if len(self._distinct.counts) > self._most:
            self._give_up(self._distinct.counts, block)
        return Typed(_compact(codes), self.reading)

    def _typed(self, cells: pl.Series, block: Cells) -> pl.Series | None:
        """None if the column turns out to need its distinct cells before any have been lost."""
        try:
            typed = self._by_block.read(cells, block, self.reading.decimal or self._file_mark)
            is_text = typed.reading.kind == "text" or (
                typed.reading.kind == "boolean" and cells.dtype == pl.String
            )
            if is_text and not self._has_cells:
                return None
            if is_text or not self._agrees(typed):
                raise BadCells(
                    f"From {block.place(0)}, column {self.name!r} is not written as it is above. "
                    "Write it alike throughout, or settle it with --missing, --decimal, --dates or "
                    "--categorical."
                )
        except BadCells as fault:
            if self._has_cells:
                raise Disagreement(self.name, str(fault)) from None
            self._fault = fault
            return None
        self._has_cells = self._has_cells or cells.count() > 0
        self._learn(typed)
        return typed.values

    def _agrees(self, typed: Typed) -> bool:
        old, new = self.reading, typed.reading
        if self._dtype is None or not typed.values.count():
            return True
        pairs = (old.decimal, new.decimal), (old.unit, new.unit), (old.date_order, new.date_order)
        clashes = any(first and second and first != second for first, second in pairs)
        return old.kind == new.kind and not clashes and (old.unit == "%") == (new.unit == "%")

    def _learn(self, typed: Typed) -> None:
        old, new, values = self.reading, typed.reading, typed.values
        missing = tuple(sorted({*old.missing, *new.missing}))
        if not values.count():
            new = old
        elif self._dtype is None:
            self._dtype = values.dtype
        else:
            self._dtype = values.dtype if values.dtype.is_float() else self._dtype
            new = msgspec.structs.replace(
                new,
                decimal=old.decimal or new.decimal,
                unit=old.unit or new.unit,
                date_order=old.date_order or new.date_order,
            )
        if new.kind == "number":
            self._largest = max(self._largest, largest(values))
            is_float = self._dtype is not None and self._dtype.is_float()
            new = msgspec.structs.replace(new, fractions=is_float and self._largest <= 1)
        self.reading = msgspec.structs.replace(new, missing=missing)
        self.remarks = tuple(dict.fromkeys([*self.remarks, *typed.remarks]))

    def _give_up(self, counts: np.ndarray, block: Cells) -> None:
        if self._fault:
            raise InputError(str(self._fault))
        if self._is_needed or not is_nearly_unique(len(counts), counts.sum()):
            raise InputError(
                f"Column {self.name!r} of {block.source} has over {self._most:,} different values, "
                "which is too many for this much memory. Raise --memory, leave the column out with "
                "--drop, or hash it with `oddsmith online`."
            )
        self.is_identifier, self._distinct = True, None

    def settle(self, first: Cells) -> None:
        if self._distinct is None:
            return
        cells, counts = self._distinct.table, pl.Series(self._distinct.counts)
        block = replace(first, lines=cells["line"])
        whole = ColumnReader(self._options, categorical=self._categorical)
        typed = whole.read(cells["cell"].rename(self.name), block, self._file_mark, counts)
        self._decoding, self.reading, self.remarks = typed

    def values(self, kept: pl.Series) -> pl.Series:
        if self._decoding is None:
            return kept.cast(self._dtype or pl.Int64)
        return self._decoding.gather(kept.cast(pl.UInt32))


class _Distinct:
    """Each distinct `cell` so far with its first `line`, and how often it has appeared."""

    def __init__(self) -> None:
        self.table, self.counts = pl.DataFrame(), np.zeros(0, np.int64)

    def codes(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        rows = pl.DataFrame({"cell": cells, "line": lines})
        self.table = self.table if self.table.width else rows.clear()
        codes = self._look_up(rows)
        if codes.null_count() > cells.null_count():
            unknown = rows.filter(codes.is_null() & cells.is_not_null())
            new = unknown.unique("cell", keep="first", maintain_order=True)
            # Copied through Python, as a view of a few cells would keep their whole block alive.
            new = pl.DataFrame(new.to_dict(as_series=False), rows.schema)
            self.table = pl.concat([self.table, new], rechunk=True)
            codes = self._look_up(rows)
        counts = np.bincount(codes.drop_nulls().to_numpy(), minlength=self.table.height)
        self.counts = counts + np.pad(self.counts, (0, len(counts) - len(self.counts)))
        return codes

    def _look_up(self, rows: pl.DataFrame) -> pl.Series:
        known = self.table.select("cell").with_row_index("code")
        return rows.join(known, on="cell", how="left", maintain_order="left")["code"]


def blanks(count: int) -> pl.Series:
    """Of no type, so that they can join any."""
    return pl.Series(dtype=pl.Null).clear(count)


def _compact(values: pl.Series) -> pl.Series:
    if not values.count():
        return blanks(len(values))
    return values.shrink_dtype() if values.dtype.is_integer() else values
