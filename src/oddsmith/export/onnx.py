"""A model as an ONNX graph, in float64 throughout."""

from collections.abc import Sequence
from itertools import count
from math import nan
from typing import Any

import numpy as np

from oddsmith import __version__
from oddsmith.arrays import Array, FloatArray
from oddsmith.errors import InputError
from oddsmith.export.describing import describe, describe_points, is_plain
from oddsmith.export.lowering import lowered
from oddsmith.export.naming import Names
from oddsmith.export.recipe import (
    Call,
    Constant,
    Input,
    Lookup,
    Node,
    Numbers,
    Part,
    Recipe,
    Slope,
    Steps,
)
from oddsmith.model.model import Model

try:
    from onnx import TensorProto, helper, numpy_helper
except ModuleNotFoundError:
    raise InputError("Exporting to ONNX needs an extra: pip install 'oddsmith[onnx]'") from None

_ML = "ai.onnx.ml"
# Version 4 of LabelEncoder is the first whose keys can be doubles.
_OPSETS = {"": 18, _ML: 4}
_OPERATORS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{name: name.title() for name in ("abs", "floor", "ceil", "sqrt", "exp", "log", "sin", "cos")},
    "rint": "Round",
    "tanh": "Tanh",
}
_TESTS = {
    "equal": "Equal",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
}
_FUNCTIONS = {*_OPERATORS, *_TESTS, "not_equal", "where"}
_NO_CLASS = {"O": "", "U": "", "b": False, "f": nan, "i": np.iinfo(np.int64).min}


def to_onnx(model: Model) -> bytes:
    points = None
    if is_plain(model.encoder):
        graph = _Graph(["X"])
        rows = graph.input("X", TensorProto.DOUBLE, model.encoder.width)
        scores = graph.add("Add", graph.add("MatMul", rows, model.coef.T), model.intercept)
    else:
        recipe = describe(model)
        graph = _Graph([each.name for each in recipe.inputs])
        summer = _Scores(graph, recipe)
        scores = summer.total(recipe.intercept, recipe.parts)
        if parts := describe_points(model):
            points = summer.total((0.0,), parts)
    # Infinite scores, which Python refuses, become NaN.
    total = graph.add("ReduceSum", scores, np.array([1]))
    scores = graph.add("Add", scores, graph.add("Sub", total, total))
    choice = (_logistic if model.is_binary else _softmax)(graph, scores, model)
    _predict(graph, choice, graph.flat(scores if model.is_binary else total), model)
    if points:
        graph.output("points", graph.flat(points), TensorProto.DOUBLE)
    return graph.serialized()


class _Graph:
    def __init__(self, columns: Sequence[str]) -> None:
        self._names, self._numbers = Names(columns), count()
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, type: int, *widths: int) -> str:
        if not name:
            raise InputError("Cannot export to ONNX with a column whose name is empty.")
        self._inputs.append(helper.make_tensor_value_info(name, type, ["rows", *widths]))
        return name

    def output(self, name: str, value: str, type: int, *widths: int) -> None:
        name = self._names.fresh(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, type, ["rows", *widths]))

    def add(self, operator: str, *inputs: str | float | Array, **attributes: Any) -> str:
        """Add a node whose inputs are names or constants, and return the name of its result."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = self._fresh(operator)
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, values: Any) -> str:
        name = self._fresh("constant")
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def flat(self, column: str) -> str:
        return self.add("Squeeze", column, np.array([1]))

    def _fresh(self, stem: str) -> str:
        return self._names.fresh(f"{stem}_{next(self._numbers)}")

    def serialized(self) -> bytes:
        graph = helper.make_graph(
            self._nodes, "oddsmith", self._inputs, self._outputs, self._constants
        )
        return helper.make_model_gen_version(
            graph,
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            producer_name="oddsmith",
            producer_version=__version__,
        ).SerializeToString()


class _Scores:
    """Each node becomes a tensor that broadcasts to (rows, scores)."""

    def __init__(self, graph: _Graph, recipe: Recipe) -> None:
        if not recipe.inputs:
            raise InputError("Cannot export to ONNX a model that reads no column.")
        self._graph, self._add, self._recipe = graph, graph.add, recipe
        self._inputs = {each: self._input(each) for each in recipe.inputs}

    def total(self, intercept: Numbers, parts: list[Part]) -> str:
        nodes = [lowered(part, _FUNCTIONS, "ONNX").node for part in parts]
        addends = [self._node(node) for node in nodes if not isinstance(node, Slope)]
        if slopes := [node for node in nodes if isinstance(node, Slope)]:
            addends.append(self._slopes(slopes))
        return self._add("Sum", np.array([intercept]), *addends)

    def _input(self, column: Input) -> str:
        is_text = column.kind == "text"
        value = self._graph.input(
            column.name, TensorProto.STRING if is_text else TensorProto.DOUBLE
        )
        for missing in column.missing:
            value = self._add("Where", self._add("Equal", value, missing), nan, value)
        return self._add("Unsqueeze", value, np.array([1]))

    def _node(self, node: Node) -> str:
        match node:
            case Input():
                return self._inputs[node]
            case Constant(numbers):
                return self._graph.constant(numbers)
            case Slope():
                return self._slopes([node])
            case Lookup():
                return self._lookup(node)
            case Steps():
                return self._steps(node)
            case Call(function, arguments):
                return self._call(function, *map(self._node, arguments))

    def _rows(self, rows: Sequence[Numbers]) -> FloatArray:
        width = max(map(len, rows))
        return np.array([row * (width // len(row)) for row in rows], np.float64)

    def _slopes(self, slopes: list[Slope]) -> str:
        """One matrix product for the values, and one for the gaps among them."""
        add = self._add
        values = add("Concat", *(self._column(slope.value) for slope in slopes), axis=1)
        weights = self._rows([slope.weights for slope in slopes])
        blanks = self._rows([slope.blank for slope in slopes])
        gaps = add("And", add("IsNaN", values), ~np.isnan(blanks[:, 0]))
        filled = add("MatMul", add("Where", gaps, 0.0, values), weights)
        return add("Add", filled, add("MatMul", self._number(gaps), np.nan_to_num(blanks)))

    def _column(self, node: Node) -> str:
        """A value with one row per row of data, even if it is constant."""
        if isinstance(node, Input):
            return self._inputs[node]
        shape = self._add("Shape", self._inputs[self._recipe.inputs[0]])
        return self._add("Expand", self._node(node), shape)

    def _lookup(self, node: Lookup) -> str:
        """Tensors of text have no null, so empty text stands for missing."""
        value, table = self._column(node.value), node.table
        if column := node.text_column:
            table = {"": node.blank} | table
            if table[""] != node.blank and not np.isnan(node.blank[0]):
                raise InputError(
                    f"Cannot export {column.name!r} to ONNX, which cannot tell its empty "
                    "text from a missing value."
                )
        keys = np.array(list(table) or [nan], object if column else np.float64)
        places = self._add(
            "LabelEncoder",
            self._graph.flat(value),
            domain=_ML,
            keys_tensor=numpy_helper.from_array(keys),
            values_tensor=numpy_helper.from_array(np.arange(len(keys))),
            default_tensor=numpy_helper.from_array(np.array([len(table)])),
        )
        found = self._add("Gather", self._rows([*table.values(), node.unseen]), places)
        if column:
            return found
        return self._add("Where", self._add("IsNaN", value), self._rows([node.blank]), found)

    def _steps(self, node: Steps) -> str:
        add, value = self._add, self._inputs[node.value]
        # Infinity is at or above every cut and minus infinity none, so both find a row of NaN.
        edges = np.array([np.finfo(float).min, *node.cuts, np.inf])
        passed = add("Cast", add("GreaterOrEqual", value, edges), to=TensorProto.INT64)
        places = add("ReduceSum", passed, np.array([1]), keepdims=0)
        found = add("Gather", self._rows([(nan,), *node.rows, (nan,)]), places)
        for code, row in node.codes.items():
            found = add("Where", add("Equal", value, code), self._rows([row]), found)
        return add("Where", add("IsNaN", value), self._rows([node.blank]), found)

    def _call(self, function: str, *values: str) -> str:
        add = self._add
        if function in _OPERATORS:
            return add(_OPERATORS[function], *values)
        if function == "not_equal":
            return add("Sub", 1.0, self._call("equal", *values))
        if function == "where":
            test, yes, no = values
            result, unknown = add("Where", add("Equal", test, 0.0), no, yes), add("IsNaN", test)
        else:
            result = self._number(add(_TESTS[function], *values))
            unknown = add("Or", *(add("IsNaN", value) for value in values))
        return add("Where", unknown, nan, result)

    def _number(self, truth: str) -> str:
        return self._add("Cast", truth, to=TensorProto.DOUBLE)


def _logistic(graph: _Graph, scores: str, model: Model) -> str:
    """Add the probability, and return each row's place among the classes."""
    log_odds = graph.flat(scores)
    # Runtimes may approximate Sigmoid.
    odds_against = graph.add("Exp", graph.add("Neg", log_odds))
    probability = graph.add("Reciprocal", graph.add("Add", odds_against, 1.0))
    graph.output("probability", probability, TensorProto.DOUBLE)
    measure, cut = (log_odds, 0.0) if model.threshold == 0.5 else (probability, model.threshold)
    return graph.add("Cast", graph.add("Greater", measure, float(cut)), to=TensorProto.INT64)


def _softmax(graph: _Graph, scores: str, model: Model) -> str:
    probabilities = graph.add("Softmax", scores, axis=1)
    graph.output("probability", probabilities, TensorProto.DOUBLE, len(model.classes))
    return graph.add("ArgMax", scores, axis=1, keepdims=0)


def _predict(graph: _Graph, choice: str, score: str, model: Model) -> None:
    classes = model.classes.tolist()
    labels = np.array([*classes, _NO_CLASS[np.array(classes).dtype.kind]])
    finite = graph.add("Equal", graph.add("Sub", score, score), 0.0)
    place = graph.add("Where", finite, choice, np.array(len(classes)))
    kind = numpy_helper.from_array(labels).data_type
    graph.output("prediction", graph.add("Gather", labels, place), kind)
