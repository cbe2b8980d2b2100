"""The errors and warnings that users see, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the user's data, files or options. The message names the cause and place."""


class SeparationWarning(UserWarning):
    """Some columns predict a class perfectly, so no finite unpenalised fit exists."""


class CollinearityWarning(UserWarning):
    """Some columns repeat the information in earlier ones."""


class UnfinishedWarning(UserWarning):
    """A fit stopped short of the optimum. Estimators issue it as a `ConvergenceWarning`."""


class UnseenCategoryWarning(UserWarning):
    """Some rows hold a category that the training data did not."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names: `'a', 'b' and 3 more`."""
    quoted = [repr(str(name)) for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    spellings = {str(option).casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    hint = (
        f"Did you mean {str(spellings[nearest[0]])!r}?"
        if nearest
        else f"The choices are {listing(spellings.values())}."
    )
    return InputError(f"There is no {kind} {str(name)!r}. {hint}")
