"""Read a linear hypothesis that is written in the coefficients' names."""

import re

import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.errors import InputError, unknown_name

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def read_equations(text: str, labels: list[str]) -> FloatArray:
    """Read "a = b = 0, 2*c - d = 1" as rows of weights and a constant, each of which sums to 0."""
    spellings = sorted(labels, key=len, reverse=True)
    name = "|".join(rf"`{re.escape(each)}`|{re.escape(each)}(?![\w.\[(:])" for each in spellings)
    term = re.compile(
        rf"\s*([+-]?)\s*(?:(?:({_NUMBER})\s*\*\s*)?({name})|({_NUMBER})(?![\w.]))\s*(==?|,|$|(?=[+-]))"
    )
    rows: list[FloatArray] = []
    sides, position, mark = [np.zeros(len(labels) + 1)], 0, ""
    while position < len(text) or mark or not rows:
        if not (match := term.match(text, position)):
            raise _unreadable(text[position:], labels)
        sign, factor, label, constant, mark = match.groups()
        place = -1 if label is None else labels.index(label if label in labels else label[1:-1])
        sides[-1][place] += float(sign + (factor or constant or "1"))
        position = match.end()
        if mark == "," or (position == len(text) and not mark):
            rows += [side - sides[-1] for side in sides[:-1]] or sides
            sides = []
        if mark:
            sides.append(np.zeros(len(labels) + 1))
    return np.array(rows)


def _unreadable(rest: str, labels: list[str]) -> InputError:
    word = re.match(rf"[\s+-]*(?:{_NUMBER}\s*\*\s*)?([^\s=,+*/-]*)", rest)
    if word and word[1] and word[1] not in labels and not re.fullmatch(_NUMBER, word[1]):
        return unknown_name("term", word[1], labels)
    return InputError(f'Write a hypothesis as in "a = 0, 2*b - c = 1". It breaks off at {rest!r}.')
