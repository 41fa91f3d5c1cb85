"""Seeded faults in the oracle's source, and how to plant one."""

import ast
import importlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from mmaspec.arithmetic import integers
from mmaspec.backends.integer_array import IntegerArray

_OPPOSITES: dict[type, type] = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.FloorDiv: ast.Mod},
    **{ast.LShift: ast.RShift, ast.RShift: ast.LShift},
    **{ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.BitXor: ast.BitOr},
    **{ast.Lt: ast.LtE, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
}
_OTHER_CALLS = {"maximum": "minimum", "minimum": "maximum", "any_": "all_", "all_": "any_"}
_OTHER_NAMES = {
    **{"a": "b", "b": "a", "x": "y", "y": "x", "scale_a": "scale_b", "scale_b": "scale_a"},
    **{"a_format": "b_format", "b_format": "a_format", "c_format": "d_format"},
    **{"zero": "nan", "infinite": "nan", "nan": "infinite", "min_exponent": "max_exponent"},
}
_TRIGGERS = ("exponent", "field", "leading", "unit", "places", "significand", "step", "start", "i")
_HELPERS = "__fault__"
"""The name under which a planted function finds the helpers below."""


def _wrong_at(value: Any, trigger: Any, at: int) -> Any:
    """The last bit is flipped, where the trigger has one value."""
    return value ^ (trigger == at)


def _wrong_item(items: Sequence[Any], at: int) -> list[Any]:
    """One position holds what the one before it does."""
    return [items[i - (i == at)] for i in range(len(items))]


@dataclass(frozen=True)
class Fault:
    """A piece of one function's source, and what replaces it."""

    function: CodeType
    """The sound code."""
    piece: ast.expr
    new: str
    kind: str = "everywhere"

    @classmethod
    def replacing(cls, function: Callable[..., Any], old: str, new: str) -> "Fault":
        """The fault that replaces the one expression of a function that reads `old`."""
        code = inspect.unwrap(function).__code__
        (piece,) = (x for x in _expressions(code) if ast.unparse(x) == old)
        return cls(code, piece, new)

    def __str__(self) -> str:
        place = f"{Path(self.function.co_filename).name}:{self.piece.lineno}"
        return f"{place}: {ast.unparse(self.piece)} → {self.new.replace(f'{_HELPERS}.', '')}"

    @contextmanager
    def planted(self, **helpers: Any) -> Iterator[None]:
        """The oracle has the fault for as long as this lasts."""
        path, piece = Path(self.function.co_filename), self.piece
        lines = path.read_bytes().splitlines(keepends=True)
        start = sum(map(len, lines[: piece.lineno - 1])) + piece.col_offset
        end = sum(map(len, lines[: (piece.end_lineno or 0) - 1])) + (piece.end_col_offset or 0)
        source = b"".join(lines)
        code = compile(source[:start] + f"({self.new})".encode() + source[end:], path, "exec")
        module = target = importlib.import_module(f"mmaspec.arithmetic.{path.stem}")
        for name in self.function.co_qualname.split("."):
            code = next(x for x in code.co_consts if getattr(x, "co_name", None) == name)
            target = getattr(target, name)
        body = inspect.unwrap(target)  # type: ignore[arg-type]
        helpers |= {"wrong_at": _wrong_at, "wrong_item": _wrong_item}
        setattr(module, _HELPERS, SimpleNamespace(**helpers, **vars(integers)))
        body.__code__ = code
        try:
            yield
        finally:
            body.__code__ = self.function
            delattr(module, _HELPERS)


@cache
def _expressions(function: CodeType) -> list[ast.expr]:
    """Every expression that the function's body reads, in order."""
    tree = ast.parse(Path(function.co_filename).read_bytes())
    (definition,) = (
        x
        for x in ast.walk(tree)
        if isinstance(x, ast.FunctionDef)
        and min([x.lineno, *(mark.lineno for mark in x.decorator_list)]) == function.co_firstlineno
    )
    nodes = [x for statement in definition.body for x in ast.walk(statement)]
    patterns = {y for x in nodes if isinstance(x, ast.MatchValue) for y in ast.walk(x)}
    return [
        x
        for x in nodes
        if isinstance(x, ast.expr)
        and not isinstance(x, ast.Starred | ast.Slice)
        and not isinstance(getattr(x, "ctx", None), ast.Store)
        and x not in patterns
    ]


def size_of(function: CodeType) -> int:
    """How many expressions it has."""
    return len(_expressions(function))


def _slip(piece: ast.expr, random: Random) -> str | None:
    """A programmer's slip in the expression, if there is one to make."""
    match piece:
        case ast.BinOp(left, operator, right) if type(operator) in _OPPOSITES:
            return ast.unparse(ast.BinOp(left, _OPPOSITES[type(operator)](), right))
        case ast.Compare(left, [test], others) if type(test) in _OPPOSITES:
            return ast.unparse(ast.Compare(left, [_OPPOSITES[type(test)]()], others))
        case ast.Constant(int(number)):
            return str(number + random.choice((-1, 1)))
        case ast.UnaryOp(ast.USub(), inner) | ast.Call(ast.Name("not_" | "abs"), [inner]):
            return ast.unparse(inner)
        case ast.Call(ast.Name("select"), [_, *branches]):
            return ast.unparse(random.choice(branches))
        case ast.Name(name) if name in _OTHER_CALLS:
            return f"{_HELPERS}.{_OTHER_CALLS[name]}"
        case ast.Name(name):
            return _OTHER_NAMES.get(name)
        case ast.Attribute(owner, name) if name in _OTHER_NAMES:
            return ast.unparse(ast.Attribute(owner, _OTHER_NAMES[name]))
    return None


def slip(function: CodeType, random: Random) -> Fault | None:
    """A wrong operator, constant or name."""
    slips = [Fault(function, x, new) for x in _expressions(function) if (new := _slip(x, random))]
    return random.choice(slips) if slips else None


def _triggers(function: CodeType) -> list[str]:
    """The exponents, shifts, significands and loop counters that a function mentions."""
    pieces = _expressions(function)
    named = [x for x in pieces if getattr(x, "attr", getattr(x, "id", "")) in _TRIGGERS]
    shifts = [x for x in pieces if isinstance(x, ast.Call) and ast.unparse(x.func) == "maximum"]
    return sorted({ast.unparse(x) for x in named + shifts})


def rare_fault(function: CodeType, random: Random, run: Callable[[], object]) -> Fault | None:
    """A fault at one exponent, shift, significand or position, of those that `run` reaches.

    Each value that is reached is as likely as any other, however seldom it is.
    """
    piece, seen = random.choice(_expressions(function)), []
    old, trigger = ast.unparse(piece), random.choice(_triggers(function) or ["0"])

    def note(value: Any, trigger: Callable[[], Any]) -> Any:
        seen.append((value, trigger() if isinstance(value, IntegerArray) else 0))
        return value

    with Fault(function, piece, f"{_HELPERS}.note({old}, lambda: {trigger})").planted(note=note):
        run()
    if lengths := [len(x) for x, _ in seen if isinstance(x, list) and len(x) > 1]:
        new = f"{_HELPERS}.wrong_item({old}, {random.randrange(max(lengths))})"
        return Fault(function, piece, new, "one position")
    reached = sorted({int(x) for _, at in seen for x in np.unique(getattr(at, "values", at))})
    if len(reached) < 3:
        return None
    kind = "one position" if all(isinstance(at, int) for _, at in seen) else "one value"
    new = f"{_HELPERS}.wrong_at({old}, {trigger}, {random.choice(reached)})"
    return Fault(function, piece, new, kind)
