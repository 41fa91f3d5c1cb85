"""Converting arrays of bit patterns between formats.

It is all integer arithmetic, so that the host's flush-to-zero mode can't change a result.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.numbers import classify
from mmaspec.formats import F64, Format, Specials

Bits = NDArray[np.unsignedinteger[Any]]
"""Bit patterns, in unsigned integers as wide as their format's storage."""

Flags = NDArray[np.bool_]

_CHUNK = 1 << 14


@cache
def bits_dtype(format: Format) -> np.dtype[np.unsignedinteger[Any]]:
    """The unsigned dtype that holds a format's bit patterns."""
    return np.dtype(f"u{format.storage_bits // 8}")


def recode(
    bits: Bits, source: Format, target: Format, *, saturate: bool = False
) -> tuple[Bits, Flags]:
    """The nearest codes in the target, ties to even, and where they are exact.

    Beyond the target's range comes an infinity; if it has none, a NaN; if it has neither, or
    with `saturate`, its largest number.
    """
    if source.integer:
        values = bits.astype(np.int64) - 2 * (bits & source.sign_bit).astype(np.int64)
        bits, source = np.asarray(values, np.float64).view(np.uint64), F64
    if target.integer:
        doubles = recode(bits, source, F64)[0].view(np.float64)
        whole = np.clip(np.rint(np.nan_to_num(doubles)), -target.sign_bit, target.largest)
        wrapped = whole.astype(np.int64) & (1 << target.width) - 1
        return np.asarray(wrapped, bits_dtype(target)), np.asarray(whole == doubles)
    flat = bits.reshape(-1)
    codes, exact = np.empty(flat.shape, bits_dtype(target)), np.empty(flat.shape, np.bool_)
    convert = _look_up if source.width <= 16 else _recode_wide
    for start in range(0, flat.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        codes[part], exact[part] = convert(flat[part], source, target, saturate)
    return codes.reshape(bits.shape), exact.reshape(bits.shape)


def nearest_codes(doubles: Any, format: Format) -> Bits:
    """The codes nearest to float64 values. Beyond the format's range comes its largest number."""
    return recode(np.asarray(doubles).view(np.uint64), F64, format, saturate=True)[0]


def _look_up(bits: Bits, source: Format, target: Format, saturate: bool) -> tuple[Bits, Flags]:
    codes, exact = _table(source, target, saturate)
    index = bits.astype(np.intp)
    return codes.take(index), exact.take(index)


@cache
def _table(source: Format, target: Format, saturate: bool) -> tuple[Bits, Flags]:
    return _recode(np.arange(1 << source.storage_bits, dtype=np.uint16), source, target, saturate)


def _recode_wide(bits: Bits, source: Format, target: Format, saturate: bool) -> tuple[Bits, Flags]:
    """Convert the usual values by shifting, and only the others in the general way."""
    if _holds(target, source):
        shift = _widen
    elif _holds(source, target) and source.fraction_bits > target.fraction_bits:
        shift = _narrow
    else:
        return _recode(bits, source, target, saturate)
    word = np.promote_types(bits_dtype(source), bits_dtype(target)).type
    magnitude = (bits & source.all_ones).astype(word, copy=False) >> source.padding_bits
    codes, exact, unusual = shift(magnitude, source, target)
    unusual |= magnitude > source.largest >> source.padding_bits
    negative = bits >= source.sign_bit
    if target.specials is Specials.NEGATIVE_ZERO_NAN:
        negative &= codes != 0
    unsigned = bits_dtype(target)
    codes = codes.astype(unsigned) << target.padding_bits
    codes |= negative * unsigned.type(target.sign_bit)
    if unusual.any():
        codes[unusual], exact[unusual] = _recode(bits[unusual], source, target, saturate)
    return codes, exact


def _holds(wide: Format, narrow: Format) -> bool:
    """Whether both have a sign and subnormals, and the first has all of the second's numbers."""
    return (
        all(format.signed and format.subnormals for format in (wide, narrow))
        and wide.specials is Specials.IEEE
        and wide.fraction_bits >= narrow.fraction_bits
        and wide.min_exponent <= narrow.min_exponent
        and wide.max_exponent >= narrow.max_exponent
    )


def _widen(magnitude: Any, source: Format, target: Format) -> tuple[Any, Flags, Flags]:
    """The codes, where they are exact, and where they are wrong: at the subnormals."""
    nonzero = magnitude != 0
    codes = magnitude << (target.fraction_bits - source.fraction_bits)
    codes += (target.bias - source.bias) << target.fraction_bits
    codes *= nonzero
    return codes, np.ones(codes.shape, np.bool_), nonzero & (magnitude < 1 << source.fraction_bits)


def _narrow(magnitude: Any, source: Format, target: Format) -> tuple[Any, Flags, Flags]:
    """The codes, where they are exact, and where they are wrong: beyond the target's range."""
    word = magnitude.dtype.type
    # Rebias the exponent field. Below the target's smallest normal, drop more places instead.
    smallest_normal = target.min_exponent + source.bias
    field = np.clip(magnitude >> source.fraction_bits, word(1), word(smallest_normal))
    rebiased = magnitude - ((field - 1) << source.fraction_bits)
    places = smallest_normal + source.fraction_bits - target.fraction_bits - field
    places = np.minimum(places, word(source.fraction_bits + 2))
    # Adding just under a half, and the last kept bit, rounds to nearest even.
    kept = rebiased >> places
    codes = (rebiased + (kept & 1) + ((word(1) << (places - 1)) - 1)) >> places
    return codes, kept << places == rebiased, codes > target.largest >> target.padding_bits


def _decode(bits: Bits, format: Format) -> tuple[Any, ...]:
    """The sign, the significand, the exponent of its last place, and the inf and NaN flags."""
    words: Any = bits.astype(np.uint64)
    parts: Any = classify(words, format)
    negative, field, fraction, _, infinite, nan = np.broadcast_arrays(*parts)
    normal = (field != 0) | (not format.subnormals)
    significand = fraction.astype(np.int64) | (normal.astype(np.int64) << format.fraction_bits)
    exponent = np.maximum(field.astype(np.int64) - format.bias, format.min_exponent)
    return negative, significand, exponent - format.fraction_bits, infinite, nan


def _recode(bits: Bits, source: Format, target: Format, saturate: bool) -> tuple[Bits, Flags]:
    negative, significand, unit, infinite, nan = _decode(bits, source)
    length = np.frexp(significand.astype(np.float64))[1]
    exponent = np.maximum(unit + length - 1, target.min_exponent)
    places = exponent - target.fraction_bits - unit
    dropped = np.clip(places, 0, 60)
    kept = (significand >> dropped) << np.clip(-places, 0, 60)
    twice_rest = (significand & ((1 << dropped) - 1)) * 2
    kept += twice_rest + (kept & 1) > 1 << dropped
    binade = np.minimum(exponent, target.max_exponent + 1) - target.min_exponent
    code = (binade << target.fraction_bits).astype(np.uint64) + kept.astype(np.uint64)
    code[significand == 0] = 0
    exact = (twice_rest == 0) & ((significand != 0) | target.subnormals)
    if not target.subnormals:
        code = np.maximum(code, 1) - np.uint64(1)
    code <<= np.uint64(target.padding_bits)

    has_infinity, has_nan = target.specials is Specials.IEEE, target.specials is not Specials.NONE
    beyond = infinite | (code > target.largest)
    overflow = target.infinity if has_infinity else target.quiet_nan
    code[beyond] = target.largest if saturate or not has_nan else overflow
    code[nan] = target.quiet_nan
    exact = np.where(beyond, infinite & (has_infinity and not saturate), exact)
    exact = np.where(nan, has_nan, exact & (target.signed | ~negative | (significand == 0)))
    if target.specials is Specials.NEGATIVE_ZERO_NAN:
        negative = negative & (code != 0)
    code[negative] |= np.uint64(target.sign_bit)
    return code.astype(bits_dtype(target)), exact
