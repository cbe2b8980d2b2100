"""Factors: `C()`, `factor()` and `relevel()`, their baselines and their contrasts."""

import ast
from dataclasses import dataclass, replace
from typing import Any

from formulaic.transforms import contrasts

from oddsmith.arrays import BoolArray
from oddsmith.encoding.expressions import Column, Expression
from oddsmith.encoding.factors import Factor, level_text
from oddsmith.encoding.parts import Levels, factor_of
from oddsmith.errors import InputError, listing, unknown_name
from oddsmith.inference.formula.arithmetic import Invocation, Translator

Level = bool | int | float | str
FACTOR_FUNCTIONS = ("C", "factor", "relevel")

# Each scheme's class in formulaic, and what comes before a level in the name of its feature.
_SCHEMES = {
    "sum": (contrasts.SumContrasts, "S."),
    "helmert": (contrasts.HelmertContrasts, "H."),
    "diff": (contrasts.DiffContrasts, "D."),
    "poly": (contrasts.PolyContrasts, ""),
}


@dataclass(frozen=True)
class Grouping:
    """A factor as the formula asks for it, before the rows that are used settle its levels."""

    label: str
    of: Expression
    order: tuple[str, ...] | None = None
    base: str | None = None
    scheme: str | None = None

    def values(self, factor: Factor, used: BoolArray | None = None) -> list[Any]:
        """The values in the rows that are used, the baseline first."""
        present = {level_text(value): value for value in factor.present(used)[0]}
        order = list(present) if self.order is None else self.order
        if unlisted := set(present).difference(order):
            raise InputError(f"`levels` leaves out {listing(sorted(unlisted))}, which is in use.")
        if self.base is not None and self.base not in present:
            raise unknown_name("level", self.base, present)
        first = [] if self.base is None else [self.base]
        return [present[text] for text in dict.fromkeys([*first, *order]) if text in present]

    def levels(self, factor: Factor) -> Levels:
        """The part with a feature for every level."""
        texts = tuple(map(level_text, self.values(factor)))
        if len(texts) < 2:
            raise InputError(f"{self.label} is always {texts[0]!r} in the rows that are used.")
        return Levels(self.label, self.of, texts)

    def reduced(self, whole: Levels) -> Levels:
        """The part with one feature fewer, for use beside a term that it would repeat."""
        if self.scheme is None:
            return Levels(self.label, self.of, whole.levels, baseline=True)
        kind, prefix = _SCHEMES[self.scheme]
        matrix = kind().get_coding_matrix(list(whole.levels))
        columns = tuple((f"{prefix}{name}", tuple(matrix[name].tolist())) for name in matrix)
        return Levels(self.label, self.of, whole.levels, contrasts=columns)


def read_grouping(reader: Translator, node: ast.expr, text: str) -> Grouping | None:
    """The factor that a text column or a factor function makes. Anything else gives None."""
    if (name := reader.text_column(node)) is not None:
        return Grouping(name, Column(name))
    called = reader.invocation(node)
    if called is None or called.function not in FACTOR_FUNCTIONS:
        return None
    if not called.arguments:
        raise InputError(f"{called.function}() needs a column.")
    inner, *options = called.arguments
    grouping = read_grouping(reader, inner, text)
    if grouping is None:
        of = reader.number(inner)
        grouping = Grouping(
            f"{called.function}({of.column})" if isinstance(of, Column) else text, of
        )
    called = called._replace(arguments=options)
    if called.function == "relevel":
        return reader.bind(_relevel, called, reader.constant, (grouping, reader))
    if called.function == "C":
        grouping, called = _take_contrasts(reader, grouping, called)
    return reader.bind(_order, called, reader.constant, grouping)


def _order(
    grouping: Grouping, levels: list[Level] | None = None, *, ref: Level | None = None
) -> Grouping:
    if levels is not None:
        grouping = replace(grouping, order=tuple(map(level_text, levels)))
    return grouping if ref is None else replace(grouping, base=level_text(ref))


def _relevel(context: tuple[Grouping, Translator], ref: Level) -> Grouping:
    """R reads a number here as a position, so one is taken only where that agrees."""
    grouping, reader = context
    if type(ref) is int:
        texts = list(map(level_text, grouping.values(factor_of(grouping.of, reader.source))))
        if 1 <= ref <= len(texts) and (str(ref) not in texts or texts[ref - 1] == str(ref)):
            ref = texts[ref - 1]
        elif 1 <= ref <= len(texts):
            raise InputError(f'R would read ref={ref} as a position. Quote the level: ref="{ref}".')
    return _order(grouping, ref=ref)


def _treatment(
    grouping: Grouping, base: Level | None = None, *, reference: Level | None = None
) -> Grouping:
    return _order(grouping, ref=reference if base is None else base)


def _take_contrasts(
    reader: Translator, grouping: Grouping, called: Invocation
) -> tuple[Grouping, Invocation]:
    """Apply the second argument of `C()`, and return the call without it."""
    keywords = dict(called.keywords)
    node = called.arguments[0] if called.arguments else keywords.pop("contrasts", None)
    if node is None:
        return grouping, called
    rest = Invocation(called.function, called.arguments[1:], keywords)
    scheme = reader.invocation(node) or Invocation(reader.word(node) or "", [], {})
    name = scheme.function.lower().removeprefix("contr.")
    if name == "treatment":
        return reader.bind(_treatment, scheme, reader.constant, grouping), rest
    if name not in _SCHEMES or scheme.arguments or scheme.keywords:
        raise InputError(
            'The contrasts can be Treatment("baseline"), Sum, Helmert, Diff or Poly, or the same '
            "as contr.treatment and so on."
        )
    return replace(grouping, scheme=name), rest
