"""Rewrite the functions that a format lacks in terms of those that it has, or refuse them."""

from collections.abc import Callable, Container
from dataclasses import replace
from math import log

from oddsmith.export.recipe import Call, Constant, Lookup, Node, Part, Slope, call

MOST_NODES = 100_000
TESTS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_STEPS = (*TESTS, "floor", "ceil", "rint", "sign", "mod")
# As a quotient, log10(1000) falls just short of 3, which a step would turn into a wrong answer.
_QUOTIENTS = ("log2", "log10")

_REWRITES: dict[str, Callable[..., Call]] = {
    "negative": lambda x: call("multiply", x, -1.0),
    "sign": lambda x: call("subtract", call("greater", x, 0.0), call("less", x, 0.0)),
    "log2": lambda x: call("divide", call("log", x), log(2)),
    "log10": lambda x: call("divide", call("log", x), log(10)),
    "log1p": lambda x: call("log", call("add", x, 1.0)),
    "expm1": lambda x: call("subtract", call("exp", x), 1.0),
    "tan": lambda x: call("divide", call("sin", x), call("cos", x)),
    "minimum": lambda x, y: call("where", call("less", x, y), x, y),
    "maximum": lambda x, y: call("where", call("greater", x, y), x, y),
    "mod": lambda x, y: call(
        "subtract", x, call("multiply", call("floor", call("divide", x, y)), y)
    ),
    "logical_not": lambda x: call("equal", x, 0.0),
    "logical_and": lambda x, y: call("multiply", _truth(x), _truth(y)),
    "logical_or": lambda x, y: _truth(call("add", _truth(x), _truth(y))),
}


def lowered(part: Part, known: Container[str], format: str) -> Part:
    """The same part, calling only `known` functions. Every format knows the rewrites' own."""

    def lower(node: Node, under_step: bool) -> Node:
        if isinstance(node, Slope | Lookup):
            return replace(node, value=lower(node.value, under_step or isinstance(node, Lookup)))
        if not isinstance(node, Call):
            return node
        name = node.function
        arguments = [lower(each, under_step or name in _STEPS) for each in node.arguments]
        if name not in known and not _can_rewrite(node, under_step):
            raise part.refusal(format, f"it has no exact form of this {name}()")
        result = call(name, *arguments) if name in known else _REWRITES[name](*arguments)
        if result.size > MOST_NODES:
            raise part.refusal(format, f"written out, it takes over {MOST_NODES:,} operations")
        return result

    return part._replace(node=lower(part.node, False))


def _can_rewrite(node: Call, under_step: bool) -> bool:
    if node.function == "mod":  # 1 % 0.1 is nearly 0.1, yet 1 / 0.1 rounds to 10.
        divisor = node.arguments[1]
        return isinstance(divisor, Constant) and divisor.numbers[0].is_integer()
    return node.function in _REWRITES and not (under_step and node.function in _QUOTIENTS)


def _truth(value: Node) -> Call:
    return call("not_equal", value, 0.0)
