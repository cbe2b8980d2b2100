"""Numbers and names as reports and commands write them."""

import math

from oddsmith.encoding.factors import level_text
from oddsmith.model.model import Model

UNDEFINED = "n/a"


def decimal(value: float, places: int = 3) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z,.{places}f}"


def interval(bounds: tuple[float, float]) -> str:
    return UNDEFINED if math.isnan(bounds[0]) else " to ".join(map(decimal, bounds))


def significant(value: float, digits: int = 3) -> str:
    """With an exponent only where the zeros would be hard to count."""
    if math.isnan(value):
        return UNDEFINED
    short = f"{value:.{digits}g}"
    return f"{float(short):,.12g}" if abs(value) < 1e9 else short


def percent(share: float) -> str:
    """To a tenth, or as finely as it takes to tell a share from none and from all."""
    if math.isnan(share):
        return UNDEFINED
    margin = 100 * min(abs(share), abs(1 - share))
    places = 1 - math.floor(math.log10(margin)) if 1e-6 < margin < 0.1 else 1
    return f"{share:.{places}%}"


def count(rows: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{rows:,.0f}" if rows >= 100 or rows == round(rows) else significant(rows)


def outcome_name(model: Model, place: int = 1) -> str:
    """A class as a sentence names it: `risk = bad`, or `class 1` if the target had no name."""
    label = level_text(model.classes[place])
    return f"{model.target} = {label}" if model.target else f"class {label}"


def ratio(value: float) -> str:
    """Two decimals, so that a column lines up, unless they would hide the size."""
    if 0 < abs(value - 1) < 0.01:
        return decimal(value, min(1 - math.floor(math.log10(abs(value - 1))), 9))
    return decimal(value, 2) if 0.1 <= value < 100 else significant(value, 2 if value < 1 else 3)


def subject_name(model: Model) -> str:
    """What a model predicts: its event, or its target if there are more than two classes."""
    return outcome_name(model) if model.is_binary else model.target or "the class"


def model_name(model: Model) -> str:
    return "Logistic regression" if model.is_binary else "Multinomial logistic regression"


def probability_meaning(model: Model) -> str:
    """A sentence without its full stop, for a model of two classes."""
    event = f"{model.target or 'the class'} is {level_text(model.classes[1])!r}"
    return f"The probability is the chance that {event}"
