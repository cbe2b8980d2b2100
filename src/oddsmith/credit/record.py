"""What a card keeps about its development, in the model file's `details`. It holds no rows."""

from typing import Annotated, Any

import msgspec

from oddsmith.credit.frames import Library

Counts = Annotated[list[Annotated[float, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]


class Tally(msgspec.Struct, forbid_unknown_fields=True):
    """Development's good and bad cases in the score bands that `cuts` divide."""

    cuts: list[int]
    goods: Counts
    bads: Counts

    def __post_init__(self) -> None:
        if not len(self.goods) == len(self.bads) == len(self.cuts) + 1:
            raise ValueError("`goods` and `bads` must each have one number per band")
        if not (any(self.goods) and any(self.bads)):
            raise ValueError("the bands must hold both good and bad cases")


class Study(msgspec.Struct, forbid_unknown_fields=True):
    """One candidate column, whether or not it made the card."""

    name: str
    bins: list[str]
    goods: Counts
    bads: Counts
    woe: list[float]
    iv: float
    trend: str
    dropped: str | None = None
    """Why, if it was."""
    std_error: float | None = None
    vif: float | None = None

    def __post_init__(self) -> None:
        if not len(self.bins) == len(self.goods) == len(self.bads) == len(self.woe):
            raise ValueError(f"{self.name!r} needs `goods`, `bads` and `woe` for each bin")


class Record(msgspec.Struct, forbid_unknown_fields=True):
    arguments: dict[str, Any]
    studies: list[Study]
    scores: Tally
    row_weight: Annotated[float, msgspec.Meta(gt=0)]
    library: Library
    shift: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.0
    """What recalibration has added to the log-odds."""
