"""Exact derivatives of a formula's terms in one raw column, by the chain and product rules."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.expressions import Call, Column, Expression, columns_in, evaluate, nodes
from oddsmith.encoding.parts import Curves, Levels, Part, piecewise
from oddsmith.encoding.products import Product, multiply
from oddsmith.encoding.protocol import Block, Source

# Each function's derivative in each of its arguments. Those not listed move in steps.
_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "negative": lambda x: (-1.0,),
    "abs": lambda x: (np.sign(x),),
    "sqrt": lambda x: (0.5 / np.sqrt(x),),
    "exp": lambda x: (np.exp(x),),
    "expm1": lambda x: (np.exp(x),),
    "log": lambda x: (1 / x,),
    "log2": lambda x: (1 / (x * np.log(2)),),
    "log10": lambda x: (1 / (x * np.log(10)),),
    "log1p": lambda x: (1 / (1 + x),),
    "sin": lambda x: (np.cos(x),),
    "cos": lambda x: (-np.sin(x),),
    "tan": lambda x: (1 / np.cos(x) ** 2,),
    "tanh": lambda x: (1 - np.tanh(x) ** 2,),
    "add": lambda a, b: (1.0, 1.0),
    "subtract": lambda a, b: (1.0, -1.0),
    "multiply": lambda a, b: (b, a),
    "divide": lambda a, b: (1 / b, -a / b / b),
    "power": lambda a, b: (b * a ** (b - 1), a**b * np.log(a)),
    "mod": lambda a, b: (1.0, -(a // b)),
    "minimum": lambda a, b: (a <= b, a > b),
    "maximum": lambda a, b: (a >= b, a < b),
    "where": lambda test, yes, no: (0.0, test != 0, test == 0),
}


def is_smooth_in(product: Product, name: str) -> bool:
    """False if the column passes through a test, a rounding or a factor, whose slope is 0."""
    for part in product.parts:
        steps = [n for n in nodes(part.of) if isinstance(n, Call) and n.function not in _PARTIALS]
        if name in columns_in(*([part.of] if isinstance(part, Levels) else steps)):
            return False
    return True


def slope_blocks(product: Product, name: str, source: Source) -> Iterator[Block]:
    """Blocks whose sum is the derivative of the term's features."""
    blocks = [part.encode(source) for part in product.parts]
    for place, part in enumerate(product.parts):
        if name in columns_in(part.of):
            yield multiply([*blocks[:place], _part_slope(part, name, source), *blocks[place + 1 :]])


def _part_slope(part: Part, name: str, source: Source) -> FloatArray:
    inner = np.broadcast_to(_slope(part.of, name, source), source.n_rows)[:, None]
    if not isinstance(part, Curves):
        return inner
    table = np.polynomial.polynomial.polyder(np.array(part.coefficients), axis=2)
    return inner * piecewise(np.array(part.starts), table, part.values(source))


def _slope(expression: Expression, name: str, source: Source) -> Any:
    if not isinstance(expression, Call):
        return float(expression == Column(name))
    partials = _PARTIALS[expression.function](
        *(evaluate(argument, source) for argument in expression.arguments)
    )
    # A branch that is not taken may have no slope, and adds nothing.
    return sum(
        np.where(partial == 0, 0.0, partial * _slope(argument, name, source))
        for partial, argument in zip(partials, expression.arguments, strict=True)
        if name in columns_in(argument)
    )
