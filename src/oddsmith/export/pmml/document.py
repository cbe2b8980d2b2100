"""A model as PMML 4.4: a RegressionModel, or for a scorecard a Scorecard."""

import sys
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

from oddsmith import __version__
from oddsmith.encoding.bins import card_terms
from oddsmith.export.describing import describe_for_text, describe_points
from oddsmith.export.lowering import lowered
from oddsmith.export.naming import Names
from oddsmith.export.pmml.card import characteristics, reason_outputs
from oddsmith.export.pmml.elements import TYPES, apply, constant, element, reference, unless_missing
from oddsmith.export.pmml.fields import FUNCTIONS, NUMBER, Fields, Predictors, total
from oddsmith.export.recipe import Input, Recipe
from oddsmith.model.model import Model


def to_pmml(model: Model) -> str:
    recipe = describe_for_text(model, "PMML")
    names = Names(each.name for each in recipe.inputs)
    write = _scorecard if card_terms(model.encoder.terms) else _regression
    return write(model, recipe, names)


def _regression(model: Model, recipe: Recipe, names: Names) -> str:
    target, classes = names.fresh(model.target or "target"), model.classes.tolist()
    fields = Fields(names)
    outputs = _outputs(model, names)
    parts = [lowered(part, FUNCTIONS, "PMML") for part in recipe.parts]
    scores = [
        (intercept, [each for part in parts for each in fields.predictors(part, score)])
        for score, intercept in enumerate(recipe.intercept)
    ]
    if model.is_binary:
        [(intercept, predictors)] = scores
        # Zero times infinity has no value, and so neither has a row that Python would refuse.
        check = fields.derive("finite check", apply("*", constant(0.0), total(0.0, predictors)))
        tables = [
            _table(classes[1], intercept, [*predictors, (check, 1.0)]),
            _table(classes[0], 0.0, []),
        ]
    else:
        # Scoring engines take exp of the scores as they stand, so the largest is subtracted.
        top = fields.derive("top score", apply("max", *(total(*each) for each in scores)))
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
    terms, fields, target = card_terms(model.encoder.terms), Fields(names), names.fresh("score")
    predictors = [each for part in recipe.parts for each in fields.predictors(part, 0)]
    log_odds = fields.derive("log odds", total(recipe.intercept[0], predictors))
    odds_against = apply("exp", apply("*", constant(-1.0), reference(log_odds)))
    chance = apply("/", constant(1.0), apply("+", constant(1.0), odds_against))
    [probability] = names.probabilities(model)
    outputs = [
        element("OutputField", chance, name=probability, **NUMBER, feature="transformedValue"),
        _prediction(model, probability, names),
        element("OutputField", name=names.fresh("points"), **NUMBER, feature="predictedValue"),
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
    return _document([*inputs, element("DataField", name=target, **NUMBER)], card)


def _table(label: Any, intercept: float, predictors: Predictors) -> Element:
    terms = (element("NumericPredictor", name=name, coefficient=each) for name, each in predictors)
    return element("RegressionTable", *terms, intercept=intercept, targetCategory=label)


def _outputs(model: Model, names: Names) -> Element:
    probabilities = names.probabilities(model)
    outputs = [
        element("OutputField", name=name, **NUMBER, feature="probability", value=label)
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
    return element("DataField", *[finite] * must_be_finite, *missing, name=column.name, **NUMBER)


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
