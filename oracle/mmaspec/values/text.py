"""Numbers as text. Parsing is exact, in integers, and what is printed reads back the same."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from typing import NamedTuple

from mmaspec.errors import InputError
from mmaspec.formats import F64, Format, Specials
from mmaspec.values.exact import Value, floor_log2, value_of

MAX_NUMBER_LENGTH = 2000
"""In characters. The longest exact decimal of an f64 has 1,077."""

_FAR = 10_000
"""Whatever the digits, an exponent beyond this is as far out of every format's range as any."""

_SMALL_FACTOR = 32
"""A reader takes in 3*2^-25 at a glance, and 16777213*2^-25 not at all."""

_DIGITS = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_POWER = rf"(?:({_DIGITS})[*×·])?2(?:\^|\*\*)(?:([+-]?[0-9]+)|[({{]([+-]?[0-9]+)[)}}])"
_PATTERN = re.compile(r"0x[0-9a-f]+|nan\((0x[0-9a-f]+)\)")
_SPECIAL = re.compile(r"([+-]?)(?:(inf|infinity|∞)|nan|nan\(ind\))")
_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[ed]([+-]?[0-9]+))?")
_HEX_FLOAT = re.compile(
    r"([+-]?)0x(?=.*[.p])(?=\.?[0-9a-f])([0-9a-f]*)(?:\.([0-9a-f]*))?(?:p([+-]?[0-9]+))?"
)
_FIRST_TERM = re.compile(rf"([+-]?)(?:{_POWER}|({_DIGITS}))")
_LATER_TERM = re.compile(rf"([+-]){_POWER}")


class _Written(NamedTuple):
    """A finite number as it was written: ±numerator/denominator."""

    negative: bool
    numerator: int
    denominator: int
    last_digit: int = 0
    """For a decimal, the weight of its last digit, over the same denominator."""


def quoted(value: object) -> str:
    """A piece of a user's input for an error message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:45]}...{text[-10:]}"


def parse_number(text: str, format: Format, *, round: bool = False) -> int:
    """The bit pattern that a piece of text means.

    ``0x3c00`` is a bit pattern. Values are decimals, hex floats (``0x1.8p-3``), powers of two
    (``2^-24``, ``3*2^-5``, ``1+2^-10``), ``inf`` and ``nan``. A value that the format can't hold
    is an error, unless `round` asks for what `round_to` gives.
    """
    word = _tidy(text)
    if pattern := _PATTERN.fullmatch(word):
        return _bit_pattern(pattern, format)
    if format.integer and (_SPECIAL.fullmatch(word) or _finite(word)):
        return _integer(text.strip(), _finite(word), format, round)
    if special := _SPECIAL.fullmatch(word):
        negative, infinite = special[1] == "-", bool(special[2])
        code = _overflow(format) if infinite else format.quiet_nan
        exact, possible = format.specials is Specials.IEEE, format.signed or not negative
        if not infinite:
            exact = possible = format.specials is not Specials.NONE
    elif written := _finite(word):
        negative, (code, exact) = written.negative, _nearest(written, format)
        possible = format.signed or not (negative and written.numerator)
        if not exact and not round and (double := _printed_double(written)):
            code, exact = _nearest(double, format)
    else:
        raise InputError(f"{quoted(text)} is not a number: {_advice(word)}")
    if not possible:
        raise InputError(f"{text.strip()} has no {format} code")
    if format.specials is Specials.NEGATIVE_ZERO_NAN and code == 0:
        negative = False
    bits = code | format.sign_bit if negative else code
    if not (exact or round):
        largest = show_number(format.largest, format)
        beyond = f", whose largest number is {largest}" if code >= format.largest else ""
        raise InputError(
            f"{quoted(text.strip())[1:-1]} is not exactly representable in {format}{beyond}. "
            f"To round it to {show_without_payload(bits, format)}, pass --round"
        )
    return bits


def parse_real(text: str) -> float:
    """The f64 nearest to a value that belongs to no format, such as a factor or a limit."""
    with suppress(ValueError):
        return float(text)
    if is_bit_pattern(text):
        raise InputError(f"give a value such as 0.5 or 2^-8, not the bit pattern {text}")
    return float(show_without_payload(parse_number(text, F64, round=True), F64))


def _integer(text: str, written: _Written | None, format: Format, rounds: bool) -> int:
    least, most = -format.sign_bit, format.largest
    if written:
        value = Fraction(written.numerator, written.denominator) * (-1 if written.negative else 1)
        if (rounds or value.denominator == 1) and least <= round(value) <= most:
            return round(value) % (1 << format.width)
    raise InputError(
        f"{quoted(text)[1:-1]} is not {format}, "
        f"whose values are the integers from {least} to {most}"
    )


def is_number(text: str) -> bool:
    """Whether the text is spelt as a number, whether or not a format can hold it."""
    if len(text) > MAX_NUMBER_LENGTH:
        return False
    word = _tidy(text)
    simple = (_DECIMAL, _PATTERN, _SPECIAL, _HEX_FLOAT)
    return any(form.fullmatch(word) for form in simple) or bool(_terms(word))


def is_bit_pattern(text: str) -> bool:
    """Whether the text is a bit pattern, which means nothing without a format."""
    return bool(_PATTERN.fullmatch(_tidy(text)))


def _tidy(text: str) -> str:
    if len(text) > MAX_NUMBER_LENGTH:
        raise InputError(f"{quoted(text)} is past the limit of {MAX_NUMBER_LENGTH} characters")
    return text.strip().lower().replace("−", "-").replace("–", "-")


def _advice(word: str) -> str:
    if re.fullmatch(r"[+-]0x[0-9a-f]+", word):
        return f"a bit pattern has no sign, and a hex float has an exponent, as in {word}p0"
    return "write a decimal, a hex float (0x1.8p-3), a power (2^-24) or a bit pattern (0x3c00)"


def _bit_pattern(match: re.Match[str], format: Format) -> int:
    bits = int(match[1] or match[0], 16)
    if bits >> format.width:
        raise InputError(f"{quoted(match[0])} is not a {format.width}-bit {format} pattern")
    if match[1] and (value := value_of(bits, format)) == value:
        raise InputError(f"{match[1]} is not a NaN in {format}")
    return bits


def _finite(word: str) -> _Written | None:
    if decimal := _DECIMAL.fullmatch(word):
        sign, whole, fraction, exponent = decimal.groups("")
        up, down = _ratio(10, _clamped(exponent) - len(fraction))
        return _Written(sign == "-", int(whole + fraction) * up, down, last_digit=up)
    if hex_float := _HEX_FLOAT.fullmatch(word):
        sign, whole, fraction, exponent = hex_float.groups("")
        up, down = _ratio(2, _clamped(exponent) - 4 * len(fraction))
        return _Written(sign == "-", int(whole + fraction, 16) * up, down)
    if not (terms := _terms(word)):
        return None
    if len(terms) > 1 and any(abs(int(exponent)) > _FAR for _, exponent in terms):
        raise InputError(f"{quoted(word)}: the exponents in a sum go up to {_FAR}")
    total = sum(Fraction(factor) * Fraction(2) ** _clamped(exponent) for factor, exponent in terms)
    negative = word.startswith("-") if len(terms) == 1 else total < 0
    return _Written(negative, abs(total.numerator), total.denominator)


def _terms(word: str) -> list[tuple[str, str]]:
    """The factor and the exponent of each term of a sum of powers of two, if it is one."""
    terms: list[tuple[str, str]] = []
    end = 0
    while term := (_LATER_TERM if terms else _FIRST_TERM).match(word, end):
        factor = term[2] or ("1" if term[3] or term[4] else term[5])
        terms.append((term[1] + factor, term[3] or term[4] or "0"))
        end = term.end()
    return terms if end == len(word) else []


def _clamped(exponent: str) -> int:
    return max(-_FAR, min(int(exponent or 0), _FAR))


def _ratio(base: int, exponent: int) -> tuple[int, int]:
    return base ** max(exponent, 0), base ** max(-exponent, 0)


def _overflow(format: Format) -> int:
    """What a magnitude beyond the format's range rounds to."""
    if format.specials is Specials.IEEE:
        return format.infinity
    return format.largest if format.specials is Specials.NONE else format.quiet_nan


def _nearest(written: _Written, format: Format) -> tuple[int, bool]:
    """The code nearest to the magnitude, ties to even, and whether it is exact."""
    _, top, bottom, _ = written
    if top == 0:
        return 0, format.subnormals
    exponent = top.bit_length() - bottom.bit_length()
    exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
    exponent = max(exponent, format.min_exponent)
    up, down = _ratio(2, format.fraction_bits - exponent)
    significand, rest = divmod(top * up, bottom * down)
    significand += 2 * rest + (significand & 1) > bottom * down
    code = ((exponent - format.min_exponent) << format.fraction_bits) + significand
    code = max(code - (not format.subnormals), 0) << format.padding_bits
    return (code, rest == 0) if code <= format.largest else (_overflow(format), False)


def _printed_double(written: _Written) -> _Written | None:
    """The f64 of which a decimal is a print-out: it is the nearest, and every digit is right.

    That is how programs save numbers: 2^-24 comes out as 5.960464477539063e-08.
    """
    code, _ = _nearest(written, F64)
    if not written.last_digit or code > F64.largest:
        return None
    field, fraction = divmod(code, 1 << F64.fraction_bits)
    up, down = _ratio(2, max(field, 1) - F64.bias - F64.fraction_bits)
    top = (fraction | bool(field) << F64.fraction_bits) * up
    gap = abs(top * written.denominator - written.numerator * down)
    return _Written(written.negative, top, down) if gap < written.last_digit * down else None


def show_number(bits: int, format: Format) -> str:
    """A bit pattern's value, as text that `parse_number` reads back to the same bits.

    A NaN other than the usual one shows its bits, as in ``nan(0x7fffffff)``. A word in which
    ignored bits are set, as an f32 that is given as tf32, is shown as a bit pattern.
    """
    text = show_without_payload(bits, format)
    if text == "nan":
        return text if bits == format.quiet_nan else f"nan({format.hex(bits)})"
    return format.hex(bits) if int(bits) & ~(format.sign_bit | format.all_ones) else text


def show_without_payload(bits: int, format: Format) -> str:
    """A bit pattern's value, as Python prints an f64. Every NaN is ``nan``."""
    value, sign = value_of(int(bits), format), "-" if bits & format.sign_bit else ""
    if isinstance(value, float):
        return show_value(value)
    code, _ = _nearest(_Written(False, abs(value.numerator), value.denominator), F64)
    if code >> F64.fraction_bits == 0:  # zero, or a subnormal f64, which the host might flush
        return sign + show_value(abs(value), digits=17).removeprefix("≈")
    return sign + repr(struct.unpack("<d", struct.pack("<Q", code))[0]).removesuffix(".0")


def show_value(value: Value, *, digits: int | None = None) -> str:
    """An exact value as a decimal: in full, or marked ≈ where it needs more than `digits`."""
    if isinstance(value, float):
        return "nan" if math.isnan(value) else str(value)
    enough = value.numerator.bit_length() + value.denominator.bit_length()
    context = Context(prec=digits or enough)
    decimal = context.divide(Decimal(value.numerator), Decimal(value.denominator))
    decimal = context.normalize(decimal)
    text = f"{decimal:f}" if -5 <= decimal.adjusted() < 21 else f"{decimal:e}"
    return f"≈{text}" if context.flags[Inexact] else text


def short_number(bits: int, format: Format) -> str:
    """A bit pattern as `short_value` writes it. `parse_number` reads it back to the same bits."""
    text, value = show_number(bits, format), value_of(int(bits), format)
    return short_value(value) if value and "0x" not in text else text


def short_value(value: Value) -> str:
    """A value as a person would write it: 2.25, -3*2^-26, 1+2^-23 or 0.5-3*2^-25.

    One with no such form is a decimal: as Python prints it if it is an f64, and otherwise 17
    digits that are marked ≈. `parse_number` reads any but those back to the same value.
    """
    decimal = show_value(value, digits=17)
    if isinstance(value, float) or _is_short(decimal, value):
        return decimal
    if forms := [*[decimal] * (decimal[0] != "≈"), *_sums(value, 3, first=True)]:
        return min(forms, key=len)
    code, exact = _nearest(_Written(False, abs(value.numerator), value.denominator), F64)
    return "-" * (value < 0) + show_without_payload(code, F64) if exact else decimal


def _is_short(decimal: str, value: Fraction) -> bool:
    return decimal[0] != "≈" and len(decimal) <= (14 if abs(value) > 1 else 8)


def _sums(value: Fraction, terms: int, *, first: bool = False) -> Iterator[str]:
    """The value as so many terms at most, of which each is far smaller than the one before."""
    top = floor_log2(value)
    units = (Fraction(2) ** (top - place) for place in range(_SMALL_FACTOR.bit_length() - 1))
    for head in dict.fromkeys(round(value / unit) * unit for unit in units):
        if not (rest := value - head):
            yield _term(head, first)
        elif terms > 1 and abs(rest) * 2 * _SMALL_FACTOR <= _last_place(head):
            yield from (_term(head, first) + tail for tail in _sums(rest, terms - 1))


def _last_place(value: Fraction) -> Fraction:
    return Fraction(value.numerator & -value.numerator, value.denominator)


def _term(value: Fraction, first: bool) -> str:
    sign, unit = "-" if value < 0 else "" if first else "+", _last_place(value)
    factor = f"{abs(value) / unit}*" * (abs(value) != unit)
    power, decimal = f"{factor}2^{floor_log2(unit)}", show_value(abs(value), digits=17)
    return sign + (decimal if first and len(decimal) <= max(len(power), 5) else power)


def json_number(value: float) -> float | str:
    """JSON has no infinities and no NaN, so those are the strings "inf", "-inf" and "nan"."""
    return value if math.isfinite(value) else str(value)
