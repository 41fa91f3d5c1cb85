"""The part of a suite that needs no search: special values, the ends of the range, full rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mmaspec.arithmetic import Operands
from mmaspec.formats import Format, Specials
from mmaspec.search.sampling import sample
from mmaspec.units.instruction import Instruction

Case = tuple[str, Operands]

_FULL_ROWS = {"normal": 4, "cancelling": 4, "full-range": 2, "edge": 8}

# Each case is its products, the last of which goes in the last position, and c. Operands are named
# as in `_landmarks`. A case is left out where a format lacks one of its operands.
_CASES = (
    "0*0 + 0",
    "-0*1 + -0",
    "1*1 + -1",
    "-1*1 + 1",
    "1*1 + -1*1 + -0",
    *(f"0*0 + {c}" for c in ("tiny", "-tiny", "subnormal", "-least", "max", "-max", "above-1")),
    *(f"1*1 + {c}" for c in ("inf", "-inf", "nan", "-nan", "signalling", "tiny", "-tiny")),
    "nan*1 + 1",
    "0*-nan + 0",
    "signalling*1 + 0",
    "1*signalling + 0",
    "inf*1 + 1",
    "1*-inf + max",
    "-inf*-inf + 0",
    "inf*0 + 1",
    "-0*inf + 1",
    "inf*tiny + 0",
    "inf*1 + -inf*1 + 0",
    "inf*1 + -inf",
    "inf*1 + nan*1 + 0",
    "max*max + -inf",
    "max*max + nan",
    "tiny*1 + 0",
    "1*-subnormal + 0",
    "tiny*tiny + 0",
    "-tiny*tiny + 0",
    "-0*1 + -tiny*tiny + -0",
    "-least*least + least",
    "subnormal*max + above-1",
    "above-1*above-1 + -1",
    "max*max + 0",
    "max*max + max",
    "-max*max + -max",
    "max*1 + max",
    "max*max + -max*max + 1",
    "max*max + -inf*1 + 0",
)
_INTEGER_CASES = (
    *(f"{x} + {c}" for x in ("0*0", "1*1", "-1*1", "1*-1") for c in ("0", "-1", "min", "max")),
    *(f"{x} + {c}" for x in ("max*max", "min*max", "max*min", "min*min") for c in ("min", "max")),
    *("1*0 + 0", "0*1 + 0", "1*1 + -1*1 + max", "-1*1 + 1*1 + min", "1*1 + 1*-1 + max"),
)
_EVERYWHERE = (("-0*1", "-0"), ("max*max", "0"), ("-max*max", "1"), ("tiny*tiny", "0"))
_INTEGERS_EVERYWHERE = (("max*max", "0"), ("max*max", "max"), ("min*min", "0"), ("min*max", "min"))


def _landmarks(format: Format) -> dict[str, int]:
    """The format's notable codes, by name."""
    if format.integer:
        minus_one = {"-1": (1 << format.width) - 1} if format.signed else {}
        return {"0": 0, "1": 1, "min": format.sign_bit, "max": format.largest} | minus_one
    least = 1 << format.fraction_bits + format.padding_bits
    codes = {"1": format.bias * least, "above-1": format.bias * least + 1, "max": format.largest}
    codes |= {"0": 0, "tiny": 1 << format.padding_bits, "subnormal": least - 1, "least": least}
    if format.specials is not Specials.NONE:
        codes["nan"] = format.quiet_nan
    if format.specials is Specials.IEEE:
        codes |= {"inf": format.infinity, "signalling": format.infinity + 1}
    negatives = {f"-{name}": code | format.sign_bit for name, code in codes.items()}
    if format.specials is Specials.NEGATIVE_ZERO_NAN:
        negatives["-0"] = 0
    return codes | negatives


def _operands(op: Instruction, products: Mapping[int, Sequence[str]], c: str) -> Operands:
    """Raises KeyError where a format has no such landmark."""
    a, b = (
        [codes[products[k][side]] if k in products else 0 for k in range(op.k)]
        for side, codes in enumerate(map(_landmarks, (op.a_format, op.b_format)))
    )
    ones = [_landmarks(op.scale_format)["1"]] * (op.k // op.scale_block) if op.scale_format else []
    return Operands(a, b, _landmarks(op.c_format)[c], ones, ones)


def _few_products(op: Instruction) -> Iterator[Case]:
    for case in _INTEGER_CASES if op.arithmetic.integer else _CASES:
        *products, c = case.split(" + ")
        positions = (0, op.k - 1)[: len(products)]
        placed = {k: product.split("*") for k, product in zip(positions, products, strict=True)}
        try:
            if len(placed) == len(products):
                yield case, _operands(op, placed, c)
        except KeyError:
            continue


def _equal_products(op: Instruction) -> Iterator[Case]:
    for product, c in _INTEGERS_EVERYWHERE if op.arithmetic.integer else _EVERYWHERE:
        everywhere = dict.fromkeys(range(op.k), product.split("*"))
        yield f"{product} everywhere + {c}", _operands(op, everywhere, c)


def _scales(op: Instruction, format: Format) -> Iterator[Case]:
    codes = _landmarks(format) | {"top-bit": 0xB9}
    pairs = [("nan", "1"), ("0", "nan"), ("0", "max"), ("0", "0"), ("max", "max"), ("tiny", "1")]
    for first, second in (*pairs, ("top-bit", "above-1")):
        for product, c in (("-1*max", "0"), ("0*0", "above-1")):
            plain = _operands(op, {0: product.split("*")}, c)
            scale_a, scale_b = (
                [codes[first], *plain.scale_a[1:]],
                [codes[second], *plain.scale_b[1:]],
            )
            case = f"{product} + {c}, scales {format.hex(scale_a[0])} {format.hex(scale_b[0])}"
            yield case, replace(plain, scale_a=scale_a, scale_b=scale_b)


def corners(op: Instruction, seed: int) -> Iterator[Case]:
    """Named inputs. The seed draws the full rows, which reach every position and every block."""
    yield from _few_products(op)
    yield from _equal_products(op)
    if op.scale_format:
        yield from _scales(op, op.scale_format)
    for kind, count in _FULL_ROWS.items():
        for row in zip(*(array.tolist() for array in sample(op, count, kind, seed)), strict=True):
            yield f"random, {kind}", Operands(*row)
