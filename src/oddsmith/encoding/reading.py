"""How a column of a file was read, kept with the model so that scoring reads alike."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import msgspec

Kind = Literal["number", "date", "boolean", "text", "sparse"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class Reading(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The decisions that turned one column's cells into values.

    The kind binds every later file. The rest settles only what a later file leaves open: one
    that plainly uses another decimal mark or date order is read its own way.
    """

    kind: Kind
    missing: tuple[str, ...] = ()
    """Cells that meant "no value", besides blank ones."""

    decimal: Literal[".", ","] | None = None
    """Numbers: the decimal mark, if the cells or the user showed it."""
    unit: str | None = None
    """Numbers: the currency or percent sign that was removed. `12%` is read as 12."""
    fractions: bool = False
    """Numbers: whether all lay within ±1, which tells `0.12` for `12%` from `12` for it."""

    date_order: DateOrder | None = None
    """Dates: the order of day, month and year in `01/02/03`. The value is days since 1970."""

    spellings: dict[str, str] = {}
    """Text: each cell that differed from its level in letter case or padding, and that level."""
    keep_case: bool = False
    """Text: whether `a` and `A` are different levels."""

    base: Literal[0, 1] | None = None
    """LIBSVM: the index of the first feature."""
    width: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
    """LIBSVM: the number of features."""

    def knowing(self, levels: Iterable[str]) -> Self:
        """Add a model's levels, so that a new file's spellings of them are recognised too."""
        known = {level: level for level in levels} | self.spellings
        return msgspec.structs.replace(self, spellings=known)
