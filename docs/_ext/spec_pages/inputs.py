"""One input and its results, as the pages show them."""

from mmaspec.files.vectors import Vector
from mmaspec.formats import Format
from mmaspec.values.exact import Value, value_of
from mmaspec.values.text import short_value
from spec_pages.markup import table, value_html


def exact(number: Value) -> str:
    """A number, with nothing rounded."""
    return value_html(short_value(number))


def value(bits: int, format: Format) -> str:
    """A bit pattern's exact value."""
    number = value_of(bits, format)
    negative_zero = number == 0 and bits & format.sign_bit
    return "−0" if negative_zero else exact(number)


def number(bits: int, format: Format) -> str:
    """A bit pattern, and its value."""
    return f'<span class="whole">`{format.hex(bits)}` = {value(bits, format)}</span>'


def _positions(vector: Vector) -> list[int]:
    return [i for i, pair in enumerate(zip(vector.a, vector.b, strict=True)) if any(pair)]


def in_bits(vector: Vector) -> str:
    """A table of the bit patterns of a and b, less the positions where both are +0."""
    op = vector.op
    rows = [
        [i, number(vector.a[i], op.a_format), number(vector.b[i], op.b_format)]
        for i in _positions(vector)
    ]
    return table(["$i$", "$a_i$", "$b_i$"], rows)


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
    factors = [value(vector.a[position], op.a_format), value(vector.b[position], op.b_format)]
    if op.scale_format:
        block = position // op.scale_block
        factors += [value(one[block], op.scale_format) for one in (vector.scale_a, vector.scale_b)]
    times = " × " if op.arithmetic.multiplies else " xor "
    return times.join(f"({one})" if "+" in one or "−2<" in one[1:] else one for one in factors)
