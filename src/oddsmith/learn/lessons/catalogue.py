"""Find a lesson by name, check its options and run it."""

from collections.abc import Iterator
from inspect import signature
from os import PathLike
from typing import Any

from oddsmith.errors import InputError
from oddsmith.learn.core import checks
from oddsmith.learn.lessons import (
    boundary,
    descent,
    layers,
    learning_rate,
    loss,
    penalty,
    scaling,
    sigmoid,
)
from oddsmith.learn.page.blocks import Block, Code, Table
from oddsmith.learn.page.page import Page

LESSONS = {
    "sigmoid": sigmoid,
    "descent": descent,
    "loss": loss,
    "scaling": scaling,
    "learning-rate": learning_rate,
    "penalty": penalty,
    "boundary": boundary,
    "layers": layers,
}
MOST_EPOCHS = 100_000


def lesson(
    name: str | None = None,
    *,
    learning_rate: float | None = None,
    epochs: int | None = None,
    l2: float | None = None,
    data: Any = None,
    target: str | None = None,
) -> Page:
    """Run a lesson, or list them all if no name is given.

    `data` is the path of a table, and `target` names its column of two classes. An option left
    at None takes the lesson's default; one that the lesson does not use is refused.
    """
    given = {"learning_rate": learning_rate, "epochs": epochs, "l2": l2, "data": data}
    options = {option: value for option, value in given.items() if value is not None}
    if name is None:
        if options or target is not None:
            raise InputError("Name a lesson for these options to apply to.")
        return Page("Lessons", _contents())

    module = LESSONS[checks.choice(name, "lesson", LESSONS)]
    _refuse_unused(name, [*options, *["data"] * (target is not None)])
    if learning_rate is not None:
        options["learning_rate"] = checks.positive(learning_rate, "The learning rate")
    if epochs is not None:
        checks.number(checks.whole(epochs, "epochs", least=1), "epochs", most=MOST_EPOCHS)
    if l2 is not None:
        options["l2"] = checks.number(l2, "l2", least=0)
    if (data is None) != (target is None):
        raise InputError("Give the table (--data) and its column of classes (--target) together.")
    sources = [data] if isinstance(data, str | PathLike) else []
    title = f"{list(LESSONS).index(name) + 1}. {module.__doc__}"
    return Page(title, module.run(**options), sources)


def _options(name: str) -> list[str]:
    return list(signature(LESSONS[name].run).parameters)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _refuse_unused(name: str, given: list[str]) -> None:
    for option in given:
        if option not in _options(name):
            taken = ", ".join(map(_flag, _options(name))) or "no options"
            raise InputError(f"The lesson {name!r} does not use {_flag(option)}. It takes {taken}.")


def _contents() -> Iterator[Block]:
    yield Table(
        ["name", "subject"],
        [[name, module.__doc__] for name, module in LESSONS.items()],
    )
    yield "Each one runs a live experiment, and builds on those above it. For example:"
    yield Code(
        "oddsmith learn sigmoid\n"
        "oddsmith learn descent --learning-rate 0.5 --epochs 200 --l2 0.01\n"
        "oddsmith learn boundary --plot boundary.png\n"
        "oddsmith learn scaling --data FILE --target COLUMN"
    )
    own = [name for name in LESSONS if "data" in _options(name)]
    yield f"These can use your own table: {', '.join(own)}."
