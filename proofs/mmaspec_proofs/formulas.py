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
        blank = next((x for x in arguments if isinstance(x, Blank)), None)
        return function(*arguments) if blank is None else blank.formula.note(function, arguments)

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
        symbols = symbols_in(arguments)
        self._steps: list[tuple[Callable[..., Any], Sequence[Any]]] = []
        self._noted: dict[tuple[Any, ...], Blank] = {}
        self._count = len(symbols)
        blanks = [Blank(self, place) for place in range(self._count)]
        with intercept(None):
            said = statement(*with_symbols(arguments, blanks))
        self._said = self._checked((said.given, said.then))
        self._noted.clear()

    def note(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Blank:
        """Record one operation."""
        key = function, *(x.key if type(x) is Blank else x for x in self._checked(arguments))
        if key not in self._noted:
            self._noted[key] = Blank(self, self._count + len(self._steps))
            self._steps.append((function, arguments))
        return self._noted[key]

    def _checked(self, values: Sequence[Any]) -> Sequence[Any]:
        for x in values:
            if not (x.formula is self if type(x) is Blank else isinstance(x, int | str)):
                raise TypeError(f"a statement may only speak of its own arguments, not of {x!r}")
        return values

    def __call__(self, symbols: Sequence[Any]) -> Implication:
        """The statement, about these symbols or ints."""
        values = list(symbols)
        if len(values) != self._count:
            raise TypeError(f"the formula has {self._count} blanks, not {len(values)}")
        for function, arguments in self._steps:
            values.append(
                function(*[values[x.key[0]] if type(x) is Blank else x for x in arguments])
            )
        return Implication(*(values[x.key[0]] if type(x) is Blank else x for x in self._said))


def map_symbols(change: Callable[[Any, str], Any], value: Any, name: str = "") -> Any:
    """Rebuild nested tuples, lists and slotted records, changing each symbol in a named field."""
    if isinstance(value, Symbol | Blank):
        return change(value, name)
    if isinstance(value, list | tuple):
        return tuple(map_symbols(change, item, name) for item in value)
    if hasattr(value, "__dataclass_fields__") and hasattr(value, "__slots__") and value.__slots__:
        items = (map_symbols(change, getattr(value, key), key) for key in value.__slots__)
        return type(value)(*items)
    return value


def symbols_in(value: Any) -> list[tuple[Symbol, str]]:
    """The distinct symbols of a structure, in order, each with the field where it first is."""
    found: dict[tuple[int], tuple[Symbol, str]] = {}
    map_symbols(lambda x, name: found.setdefault(x.key, (x, name)), value)
    return list(found.values())


def with_symbols(value: Any, others: Sequence[Any]) -> Any:
    """The same structure, with these in place of its distinct symbols."""
    places = {x.key: other for (x, _), other in zip(symbols_in(value), others, strict=True)}
    return map_symbols(lambda x, _: places[x.key], value)
