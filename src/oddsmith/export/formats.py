"""Choose a format, and import only its exporter."""

from pathlib import Path

from oddsmith.errors import InputError, unknown_name
from oddsmith.files import FilePath
from oddsmith.model.model import Model

FORMATS = ("sql", "onnx", "pmml")


def choose_format(to: str | None, path: FilePath | None) -> str:
    """The format that is named, or else the one that the file's ending shows."""
    ending = Path(path or "").suffix.lower().removeprefix(".")
    if to is None and ending not in FORMATS:
        raise InputError("Name a format (sql, onnx or pmml), or a file whose ending shows it.")
    format = ending if to is None else to.lower()
    if format not in FORMATS:
        raise unknown_name("format", to, FORMATS)
    if ending in FORMATS and ending != format:
        raise InputError(f"{path} is not a name for a file of {format.upper()}.")
    return format


def exported(model: Model, format: str, *, table: str | None, dialect: str | None) -> bytes:
    given = {"table": table, "dialect": dialect}
    options = {name: value for name, value in given.items() if value is not None}
    if format == "sql":
        from oddsmith.export.sql.query import to_sql

        return to_sql(model, **options).encode()
    if options:
        raise InputError(f"A {' or '.join(options)} applies only to SQL, not to {format.upper()}.")
    if format == "onnx":
        from oddsmith.export.onnx import to_onnx

        return to_onnx(model)
    from oddsmith.export.pmml.document import to_pmml

    return to_pmml(model).encode()
