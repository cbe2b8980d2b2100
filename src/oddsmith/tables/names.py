"""Match the names that a user or a model gives to a file's columns."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from oddsmith.errors import unknown_name


def _key(name: str) -> str:
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def near_matches(wanted: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """Each name's column, if any: itself, or the only one that differs in case or spacing."""
    wanted, present = list(wanted), set(columns)
    matches = {name: name for name in wanted if name in present}
    alike = defaultdict(list)
    if len(matches) < len(wanted):
        for column in present - set(matches):
            alike[_key(column)].append(column)
    for name in wanted:
        if name not in matches and len(alike[_key(name)]) == 1:
            matches[name] = alike[_key(name)].pop()
    return matches


def find_column(name: str, columns: Sequence[str]) -> str:
    if (match := near_matches([name], columns).get(name)) is None:
        raise unknown_name("column", name, columns)
    return match


def find_columns(names: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Each of `names` is a column, or several with commas between them."""
    found = []
    for name in names:
        parts = [name] if near_matches([name], columns) else name.split(",")
        found += [find_column(part.strip() if len(parts) > 1 else part, columns) for part in parts]
    return list(dict.fromkeys(found))
