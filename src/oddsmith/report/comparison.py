"""Two models side by side."""

import math

from oddsmith.encoding.factors import level_text
from oddsmith.model.comparison import Paired
from oddsmith.model.ranking import AucTest
from oddsmith.report.grid import Grid
from oddsmith.report.measures import decision_measures, probability_measures
from oddsmith.report.wording import decimal, interval, significant


def comparison_parts(paired: Paired, names: tuple[str, str]) -> list[str | Grid]:
    first, second = (
        [*probability_measures(each), *decision_measures(each)]
        for each in (paired.first, paired.second)
    )
    rows = [
        [name, ours, theirs] for (name, ours, _), (_, theirs, _) in zip(first, second, strict=True)
    ]
    measures = Grid(["", *names], rows, "<>>")
    if paired.first.is_binary:
        rows.append(
            ["Threshold", *(f"{each.threshold:.12g}" for each in (paired.first, paired.second))]
        )
        return [measures, _verdict(paired.tests[0], names)]
    tests = [
        [level_text(label), decimal(test.difference), interval(test.ci), _p(test.p_value)]
        for label, test in zip(paired.first.classes, paired.tests, strict=True)
    ]
    return [
        measures,
        f"DeLong's test of each class's AUC against the rest, {names[0]} less {names[1]}:",
        Grid(["Class", "Difference", "95% interval", "p"], tests, "<>>>"),
    ]


def _verdict(test: AucTest, names: tuple[str, str]) -> str:
    if math.isnan(test.p_value):
        return "DeLong's test needs at least two rows of each class."
    better = names[0] if test.difference > 0 else names[1]
    verdict = (
        f"The rows are ranked better by {better}."
        if test.p_value < 0.05
        else "That could be chance."
    )
    return (
        f"The difference in AUC is {decimal(test.difference)} (95% interval {interval(test.ci)}; "
        f"p {'' if test.p_value < 1e-4 else '= '}{_p(test.p_value)} by DeLong's test). {verdict}"
    )


def _p(value: float) -> str:
    return "< 0.0001" if value < 1e-4 else significant(value, 2)
