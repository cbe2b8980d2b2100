"""Blocks of rows that lie somewhere other than this process's memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Tally:
    passes: int = 0


class Blocks[Block](ABC):
    """Work goes to the blocks, and only its results come back, always in the blocks' order."""

    overhead: float
    """What reaching one block adds to a pass, in the nanoseconds of `Costs`."""
    room: int
    """How many bytes of rows may be brought into memory as a sample."""
    largest_block = math.inf
    """How many coefficients a dense block of the Hessian may hold, for the sake of memory."""
    tally: Tally
    """Counts the reads of these blocks, and of those that they came from."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def each[Result](self, work: Callable[[Block], Result]) -> Iterable[Result]: ...

    @abstractmethod
    def total[Result](self, work: Callable[[Block], Result]) -> Result:
        """The sum of results that are numbers, arrays or tuples of them."""

    @abstractmethod
    def some[Result](self, works: Mapping[int, Callable[[Block], Result]]) -> list[Result]:
        """Run each work on the block of its number."""

    @abstractmethod
    def converted[Result](
        self, works: Sequence[Callable[[Block], Result] | None]
    ) -> "Blocks[Result]":
        """Replace each block by what its own work makes of it, or drop it. These are spent."""


def added(first: Any, *others: Any) -> Any:
    if isinstance(first, tuple):
        return tuple(map(added, first, *others))
    return sum(others, first)
