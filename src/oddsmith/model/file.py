"""The model file: versioned JSON that is checked as it is read, and never runs code."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import FloatArray
from oddsmith.encoding.encoder import Encoder
from oddsmith.errors import InputError
from oddsmith.files import FilePath, writing
from oddsmith.model.model import Model

VERSION = 1


class _Header(msgspec.Struct):
    format: Literal["oddsmith-model"]
    version: Annotated[int, msgspec.Meta(ge=1)]


class ModelFile(_Header, forbid_unknown_fields=True):
    """An oddsmith model. `coef` has one row for two classes, and one per class for more."""

    kind: Annotated[str, msgspec.Meta(description="The class that `oddsmith.load` returns.")]
    target: str | None
    classes: Annotated[list[bool | int | float | str], msgspec.Meta(min_length=2)]
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    encoder: Encoder
    intercept: list[float]
    coef: list[list[float]]
    means: list[float] | None
    spreads: list[float] | None
    details: Annotated[
        dict[str, Any], msgspec.Meta(description="What only this kind needs. Scoring ignores it.")
    ]

    def __post_init__(self) -> None:
        if len(set(self.classes)) < len(self.classes) or len(set(map(type, self.classes))) > 1:
            raise ValueError("`classes` must be different values of one type")
        n_scores = 1 if len(self.classes) == 2 else len(self.classes)
        if not len(self.coef) == len(self.intercept) == n_scores:
            raise ValueError(f"`coef` and `intercept` must each have length {n_scores}")
        if any(len(row) != self.encoder.n_features for row in self.coef):
            raise ValueError(f"each row of `coef` must hold {self.encoder.n_features} numbers")
        for summary in self.means, self.spreads:
            if summary is not None and len(summary) != self.encoder.n_numbers:
                raise ValueError("`means` and `spreads` must hold one value per number feature")


class Saved(NamedTuple):
    model: Model
    kind: str
    details: dict[str, Any]


def write_model(
    path: FilePath,
    model: Model,
    kind: str = "LogisticRegression",
    details: dict[str, Any] | None = None,
) -> None:
    contents = ModelFile(
        format="oddsmith-model",
        version=VERSION,
        kind=kind,
        target=model.target,
        classes=model.classes.tolist(),
        threshold=float(model.threshold),
        encoder=model.encoder,
        intercept=model.intercept.tolist(),
        coef=model.coef.tolist(),
        means=None if model.means is None else model.means.tolist(),
        spreads=None if model.spreads is None else model.spreads.tolist(),
        details=details or {},
    )
    with writing(path) as stream:
        stream.write(msgspec.json.format(msgspec.json.encode(contents), indent=2) + b"\n")


def read_model(path: FilePath) -> Saved:
    text = Path(path).read_bytes()
    try:
        version = msgspec.json.decode(text, type=_Header).version
        if version > VERSION:
            raise InputError(
                f"{path} has model format {version}, but this oddsmith reads up to {VERSION}. "
                "It was written by a newer release: upgrade oddsmith."
            )
        contents = msgspec.json.decode(text, type=ModelFile)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise damaged(path, error) from None
    is_text = isinstance(contents.classes[0], str)
    model = Model(
        contents.encoder,
        np.array(contents.classes, object if is_text else None),
        np.array(contents.coef, np.float64),
        np.array(contents.intercept, np.float64),
        contents.threshold,
        contents.target,
        _optional_array(contents.means),
        _optional_array(contents.spreads),
    )
    return Saved(model, contents.kind, contents.details)


def damaged(path: FilePath, cause: object) -> InputError:
    return InputError(f"{path} is not a whole oddsmith model file: {cause}.")


def schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(ModelFile),
    }


def _optional_array(values: list[float] | None) -> FloatArray | None:
    return None if values is None else np.array(values, np.float64)
