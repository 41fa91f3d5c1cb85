"""The rules once more, for finite operands, in exact fractions and with none of the oracle's code.

A term is a pair: its value, and the exponent that alignment takes it to have.
"""

import math
from fractions import Fraction

TWO = Fraction(2)


def term(bits, format):
    sign, code = divmod(
        bits >> format.padding_bits, 2 ** (format.exponent_bits + format.fraction_bits)
    )
    field, fraction = divmod(code, 2**format.fraction_bits)
    leading = field > 0 or not format.subnormals
    exponent = (field if leading else 1) - format.bias
    magnitude = (leading + Fraction(fraction, 2**format.fraction_bits)) * TWO**exponent
    return -magnitude if sign and format.signed else magnitude, exponent


def value(bits, format):
    """The value of a finite code, or of an infinity in IEEE 754's layout."""
    if format.specials.name == "IEEE" and bits & ~format.sign_bit == format.infinity:
        return -math.inf if bits & format.sign_bit else math.inf
    return term(bits, format)[0]


def times(*terms):
    return math.prod(value for value, _ in terms), sum(exponent for _, exponent in terms)


def log2(x):
    exponent = abs(x).numerator.bit_length() - x.denominator.bit_length()
    return exponent - (TWO**exponent > abs(x))


def nearest_away(x):
    return math.floor(x + Fraction(1, 2)) if x > 0 else math.ceil(x - Fraction(1, 2))


def to_odd(x):
    return x if x == math.floor(x) else 2 * math.floor(x / 2) + 1


DIRECTIONS = {
    "toward-zero": math.trunc,
    "nearest-even": round,
    "nearest-away": nearest_away,
    "up": math.ceil,
    "down": math.floor,
    "odd": to_odd,
}


def to_multiple(x, exponent, direction):
    return DIRECTIONS[direction](x / TWO**exponent) * TWO**exponent


def to_precision(x, format, direction, kept_bits):
    return x and to_multiple(x, max(log2(x), 1 - format.bias) - kept_bits, direction)


def rounded(x, format, direction="nearest-even", kept_bits=None):
    """Rounded into an IEEE 754 format. What rounds to beyond its range is infinite."""
    result = to_precision(Fraction(x), format, direction, kept_bits or format.fraction_bits)
    if abs(result) >= 2 ** (format.bias + 1):
        return math.inf if x > 0 else -math.inf
    return result


def products(rule, a, b):
    return [
        times(term(x, rule.a_format), term(y, rule.b_format)) for x, y in zip(a, b, strict=True)
    ]


def aligned(rule, terms, counted):
    exponent = max(
        [rule.exponent_floor, *(e for (_, e), x in zip(terms, counted, strict=True) if x)]
    )
    total = sum(to_multiple(x, exponent - rule.fraction_bits, "toward-zero") for x, _ in terms)
    return rounded(total, rule.d_format, rule.rounding, rule.result_bits)


def scale(rule, scales, position):
    return times(*(term(row[position // rule.scale_block], rule.scale_format) for row in scales))


def aligned_sum(rule, a, b, c, *scales):
    terms = products(rule, a, b)
    if scales:
        terms = [times(product, scale(rule, scales, i)) for i, product in enumerate(terms)]
    terms.append(term(c, rule.c_format))
    return aligned(rule, terms, [x for x, _ in terms])


def tailored_sum(rule, a, b, c):
    def read(code, format, flush):
        x, exponent = term(code, format)
        return 0 if flush and abs(x) < TWO ** (1 - format.bias) else x, exponent

    flush, d = rule.flush_operands, rule.d_format
    terms = [
        times(read(x, rule.a_format, flush), read(y, rule.b_format, flush))
        for x, y in zip(a, b, strict=True)
    ]
    terms.append(read(c, rule.c_format, rule.flush_c))
    place = max([rule.exponent_floor, *(e for x, e in terms if x)]) - rule.fraction_bits
    total = sum(to_multiple(x, place, rule.term_rounding) for x, _ in terms)
    result = rounded(total, d, rule.rounding, rule.result_bits)
    if rule.saturate:
        largest = (2 - TWO**-rule.result_bits) * 2**d.bias
        result = max(-largest, min(result, largest))
    return 0 if rule.flush_result and abs(result) < TWO ** (1 - d.bias) else result


def grouped_sum(rule, a, b, c, *scales):
    terms = [term(c, rule.c_format)]
    counted, values = [terms[0][0]], [x for x, _ in products(rule, a, b)]
    for start in range(0, len(values), rule.group_size):
        group, factor = values[start : start + rule.group_size], scale(rule, scales, start)
        terms.append(times((sum(group), 0), factor))
        counted.append(any(group) and factor[0])
    return aligned(rule, terms, counted)


def exact_sum(rule, a, b, c):
    total = sum(x for x, _ in products(rule, a, b)) + value(c, rule.c_format)
    return rounded(total, rule.d_format, getattr(rule, "rounding", "nearest-even"))


def pairwise_sum(rule, a, b, c):
    """None where a step overflows."""

    def flushed(x, format):
        return Fraction(0) if abs(x) < TWO ** (1 - format.bias) else x

    def step(x):
        return flushed(rounded(x, rule.d_format, rule.rounding), rule.d_format)

    def read(codes, format):
        return [flushed(value(code, format), format) for code in codes]

    pairs = zip(read(a, rule.a_format), read(b, rule.b_format), strict=True)
    level = [step(x * y) for x, y in pairs]
    while not any(isinstance(x, float) for x in level):
        if len(level) == 1:
            return step(level[0] + read([c], rule.c_format)[0])
        level = [step(x + y) for x, y in zip(level[::2], level[1::2], strict=True)]
    return None


def floored_sum(rule, a, b, c):
    """None where a product overflows."""
    terms, (c, c_exponent), kept = products(rule, a, b), term(c, rule.c_format), rule.fraction_bits
    if any(abs(x) >= 2 ** (rule.d_format.bias + 1) for x, _ in terms):
        return None
    sums = []
    for lane in range(rule.lanes):
        if live := [(x, e) for x, e in terms[lane :: rule.lanes] if x]:
            top = max(e for _, e in live)
            sums.append((sum(to_multiple(x, top - kept, "toward-zero") for x, _ in live), top))
    top = max((e for _, e in sums), default=c_exponent)
    total = sum(to_multiple(x, top - kept, "down") for x, _ in sums)
    top = max(top, c_exponent)
    if rule.c_reach is not None and c_exponent < top - rule.c_reach:
        c = 0
    total = to_multiple(total, top - rule.sum_bits, "down") + to_multiple(c, top - kept, "down")
    total = to_precision(total, rule.d_format, "down", rule.normalised_bits)
    return rounded(total, rule.d_format, rule.rounding)


BLOCK = {
    "aligned-sum": aligned_sum,
    "scaled-sum": aligned_sum,
    "tailored-sum": tailored_sum,
    "grouped-sum": grouped_sum,
    "fma-chain": exact_sum,
    "exact-sum": exact_sum,
    "pairwise-sum": pairwise_sum,
    "floored-sum": floored_sum,
}
