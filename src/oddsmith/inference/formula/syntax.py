"""Split a formula into its response and terms.

formulaic expands the operators. It sees each name or call only as a one-letter stand-in, in the
same place, because it would rewrite a call as Python: `I(x^(1+1))` would lose its brackets.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from oddsmith.errors import InputError

LONGEST = 50_000
MOST_TERMS = 50_000
QUOTED = r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
NAME = r"[^\W\d][\w.]*(?:::[\w.]+)?"

_PIECE = re.compile(rf"{QUOTED}|%\w*%|[\w.]+(?:::[\w.]+)?(?:\s*\()?|\S")
_WORD = re.compile(rf"Q\(\s*({QUOTED})\s*\)|({QUOTED})|({NAME})(\s*\(|\s*=(?!=))?")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_FIRST_STAND_IN = 0x20000  # The start of 42,000 letters in a row.
_PARSER = DefaultFormulaParser(feature_flags=set())


@dataclass(frozen=True)
class Atom:
    """A name or a call. Two are equal if they differ only in spacing or backticks."""

    key: str
    text: str = field(compare=False)
    formula: str = field(compare=False)
    start: int = field(compare=False)
    is_name: bool = False

    @property
    def label(self) -> str:
        return self.key if self.is_name else self.text

    @property
    def is_offset(self) -> bool:
        return not self.is_name and self.key.startswith("offset(")

    def mentions(self, columns: Collection[str]) -> list[str]:
        """The columns that it names."""
        if self.is_name:
            return [self.key] if self.key in columns else []
        words = []
        for looked_up, quoted, name, follower in _WORD.findall(self.text):
            if looked_up or quoted.startswith("`"):
                words.append((looked_up or quoted)[1:-1])
            elif name:
                words.append(name.rpartition(".")[0] if follower else name)
        return [word for word in words if word in columns]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Mark this atom's place under the message of any mistake in it."""
        try:
            yield
        except RecursionError:
            raise marked("This is nested too deeply.", self.formula, self.start) from None
        except ValueError as error:
            message = f"{error}".removesuffix(".") + "." * (not f"{error}".endswith("?"))
            raise marked(message, self.formula, self.start, len(self.text)) from None


class Formula(NamedTuple):
    """`terms` are in R's order: as written, with interactions after lower orders."""

    response: Atom
    terms: list[tuple[Atom, ...]]
    offsets: list[Atom]
    has_intercept: bool
    removed: list[Atom]

    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys([*(atom for term in self.terms for atom in term), *self.offsets]))

    def columns(self, known: Collection[str]) -> list[str]:
        """Those of the `known` columns that a fit reads."""
        atoms = [self.response, *self.atoms()]
        return [name for atom in atoms for name in atom.mentions(known)]


def marked(message: str, formula: str, start: int, length: int = 1) -> InputError:
    first = max(start - 50, 0)
    excerpt = re.sub(r"\s", " ", formula[first : start + 70])
    return InputError(f"{message}\n  {excerpt}\n  {' ' * (start - first)}{'^' * min(length, 70)}")


def parse(text: str, columns: Sequence[str], reserved: Collection[str] = ()) -> Formula:
    """`.` stands for the `columns` that are not `reserved`, in the response or in an offset."""
    if not isinstance(text, str):
        raise InputError(
            f'The formula must be text such as "y ~ a + b", not {type(text).__name__}.'
        )
    if len(text) > LONGEST or len(columns) > 20_000:
        raise InputError(f"The limits are {LONGEST:,} characters of formula and 20,000 columns.")
    pieces = list(_pieces(text))
    tildes = [start for start, piece in pieces if piece == "~"]
    if len(tildes) != 1 or not text[: tildes[0]].strip() or not text[tildes[0] + 1 :].strip():
        message = 'A formula is a target, one ~ and the predictors, as in "y ~ a + b".'
        raise marked(message, text, tildes[-1] if tildes else len(text))
    left = text[: tildes[0]].strip()
    response = _atom(left, text, text.index(left))
    pieces = [(start, piece) for start, piece in pieces if start > tildes[0]]
    _refuse_traps(pieces, text)
    atoms = {start: _atom(piece, text, start) for start, piece in pieces if _is_atom(piece)}
    known = set(columns)
    taken = {*reserved, *response.mentions(known)}
    taken.update(name for atom in atoms.values() if atom.is_offset for name in atom.mentions(known))
    dots = [start for start, piece in pieces if piece == "."][:1]
    others = [Atom(name, ".", text, dot, True) for dot in dots for name in columns]
    terms = _expand(text, tildes[0] + 1, atoms, [each for each in others if each.key not in taken])
    return _assemble(response, terms, list(atoms.values()))


def _assemble(response: Atom, terms: list[tuple[Atom, ...]], written: list[Atom]) -> Formula:
    for term in terms:
        for atom in term:
            with atom.blamed():
                if atom == response:
                    raise InputError("The target cannot also be a predictor.")
                if atom.is_offset and len(term) > 1:
                    raise InputError("An offset cannot be part of an interaction.")
    used = {atom for term in terms for atom in term}
    return Formula(
        response,
        sorted((term for term in terms if term and not term[0].is_offset), key=len),
        [term[0] for term in terms if term and term[0].is_offset],
        () in terms,
        [atom for atom in written if atom not in used],
    )


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Operators, numbers, names and whole calls, each with where it starts."""
    opened: list[tuple[int, str]] = []
    for match in _PIECE.finditer(text):
        piece = match[0]
        if piece in "`'\"":
            raise marked("This quote is never closed.", text, match.start())
        if piece[-1] in _CLOSERS and (opened or piece not in "(["):
            opened.append((match.start(), _CLOSERS[piece[-1]]))
        elif not opened:
            yield match.start(), piece
        elif piece == opened[-1][1]:
            start, _ = opened.pop()
            if not opened:
                yield start, text[start : match.end()]
    if opened:
        raise marked(f"A closing {opened[-1][1]} is missing.", text, opened[-1][0])


def _is_atom(piece: str) -> bool:
    return bool(re.match(r"[`{\w.]", piece)) and not re.fullmatch(r"[\d.]+", piece)


def _atom(piece: str, text: str, start: int) -> Atom:
    if re.fullmatch(r"`[^`]*`|[\w.]+", piece):
        return Atom(piece.strip("`"), piece, text, start, is_name=True)
    return Atom(re.sub(rf"({QUOTED})|\s", r"\1", piece), piece, text, start)


def _refuse_traps(pieces: list[tuple[int, str]], text: str) -> None:
    """What R or formulaic would accept, but read differently from what was surely meant."""
    words = [piece for _, piece in pieces]
    for place, (start, piece) in enumerate(pieces):
        if piece == "|":
            message = "Random effects are not supported. For clustered errors, use `cluster`."
            raise marked(message, text, start)
        if _is_atom(piece) and (words[place + 1 : place + 2] == ["^"]):
            raise _power_trap(piece, text, start)
        if _is_atom(piece) and words[place + 1 : place + 3] == ["*", "*"]:
            raise _power_trap(piece, text, start)


def _power_trap(piece: str, text: str, start: int) -> InputError:
    message = f"Outside I(), a power crosses terms and changes nothing here. Write I({piece}^2)."
    return marked(message, text, start, len(piece))


def _expand(
    text: str, start: int, atoms: dict[int, Atom], others: list[Atom]
) -> list[tuple[Atom, ...]]:
    """The terms of `text[start:]`. The intercept is the empty one."""
    distinct = dict.fromkeys([*atoms.values(), *others])
    letters = {atom: chr(_FIRST_STAND_IN + place) for place, atom in enumerate(distinct)}
    meanings = {letter: atom for atom, letter in letters.items()}
    masked = list(text[start:].rjust(len(text)))
    for first, atom in atoms.items():
        masked[first : first + len(atom.text)] = letters[atom].ljust(len(atom.text))
    context = {"__formulaic_variables_available__": [letters[atom] for atom in others]}
    try:
        tree = _PARSER.get_ast("".join(masked))
        if _most_terms(tree, len(others)) > MOST_TERMS:
            raise InputError(f"The formula expands to more than {MOST_TERMS:,} terms.")
        context["__formulaic_variables_used_lhs__"] = []
        terms = _PARSER.get_terms_from_ast(tree, context=context).root
    except FormulaicError as error:
        message, _, place = str(error).partition("\n\n")
        message = message.translate({ord(key): atom.text for key, atom in meanings.items()})
        raise marked(
            f"The formula is broken. {message}", text, max(place.find("⧛"), start)
        ) from None
    except AttributeError:  # As formulaic meets `(]`.
        raise marked("The formula's brackets do not match.", text, start) from None
    except TypeError, StopIteration, SyntaxError:
        raise marked("An operator in the formula has nothing to work on.", text, start) from None
    for factor in (factor for term in terms for factor in term.factors):
        if factor.expr not in meanings and factor.expr != "1":
            message = "Arithmetic on a column belongs inside I(), as in I(2 * x)."
            raise marked(message, text, factor.token.source_start, len(factor.expr))
    return [tuple(meanings[f.expr] for f in term.factors if f.expr != "1") for term in terms]


def _most_terms(tree: Any, n_others: int) -> float:
    """A bound on the work of expanding formulaic's tree, which powers make exponential."""
    nodes = [tree]
    for node in nodes:
        nodes.extend(getattr(node, "args", ()))
    bounds: dict[int, float] = {}
    for node in reversed(nodes):
        sizes = [bounds[id(each)] for each in getattr(node, "args", ())]
        symbol = node.operator.symbol if hasattr(node, "operator") else ""
        if symbol in ("^", "**"):
            power = str(node.args[1])
            bound = max(sizes[0], 2) ** (min(int(power[:3]), 20) if power.isdecimal() else 1)
        elif symbol in ("*", ":"):
            bound = prod(size + (symbol == "*") for size in sizes)
        else:
            bound = n_others if symbol == "." else max(sum(sizes), 1)
        bounds[id(node)] = min(bound, MOST_TERMS + 1)
    return max(bounds.values())


@contextmanager
def suggesting_backticks(text: str, columns: Iterable[str]) -> Iterator[None]:
    """A name with spaces or symbols, left bare, fails in ways that do not point to the cause."""
    try:
        yield
    except InputError as error:
        bare = re.sub(QUOTED, "", str(text))
        names = [name for name in columns if not re.fullmatch(r"[\w.]*", name) and name in bare]
        if not names:
            raise
        raise InputError(
            f"{error}\nPut such a name in backticks: `{max(names, key=len)}`."
        ) from None
