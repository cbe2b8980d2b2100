"""Features as Vowpal Wabbit writes them: `|user age:41 clerk |ad:0.5 shoes`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite

from oddsmith.encoding.hashing import (
    MOST_FEATURES_IN_ROW,
    Cross,
    Feature,
    crossed,
    number_features,
    text_key,
)
from oddsmith.errors import InputError

_WORD = re.compile(r"[^ \t\r]+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def named_values(text: str) -> Iterator[tuple[str, str, float]]:
    """Each feature's namespace, name and value. As in Vowpal Wabbit, 0 is the same as absent."""
    # Words before any bar, as on a LIBSVM line, are in the namespace with no name.
    for section in f" {text}".split("|"):
        words = _WORD.findall(section)
        is_named = words and section[0] not in " \t\r"
        namespace, scale = _pair(words.pop(0)) if is_named else ("", 1.0)
        for word in words:
            name, value = _pair(word)
            if not name or not isfinite(value := value * scale):
                raise _not_a_feature(word)
            if value:
                yield namespace, name, value


def written_features(text: str, crosses: Sequence[Cross]) -> list[Feature]:
    features: list[Feature] = []
    groups: dict[str, list[Feature]] = defaultdict(list)
    for namespace, name, value in named_values(text):
        made = number_features(text_key(f"{namespace}={name}"), value)
        features += made
        groups[namespace] += made
    count = len(features) + sum(len(groups[a]) * len(groups[b]) for a, b in crosses)
    if count > MOST_FEATURES_IN_ROW:
        raise InputError(f"{count:,} features are more than a row's {MOST_FEATURES_IN_ROW:,}")
    return features + crossed(groups, crosses)


def _pair(word: str) -> tuple[str, float]:
    name, colon, value = word.partition(":")
    if colon and not _NUMBER.fullmatch(value):
        raise _not_a_feature(word)
    return name, float(value) if colon else 1.0


def _not_a_feature(word: str) -> InputError:
    return InputError(f"{word[:40]!r} is neither `name` nor `name:value` with a finite number")
