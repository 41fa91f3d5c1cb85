"""What a property speaks of: operands and results, and exact expressions in them."""

import math
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from mmaspec import InputError, InputTypeError
from mmaspec.arithmetic import integers
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.fixed_point import Fixed, add, spread
from mmaspec.arithmetic.integers import low_bits, maximum, not_
from mmaspec.arithmetic.numbers import Number, decode, find_special, multiply
from mmaspec.backends.symbolic import Symbol, is_condition
from mmaspec.formats import Format
from mmaspec.values.exact import value_of
from mmaspec_proofs.formulas import Blank
from mmaspec_proofs.theorems.candidates import code
from mmaspec_proofs.theorems.definitions import finite, rank
from mmaspec_proofs.theorems.sign_symmetry import opposite

PARENTHESES = (
    "a value and a condition are mixed: & and | bind more tightly than a comparison, so put each "
    "comparison in parentheses, as in x.is_nan | (x >= 0.0)"
)


class BitPatternWarning(UserWarning):
    """An int that looks like a number was read as a bit pattern."""


class _Value(ABC):
    """A real number, an infinity or NaN. Arithmetic never rounds, and comparison is IEEE 754's."""

    @abstractmethod
    def _number(self) -> Number:
        """The value, as one number."""

    @property
    def is_nan(self) -> Any:
        """Whether it is NaN."""
        return self._number().nan

    @property
    def is_infinite(self) -> Any:
        """Whether it is +inf or -inf."""
        return self._number().infinite

    @property
    def is_finite(self) -> Any:
        """Whether it is neither infinite nor NaN."""
        return finite(self._number())

    @property
    def is_zero(self) -> Any:
        """Whether it is +0 or -0."""
        return self._number().zero

    @property
    def is_integer(self) -> Any:
        """Whether it is a finite whole number."""
        x = self._number()
        return finite(x) & (low_bits(x.significand, maximum(x.fraction_bits - x.exponent, 0)) == 0)

    def __bool__(self) -> bool:
        raise InputTypeError("a value is not a condition: compare it, or write x.is_zero")

    def __add__(self, other: "_Value | float") -> "Exact":
        x, y = _exact(self), _exact(other)
        return Exact(x.added + y.added, x.subtracted + y.subtracted)

    def __sub__(self, other: "_Value | float") -> "Exact":
        return self + -_exact(other)

    def __rsub__(self, other: float) -> "Exact":
        return _exact(other) - self

    def __mul__(self, other: "_Value | float") -> "Exact":
        return Exact((multiply(self._number(), _exact(other)._number()),))

    __radd__, __rmul__ = __add__, __mul__

    def _excess(self, other: Any) -> tuple[Any, Any]:
        """Whether both are numbers, and an integer with the sign of their difference."""
        _refuse_a_condition(other)
        left, right = (find_special(_exact(x)._signed()) for x in (self, other))
        ends = [
            integers.select(x.infinite, integers.select(x.negative, -1, 1), 0)
            for x in (left, right)
        ]
        difference = (self - other)._total().count
        excess = integers.select(left.infinite | right.infinite, ends[0] - ends[1], difference)
        return not_(left.nan | right.nan), excess

    def same_value(self, other: "_Value | float") -> Any:
        """Whether the two are equal as numbers, or both NaN."""
        return _Value.__eq__(self, other) | (self.is_nan & _exact(other).is_nan)

    def __eq__(self, other: Any) -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess == 0)

    def __ne__(self, other: Any) -> Any:
        return not_(self == other)

    def __lt__(self, other: "_Value | float") -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess < 0)

    def __le__(self, other: "_Value | float") -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess <= 0)

    def __gt__(self, other: "_Value | float") -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess > 0)

    def __ge__(self, other: "_Value | float") -> Any:
        numbers, excess = self._excess(other)
        return numbers & (excess >= 0)


@dataclass(frozen=True, eq=False)
class Exact(_Value):
    """What `+`, `-` and `*` give. It has no format, so beside it an int is a number."""

    added: tuple[Number, ...]
    subtracted: tuple[Number, ...] = ()

    def _signed(self) -> list[Number]:
        return [*self.added, *(replace(x, negative=not_(x.negative)) for x in self.subtracted)]

    def _total(self) -> Fixed:
        """It negates counts and not signs, so that it stays linear in the oracle's own terms."""
        taken = (replace(x, count=-x.count) for x in map(spread, self.subtracted))
        return add([*map(spread, self.added), *taken])

    def _number(self) -> Number:
        terms = self._signed()
        if len(terms) == 1:
            return terms[0]
        exact, special = self._total(), find_special(terms)
        return Number(
            negative=integers.select(special.infinite, special.negative, exact.count < 0),
            significand=abs(exact.count),
            exponent=0,
            zero=(exact.count == 0) & finite(*terms),
            infinite=special.infinite,
            nan=special.nan,
            fraction_bits=exact.fraction_bits,
            min_exponent=0,
        )

    def __neg__(self) -> "Exact":
        return Exact(self.subtracted, self.added)

    def __abs__(self) -> "Exact":
        return Exact((replace(self._number(), negative=False),))


@dataclass(frozen=True, eq=False)
class Float(_Value):
    """An operand or a result in a property. Its `bits` may be symbolic.

    `+`, `-` and `*` are exact. `-x` flips the sign, and `abs` clears it. `<`, `<=`, `>` and `>=`
    compare values as IEEE 754 does, so they are false of a NaN. So does `==`, except that it
    compares bits with an int or with a `Float` of the same format.

    A float stands for its value. An int stands for a bit pattern, except in arithmetic.

    It may also be of an integer format. Then `-x` and `abs` are exact expressions.
    """

    bits: Any
    format: Format

    def _number(self) -> Number:
        return decode(self.bits, self.format)

    @property
    def is_negative(self) -> Any:
        """Whether its sign bit is set."""
        return decode(self.bits, self.format).negative

    @property
    def is_subnormal(self) -> Any:
        """Whether it is neither zero nor as large as the smallest normal number."""
        x = self._number()
        return (x.significand < 1 << x.fraction_bits) & not_(x.zero | x.nan | self.format.integer)

    @property
    def ulp(self) -> Exact:
        """The value of its last place. That of an infinity or a NaN is NaN."""
        x = self._number()
        flags = {"negative": False, "zero": False, "infinite": False, "nan": not_(finite(x))}
        return Exact((replace(x, significand=1, **flags),))

    def same_value(self, other: "_Value | float") -> Any:
        """Whether the two are equal as numbers, or both NaN."""
        if _is_code(other, self.format):
            ours, theirs = (_as_read(x, self.format) for x in (self, other))
            return same_value(ours, theirs, self.format)
        return super().same_value(other)

    def __neg__(self) -> "Float | Exact":
        if self.format.integer or not self.format.signed:
            return -_exact(self)
        return Float(opposite(self.bits, self.format), self.format)

    def __abs__(self) -> "Float | Exact":
        if self.format.integer:
            return abs(_exact(self))
        bits = integers.select(self.is_negative, opposite(self.bits, self.format), self.bits)
        return _Magnitude(bits, self.format, self._number())

    def __eq__(self, other: Any) -> Any:
        _refuse_a_condition(other)
        if _is_code(other, self.format):
            return self.bits == bits_of(other, self.format)
        return super().__eq__(other)

    def _excess(self, other: Any) -> tuple[Any, Any]:
        format = self.format
        if not _fits(other, format):
            return super()._excess(other)
        _refuse_a_condition(other)
        right = Float(bits_of(other, format), format)
        _warn_of_bits(other, format, stacklevel=4)
        ranks = [rank(_as_read(x, format), format) for x in (self, right)]
        return not_(self.is_nan | right.is_nan), ranks[0] - ranks[1]


@dataclass(frozen=True, eq=False)
class _Magnitude(Float):
    """abs(x). Its value is written in terms of x's, so that a solver sees what the two share."""

    signed: Number

    def _number(self) -> Number:
        return replace(self.signed, negative=False)


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` where the condition holds, else `if_false`. They are conditions, ints or values.

    Of values it gives a `Float` if one is a `Float` whose format holds the other.
    """
    both = if_true, if_false
    if not any(isinstance(x, _Value | float) for x in both):
        return integers.select(condition, *both)
    for format in (x.format for x in both if isinstance(x, Float)):
        if _fits(if_true, format) and _fits(if_false, format):
            bits = integers.select(condition, bits_of(if_true, format), bits_of(if_false, format))
            for x in both:
                _warn_of_bits(x, format, stacklevel=3)
            return Float(bits, format)
    return Exact((_where(condition, if_true), _where(not_(condition), if_false)))


def _where(condition: Any, value: Any) -> Number:
    """The value where the condition holds, and 0 elsewhere."""
    x = _exact(value)._number()
    return replace(
        x,
        significand=integers.select(condition, x.significand, 0),
        zero=x.zero | not_(condition),
        infinite=x.infinite & condition,
        nan=x.nan & condition,
    )


def _refuse_a_condition(value: Any) -> None:
    """Python reads `x == 0 | x.is_nan` as `x == (0 | x.is_nan)`."""
    parts = [value]
    if isinstance(value, Symbol) and value.operator in ("or", "xor"):
        parts += value.arguments
    if any(isinstance(x, bool) or (isinstance(x, Symbol) and is_condition(x)) for x in parts):
        raise InputTypeError(PARENTHESES)


def _warn_of_bits(value: Any, format: Format, stacklevel: int) -> None:
    if isinstance(value, int) and (value or value_of(0, format)):
        meaning = f"{value} is the {format} bit pattern of {float(value_of(value, format)):g}"
        advice = f"write {value}.0 for the number, or Float({value:#x}, x.format) for the bits"
    elif isinstance(value, Symbol):
        meaning = f"an integer expression is read as a bit pattern of {format}"
        advice = "use floats for numbers, or Float(bits, x.format) for the bits"
    else:
        return
    warnings.warn(f"{meaning}: {advice}", BitPatternWarning, stacklevel=stacklevel)


def _as_read(value: Any, format: Format) -> Any:
    """Its bits, less those that decoding ignores: tf32's lowest 13, and ue4m3's highest."""
    bits, read = bits_of(value, format), format.sign_bit | format.all_ones
    return bits if read.bit_count() == format.width else bits & read


def _exact(value: Any) -> Exact:
    if isinstance(value, _Value):
        return value if isinstance(value, Exact) else Exact((value._number(),))
    if not isinstance(value, int | float):
        raise InputTypeError(f"expected an operand, a result or a float, not {value!r}")
    nan, infinite = value != value, abs(value) == math.inf
    top, bottom = (0, 1) if nan or infinite else abs(value).as_integer_ratio()
    flags = value == 0, infinite, nan
    return Exact((Number(bool(value < 0), top, 0, *flags, bottom.bit_length() - 1, 0),))


def _is_code(value: Any, format: Format) -> bool:
    if isinstance(value, Float):
        return value.format == format
    return isinstance(value, int | Symbol | Blank)


def _fits(value: Any, format: Format) -> bool:
    """Whether it stands for a code of the format."""
    if isinstance(value, float):
        return _code_of(value, format) is not None
    return _is_code(value, format)


def _code_of(value: float, format: Format) -> int | None:
    """The code with exactly this value, if the format has one."""
    if format.integer:
        held = value.is_integer() and -format.sign_bit <= value <= format.largest
        return int(value) % (1 << format.width) if held else None
    if math.isnan(value):
        return format.quiet_nan if decode(format.quiet_nan, format).nan else None
    bits = _code_of_size(abs(value), format)
    if bits is None or math.copysign(1, value) > 0:
        return bits
    return opposite(bits, format) if format.signed or not value else None


@lru_cache(1024)
def _code_of_size(size: float, format: Format) -> int | None:
    bits = format.infinity if size else 0
    if 0 < size < math.inf:
        significand, exponent = math.frexp(size)
        bits = code(format, exponent - 1, 2 * significand)
    return bits if value_of(bits, format) == size else None


def bits_of(value: Any, format: Format) -> Any:
    """The bit pattern of an operand that is given as a `Float`, a float, or itself."""
    if isinstance(value, float):
        if (bits := _code_of(value, format)) is None:
            raise InputError(f"{value!r} is not a value of {format}")
        return bits
    if not _is_code(value, format):
        found = "an exact expression" if isinstance(value, Exact) else repr(value)
        found = f"a number in {value.format}" if isinstance(value, Float) else found
        raise InputTypeError(
            f"expected a number in {format}, a float, or a bit pattern as an int, not {found}"
        )
    if isinstance(value, int) and not 0 <= value < 1 << format.width:
        raise InputError(f"{value} is not a bit pattern of {format}: write {value}.0 for a number")
    return value.bits if isinstance(value, Float) else value
