"""The small elements that every PMML document is made of."""

import re
from math import isnan
from typing import Any
from xml.etree.ElementTree import Element

from oddsmith.errors import InputError
from oddsmith.export.recipe import Numbers

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}
# Booleans are declared as text, because pypmml reads a null in a boolean field as false.
TRUTHS: dict[str | float, Numbers] = {
    **dict.fromkeys(["true", "True", "TRUE", "1", "1.0"], (1.0,)),
    **dict.fromkeys(["false", "False", "FALSE", "0", "0.0"], (0.0,)),
}


def unless_missing(fields: list[str], result: Element) -> Element:
    """`if` without a third argument gives a missing value. Comparisons alone would give false."""
    for field in fields:
        result = apply("if", apply("isNotMissing", reference(field)), result)
    return result


def indicator(test: Element) -> Element:
    return apply("if", test, constant(1.0), constant(0.0))


def is_missing(field: str) -> Element:
    return apply("isMissing", reference(field))


def reference(field: str) -> Element:
    return element("FieldRef", field=field)


def apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def constant(value: float) -> Element:
    return element("Constant", text=value, dataType=TYPES[type(value)])


def element(tag: str, /, *children: Element, **attributes: Any) -> Element:
    """The attribute `text` becomes the element's content."""
    made = Element(tag, {name: _spelled(value) for name, value in attributes.items()})
    made.text = made.attrib.pop("text", None)
    made.extend(children)
    return made


def _spelled(value: Any) -> str:
    if not isinstance(value, str):
        return "NaN" if isnan(value) else repr(value).lower()
    if _NOT_XML.search(value):
        raise InputError(f"Cannot export {value!r} to PMML: XML cannot hold its control character.")
    return value
