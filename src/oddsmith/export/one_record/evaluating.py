"""Turn a recipe's nodes into Python functions of a record. No source text is built or run."""

import operator
from bisect import bisect_right
from collections.abc import Callable, Iterator
from math import isfinite, nan
from typing import Any

import numpy as np

from oddsmith.encoding.expressions import FUNCTIONS
from oddsmith.export.one_record.values import level_reader, read_number
from oddsmith.export.recipe import Call, Constant, Input, Lookup, Node, Slope, Steps, pick

Evaluator = Callable[[Any], float]

# NumPy takes twenty times as long on single numbers. These never raise on floats.
_QUICK: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "less": lambda left, right: 1.0 if left < right else 0.0 if left >= right else nan,
}


def evaluator(node: Node, score: int) -> Evaluator:
    match node:
        case Input(name):
            return lambda record: read_number(record[name], node)
        case Constant(numbers):
            number = pick(numbers, score)
            return lambda record: number
        case Slope():
            return _slope(node, score)
        case Lookup():
            return _lookup(node, score)
        case Steps():
            return _steps(node, score)
        case Call(function, arguments):
            return _call(function, [evaluator(each, score) for each in arguments])


def _slope(node: Slope, score: int) -> Evaluator:
    read = evaluator(node.value, score)
    weight, blank = pick(node.weights, score), pick(node.blank, score)
    return lambda record: weight * value if (value := read(record)) == value else blank


def _lookup(node: Lookup, score: int) -> Evaluator:
    table: dict[Any, float] = {key: pick(row, score) for key, row in node.table.items()}
    unseen, blank = pick(node.unseen, score), pick(node.blank, score)
    if column := node.text_column:
        level, name = level_reader(column), column.name
        table[None] = blank
        return lambda record: table.get(level(record[name]), unseen)
    read = evaluator(node.value, score)
    return lambda record: table.get(value, unseen) if (value := read(record)) == value else blank


def _steps(node: Steps, score: int) -> Evaluator:
    column, cuts, blank = node.value, node.cuts, pick(node.blank, score)
    rows = [pick(row, score) for row in node.rows]
    codes = {code: pick(row, score) for code, row in node.codes.items()}
    codes |= dict.fromkeys(column.missing, blank)

    def evaluate(record: Any) -> float:
        if type(value := record[column.name]) not in (float, int):
            value = read_number(value, column)
        if isfinite(value):
            return codes[value] if value in codes else rows[bisect_right(cuts, value)]
        return nan if value == value else blank

    return evaluate


def _call(function: str, arguments: list[Evaluator]) -> Evaluator:
    if function == "where":
        test, yes, no = arguments
        return lambda record: (yes if it else no)(record) if (it := test(record)) == it else nan
    if quick := _QUICK.get(function):
        left, right = arguments
        return lambda record: quick(left(record), right(record))
    run = np.errstate(all="ignore")(FUNCTIONS[function][0])
    return lambda record: float(run(*[each(record) for each in arguments]))


def inputs_of(node: Node) -> Iterator[Input]:
    if isinstance(node, Input):
        yield node
    elif isinstance(node, Slope | Lookup | Steps):
        yield from inputs_of(node.value)
    elif isinstance(node, Call):
        for argument in node.arguments:
            yield from inputs_of(argument)
