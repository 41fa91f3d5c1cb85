"""Rules 9 to 12, the directed FMA and wmma's mixed accumulators once more, down to the last bit.

It was written from the rules' prose, in exact fractions, by an author who had not seen the oracle's
code for them. It imports nothing of mmaspec and has its own formats and constants. Of an
instruction it reads only the architecture, the name, k and the names of the types.
"""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

ANY_NAN = "a NaN whose bits are not known"

# Exponent bits, fraction bits and bias.
FLOATS = {
    "f64": (11, 52, 1023),
    "f32": (8, 23, 127),
    "f16": (5, 10, 15),
    "bf16": (8, 7, 127),
    "e5m2": (5, 2, 15),
    "e4m3": (4, 3, 7),
    "e3m2": (3, 2, 3),
    "e2m3": (2, 3, 1),
    "e2m1": (2, 1, 1),
}
WITH_INFINITY = ("f64", "f32", "f16", "bf16", "e5m2")


def width(type):
    return 1 + sum(FLOATS[type][:2]) if type in FLOATS else int(type[1:])


@cache
def power(exponent):
    return Fraction(2) ** exponent


def log2(x):
    guess = abs(x.numerator).bit_length() - x.denominator.bit_length()
    return guess - (power(guess) > abs(x))


def floor(x, exponent):
    return x // power(exponent) * power(exponent)


def trunc(x, exponent):
    return floor(x, exponent) if x >= 0 else -floor(-x, exponent)


class Term(NamedTuple):
    value: Fraction | float
    """A float is an infinity or a NaN."""
    negative: bool
    exponent: int

    @property
    def special(self):
        return isinstance(self.value, float)

    @property
    def nan(self):
        return self.special and math.isnan(self.value)


@cache
def read(code, type, flush=False):
    exponent_bits, fraction_bits, bias = FLOATS[type]
    negative, rest = divmod(code, 1 << (exponent_bits + fraction_bits))
    field, fraction = divmod(rest, 1 << fraction_bits)
    exponent = max(field, 1) - bias
    if type in WITH_INFINITY and field == (1 << exponent_bits) - 1:
        size = math.nan if fraction else math.inf
    elif type == "e4m3" and rest == 0x7F:
        size = math.nan
    elif field:
        size = ((1 << fraction_bits) + fraction) * power(exponent - fraction_bits)
    else:
        size = (0 if flush else fraction) * power(exponent - fraction_bits)
    return Term(-size if negative else size, bool(negative), exponent)


def times(x, y):
    value = float(x.value) * float(y.value) if x.special or y.special else x.value * y.value
    return Term(value, x.negative != y.negative, x.exponent + y.exponent)


def multiply(types, a, b):
    return [times(read(x, types[0]), read(y, types[1])) for x, y in zip(a, b, strict=True)]


def top(terms):
    """P: the largest exponent of the terms that are not zero."""
    return max((term.exponent for term in terms if term.value), default=-math.inf)


def special_sum(terms):
    """An infinity or a NaN, or 0 if all the terms are finite."""
    return sum(term.value for term in terms if term.special)


def pieces(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def sign_bit(type):
    return 1 << (width(type) - 1)


def infinity(type, negative=False):
    exponent_bits, fraction_bits, _ = FLOATS[type]
    return ((1 << exponent_bits) - 1) << fraction_bits | negative * sign_bit(type)


def write(x, type, direction=round, saturate=False):
    """The code of a rounded fraction. What underflows keeps its sign."""
    _, fraction_bits, bias = FLOATS[type]
    exponent = max(log2(x), 1 - bias) if x else 1 - bias
    count = abs(direction(x / power(exponent - fraction_bits)))
    code = ((exponent + bias - 1) << fraction_bits) + count
    return min(code, infinity(type) - saturate) | (x < 0) * sign_bit(type)


def positive_zero(code, type):
    return 0 if code == sign_bit(type) else code


def rdna_special(types, a, b, c, products):
    d = types[2]
    operand_nan = {"f32": 0xFFC00A3D, "f16": 0xFE3D, "bf16": 0xFFFD}[d]
    invalid = {"f32": 0xFFC00000, "f16": 0xFE00, "bf16": 0xFFC0}[d]
    if width(types[0]) == 8:
        invalid = 0xFFC00A3D
    if any(read(x, types[0]).nan for x in a) or any(read(y, types[1]).nan for y in b):
        return operand_nan
    if math.isnan(special_sum(products)):
        return invalid
    if read(c, d).nan:
        return c | 1 << (FLOATS[d][1] - 1)
    total = special_sum([*products, read(c, d)])
    if math.isnan(total):
        return invalid
    return infinity(d, total < 0) if total else None


def rule_9(types, a, b, c):
    flush, d = types[0] == "bf16", types[2]
    products = [
        times(read(x, types[0], flush), read(y, types[1], flush)) for x, y in zip(a, b, strict=True)
    ]
    if (special := rdna_special(types, a, b, c, products)) is not None:
        return special
    c = read(c, d, d != "f16")
    g = max(top(products) - 24, c.exponent - 26)
    total = 0
    for term in (*products, c):
        m = abs(term.value) // power(g)
        total += m if term.negative == c.negative else -m - 1
    s = (-total if c.negative else total) * power(g)
    if d == "f16":
        return positive_zero(write(s, d), d)
    if s:
        s = round(s / power(log2(s) - 23)) * power(log2(s) - 23)
    word = write(s, "f32") if abs(s) >= power(-126) else 0
    return word >> 16 if d == "bf16" else word


def rule_10(types, a, b, c):
    products, d = multiply(types, a, b), types[2]
    if (special := rdna_special(types, a, b, c, products)) is not None:
        return special
    c = read(c, d)
    g = max(top(products) - 24, c.exponent - 26)
    s = Fraction(0)
    for group in pieces(products, 4 if width(types[0]) == 8 else 2):
        q = top(group)
        s += floor(sum(floor(p.value, q - 24) for p in group if p.value), g)
    if not (abs(c.value) < power(g) and g > (-14 if d == "f16" else -126)):
        s += floor(c.value, g)
    if d == "bf16":
        return positive_zero(write(s, "f32"), "f32") >> 16
    return positive_zero(write(s, d), d)


def rule_11(types, a, b, c, *scales):
    products, c, narrow = multiply(types, a, b), read(c, "f32"), width(types[0]) <= 8
    products = [
        p._replace(value=math.copysign(math.inf, p.value)) if abs(p.value) >= 2**128 else p
        for p in products
    ]
    special = special_sum([*products, c])
    if math.isnan(special) or 0xFF in scales:
        return 0xFFC00000
    if special:
        return infinity("f32", special < 0)
    p, s = top(products), Fraction(0)
    for group in pieces(products, 8):
        if (q := top(group)) > -math.inf:
            last = q - 13 if narrow else p - 24
            s += floor(sum(trunc(term.value, last) for term in group), p - 24)
    shift = sum(scale - 127 for scale in scales)
    e = max(p + shift, c.exponent)
    t = floor(s * power(shift), e - 32)
    if not (narrow and c.exponent < e - 25):
        t += floor(c.value, e - 24)
    return positive_zero(write(t and floor(t, max(log2(t), -126) - 31), "f32"), "f32")


def integer(code, type):
    return code - (code & sign_bit(type)) * 2 if type[0] == "s" else code


def rule_12(types, a, b, c, overflow):
    pairs = [(integer(x, types[0]), integer(y, types[1])) for x, y in zip(a, b, strict=True)]
    total = integer(c, "s32") + sum(x ^ y if overflow == "xor" else x * y for x, y in pairs)
    return (min(max(total, -(2**31)), 2**31 - 1) if overflow == "clamp" else total) % 2**32


def directed_fma(types, a, b, c, mode):
    """IEEE 754's fusedMultiplyAdd: see its sections 4.3, 6.3 and 7.4."""
    if c == ANY_NAN:
        return c
    terms = [*multiply(types, a, b), read(c, "f64")]
    if special := special_sum(terms):
        return ANY_NAN if math.isnan(special) else infinity("f64", special < 0)
    total = sum(term.value for term in terms)
    if not total:
        return (any if mode == "rm" else all)(term.negative for term in terms) << 63
    direction = {"rz": math.trunc, "rm": math.floor, "rp": math.ceil}[mode]
    return write(total, "f64", direction, saturate=mode != ("rm" if total < 0 else "rp"))


def mixed_wmma(types, a, b, c, arch):
    kept, size, least = {
        "Volta": (23, 4, -131),
        **dict.fromkeys(["Turing", "Ampere", "Ada Lovelace"], (24, 8, -132)),
    }.get(arch, (25, 16, -133))
    total = read(c, types[2])
    if arch != "Volta" and not total.special:
        total = read(write(total.value, "f32"), "f32")
    for block in pieces(multiply(types, a, b), size):
        terms = [*block, total]
        if special := special_sum(terms):
            word = 0x7FFFFFFF if math.isnan(special) else infinity("f32", special < 0)
        else:
            s = sum(trunc(term.value, max(top(terms), least) - kept) for term in terms)
            word = positive_zero(write(s, "f32", math.trunc), "f32")
        total = read(word, "f32")
    if types[3] == "f32":
        return word
    if total.special:
        return ANY_NAN if total.nan else infinity("f16", total.negative)
    return write(total.value, "f16")


class Model(NamedTuple):
    block: object
    size: int
    """L, in stored products."""
    types: tuple[str, str, str, str]
    """Of A, B, C and D."""
    options: tuple[str, ...] = ()

    def __call__(self, a, b, c, *scales):
        """One instruction, on the stored values."""
        for start in range(0, len(a), self.size):
            pair, end = [row[start // 32] for row in scales], start + self.size
            c = self.block(self.types, a[start:end], b[start:end], c, *pair, *self.options)
        return c


def model_of(op):
    """The model of an instruction, or None if it follows one of the rules 1 to 8."""
    types = op.a_format.name, op.b_format.name, op.c_format.name, op.d_format.name
    widest = max((width(type) for type in types[:2] if type in FLOATS), default=0)
    words = op.name.replace(" ", ".").split(".")
    sparse = bool({"sp", "sp::ordered_metadata"} & set(words)) or op.name.startswith("v_s")
    k, rdna3 = op.k // (1 + sparse), op.arch.startswith("RDNA3")
    if types[3] == "s32":
        if "clamp" in words:
            return Model(rule_12, 16 // width(types[0]) if rdna3 else k // 2, types, ("clamp",))
        overflow = "clamp" if "satfinite" in words else "xor" if "xor" in words else "wrap"
        return Model(rule_12, k, types, (overflow,))
    if rdna3:
        return Model(rule_9, 2, types)
    if op.arch == "RDNA4":
        return Model(rule_10, 8 if widest == 8 else 4, types)
    if op.arch == "CDNA4" and widest <= 16:
        return Model(rule_11, {16: 8, 8: 16}.get(widest, 32), types)
    if mode := {"rz", "rm", "rp"}.intersection(words):
        return Model(directed_fma, 1, types, (*mode,))
    if words[0] == "wmma" and types[2] != types[3]:
        return Model(mixed_wmma, k, types, (op.arch,))
    return None
