"""A recipe's nodes as PMML's derived fields."""

from collections.abc import Iterator
from math import isnan
from xml.etree.ElementTree import Element, tostring

from oddsmith.export.lowering import TESTS
from oddsmith.export.naming import Names
from oddsmith.export.pmml.elements import (
    TRUTHS,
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
    Slope,
    Steps,
    pick,
)

Predictors = list[tuple[str, float]]
"""Fields with their coefficients."""

NUMBER = {"optype": "continuous", "dataType": "double"}
_SAME = "abs floor ceil rint sqrt exp expm1 log10 sin cos tan tanh"
_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "pow"},
    **{"log": "ln", "log1p": "ln1p"},
    **{name: name for name in _SAME.split()},
}
_COMPARISONS = ("equal", "notEqual", "lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual")
_TESTS = dict(zip(TESTS, _COMPARISONS, strict=True))
FUNCTIONS = {*_OPERATORS, *_TESTS, "where"}


class Fields:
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
            self.derived.append(element("DerivedField", expression, name=name, **NUMBER))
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
                return total(0.0, list(self.predictors(Part(label, node), score)))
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


def total(intercept: float, predictors: Predictors) -> Element:
    """`+` takes two arguments and `sum` skips missing ones, so the terms are added in halves."""
    if len(predictors) > 1:
        half = len(predictors) // 2
        return apply("+", total(intercept, predictors[:half]), total(0.0, predictors[half:]))
    if not predictors:
        return constant(intercept)
    [(name, coefficient)] = predictors
    term = apply("*", constant(coefficient), reference(name))
    return apply("+", constant(intercept), term) if intercept else term
