"""Tables come back as frames of the library that the data came in, and of pandas for arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

Library = Literal["pandas", "polars", "pyarrow"]


def library_of(X: Any) -> Library:
    import narwhals as nw

    if nw.dependencies.is_polars_dataframe(X):
        return "polars"
    return "pyarrow" if nw.dependencies.is_pyarrow_table(X) else "pandas"


def frame(rows: Sequence[Mapping[str, Any]], library: Library) -> Any:
    import narwhals as nw

    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return nw.from_dict(columns, backend=library).to_native()


def text_frame(X: Any, texts: Sequence[str], places: Mapping[str, Any]) -> Any:
    """A row for each of `X`, with the texts at these places. A place of -1 is missing."""
    import narwhals as nw
    import numpy as np

    if (library := library_of(X)) != "pandas":
        known = nw.new_series("", [*texts, None], nw.String(), backend=library)
        columns = {name: known[each % len(known)] for name, each in places.items()}
        return nw.from_dict(columns).to_native()
    import pandas as pd

    index = X.index if isinstance(X, pd.DataFrame) else None
    cells = np.array([*texts, None])[np.array(list(places.values()))].T
    return pd.DataFrame(cells, index, list(places), object, copy=False)
