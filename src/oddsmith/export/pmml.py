"""A model as a PMML 4.4 RegressionModel."""

import re
from collections.abc import Iterator
from math import isnan
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

from oddsmith import __version__
from oddsmith.errors import InputError
from oddsmith.export.describing import describe_for_text
from oddsmith.export.lowering import TESTS, lowered
from oddsmith.export.naming import Names
from oddsmith.export.recipe import (
    NO_VALUE,
    Call,
    Constant,
    Input,
    Lookup,
    Node,
    Numbers,
    Part,
    Slope,
    pick,
)
from oddsmith.model.model import Model

Predictors = list[tuple[str, float]]
"""Fields with their coefficients."""

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}
_SAME = "abs floor ceil rint sqrt exp expm1 log10 sin cos tan tanh"
_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "pow"},
    **{"log": "ln", "log1p": "ln1p"},
    **{name: name for name in _SAME.split()},
}
_COMPARISONS = ("equal", "notEqual", "lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual")
_TESTS = dict(zip(TESTS, _COMPARISONS, strict=True))
_FUNCTIONS = {*_OPERATORS, *_TESTS, "where"}
# Booleans are declared as text, because pypmml reads a null in a boolean field as false.
_TRUTHS: dict[str | float, Numbers] = {
    **dict.fromkeys(["true", "True", "TRUE", "1", "1.0"], (1.0,)),
    **dict.fromkeys(["false", "False", "FALSE", "0", "0.0"], (0.0,)),
}


def to_pmml(model: Model) -> str:
    recipe = describe_for_text(model, "PMML")
    names = Names(each.name for each in recipe.inputs)
    target, classes = names.fresh(model.target or "target"), model.classes.tolist()
    fields = _Fields(names)
    outputs = _outputs(model, names)
    parts = [lowered(part, _FUNCTIONS, "PMML") for part in recipe.parts]
    scores = [
        (intercept, [each for part in parts for each in fields.predictors(part, score)])
        for score, intercept in enumerate(recipe.intercept)
    ]
    if model.is_binary:
        [(intercept, predictors)] = scores
        # Zero times infinity has no value, and so neither has a row that Python would refuse.
        check = fields.derive("finite check", _apply("*", _constant(0.0), _total(0.0, predictors)))
        tables = [
            _table(classes[1], intercept, [*predictors, (check, 1.0)]),
            _table(classes[0], 0.0, []),
        ]
    else:
        # Scoring engines take exp of the scores as they stand, so the largest is subtracted.
        top = fields.derive("top score", _apply("max", *(_total(*each) for each in scores)))
        tables = [
            _table(label, intercept, [*predictors, (top, -1.0)])
            for label, (intercept, predictors) in zip(classes, scores, strict=True)
        ]
    regression = _element(
        "RegressionModel",
        _mining_schema(recipe.inputs, target),
        outputs,
        *([_element("LocalTransformations", *fields.derived)] if fields.derived else []),
        *tables,
        functionName="classification",
        normalizationMethod="logit" if model.is_binary else "softmax",
    )
    return _document(_data_dictionary(recipe.inputs, target, classes), regression)


class _Fields:
    """The derived fields. One that would be the same for several classes is written once."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._known: dict[bytes, str] = {}
        self.derived: list[Element] = []

    def derive(self, label: str, expression: Element) -> str:
        """The name of a field that holds the expression's value."""
        if expression.tag == "FieldRef" and "mapMissingTo" not in expression.attrib:
            return expression.attrib["field"]
        if (key := tostring(expression)) not in self._known:
            name = self._known[key] = self._names.fresh(f"{label} #{len(self.derived) + 1}")
            self.derived.append(
                _element(
                    "DerivedField", expression, name=name, optype="continuous", dataType="double"
                )
            )
        return self._known[key]

    def predictors(self, part: Part, score: int) -> Iterator[tuple[str, float]]:
        node, label = part.node, part.label
        if not isinstance(node, Slope):
            yield self._field(node, score, label), 1.0
            return
        value, blank = self._field(node.value, score, label), pick(node.blank, score)
        if not isnan(blank):
            yield self.derive(f"{label} is missing", _indicator(_is_missing(value))), blank
            value = self.derive(label, _element("FieldRef", field=value, mapMissingTo=0.0))
        yield value, pick(node.weights, score)

    def _field(self, node: Node, score: int, label: str) -> str:
        return self.derive(label, self._expression(node, score, label))

    def _expression(self, node: Node, score: int, label: str) -> Element:
        match node:
            case Input(name, "boolean"):
                return _map_values(Lookup(node, _TRUTHS, NO_VALUE, NO_VALUE), name, score)
            case Input(name):
                return _reference(name)
            case Constant(numbers):
                return _constant(pick(numbers, score))
            case Slope():
                return _total(0.0, list(self.predictors(Part(label, node), score)))
            case Lookup():
                return _map_values(node, self._field(node.value, score, label), score)
            case Call(function, arguments) if function in _OPERATORS:
                values = (self._expression(each, score, label) for each in arguments)
                return _apply(_OPERATORS[function], *values)
            case Call("where", (test, *branches)):
                name = self._field(test, score, label)
                holds = _apply("notEqual", _reference(name), _constant(0.0))
                values = (self._expression(each, score, label) for each in branches)
                return _unless_missing([name], _apply("if", holds, *values))
            case _:
                names = [self._field(each, score, label) for each in node.arguments]
                holds = _apply(_TESTS[node.function], *map(_reference, names))
                return _unless_missing(names, _indicator(holds))


def _map_values(node: Lookup, field: str, score: int) -> Element:
    """A key with no result is left out if that is the default, and is NaN otherwise."""
    unseen, blank = pick(node.unseen, score), pick(node.blank, score)
    results = {key: pick(row, score) for key, row in node.table.items()}
    rows = [
        _element("row", _element("key", text=key), _element("value", text=result))
        for key, result in results.items()
        if not (isnan(result) and isnan(unseen))
    ]
    defaults = {"defaultValue": unseen, "mapMissingTo": blank}
    return _element(
        "MapValues",
        _element("FieldColumnPair", field=field, column="key"),
        _element("InlineTable", *rows),
        outputColumn="value",
        dataType="double",
        **{name: number for name, number in defaults.items() if not isnan(number)},
    )


def _total(intercept: float, predictors: Predictors) -> Element:
    """`+` takes two arguments and `sum` skips missing ones, so the terms are added in halves."""
    if len(predictors) > 1:
        half = len(predictors) // 2
        return _apply("+", _total(intercept, predictors[:half]), _total(0.0, predictors[half:]))
    if not predictors:
        return _constant(intercept)
    [(name, coefficient)] = predictors
    term = _apply("*", _constant(coefficient), _reference(name))
    return _apply("+", _constant(intercept), term) if intercept else term


def _table(label: Any, intercept: float, predictors: Predictors) -> Element:
    terms = (_element("NumericPredictor", name=name, coefficient=each) for name, each in predictors)
    return _element("RegressionTable", *terms, intercept=intercept, targetCategory=label)


def _outputs(model: Model, names: Names) -> Element:
    classes = model.classes.tolist()
    probabilities = names.probabilities(model)
    number = {"optype": "continuous", "dataType": "double", "feature": "probability"}
    outputs = [
        _element("OutputField", name=name, **number, value=label)
        for name, label in zip(probabilities, classes[model.is_binary :], strict=True)
    ]
    label = {
        "name": names.fresh("prediction"),
        "optype": "categorical",
        "dataType": _TYPES[type(classes[0])],
    }
    if not model.is_binary:
        return _element(
            "Output", *outputs, _element("OutputField", **label, feature="predictedValue")
        )
    choice = _choice(probabilities[0], float(model.threshold), *classes)
    prediction = _element("OutputField", choice, **label, feature="transformedValue")
    return _element("Output", *outputs, prediction)


def _choice(probability: str, threshold: float, other: Any, event: Any) -> Element:
    """pypmml misreads a Constant's text if it holds `<` or `&`, and takes every bin for text."""
    if not isinstance(event, str):
        is_event = _apply("greaterThan", _reference(probability), _constant(threshold))
        return _unless_missing(
            [probability], _apply("if", is_event, _constant(event), _constant(other))
        )
    below = _element("Interval", closure="openClosed", rightMargin=threshold)
    above = _element("Interval", closure="openOpen", leftMargin=threshold)
    return _element(
        "Discretize",
        _element("DiscretizeBin", below, binValue=other),
        _element("DiscretizeBin", above, binValue=event),
        field=probability,
        dataType="string",
    )


def _data_dictionary(inputs: list[Input], target: str, classes: list[Any]) -> Element:
    fields = [
        _element(
            "DataField",
            *(_element("Value", value=each, property="missing") for each in column.missing),
            name=column.name,
            optype="continuous" if column.kind in ("number", "date") else "categorical",
            dataType="double" if column.kind in ("number", "date") else "string",
        )
        for column in inputs
    ]
    values = (_element("Value", value=label) for label in classes)
    kind = _TYPES[type(classes[0])]
    fields.append(_element("DataField", *values, name=target, optype="categorical", dataType=kind))
    return _element("DataDictionary", *fields, numberOfFields=len(fields))


def _mining_schema(inputs: list[Input], target: str) -> Element:
    fields = (_element("MiningField", name=column.name) for column in inputs)
    return _element(
        "MiningSchema", *fields, _element("MiningField", name=target, usageType="target")
    )


def _document(*contents: Element) -> str:
    header = _element("Header", _element("Application", name="oddsmith", version=__version__))
    root = _element("PMML", header, *contents, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    indent(root)
    # Parsers turn a bare carriage return into a line feed.
    body = tostring(root, encoding="unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _unless_missing(fields: list[str], result: Element) -> Element:
    """`if` without a third argument gives a missing value. Comparisons alone would give false."""
    for field in fields:
        result = _apply("if", _apply("isNotMissing", _reference(field)), result)
    return result


def _indicator(test: Element) -> Element:
    return _apply("if", test, _constant(1.0), _constant(0.0))


def _is_missing(field: str) -> Element:
    return _apply("isMissing", _reference(field))


def _reference(field: str) -> Element:
    return _element("FieldRef", field=field)


def _apply(function: str, *arguments: Element) -> Element:
    return _element("Apply", *arguments, function=function)


def _constant(value: float) -> Element:
    return _element("Constant", text=value, dataType=_TYPES[type(value)])


def _element(tag: str, /, *children: Element, **attributes: Any) -> Element:
    """The attribute `text` becomes the element's content."""
    element = Element(tag, {name: _spelled(value) for name, value in attributes.items()})
    element.text = element.attrib.pop("text", None)
    element.extend(children)
    return element


def _spelled(value: Any) -> str:
    if not isinstance(value, str):
        return "NaN" if isnan(value) else repr(value).lower()
    if _NOT_XML.search(value):
        raise InputError(f"Cannot export {value!r} to PMML: XML cannot hold its control character.")
    return value
