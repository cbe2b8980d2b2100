"""A model as one SQL query, in which each level adds columns to the one inside it."""

from collections import defaultdict

from oddsmith.encoding.bins import USUAL_REASONS, card_terms, reason_columns
from oddsmith.errors import InputError, listing
from oddsmith.export.describing import describe_for_text, describe_points
from oddsmith.export.naming import Names
from oddsmith.export.sql.dialects import Dialect, find_dialect
from oddsmith.export.sql.writer import Writer, greatest_of, sum_of
from oddsmith.model.model import Model

Layer = dict[str, str]
"""The columns that one level of the query adds, by name."""

# PostgreSQL raises an error where EXP overflows or underflows, a little beyond ±700.
_EXP = "EXP(CASE WHEN {0} < -700 THEN -700 WHEN {0} > 700 THEN 700 ELSE {0} END)"


def to_sql(model: Model, table: str = "data", dialect: str = "sqlite") -> str:
    engine = find_dialect(dialect)
    recipe = describe_for_text(model, "SQL")
    writer, names = Writer(engine), Names(each.name for each in recipe.inputs)
    scores = writer.scores(recipe)
    layers = (_logistic if model.is_binary else _softmax)(model, scores, writer, names)
    if card_terms(model.encoder.terms):
        card = _points_and_reasons(model, writer, names)
        layers = [layers[0] | card[0], *card[1:-1], layers[1] | card[-1]]
    columns = [*(each.name for each in recipe.inputs), *(name for each in layers for name in each)]
    _check_columns(columns, engine)
    return _query(layers, writer.table(table), writer) + "\n"


def _if_finite(value: str, result: str) -> str:
    return f"CASE WHEN {value} - {value} = 0 THEN {result} END"


def _logistic(model: Model, scores: list[str], writer: Writer, names: Names) -> list[Layer]:
    [probability_name], log_odds_name = names.probabilities(model), names.fresh("log_odds")
    log_odds = writer.added(log_odds_name)
    probability = _if_finite(log_odds, f"1 / (1 + {_EXP.format(f'-{log_odds}')})")
    measure, cut = (log_odds, 0.0) if model.threshold == 0.5 else (probability, model.threshold)
    other, event = map(writer.literal, model.classes.tolist())
    choice = f"CASE WHEN {measure} > {writer.literal(float(cut))} THEN {event} ELSE {other} END"
    return [
        {log_odds_name: writer.double(scores[0])},
        {probability_name: probability, names.fresh("prediction"): _if_finite(log_odds, choice)},
    ]


def _softmax(model: Model, scores: list[str], writer: Writer, names: Names) -> list[Layer]:
    probability_names = names.probabilities(model)
    summed = {names.fresh(f"score_{n}"): writer.double(each) for n, each in enumerate(scores, 1)}
    top_name, total_name = names.fresh("top_score"), names.fresh("total_odds")
    scores, top = list(map(writer.added, summed)), writer.added(top_name)
    odds = [_EXP.format(f"{score} - {top}") for score in scores]
    shares = [f"{each} / {writer.added(total_name)}" for each in odds]
    labels = map(writer.literal, model.classes.tolist())
    cases = [
        f"WHEN {score} = {top} THEN {label}" for score, label in zip(scores, labels, strict=True)
    ]
    return [
        summed,
        {top_name: _if_finite(f"({sum_of(scores)})", greatest_of(scores, writer.dialect))},
        {total_name: sum_of(odds)},
        {
            **dict(zip(probability_names, shares, strict=True)),
            names.fresh("prediction"): f"CASE {' '.join(cases)} END",
        },
    ]


def _points_and_reasons(model: Model, writer: Writer, names: Names) -> list[Layer]:
    """Each column's points, their total, a level for each reason in turn, and then the texts.

    A reason's key is its lost points times the number of reasons, less its place. So no two are
    equal, ties follow column order, and only a reason that lost something is above 0.
    """
    terms, total_name = card_terms(model.encoder.terms), names.fresh("points")
    own = {
        names.fresh(f"points_{part.label}"): writer.addend(part) for part in describe_points(model)
    }
    points, reasons = list(map(writer.added, own)), reason_columns(terms)
    keys = {}
    for place, (text, members) in enumerate(reasons.items()):
        most = len(reasons) * sum(max(terms[each].points) for each in members) - place
        keys[text] = f"({most} - {len(reasons)} * ({sum_of([points[each] for each in members])}))"
    layers, last = [own, {total_name: sum_of(points)}], {}
    candidates = list(keys.values())
    for rank in range(1, USUAL_REASONS + 1):
        name = names.fresh(f"reason_key_{rank}")
        layers.append({name: greatest_of(candidates, writer.dialect)})
        top = writer.added(name)
        cases = "".join(
            f"\n    WHEN {key} THEN {writer.literal(text)}" for text, key in keys.items()
        )
        # Some engines' GREATEST passes over NULL, which would give reasons to a row with no score.
        is_due = f"{top} > 0 AND {writer.added(total_name)} IS NOT NULL"
        last[names.fresh(f"reason_{rank}")] = f"CASE WHEN {is_due} THEN CASE {top}{cases} END END"
        candidates = [f"CASE WHEN {key} < {top} THEN {key} ELSE 0 END" for key in keys.values()]
    return [*layers, last]


def _query(layers: list[Layer], table: str, writer: Writer) -> str:
    """Added columns come first: where the table has the same name, engines then choose ours."""

    def select(layer: Layer, *rest: str) -> str:
        columns = [*(f"{sql} AS {writer.name(name)}" for name, sql in layer.items()), *rest]
        return "SELECT\n  " + ",\n  ".join(columns)

    lateral, fence = writer.dialect.lateral, f"\n{writer.dialect.fence}".rstrip()
    query = select(layers[0]) if lateral else f"{select(layers[0], 't.*')}\nFROM {table} AS t"
    for layer in layers[1:]:
        query = f"{select(layer, 's.*')}\nFROM ({query}{fence}) AS s"
    if lateral:
        return f"SELECT s.*, t.*\nFROM {table} AS t\nCROSS JOIN LATERAL ({query}) AS s"
    return query


def _check_columns(names: list[str], dialect: Dialect) -> None:
    if dialect.most_columns and len(names) > dialect.most_columns:
        raise InputError(
            f"The query needs {len(names):,} columns, and {dialect.name} allows "
            f"{dialect.most_columns:,}. Export to ONNX, or to the duckdb dialect."
        )
    alike = defaultdict(list)
    for name in names:
        kept = name.encode()[: dialect.longest_name]
        alike[kept if dialect.minds_case else kept.lower()].append(name)
    for group in alike.values():
        if len(group) > 1:
            raise InputError(f"{dialect.name} cannot tell the columns {listing(group)} apart.")
