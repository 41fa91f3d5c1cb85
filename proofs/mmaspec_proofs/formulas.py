"""A statement, run once and recorded, so that it says the same of whatever it is applied to.

Part of the trusted core. A statement is Python, and could look at an argument's interval, or ask
whether it is an int. So it is run on blanks, which have no value and no interval, and only note
the operators that are applied to them. Each use of the statement replays those operators.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

from mmaspec.arithmetic import integers
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.symbolic import Symbol


@dataclass(frozen=True)
class Implication:
    """Wherever `given` holds, `then` holds."""

    given: Any
    then: Any

    @property
    def holds(self) -> Any:
        """The whole, as one condition."""
        return integers.not_(self.given) | self.then


class Blank:
    """An argument of a statement that is being recorded, or something computed from those."""

    __slots__ = ("formula", "key")

    def __init__(self, formula: "Formula", key: int) -> None:
        self.formula, self.key = formula, (key,)

    def __bool__(self) -> bool:
        raise TypeError("a statement can't branch on its arguments: use select, &, | and not_")


def primitive(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a statement call a function whose result depends on its arguments' values alone."""

    @wraps(function)
    def recorded(*arguments: Any) -> Any:
        for x in arguments:
            if type(x) is Blank:
                return x.formula.note(function, arguments)
        return function(*arguments)

    return recorded


def _install(name: str, function: Callable[..., Any]) -> None:
    setattr(Blank, name, primitive(function))


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: primitive(function)(y, x)


def _of_a_list(function: Callable[..., Any]) -> Any:
    recorded = primitive(function)
    return staticmethod(lambda values: recorded(*values))


for _name in ("add", "sub", "mul", "and", "or", "xor", "lshift", "rshift"):
    _install(f"__{_name}__", getattr(operator, f"__{_name}__"))
    setattr(Blank, f"__r{_name}__", _reflected(getattr(operator, f"__{_name}__")))
for _name in ("neg", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    _install(f"__{_name}__", getattr(operator, _name))
_install("bit_length", lambda x: x.bit_length())
for _name, _method in {
    "select": staticmethod(primitive(integers.select)),
    "low_bits": staticmethod(primitive(integers.low_bits)),
    "maximum": _of_a_list(integers.maximum),
    "minimum": _of_a_list(integers.minimum),
    "total": _of_a_list(lambda *values: integers.total(values)),
}.items():
    setattr(Blank, _name, _method)


class Formula:
    """What a statement says of its arguments, with a blank in place of each symbol among them."""

    def __init__(self, statement: Callable[..., Implication], arguments: Any) -> None:
        self._count = len(symbols_in(arguments))
        self._steps: dict[tuple[Any, ...], int] = {}
        """For each function and the places of its arguments, the place of its result."""
        self._constants: dict[tuple[type, Any], int] = {}
        """Their places are counted from the end."""
        blanks = [Blank(self, place) for place in range(self._count)]
        with intercept(None):
            said = statement(*with_symbols(arguments, blanks))
        self._said = self._place(said.given), self._place(said.then)

    def note(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Blank:
        """Record one operation."""
        step = function, tuple(map(self._place, arguments))
        return Blank(self, self._steps.setdefault(step, self._count + len(self._steps)))

    def _place(self, x: Any) -> int:
        if type(x) is Blank and x.formula is self:
            return x.key[0]
        if not isinstance(x, (int, str)):
            raise TypeError(f"a statement may only speak of its own arguments, not of {x!r}")
        return self._constants.setdefault((type(x), x), ~len(self._constants))

    def __call__(self, symbols: Sequence[Any]) -> Implication:
        """The statement, about these symbols or ints."""
        if len(symbols) != self._count:
            raise TypeError(f"the formula has {self._count} blanks, not {len(symbols)}")
        values = [*symbols, *[None] * len(self._steps), *(x for _, x in reversed(self._constants))]
        value = values.__getitem__
        for (function, places), place in self._steps.items():
            values[place] = function(*map(value, places))
        return Implication(*map(value, self._said))


def map_symbols(change: Callable[[Any, str], Any], value: Any, name: str = "") -> Any:
    """Rebuild nested tuples, lists and slotted records, changing each symbol in a named field."""
    if isinstance(value, (Symbol, Blank)):
        return change(value, name)
    if isinstance(value, (list, tuple)):
        return tuple([map_symbols(change, item, name) for item in value])
    if hasattr(value, "__dataclass_fields__") and hasattr(value, "__slots__") and value.__slots__:
        items = [map_symbols(change, getattr(value, key), key) for key in value.__slots__]
        return type(value)(*items)
    return value


def taken_apart(value: Any, stand_in: Callable[[int], Any]) -> tuple[Any, list[tuple[Symbol, str]]]:
    """A structure with a stand-in for its nth distinct symbol; and `symbols_in` it."""
    found: dict[tuple[int], tuple[int, Symbol, str]] = {}
    shape = map_symbols(
        lambda x, name: stand_in(found.setdefault(x.key, (len(found), x, name))[0]), value
    )
    return shape, [(x, name) for _, x, name in found.values()]


def symbols_in(value: Any) -> list[tuple[Symbol, str]]:
    """The distinct symbols of a structure, in order, each with the field where it first is."""
    return taken_apart(value, int)[1]


def with_symbols(value: Any, others: Sequence[Any]) -> Any:
    """The same structure, with these in place of its distinct symbols."""
    return taken_apart(value, others.__getitem__)[0]
