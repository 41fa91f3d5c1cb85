"""One input and its results, as the pages show them."""

import re
from fractions import Fraction

from mmaspec.explaining.trace_text import show_result
from mmaspec.files.vectors import Vector
from mmaspec.formats import Format
from mmaspec.values.exact import Value, floor_log2, value_of
from mmaspec.values.text import short_value, show_value
from spec_pages.markup import value_html


def written(number: Value) -> str:
    """A number as one would type it. It is exact, even where `short_value` would round."""
    text = short_value(number)
    if isinstance(number, float) or "^" in text or (text == show_value(number) and len(text) < 15):
        return text
    forms = [_power(number), show_value(number)]
    for unit in (Fraction(2) ** (floor_log2(number) - bits) for bits in range(7, 13)):
        if (head := round(number / unit) * unit) != number:
            start = min(show_value(head), _power(head), key=len)
            forms.append(start + "+" * (number > head) + _power(number - head))
    return min(forms, key=lambda form: (bool(re.search(r"\d{6}", form)), len(form)))


def _power(number: Fraction) -> str:
    unit = Fraction(number.numerator & -number.numerator, number.denominator)
    return re.sub(r"^(-?)1\*", r"\1", f"{number / unit}*2^{floor_log2(unit)}")


def exact(number: Value) -> str:
    """A number, with nothing rounded."""
    return value_html(written(number))


def value(bits: int, format: Format) -> str:
    """A bit pattern's exact value."""
    return value_html(_typed(bits, format))


def _typed(bits: int, format: Format) -> str:
    number = value_of(bits, format)
    return written(number) if number else show_result(bits, format).partition(" = ")[2]


def number(bits: int, format: Format) -> str:
    """A bit pattern, and its value."""
    return f'`{format.hex(bits)}` = <span class="whole">{value(bits, format)}</span>'


def _positions(vector: Vector) -> list[int]:
    return [i for i, pair in enumerate(zip(vector.a, vector.b, strict=True)) if any(pair)]


def in_values(vector: Vector) -> str:
    """An input as its products and c. A run of equal products is written once."""
    runs: list[tuple[int, int, str]] = []
    for i in _positions(vector):
        factors = _factors(vector, i)
        start = runs.pop()[0] if runs and runs[-1][1:] == (i - 1, factors) else i
        runs.append((start, i, factors))
    terms = [
        f"<i>p</i><sub>{start}{f'…{end}' if end > start else ''}</sub> = {factors}"
        for start, end, factors in runs
    ]
    terms.append(f"<i>c</i> = {value(vector.c, vector.op.c_format)}")
    return ", ".join(f'<span class="whole">{term}</span>' for term in terms)


def _factors(vector: Vector, position: int) -> str:
    op = vector.op
    factors = [_typed(vector.a[position], op.a_format), _typed(vector.b[position], op.b_format)]
    if op.scale_format:
        block = position // op.scale_block
        factors += [_typed(one[block], op.scale_format) for one in (vector.scale_a, vector.scale_b)]
    times = " × " if op.arithmetic.multiplies else " xor "
    return value_html(times.join(map(factor, factors)))


def factor(text: str) -> str:
    """A value's text, in brackets if it is a sum."""
    return f"({text})" if re.search(r"\d ?[-+]", text) else text
