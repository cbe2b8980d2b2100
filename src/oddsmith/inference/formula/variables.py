"""What each name or call in a formula stands for."""

import ast
from collections.abc import Collection

from oddsmith.encoding.expressions import Column
from oddsmith.encoding.parts import Curves, Value
from oddsmith.encoding.protocol import Source
from oddsmith.errors import InputError, unknown_name
from oddsmith.inference.formula.arithmetic import Translator
from oddsmith.inference.formula.curves import RULES
from oddsmith.inference.formula.factors import Grouping, read_grouping
from oddsmith.inference.formula.functions import call
from oddsmith.inference.formula.syntax import Atom

Variable = Value | Curves | Grouping


class Reader:
    """Reads atoms against one table."""

    def __init__(self, source: Source) -> None:
        self.source = source
        columns = source.columns
        self.text_columns: Collection[str] = set(map(columns.name, columns.text_positions()))

    def translator(self, atom: Atom) -> Translator:
        return Translator(atom.text, self.source, self.text_columns)

    def variable(self, atom: Atom) -> Variable:
        with atom.blamed():
            if atom.is_name:
                return self._column(atom.key)
            reader = self.translator(atom)
            return self.read(reader, reader.root, atom.text)

    def _column(self, name: str) -> Variable:
        if name not in self.source.places:
            raise unknown_name("column", name, self.source.places)
        return (Grouping if name in self.text_columns else Value)(name, Column(name))

    def read(self, reader: Translator, node: ast.expr, label: str) -> Variable:
        if grouping := read_grouping(reader, node, label):
            return grouping
        called = reader.invocation(node)
        if called and called.function == "offset":
            return Value(label, reader.bind(lambda x: x, called, reader.number))
        if called is None or called.function not in RULES:
            return Value(label, reader.number(node))
        of, (starts, table, period) = reader.learn(RULES[called.function], called)
        if not table.size:
            raise InputError(f"{called.function}() needs a higher `df`, or more `knots`.")
        if period is not None:
            first = float(starts[0])
            of = call("add", call("mod", call("subtract", of, first), period), first)
        pieces = tuple(tuple(map(tuple, piece)) for piece in table.tolist())
        return Curves(label, of, tuple(starts.tolist()), pieces)
