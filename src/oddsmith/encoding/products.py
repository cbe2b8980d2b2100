"""A formula term that is more than a plain column: a transform, a spline or an interaction."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.expressions import Column, OneOf, columns_in, nodes
from oddsmith.encoding.parts import Levels, Part
from oddsmith.encoding.protocol import BaseTerm, Block, Source
from oddsmith.rows.sparse import Codes, Sparse


class Product(BaseTerm, tag="formula", frozen=True, dict=True):
    """Every product of one feature from each part. The first part's feature varies fastest."""

    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if not self.parts:
            raise ValueError("a formula term needs at least one part")

    @cached_property
    def _suffixes(self) -> list[list[str]]:
        return [part.suffixes() for part in self.parts]

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_in(*(part.of for part in self.parts))

    @property
    def n_features(self) -> int:
        return prod(map(len, self._suffixes))

    @property
    def is_dense(self) -> bool:
        return not any(isinstance(part, Levels) and not part.contrasts for part in self.parts)

    @property
    def label(self) -> str:
        return ":".join(part.label for part in self.parts)

    def known_levels(self) -> dict[str, list[str]]:
        known: dict[str, list[str]] = {}
        for part in self.parts:
            if isinstance(part, Levels) and isinstance(part.of, Column):
                known.setdefault(part.of.column, []).extend(part.levels)
            for node in nodes(part.of):
                if isinstance(node, OneOf):
                    known.setdefault(node.column, []).extend(node.levels)
        return known

    def feature_name(self, feature: int) -> str:
        names = []
        for part, suffixes in zip(self.parts, self._suffixes, strict=True):
            feature, place = divmod(feature, len(suffixes))
            names.append(part.label + suffixes[place])
        return ":".join(names)

    def encode(self, source: Source) -> Block:
        return multiply([part.encode(source) for part in self.parts])


def multiply(blocks: Sequence[FloatArray | Codes]) -> Block:
    """Multiply the parts' features row by row. Factors stay codes, however many levels meet."""
    if len(blocks) == 1:
        return blocks[0]
    values, steps, width = np.ones((1, 1)), np.zeros(1, np.int32), 1
    firsts, present = np.zeros(1, np.int32), np.ones(1, bool)
    for block in blocks:
        if isinstance(block, Codes):
            firsts, present = firsts + width * block.codes, present & (block.codes >= 0)
            width *= block.width
        else:
            steps = np.add.outer(width * np.arange(block.shape[1], dtype=np.int32), steps).ravel()
            with np.errstate(over="ignore", invalid="ignore"):
                values = (block.T[:, None] * values).reshape(len(steps), len(block))
            width *= block.shape[1]
    coded = [isinstance(block, Codes) for block in blocks]
    if not any(coded):
        return values.T
    if len(steps) == 1:
        return Codes(np.where(present, firsts, -1), width, None if all(coded) else values[0])
    starts = np.append(0, present.cumsum()) * len(steps)
    columns = (firsts[present, None] + steps).ravel()
    return Sparse(starts, columns, values.T[present].ravel(), width)
