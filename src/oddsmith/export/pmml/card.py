"""A scorecard's bins and reasons as PMML's Characteristics."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from oddsmith.encoding.bins import USUAL_REASONS, Bins, reason_columns
from oddsmith.export.naming import Names
from oddsmith.export.pmml.elements import TRUTHS, element
from oddsmith.export.recipe import Input, Lookup, Numbers, Part, Steps

Attribute = tuple[Element, Numbers]
"""A predicate and its points. The first that holds counts."""


def characteristics(terms: list[Bins], parts: list[Part]) -> Element:
    """Engines differ on ties, and on what to give once the reasons run out.

    So each reason's baseline lies a sliver further below its best points than the last one's,
    which settles ties in column order. A last characteristic loses less than any other can, and
    has an empty reason.
    """
    firsts = [places[0] for places in reason_columns(terms).values()]
    sliver = 0.5 ** (len(firsts).bit_length() + 7)
    slivers = {place: sliver * rank for rank, place in enumerate(firsts, 1)}
    found = [
        _characteristic(
            term.column, term.reason, max(term.points) - slivers.get(place, 0), _of(part)
        )
        for place, (term, part) in enumerate(zip(terms, parts, strict=True))
    ]
    name = Names(term.column for term in terms).fresh("no further reason")
    last = _characteristic(name, "", sliver, iter([(element("True"), (0,))]))
    return element("Characteristics", *found, last)


def reason_outputs(names: Names) -> Iterator[Element]:
    text = {"optype": "categorical", "dataType": "string", "feature": "reasonCode"}
    for rank in range(1, USUAL_REASONS + 1):
        yield element("OutputField", name=names.fresh(f"reason_{rank}"), **text, rank=rank)


def _characteristic(
    name: str, reason: str, baseline: float, attributes: Iterator[Attribute]
) -> Element:
    each = (element("Attribute", holds, partialScore=points) for holds, (points,) in attributes)
    return element("Characteristic", *each, name=name, reasonCode=reason, baselineScore=baseline)


def _of(part: Part) -> Iterator[Attribute]:
    node = part.node
    assert isinstance(node, Steps | Lookup) and isinstance(node.value, Input)
    column = node.value
    yield element("SimplePredicate", field=column.name, operator="isMissing"), node.blank
    if isinstance(node, Steps):
        yield from ((_test(column, "equal", code), row) for code, row in node.codes.items())
        yield from zip(
            (_test(column, "lessThan", cut) for cut in node.cuts), node.rows, strict=False
        )
        yield element("True"), node.rows[-1]
        return
    table = node.table
    if column.kind == "boolean":
        table = {word: table[truth] for word, (truth,) in TRUTHS.items() if truth in table}
    # pypmml misreads `<` and `&` in an Array's text, so a set of levels is a run of tests.
    alike: dict[Numbers, list[Element]] = {}
    for key, row in table.items():
        alike.setdefault(row, []).append(_test(column, "equal", key))
    for row, tests in alike.items():
        either = element("CompoundPredicate", *tests, booleanOperator="or")
        yield either if len(tests) > 1 else tests[0], row
    yield element("True"), node.unseen


def _test(column: Input, operator: str, value: str | float) -> Element:
    return element("SimplePredicate", field=column.name, operator=operator, value=value)
