"""A model as PMML 4.4: a RegressionModel, or for a scorecard a Scorecard."""

import sys
from collections.abc import Iterator
from math import isnan
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

from oddsmith import __version__
from oddsmith.encoding.bins import card_terms
from oddsmith.export.describing import describe_for_text, describe_points
from oddsmith.export.lowering import TESTS, lowered
from oddsmith.export.naming import Names
from oddsmith.export.pmml_card import characteristics, reason_outputs
from oddsmith.export.pmml_elements import (
    TRUTHS,
    TYPES,
    apply,
    constant,
    element,
    indicator,
    is_missing,
    reference,
    unless_missing,
)
from oddsmith.export.recipe import (
    NO_VALUE,
    Call,
    Constant,
    Input,
    Lookup,
    Node,
    Part,
    Recipe,
    Slope,
    Steps,
    pick,
)
from oddsmith.model.model import Model

Predictors = list[tuple[str, float]]
"""Fields with their coefficients."""

_NUMBER = {"optype": "continuous", "dataType": "double"}
_SAME = "abs floor ceil rint sqrt exp expm1 log10 sin cos tan tanh"
_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "pow"},
    **{"log": "ln", "log1p": "ln1p"},
    **{name: name for name in _SAME.split()},
}
_COMPARISONS = ("equal", "notEqual", "lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual")
_TESTS = dict(zip(TESTS, _COMPARISONS, strict=True))
_FUNCTIONS = {*_OPERATORS, *_TESTS, "where"}


def to_pmml(model: Model) -> str:
    recipe = describe_for_text(model, "PMML")
    names = Names(each.name for each in recipe.inputs)
    write = _scorecard if card_terms(model.encoder.terms) else _regression
    return write(model, recipe, names)


def _regression(model: Model, recipe: Recipe, names: Names) -> str:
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
        check = fields.derive("finite check", apply("*", constant(0.0), _total(0.0, predictors)))
        tables = [
            _table(classes[1], intercept, [*predictors, (check, 1.0)]),
            _table(classes[0], 0.0, []),
        ]
    else:
        # Scoring engines take exp of the scores as they stand, so the largest is subtracted.
        top = fields.derive("top score", apply("max", *(_total(*each) for each in scores)))
        tables = [
            _table(label, intercept, [*predictors, (top, -1.0)])
            for label, (intercept, predictors) in zip(classes, scores, strict=True)
        ]
    regression = element(
        "RegressionModel",
        _mining_schema(recipe.inputs, target),
        outputs,
        *([element("LocalTransformations", *fields.derived)] if fields.derived else []),
        *tables,
        functionName="classification",
        normalizationMethod="logit" if model.is_binary else "softmax",
    )
    values, kind = (element("Value", value=label) for label in classes), TYPES[type(classes[0])]
    outcome = element("DataField", *values, name=target, optype="categorical", dataType=kind)
    return _document([*map(_data_field, recipe.inputs), outcome], regression)


def _scorecard(model: Model, recipe: Recipe, names: Names) -> str:
    """The points are the model's own result. The probability is derived from the same bins."""
    terms, fields, target = card_terms(model.encoder.terms), _Fields(names), names.fresh("score")
    predictors = [each for part in recipe.parts for each in fields.predictors(part, 0)]
    log_odds = fields.derive("log odds", _total(recipe.intercept[0], predictors))
    odds_against = apply("exp", apply("*", constant(-1.0), reference(log_odds)))
    chance = apply("/", constant(1.0), apply("+", constant(1.0), odds_against))
    [probability] = names.probabilities(model)
    outputs = [
        element("OutputField", chance, name=probability, **_NUMBER, feature="transformedValue"),
        _prediction(model, probability, names),
        element("OutputField", name=names.fresh("points"), **_NUMBER, feature="predictedValue"),
        *reason_outputs(names),
    ]
    card = element(
        "Scorecard",
        _mining_schema(recipe.inputs, target),
        element("Output", *outputs),
        element("LocalTransformations", *fields.derived),
        characteristics(terms, describe_points(model)),
        functionName="regression",
        initialScore=0,
        useReasonCodes=True,
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="max",
    )
    inputs = [_data_field(each, must_be_finite=True) for each in recipe.inputs]
    return _document([*inputs, element("DataField", name=target, **_NUMBER)], card)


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
            self.derived.append(element("DerivedField", expression, name=name, **_NUMBER))
        return self._known[key]

    def predictors(self, part: Part, score: int) -> Iterator[tuple[str, float]]:
        node, label = part.node, part.label
        if not isinstance(node, Slope):
            yield self._field(node, score, label), 1.0
            return
        value, blank = self._field(node.value, score, label), pick(node.blank, score)
        if not isnan(blank):
            yield self.derive(f"{label} is missing", indicator(is_missing(value))), blank
            value = self.derive(label, element("FieldRef", field=value, mapMissingTo=0.0))
        yield value, pick(node.weights, score)

    def _field(self, node: Node, score: int, label: str) -> str:
        return self.derive(label, self._expression(node, score, label))

    def _expression(self, node: Node, score: int, label: str) -> Element:
        match node:
            case Input(name, "boolean"):
                return _map_values(Lookup(node, TRUTHS, NO_VALUE, NO_VALUE), name, score)
            case Input(name):
                return reference(name)
            case Constant(numbers):
                return constant(pick(numbers, score))
            case Slope():
                return _total(0.0, list(self.predictors(Part(label, node), score)))
            case Lookup():
                return _map_values(node, self._field(node.value, score, label), score)
            case Steps():
                return _steps(node, self._field(node.value, score, label), score)
            case Call(function, arguments) if function in _OPERATORS:
                values = (self._expression(each, score, label) for each in arguments)
                return apply(_OPERATORS[function], *values)
            case Call("where", (test, *branches)):
                name = self._field(test, score, label)
                holds = apply("notEqual", reference(name), constant(0.0))
                values = (self._expression(each, score, label) for each in branches)
                return unless_missing([name], apply("if", holds, *values))
            case _:
                names = [self._field(each, score, label) for each in node.arguments]
                holds = apply(_TESTS[node.function], *map(reference, names))
                return unless_missing(names, indicator(holds))


def _map_values(node: Lookup, field: str, score: int) -> Element:
    """A key with no result is left out if that is the default, and is NaN otherwise."""
    unseen, blank = pick(node.unseen, score), pick(node.blank, score)
    results = {key: pick(row, score) for key, row in node.table.items()}
    rows = [
        element("row", element("key", text=key), element("value", text=result))
        for key, result in results.items()
        if not (isnan(result) and isnan(unseen))
    ]
    defaults = {"defaultValue": unseen, "mapMissingTo": blank}
    return element(
        "MapValues",
        element("FieldColumnPair", field=field, column="key"),
        element("InlineTable", *rows),
        outputColumn="value",
        dataType="double",
        **{name: number for name, number in defaults.items() if not isnan(number)},
    )


def _steps(node: Steps, field: str, score: int) -> Element:
    def test(comparison: str, number: float) -> Element:
        return apply(comparison, reference(field), constant(float(number)))

    tests = [
        (is_missing(field), node.blank),
        *((test("equal", code), row) for code, row in node.codes.items()),
        *zip((test("lessThan", cut) for cut in node.cuts), node.rows, strict=False),
    ]
    result = constant(pick(node.rows[-1], score))
    for holds, row in reversed(tests):
        result = apply("if", holds, constant(pick(row, score)), result)
    return result


def _total(intercept: float, predictors: Predictors) -> Element:
    """`+` takes two arguments and `sum` skips missing ones, so the terms are added in halves."""
    if len(predictors) > 1:
        half = len(predictors) // 2
        return apply("+", _total(intercept, predictors[:half]), _total(0.0, predictors[half:]))
    if not predictors:
        return constant(intercept)
    [(name, coefficient)] = predictors
    term = apply("*", constant(coefficient), reference(name))
    return apply("+", constant(intercept), term) if intercept else term


def _table(label: Any, intercept: float, predictors: Predictors) -> Element:
    terms = (element("NumericPredictor", name=name, coefficient=each) for name, each in predictors)
    return element("RegressionTable", *terms, intercept=intercept, targetCategory=label)


def _outputs(model: Model, names: Names) -> Element:
    probabilities = names.probabilities(model)
    outputs = [
        element("OutputField", name=name, **_NUMBER, feature="probability", value=label)
        for name, label in zip(
            probabilities, model.classes.tolist()[model.is_binary :], strict=True
        )
    ]
    return element("Output", *outputs, _prediction(model, probabilities[0], names))


def _prediction(model: Model, probability: str, names: Names) -> Element:
    classes = model.classes.tolist()
    label = {
        "name": names.fresh("prediction"),
        "optype": "categorical",
        "dataType": TYPES[type(classes[0])],
    }
    if not model.is_binary:
        return element("OutputField", **label, feature="predictedValue")
    choice = _choice(probability, float(model.threshold), *classes)
    return element("OutputField", choice, **label, feature="transformedValue")


def _choice(probability: str, threshold: float, other: Any, event: Any) -> Element:
    """pypmml misreads a Constant's text if it holds `<` or `&`, and takes every bin for text."""
    if not isinstance(event, str):
        is_event = apply("greaterThan", reference(probability), constant(threshold))
        return unless_missing(
            [probability], apply("if", is_event, constant(event), constant(other))
        )
    below = element("Interval", closure="openClosed", rightMargin=threshold)
    above = element("Interval", closure="openOpen", leftMargin=threshold)
    return element(
        "Discretize",
        element("DiscretizeBin", below, binValue=other),
        element("DiscretizeBin", above, binValue=event),
        field=probability,
        dataType="string",
    )


def _data_field(column: Input, *, must_be_finite: bool = False) -> Element:
    if column.kind not in ("number", "date"):
        return element("DataField", name=column.name, optype="categorical", dataType="string")
    most = sys.float_info.max
    finite = element("Interval", closure="closedClosed", leftMargin=-most, rightMargin=most)
    missing = (element("Value", value=each, property="missing") for each in column.missing)
    return element("DataField", *[finite] * must_be_finite, *missing, name=column.name, **_NUMBER)


def _mining_schema(inputs: list[Input], target: str) -> Element:
    fields = (element("MiningField", name=column.name) for column in inputs)
    return element("MiningSchema", *fields, element("MiningField", name=target, usageType="target"))


def _document(fields: list[Element], model: Element) -> str:
    contents = element("DataDictionary", *fields, numberOfFields=len(fields)), model
    header = element("Header", element("Application", name="oddsmith", version=__version__))
    root = element("PMML", header, *contents, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    indent(root)
    # Parsers turn a bare carriage return into a line feed.
    body = tostring(root, encoding="unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
