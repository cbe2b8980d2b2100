"""What every kind of fitted model can do, given only its Model."""

from abc import ABC, abstractmethod
from typing import Any, Self

from oddsmith.files import FilePath
from oddsmith.model.file import Saved, write_model
from oddsmith.model.model import Model


class Fitted(ABC):
    model_: Model

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, with no training rows. `oddsmith.load` reads it back."""
        write_model(path, self._fitted_model(), *self._kind_and_details())

    def _fitted_model(self) -> Model:
        """Estimators override this to say that they are not fitted yet."""
        return self.model_

    @abstractmethod
    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        """The public class to load as, and what it keeps in the file beside the Model."""

    @classmethod
    @abstractmethod
    def _from_saved(cls, saved: Saved) -> Self:
        """Rebuild from a file. Raises ValueError if the details are not what `save` writes."""
