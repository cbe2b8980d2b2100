"""What sets one SQL engine apart from another, beyond what sqlglot knows."""

from dataclasses import dataclass

from oddsmith.errors import unknown_name

_LIKE_A_DATE = "{text} LIKE '____-__-__%'"
_NAN_EQUALS_ITSELF = "NULLIF({double}, CAST('NaN' AS DOUBLE))"


@dataclass(frozen=True)
class Dialect:
    """In a template, `x` is a value, `text` is its cast to text and `double` its cast to double."""

    name: str
    number: str = "{double}"
    """A double, or NULL for whatever means missing."""
    exact_text: str = "{text}"
    """Text that is compared character by character, whatever the column's collation."""
    truth: str = "CASE LOWER({text}) WHEN 'true' THEN 1e0 WHEN 'false' THEN 0e0 ELSE {number} END"
    """1 or 0 from a boolean, or from `number`. Redshift cannot cast a boolean to text."""
    date: str | None = None
    """Days since 1970 from a date, a timestamp, ISO text or `number`, the days themselves."""
    fence: str = ""
    """Stops a subquery's expression from being copied into each place that uses its result."""
    lateral: bool = False
    """Whether to score in a lateral join, which lets a filter on the result use an index."""
    most_columns: int | None = None
    longest_name: int | None = None
    """In bytes, where longer names are cut short in silence."""
    minds_case: bool = False
    """Whether "a" and "A" can be different columns."""
    fills_variables: bool = False
    """Whether `${name}` is replaced before the query is parsed, even within quotes."""
    has_booleans: bool = True
    text_prefix: str = ""


_DIALECTS = [
    Dialect(
        "sqlite",
        # A cast alone reads any text as 0. Infinity in its place leaves the row without a result.
        number="CASE WHEN CAST({x} AS NUMERIC) = {x} THEN {double} "
        "WHEN TRIM({x}) NOT IN ({missing_words}) THEN 9e999 END",
        exact_text="{text} COLLATE BINARY",
        # A Julian day is a whole number of milliseconds, which its float only comes close to.
        date=f"CASE WHEN {_LIKE_A_DATE} THEN "
        "ROUND((JULIANDAY({x}) - 2440587.5) * 864e5) / 864e5 ELSE {number} END",
        fence="LIMIT -1 OFFSET 0",
        most_columns=2000,
    ),
    Dialect(
        "duckdb",
        number="NULLIF({double}, 'NaN')",
        exact_text='{text} COLLATE "binary"',
        date=f"CASE WHEN {_LIKE_A_DATE} THEN "
        "EPOCH(CASE WHEN {text} SIMILAR TO '.*:.*[-+].*' THEN CAST({text} AS TIMESTAMPTZ) "
        "ELSE CAST({text} AS TIMESTAMP) AT TIME ZONE 'UTC' END) / 864e2 ELSE {number} END",
    ),
    Dialect(
        "postgres",
        number="NULLIF({double}, 'NaN')",
        exact_text='{text} COLLATE "C"',
        date=f"CASE WHEN {_LIKE_A_DATE} THEN CAST(EXTRACT(EPOCH FROM "
        "CASE WHEN {text} ~ ':.*[-+]' THEN CAST({text} AS TIMESTAMPTZ) "
        "ELSE CAST({text} AS TIMESTAMP) AT TIME ZONE 'UTC' END) AS DOUBLE PRECISION) / 864e2 "
        "ELSE {number} END",
        fence="OFFSET 0",
        lateral=True,
        most_columns=1664,
        longest_name=63,
        minds_case=True,
    ),
    Dialect(
        "mysql",
        exact_text="CAST({text} AS BINARY)",
        fence="LIMIT 18446744073709551615",
        most_columns=4096,
    ),
    Dialect(
        "tsql",
        exact_text="CAST({x} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2",
        most_columns=4096,
        has_booleans=False,
        text_prefix="N",
    ),
    Dialect("clickhouse", number="IF(isNaN({double}), NULL, {double})", minds_case=True),
    Dialect("snowflake", number=_NAN_EQUALS_ITSELF, minds_case=True),
    Dialect(
        "redshift",
        number="NULLIF({double}, CAST('NaN' AS DOUBLE PRECISION))",
        truth="CAST(CAST({x} AS INTEGER) AS DOUBLE PRECISION)",
        most_columns=1600,
        longest_name=127,
    ),
    *(
        Dialect(name, number="IF(IS_NAN({double}), NULL, {double})")
        for name in ("athena", "bigquery", "presto", "trino")
    ),
    *(
        Dialect(name, number=_NAN_EQUALS_ITSELF, fills_variables=True)
        for name in ("databricks", "hive", "spark")
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def find_dialect(name: str) -> Dialect:
    key = "postgres" if name.lower() == "postgresql" else name.lower()
    if key not in DIALECTS:
        raise unknown_name("SQL dialect", name, DIALECTS)
    return DIALECTS[key]
