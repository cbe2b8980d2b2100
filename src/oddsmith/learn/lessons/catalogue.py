"""Find a lesson by name, check its options and run it."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from inspect import signature
from os import PathLike
from typing import TYPE_CHECKING, Any

from oddsmith.errors import InputError, listing
from oddsmith.learn.core import checks
from oddsmith.learn.page.blocks import Block, Code, Table
from oddsmith.learn.page.page import Page

if TYPE_CHECKING:
    from oddsmith.tables.options import FileOptions

LESSONS = {
    "sigmoid": "Odds, log-odds, and where the obvious formulas break",
    "descent": "Train a classifier, one step downhill at a time",
    "loss": "Why cross-entropy, and not squared error",
    "scaling": "The same descent on raw and standardised columns",
    "learning-rate": "Too small, too large, and how to know in advance",
    "penalty": "What L2 is for, and why the bias is spared",
    "boundary": "Move the boundary by threshold; bend it with new columns",
    "layers": "From one model to softmax and neural networks",
    "vectorise": "The same gradient in five lines of NumPy, and then in one pass",
    "compare": "Plain Python, the fast descent, the engine and scikit-learn",
}
WITHOUT_OWN_DATA = ("sigmoid", "penalty", "layers")
MOST_EPOCHS = 100_000


def lesson(
    name: str | int | None = None,
    *,
    learning_rate: float | None = None,
    epochs: int | None = None,
    l2: float | None = None,
    data: Any = None,
    target: str | None = None,
    event: Any = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    reading: FileOptions | None = None,
) -> Page:
    """Run a lesson by its name or number, or list them all if none is given.

    An option left at None takes the lesson's default; one that the lesson does not use is refused.

    Args:
        data: Your own table: a data frame, or the path of a file.
        target: Its column of classes.
        event: The class to call 1. Without it there must be two, and it is the last.
        drop: Columns to leave out.
        categorical: Columns whose values are categories, even if they are numbers or many.
        reading: How to read the file, where its contents leave that open.
    """
    given = {"learning_rate": learning_rate, "epochs": epochs, "l2": l2, "data": data}
    options = {option: value for option, value in given.items() if value is not None}
    describes_data = any([target is not None, event is not None, drop, categorical, reading])
    if name is None:
        if options or describes_data:
            raise InputError("Name a lesson for these options to apply to.")
        return Page("Lessons", _contents())

    numbered = {str(number): each for number, each in enumerate(LESSONS, 1)}
    name = checks.choice(numbered.get(str(name), name), "lesson", LESSONS)
    run = _load(name)
    _refuse_unused(name, [*options, *["data"] * describes_data])
    if learning_rate is not None:
        options["learning_rate"] = checks.positive(learning_rate, "The learning rate")
    if epochs is not None:
        checks.number(checks.whole(epochs, "epochs", least=1), "epochs", most=MOST_EPOCHS)
    if l2 is not None:
        options["l2"] = checks.number(l2, "l2", least=0)
    title = f"{list(LESSONS).index(name) + 1}. {LESSONS[name]}"
    if data is None:
        if describes_data:
            raise InputError("These options describe a table. Name its file with --data.")
        return Page(title, run(**options))

    from oddsmith.learn.lessons.own_data import own_data

    options["data"], notes = own_data(data, target, event, drop, categorical, reading)
    sources = [data] if isinstance(data, str | PathLike) else []
    return Page(title, run(**options), sources, notes)


def _load(name: str) -> Callable[..., Iterator[Block]]:
    """One lesson at a time, because only the last two need more than the standard library."""
    return import_module(f"oddsmith.learn.lessons.{name.replace('-', '_')}").run


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _refuse_unused(name: str, given: list[str]) -> None:
    used = signature(_load(name)).parameters
    for option in given:
        if option not in used:
            taken = ", ".join(map(_flag, used)) or "no options"
            raise InputError(f"The lesson {name!r} does not use {_flag(option)}. It takes {taken}.")


def _contents() -> Iterator[Block]:
    yield Table(
        ["lesson", "subject"],
        [(f"{number:>2} {name}", LESSONS[name]) for number, name in enumerate(LESSONS, 1)],
    )
    yield "Each one runs a live experiment, and builds on those above it. For example:"
    yield Code(
        "oddsmith learn sigmoid\n"
        "oddsmith learn descent --learning-rate 0.5 --epochs 200 --l2 0.01\n"
        "oddsmith learn boundary --plot boundary.png\n"
        "oddsmith learn scaling --data FILE --target COLUMN"
    )
    yield f"Every lesson can use your own table, except {listing(WITHOUT_OWN_DATA)}."
