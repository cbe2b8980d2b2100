"""What every kind of fitted model can do, given only its Model."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from oddsmith.files import FilePath, writing
from oddsmith.model.file import Saved, write_model
from oddsmith.model.model import Model

if TYPE_CHECKING:
    from oddsmith.export.one_record.scorer import Scorer


class Fitted(ABC):
    model_: Model

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, with no training rows. `oddsmith.load` reads it back."""
        write_model(path, self._fitted_model(), *self._kind_and_details())

    def scorer(self) -> "Scorer":
        """A function from one raw record, as a dict, to its probability. Threads can share it."""
        from oddsmith.export.one_record.choosing import scorer_for

        return scorer_for(self._fitted_model())

    def export(
        self,
        path: FilePath,
        to: str | None = None,
        *,
        table: str | None = None,
        dialect: str | None = None,
    ) -> None:
        """Write the model as "sql", "onnx" or "pmml". By default, the path's ending decides."""
        from oddsmith.export.formats import choose_format, exported

        format = choose_format(to, path)
        contents = exported(self._fitted_model(), format, table=table, dialect=dialect)
        with writing(path) as stream:
            stream.write(contents)

    def to_sql(self, table: str = "data", dialect: str = "sqlite") -> str:
        """One query that adds `probability`, `prediction` and any `points` to `table`'s rows."""
        from oddsmith.export.sql.query import to_sql

        return to_sql(self._fitted_model(), table, dialect)

    def to_onnx(self) -> bytes:
        """An ONNX graph in float64, with one input per column. It needs `oddsmith[onnx]`."""
        from oddsmith.export.onnx import to_onnx

        return to_onnx(self._fitted_model())

    def to_pmml(self) -> str:
        """A PMML 4.4 document."""
        from oddsmith.export.pmml.document import to_pmml

        return to_pmml(self._fitted_model())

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
