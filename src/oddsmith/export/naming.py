"""Names for what an export adds, which never clash with the user's columns."""

from collections.abc import Iterable

from oddsmith.encoding.factors import level_text
from oddsmith.model.model import Model


class Names:
    """Letter case is ignored, because many databases ignore it."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.casefold() for name in taken}

    def fresh(self, name: str) -> str:
        while name.casefold() in self._taken:
            name = f"new_{name}"
        self._taken.add(name.casefold())
        return name

    def probabilities(self, model: Model) -> list[str]:
        """One name per score, as `oddsmith predict` has them."""
        if model.is_binary:
            return [self.fresh("probability")]
        return [self.fresh(f"probability_{level_text(each)}") for each in model.classes.tolist()]
