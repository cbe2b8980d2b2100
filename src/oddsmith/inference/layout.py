"""Which features a formula's terms make, and where each lies among the Encoder's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product as crossings
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import IntArray
from oddsmith.encoding.encoder import Encoder, term_rank
from oddsmith.encoding.expressions import Column, columns_in
from oddsmith.encoding.parts import Levels, Part, Value, factor_of
from oddsmith.encoding.products import Product
from oddsmith.encoding.protocol import Source
from oddsmith.encoding.reading import Reading
from oddsmith.encoding.terms import Category, Number, Term
from oddsmith.errors import InputError
from oddsmith.inference.formula.factors import Grouping
from oddsmith.inference.formula.syntax import Atom, Formula
from oddsmith.inference.formula.variables import Variable

INTERCEPT = "Intercept"
# The covariance matrix grows as the square of this, and inverting it as the cube.
MOST_COEFFICIENTS = 4_000


class Placed(NamedTuple):
    product: Product
    features: IntArray


@dataclass(frozen=True)
class Layout:
    """`terms` are in the formula's order. The intercept's feature comes after all the others."""

    encoder: Encoder
    terms: list[Placed]
    offsets: list[Placed]
    has_intercept: bool

    def places(self, terms: Sequence[Placed]) -> IntArray:
        """The features of a model with these terms, in the order of a table."""
        intercept = np.full(int(self.has_intercept), self.encoder.n_features)
        return np.concatenate([intercept, *(term.features for term in terms)])

    @cached_property
    def names(self) -> dict[int, str]:
        return {self.encoder.n_features: INTERCEPT} | {
            feature: name
            for product, features in self.terms
            for feature, name in zip(features.tolist(), product.feature_names(), strict=True)
        }

    def captions(self) -> dict[str, str]:
        """For a paper's readers, `race (2 vs 1)` in place of `C(race)[T.2]`, where they differ."""
        captions = {}
        for term, _ in self.terms:
            # The first part's feature varies fastest.
            crossed = crossings(*map(_captions, reversed(term.parts)))
            for name, words in zip(term.feature_names(), crossed, strict=True):
                captions[name] = " \N{MULTIPLICATION SIGN} ".join(reversed(words))
        return {name: caption for name, caption in captions.items() if name != caption}

    def baselines(self) -> list[str]:
        parts = (part for term in self.terms for part in term.product.parts)
        reduced = (part for part in parts if isinstance(part, Levels) and part.baseline)
        return list(dict.fromkeys(f"{_subject(part)} = {part.levels[0]}" for part in reduced))


def _subject(part: Levels) -> str:
    return part.of.column if isinstance(part.of, Column) else part.label


def _captions(part: Part) -> list[str]:
    if scaled := re.fullmatch(r"I\(\s*`?(.+?)`?\s*/\s*([\d.]+)\s*\)", part.label):
        name, unit = scaled.groups()
        if columns_in(part.of) == (name,):
            return [f"{name} (per {unit})"]
    if not isinstance(part, Levels) or part.contrasts:
        return [part.label + suffix for suffix in part.suffixes()]
    against = f" vs {part.levels[0]}" * part.baseline
    return [f"{_subject(part)} ({level}{against})" for level in part.levels[part.baseline :]]


def lay_out(
    formula: Formula,
    variables: Mapping[Atom, Variable],
    offsets: Sequence[Value],
    source: Source,
    readings: dict[str, Reading],
    n_classes: int,
) -> Layout:
    """`source` holds the rows that are used, which settle each factor's levels."""
    products = _products(formula, variables, source)
    _refuse_too_many(products, n_classes)
    terms = [*map(_plainest, products), *(Product((offset,)) for offset in offsets)]
    products += [Product((offset,)) for offset in offsets]
    order = sorted(range(len(terms)), key=lambda place: term_rank(terms[place]))
    names = tuple(source.places)
    encoder = Encoder(len(names), names, tuple(terms[place] for place in order), readings)
    spans = {place: span for place, (_, span) in zip(order, encoder.spans(), strict=True)}
    placed = [Placed(each, np.r_[spans[place]]) for place, each in enumerate(products)]
    count = len(formula.terms)
    return Layout(encoder, placed[:count], placed[count:], formula.has_intercept)


def _products(
    formula: Formula, variables: Mapping[Atom, Variable], source: Source
) -> list[Product]:
    """R's rule: a factor drops a level if the rest of its term is already in the model."""
    whole: dict[Atom, Part] = {}
    for atom, variable in variables.items():
        with atom.blamed():
            if isinstance(variable, Grouping):
                whole[atom] = variable.levels(factor_of(variable.of, source))
            else:
                whole[atom] = variable
    factors = {atom for atom, part in whole.items() if isinstance(part, Levels)}
    earlier: list[set[Atom]] = [set()] if formula.has_intercept else []
    products = []
    for term in formula.terms:
        parts = []
        for atom in term:
            part, variable, rest = whole[atom], variables[atom], set(term) - {atom}
            if isinstance(variable, Grouping) and isinstance(part, Levels):
                spanned = any(rest <= each <= rest | factors for each in earlier)
                part = variable.reduced(part) if spanned else part
            parts.append(part)
        products.append(Product(tuple(parts)))
        earlier.append(set(term))
    return products


def _refuse_too_many(products: Sequence[Product], n_classes: int) -> None:
    count = (1 + sum(each.n_features for each in products)) * (n_classes - 1)
    if count > MOST_COEFFICIENTS:
        widest = max(products, key=lambda each: each.n_features)
        classes = f" for each of {n_classes - 1:,} classes" if n_classes > 2 else ""
        raise InputError(
            f"The model would have {count:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}. "
            f"{widest.label} alone has {widest.n_features:,}{classes}. If it only identifies "
            "rows, leave it out."
        )


def _plainest(product: Product) -> Term:
    """A bare column becomes the kind of term that every other model uses."""
    match product.parts:
        case [Value(of=Column(name))]:
            return Number(name)
        case [Levels(of=Column(name), levels=levels, baseline=baseline, contrasts=())]:
            return Category(name, levels, baseline, strict=True)
    return product
