"""The model file: versioned JSON that is checked as it is read, and never runs code."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.encoding.encoder import Encoder
from oddsmith.errors import InputError
from oddsmith.files import FilePath, writing
from oddsmith.model.model import Model

VERSION = 1
MOST_SPARSE_COEFFICIENTS = 2**28
"""Zeros take no room in a file, so without a limit a tiny one could ask for any memory."""
_FEWEST_SPARSE_FEATURES = 1_000
_FEWEST_PACKED = 100_000
_MOST_INDENTED = 2**22  # Nobody reads a larger file by eye.


class _Header(msgspec.Struct):
    format: Literal["oddsmith-model"]
    version: Annotated[int, msgspec.Meta(ge=1)]


class SparseRow(msgspec.Struct, forbid_unknown_fields=True):
    """The coefficients that are not 0. `features` are their places, rising from 0.

    Very long lists are packed instead, as little-endian uint32 and float64 in base64.
    """

    features: list[Annotated[int, msgspec.Meta(ge=0, lt=MOST_SPARSE_COEFFICIENTS)]] | bytes
    values: list[float] | bytes

    @classmethod
    def of(cls, row: FloatArray, places: IntArray) -> Self:
        if len(places) < _FEWEST_PACKED:
            return cls(places.tolist(), row[places].tolist())
        return cls(places.astype("<u4").tobytes(), row[places].astype("<f8").tobytes())

    def write_into(self, row: FloatArray) -> None:
        places, values = (
            np.frombuffer(part, kind) if isinstance(part, bytes) else np.array(part, kind)
            for part, kind in [(self.features, "<u4"), (self.values, "<f8")]
        )
        if len(places) != len(values) or not np.isfinite(values).all():
            raise ValueError("a sparse row needs one finite number for each of its `features`")
        row[rising_places(places, len(row))] = values


class ModelFile(_Header, forbid_unknown_fields=True):
    """An oddsmith model. `coef` has one row for two classes, and one per class for more."""

    kind: Annotated[str, msgspec.Meta(description="The class that `oddsmith.load` returns.")]
    target: str | None
    classes: Annotated[list[bool | int | float | str], msgspec.Meta(min_length=2)]
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    encoder: Encoder
    intercept: list[float]
    coef: list[list[float] | SparseRow]
    means: list[float] | None
    spreads: list[float] | None
    details: Annotated[
        dict[str, Any], msgspec.Meta(description="What only this kind needs. Scoring ignores it.")
    ]

    def __post_init__(self) -> None:
        if len(set(self.classes)) < len(self.classes) or len(set(map(type, self.classes))) > 1:
            raise ValueError("`classes` must be different values of one type")
        if any(type(each) is int and not -(2**63) <= each < 2**64 for each in self.classes):
            raise ValueError("`classes` must fit in 64 bits")
        n_scores = 1 if len(self.classes) == 2 else len(self.classes)
        if not len(self.coef) == len(self.intercept) == n_scores:
            raise ValueError(f"`coef` and `intercept` must each have length {n_scores}")
        width, listed = self.encoder.n_features, [row for row in self.coef if isinstance(row, list)]
        if any(len(row) != width for row in listed):
            raise ValueError(f"each row of `coef` must hold {width} numbers")
        if (n_scores - len(listed)) * width > MOST_SPARSE_COEFFICIENTS:
            raise ValueError(f"sparse rows may span at most {MOST_SPARSE_COEFFICIENTS:,} numbers")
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
        coef=_rows(model.coef),
        means=None if model.means is None else model.means.tolist(),
        spreads=None if model.spreads is None else model.spreads.tolist(),
        details=details or {},
    )
    with writing(path) as stream:
        text = msgspec.json.encode(contents)
        stream.write(msgspec.json.format(text, indent=2) if len(text) < _MOST_INDENTED else text)
        stream.write(b"\n")


def _rows(coef: FloatArray) -> list[list[float] | SparseRow]:
    if coef.shape[1] < _FEWEST_SPARSE_FEATURES or coef.size > MOST_SPARSE_COEFFICIENTS:
        return coef.tolist()
    used = [np.flatnonzero(row != 0) for row in coef]
    return [
        SparseRow.of(row, places) if 2 * len(places) < len(row) else row.tolist()
        for row, places in zip(coef, used, strict=True)
    ]


def _coef(rows: list[list[float] | SparseRow], width: int) -> FloatArray:
    coef = np.zeros((len(rows), width))
    for row, written in zip(coef, rows, strict=True):
        if isinstance(written, list):
            row[:] = written
        else:
            written.write_into(row)
    return coef


def rising_places(listed: Any, width: int) -> IntArray:
    places = np.array(listed, np.int64)
    if (np.diff(places, prepend=-1, append=width) <= 0).any():
        raise ValueError(f"the places of coefficients must rise, from 0 to {width - 1}")
    return places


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
        coef = _coef(contents.coef, contents.encoder.n_features)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from None
    is_text = isinstance(contents.classes[0], str)
    model = Model(
        contents.encoder,
        np.array(contents.classes, object if is_text else None),
        coef,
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
        # Defaults that are tuples become lists, as in the published file.
        **msgspec.json.decode(msgspec.json.encode(msgspec.json.schema(ModelFile))),
    }


def _optional_array(values: list[float] | None) -> FloatArray | None:
    return None if values is None else np.array(values, np.float64)
