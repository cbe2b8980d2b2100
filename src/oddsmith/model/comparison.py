"""Two models on the same rows."""

from dataclasses import dataclass, replace
from typing import Any

from oddsmith.arrays import Array, FloatArray, IntArray
from oddsmith.encoding.labels import class_place
from oddsmith.errors import InputError, listing
from oddsmith.model.metrics import Metrics, against_the_rest, plain
from oddsmith.model.model import Model
from oddsmith.model.ranking import AucTest, compare_auc


@dataclass(frozen=True, eq=False)
class Paired:
    first: Metrics
    second: Metrics
    tests: list[AucTest]
    """DeLong's test of each entry in `per_class`."""

    def to_dict(self) -> dict[str, Any]:
        """The second model's metrics, and the tests. Two classes have one, at the top level."""
        tests = [
            {name: plain(value) for name, value in each._asdict().items()} for each in self.tests
        ]
        if self.first.is_binary:
            return {**tests[0], "second": self.second.to_dict()}
        per_class = [
            {"label": label, **test} for label, test in zip(self.first.classes, tests, strict=True)
        ]
        return {"per_class": per_class, "second": self.second.to_dict()}


def auc_tests(
    first: FloatArray, second: FloatArray, labels: IntArray, weights: FloatArray | None
) -> list[AucTest]:
    """Take two models' log-odds, with their classes in the same order."""
    rivals = against_the_rest(second)
    return [
        compare_auc(scores, rivals[place], labels == place, weights)
        for place, scores in against_the_rest(first).items()
    ]


def with_classes(model: Model, classes: Array) -> Model:
    """The same model with its classes in the given order, which for two can change the event."""
    try:
        order = [class_place(label, model.classes) for label in classes.tolist()]
    except InputError:
        order = []
    if len(order) != len(model.classes):
        raise InputError(
            "The models must predict the same classes, but the first has "
            f"{listing(classes)}, and the second has {listing(model.classes)}."
        )
    model = replace(model, classes=classes)
    if not model.is_binary:
        return replace(model, coef=model.coef[order], intercept=model.intercept[order])
    if order == [0, 1]:
        return model
    threshold = round(1 - model.threshold, 15)
    return replace(model, coef=-model.coef, intercept=-model.intercept, threshold=threshold)
