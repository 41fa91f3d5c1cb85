"""The symbolic integer: an unbounded integer that knows an interval in which it lies.

Part of the trusted core. Each operator has exactly the meaning that it has on `int`. The
interval only says how many bits are needed, so nothing can overflow. A condition is an
integer from 0 to 1. Building the same expression twice gives the same object.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import count
from typing import Any
from weakref import ref

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.formats import Format

_nodes: dict[tuple[Any, ...], ref[Symbol]] = {}
"""By expression. The entries of dead symbols are swept out now and then."""
_SWEEP_EVERY = 1 << 18
_serials = count()


def bounds(x: Any) -> tuple[int, int]:
    """The least and the greatest value that x can have."""
    return (x, x) if isinstance(x, int) else (x.low, x.high)


def is_condition(x: Any) -> bool:
    """Whether x is always 0 or 1."""
    return x in (0, 1) if isinstance(x, int) else bool(x.low >= 0 and x.high <= 1)


def width(x: Any) -> int:
    """How many bits hold every value of x: in two's complement if it can be negative."""
    low, high = bounds(x)
    return max(high.bit_length(), 1) if low >= 0 else max(~low, high).bit_length() + 1


def in_order(
    roots: Sequence[Any], is_leaf: Callable[[Symbol], bool] = lambda x: False
) -> Iterator[Symbol]:
    """Every symbol that the roots are made of, once, and each after its arguments."""
    stack: list[tuple[Any, Iterator[Any]]] = [(None, iter(roots))]
    seen = set()
    while stack:
        for x in stack[-1][1]:
            if not (isinstance(x, int) or x.key in seen):
                seen.add(x.key)
                stack.append((x, iter(() if is_leaf(x) else x.arguments)))
                break
        else:
            x, _ = stack.pop()
            if stack:
                yield x


def node(operator: str, arguments: tuple[Any, ...], low: int, high: int, text: str = "") -> Any:
    """The one symbol for an expression, or a plain int if it has only one possible value."""
    if low == high:
        return bool(low) if low in (0, 1) else low
    key = (operator, text, low, high, *[x if isinstance(x, int) else x.key for x in arguments])
    if (known := _nodes.get(key)) is not None and (symbol := known()) is not None:
        return symbol
    symbol = Symbol(operator, arguments, low, high, text)
    _nodes[key] = ref(symbol)
    if symbol.key[0] % _SWEEP_EVERY == 0:
        for old, entry in _nodes.copy().items():
            if entry() is None:
                _nodes.pop(old, None)
    return symbol


def variable(name: str, low: int, high: int) -> Any:
    """An unknown integer from `low` to `high`, both included."""
    if low > high:
        raise ValueError(f"{name} has no values: {low} > {high}")
    return node("variable", (), low, high, name)


def any_code(name: str, format: Format) -> Any:
    """An unknown bit pattern of a format."""
    return variable(name, 0, (1 << format.width) - 1)


def any_operands(rule: Arithmetic, length: int, prefix: str = "") -> Operands:
    """Unknown operands for `length` products, as `Arithmetic.dot` and `Instruction.chain` take."""

    def codes(name: str, format: Format | None, count: int) -> tuple[Any, ...]:
        return tuple(any_code(f"{prefix}{name}{i}", format) for i in range(count)) if format else ()

    scales = -(-length // rule.scale_block) if rule.scale_block else 0
    return Operands(
        codes("a", rule.a_format, length),
        codes("b", rule.b_format, length),
        any_code(f"{prefix}c", rule.c_format),
        codes("scale_a", rule.scale_format, scales),
        codes("scale_b", rule.scale_format, scales),
    )


def _total(addends: Iterable[Any]) -> Any:
    addends = list(addends)
    symbols = [x for x in addends if not isinstance(x, int)]
    constant = sum(x for x in addends if isinstance(x, int))
    if constant and len(symbols) == 1 and symbols[0].operator == "add":
        *inner, last = symbols[0].arguments
        if isinstance(last, int):
            symbols, constant = inner, constant + last
    if len(symbols) == 1 and not constant:
        return symbols[0]
    low, high = sum(x.low for x in symbols), sum(x.high for x in symbols)
    return node("add", (*symbols, *[constant] * (constant != 0)), low + constant, high + constant)


def _multiply(x: Any, y: Any) -> Any:
    if isinstance(y, int) and y == 1:
        return x
    corners = [p * q for p in bounds(x) for q in bounds(y)]
    return node("multiply", (x, y), min(corners), max(corners))


def _count_bounds(places: Any) -> tuple[int, int]:
    if bounds(places)[0] < 0:
        raise ValueError("a shift count may be negative: write maximum(count, 0)")
    return bounds(places)


def _shift_left(x: Any, places: Any) -> Any:
    least, most = _count_bounds(places)
    if most == 0:
        return x
    if 0 < least < most:
        return (x << (places - least)) << least
    corners = [p << q for p in bounds(x) for q in (least, most)]
    return node("shift_left", (x, places), min(corners), max(corners))


def _shift_right(x: Any, places: Any) -> Any:
    least, most = _count_bounds(places)
    if most == 0:
        return x
    if 0 < least < most:
        return (x >> least) >> (places - least)
    corners = [p >> q for p in bounds(x) for q in (least, most)]
    return node("shift_right", (x, places), min(corners), max(corners))


def _bitwise(operator: str, x: Symbol, y: Any) -> Any:
    x_low, x_high, (y_low, y_high) = x.low, x.high, bounds(y)
    if y_low == y_high == 0 and operator != "and":
        return x
    if x_low == 0 and x_high == y_high == 1 and y_low >= 0:  # Most are conditions.
        if y_low and operator != "xor":
            return x if operator == "and" else True
        return node(operator, (x, y), 0, 1)
    top = 1 << max(x_low.bit_length(), x_high.bit_length(), y_low.bit_length(), y_high.bit_length())
    is_mask = operator == "and" and y_low == y_high >= 0 and y & (y + 1) == 0
    if is_mask and x_low & ~y == x_high & ~y:
        low, high = x_low & y, x_high & y
    elif operator == "and" and (x_low >= 0 or y_low >= 0):
        low, high = 0, min(x_high if x_low >= 0 else top, y_high if y_low >= 0 else top)
    elif x_low >= 0 and y_low >= 0:
        low, high = max(x_low, y_low) if operator == "or" else 0, min(top - 1, x_high + y_high)
    else:
        low, high = -top, top - 1
    return node(operator, (x, y), low, high)


def _less(x: Any, y: Any) -> Any:
    (x_low, x_high), (y_low, y_high) = bounds(x), bounds(y)
    return x is not y and node("less", (x, y), int(x_high < y_low), int(x_low < y_high))


def _equal(x: Symbol, y: Any) -> Any:
    if x is y:
        return True
    if is_condition(x) and is_condition(y):
        return x ^ y ^ True
    y_low, y_high = bounds(y)
    return node("equal", (x, y), 0, int(x.low <= y_high and y_low <= x.high))


def _larger(x: Any, y: Any) -> Any:
    (x_low, x_high), (y_low, y_high) = bounds(x), bounds(y)
    if x_low >= y_high or x is y:
        return x
    if y_low >= x_high:
        return y
    return node("select", (_less(x, y), y, x), max(x_low, y_low), max(x_high, y_high))


def _smaller(x: Any, y: Any) -> Any:
    (x_low, x_high), (y_low, y_high) = bounds(x), bounds(y)
    if x_high <= y_low or x is y:
        return x
    if y_high <= x_low:
        return y
    return node("select", (_less(x, y), x, y), min(x_low, y_low), min(x_high, y_high))


class Symbol:
    """An operator applied to symbols and ints. Get one from `variable`."""

    __slots__ = ("__weakref__", "arguments", "high", "key", "low", "operator", "text")

    def __init__(self, operator: str, arguments: tuple[Any, ...], low: int, high: int, text: str):
        self.operator, self.arguments, self.text = operator, arguments, text
        self.low, self.high = int(low), int(high)
        self.key = (next(_serials),)
        """Names this symbol in sets and dicts, since == builds a condition."""

    def __repr__(self) -> str:
        return f"<{self.text or self.operator} from {self.low} to {self.high}>"

    def __bool__(self) -> bool:
        raise TypeError(
            "Python can't branch on a symbolic value: use select, &, | and not_ "
            "in place of if, and, or and not"
        )

    def __add__(self, other: Any) -> Any:
        return _total((self, other))

    def __sub__(self, other: Any) -> Any:
        return 0 if other is self else _total((self, -other))

    def __rsub__(self, other: Any) -> Any:
        return _total((other, -self))

    def __neg__(self) -> Any:
        return node("negate", (self,), -self.high, -self.low)

    def __abs__(self) -> Any:
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return node("select", (self < 0, -self, self), 0, max(self.high, -self.low))

    def __mul__(self, other: Any) -> Any:
        return _multiply(self, other)

    def __lshift__(self, places: Any) -> Any:
        return _shift_left(self, places)

    def __rlshift__(self, other: Any) -> Any:
        return _shift_left(other, self)

    def __rshift__(self, places: Any) -> Any:
        return _shift_right(self, places)

    def __rrshift__(self, other: Any) -> Any:
        return _shift_right(other, self)

    def __and__(self, other: Any) -> Any:
        return _bitwise("and", self, other)

    def __or__(self, other: Any) -> Any:
        return _bitwise("or", self, other)

    def __xor__(self, other: Any) -> Any:
        return _bitwise("xor", self, other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def __lt__(self, other: Any) -> Any:
        return _less(self, other)

    def __gt__(self, other: Any) -> Any:
        return _less(other, self)

    def __le__(self, other: Any) -> Any:
        return _less(other, self) ^ True

    def __ge__(self, other: Any) -> Any:
        return _less(self, other) ^ True

    def __eq__(self, other: Any) -> Any:
        return _equal(self, other)

    def __ne__(self, other: Any) -> Any:
        return _equal(self, other) ^ True

    def bit_length(self) -> Any:
        """As `int.bit_length`."""
        size = abs(self)
        return node("bit_length", (size,), size.low.bit_length(), size.high.bit_length())

    # What mmaspec.arithmetic.integers hands over to.

    total = staticmethod(_total)

    @staticmethod
    def select(condition: Symbol, x: Any, y: Any) -> Any:
        if not is_condition(condition):
            raise TypeError("select takes a condition: compare the integer with 0")
        (x_low, x_high), (y_low, y_high) = bounds(x), bounds(y)
        if x is y:
            return x
        return node("select", (condition, x, y), min(x_low, y_low), max(x_high, y_high))

    @staticmethod
    def maximum(values: Iterable[Any]) -> Any:
        return reduce(_larger, values)

    @staticmethod
    def minimum(values: Iterable[Any]) -> Any:
        return reduce(_smaller, values)

    @staticmethod
    def low_bits(x: Any, places: Any) -> Any:
        (low, high), mask = bounds(x), (1 << _count_bounds(places)[1]) - 1
        if isinstance(places, int):
            return x & mask
        return node("low_bits", (x, places), 0, min(high, mask) if low >= 0 else mask)
