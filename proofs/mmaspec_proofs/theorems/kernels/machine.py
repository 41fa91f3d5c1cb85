"""What LLVM's instructions mean, on one lane. Part of the statement of `kernels`.

A `Machine` takes the place of the text that a kernel is written to. It reads each instruction as
it is emitted, and gives it a value: a signed integer, which for a float is its bit pattern. The
bits of a NaN, and the integer that a float out of range converts to, may be anything.
"""

import re
import struct
from collections.abc import Callable
from functools import lru_cache, wraps
from operator import add, and_, mul, or_, sub, xor
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.fixed_point import Fixed, as_fixed, truncate
from mmaspec.arithmetic.ieee import ieee_convert, ieee_sum
from mmaspec.arithmetic.integers import maximum, minimum, not_, select
from mmaspec.arithmetic.numbers import classify, decode, multiply
from mmaspec.arithmetic.rounding import round_to_format
from mmaspec.arithmetic.stages import intercept
from mmaspec.backends.lanes import Code, Element, Lanes
from mmaspec.backends.symbolic import bounds, node, variable
from mmaspec.formats import F32
from mmaspec_proofs.formulas import primitive
from mmaspec_proofs.theorems.definitions import rank

NEAREST = Rounding.NEAREST_EVEN
_REMEMBERED = 20_000


def operation(function: Callable[..., Any]) -> Callable[..., Any]:
    """A primitive that remembers its latest results, since kernels share most of their work."""
    results: dict[tuple[Any, ...], Any] = {}

    @wraps(function)
    def remembering(*arguments: Any) -> Any:
        key = tuple(x if isinstance(x, int) else x.key for x in arguments)
        if key not in results:
            if len(results) > _REMEMBERED:
                results.clear()
            with intercept(None):
                results[key] = function(*arguments)
        return results[key]

    return primitive(remembering)


@primitive
def wrap(x: Any, bits: int) -> Any:
    """The signed integer that equals x modulo 2**bits."""
    half, (low, high) = 1 << bits - 1, bounds(x)
    if (low + half) >> bits == (high + half) >> bits:
        return x - ((low + half) >> bits << bits)
    return node("add", (x, -((x + half) >> bits << bits)), -half, half - 1)


def _anything(what: str, *arguments: Any) -> Any:
    """32 bits of which nothing is known. On plain ints they are those of an x86."""
    if all(isinstance(x, int) for x in arguments):
        return -(1 << 31)
    names = [x if isinstance(x, int) else x.key for x in arguments]
    return variable(f"{what} of {names}", -(1 << 31), (1 << 31) - 1)


def _with_any_nan(bits: Any, *arguments: Any) -> Any:
    nan = _anything("the NaN", *arguments) | F32.quiet_nan
    return wrap(select(classify(bits, F32).nan, nan, bits), 32)


@operation
def float_multiply(x: Any, y: Any) -> Any:
    """IEEE 754's, by the stages that `ieee-rounding` and `ieee-operations` are about."""
    return _with_any_nan(ieee_convert(multiply(decode(x, F32), decode(y, F32)), F32, NEAREST), x, y)


@operation
def _float_add(x: Any, y: Any) -> Any:
    """IEEE 754's, by SMT-LIB's theory. Plain ints take the oracle's sum."""
    if isinstance(x, int) and isinstance(y, int):
        return _with_any_nan(ieee_sum([decode(x, F32), decode(y, F32)], F32, NEAREST), x, y)
    total = "(fp.add RNE ((_ to_fp 8 24) {0}) ((_ to_fp 8 24) {1}))"
    text = f"(ite (fp.isNaN {total}) #x7fc00000 (fp.to_ieee_bv {total}))"
    return _with_any_nan(node("floating_point", (x, 32, y, 32), 0, (1 << 32) - 1, text), y, x, 0)


@operation
def _to_float(x: Any) -> Any:
    return wrap(round_to_format(Fixed(x, 0, 0), F32, NEAREST, F32.fraction_bits), 32)


@operation
def to_integer(x: Any) -> Any:
    number = decode(x, F32)
    fits = (number.exponent < 31) | (x == wrap(0xCF000000, 32))  # or it is -2**31
    return wrap(select(fits, truncate(number, 31, 31).count, _anything("the integer", x)), 32)


@operation
def _floor(x: Any) -> Any:
    number = decode(x, F32)
    whole = as_fixed(number).count >> maximum(F32.fraction_bits - number.exponent, 0)
    floor = select(number.zero | (number.exponent >= F32.fraction_bits), x, _to_float(whole))
    return _with_any_nan(floor, x)


def _compare(predicate: str, x: Any, y: Any, bits: int) -> Any:
    if predicate[0] == "o":
        numbers = not_(classify(x, F32).nan | classify(y, F32).nan)
        return numbers & _compare(predicate[1:], rank(x, F32), rank(y, F32), bits)
    if predicate[0] == "u":
        x, y = x & (1 << bits) - 1, y & (1 << bits) - 1
    return {"lt": x < y, "gt": x > y, "eq": x == y, "ne": x != y}[predicate[-2:]]


_INTEGER = {"add": add, "sub": sub, "mul": mul, "and": and_, "or": or_, "xor": xor}
_FLOAT: dict[str, Callable[..., Any]] = {
    "fmul": float_multiply,
    "fadd": _float_add,
    "fsub": lambda x, y: _float_add(x, wrap(y ^ F32.sign_bit, 32)),
    "fabs": lambda x: x & F32.all_ones,
    "floor": _floor,
    "sitofp": _to_float,
    "fptosi": to_integer,
}
_CALL = re.compile(r"call (\w+) @llvm\.([\w.]+)\.[if]\d+\((.*)\)")


@lru_cache(_REMEMBERED)
def _parse(instruction: str) -> tuple[str, str, list[int], list[str]]:
    """The opcode, the word after it, the width of each type, and the operands."""
    if call := _CALL.fullmatch(instruction):
        instruction = f"{call[2]} {call[3]}"
    opcode, *words = instruction.replace(",", "").split()
    types = [word for word in words if re.fullmatch(r"i\d+|float|double", word)]
    if "double" in types:
        raise NotImplementedError("only f32 is translated")
    sizes = [32 if word == "float" else int(word[1:]) for word in types]
    return opcode, words[0], sizes, [word for word in words if re.match(r"[%\d-]", word)]


class Machine(Code):
    """The value of every instruction so far."""

    def __init__(self) -> None:
        super().__init__()
        self._values: dict[str, Any] = {}
        self.defined: Any = True
        """Whether no shift has gone as far as its width, where LLVM promises nothing."""
        self.factors: list[list[Any]] = []
        """The operands of each float multiplication, where a proof may cut."""

    def lanes(self, value: Any, element: Element) -> Lanes:
        """One lane that holds a value, modulo the element's range."""
        name = f"%given{len(self._values)}"
        self._values[name] = value if element.bits == 1 else wrap(value, element.bits)
        return Lanes(self, name, element, 1)

    def __getitem__(self, lanes: Lanes) -> Any:
        return self._value(lanes.name)

    def assign(self, instruction: str) -> str:
        name = super().assign(instruction)
        opcode, predicate, sizes, words = _parse(instruction)
        operands = list(map(self._value, words))
        if opcode in ("icmp", "fcmp"):
            self._values[name] = _compare(predicate, operands[0], operands[1], sizes[0])
        else:
            self._values[name] = self._compute(opcode, operands, sizes[0], sizes[-1])
        return name

    def _value(self, word: str) -> Any:
        if word.startswith("0x"):
            (number,) = struct.unpack(">d", bytes.fromhex(word[2:]))
            return int.from_bytes(struct.pack(">f", number), signed=True)
        return self._values[word] if word.startswith("%") else int(word)

    def _compute(self, opcode: str, operands: list[Any], bits: int, new_bits: int) -> Any:
        x, y, mask = operands[0], operands[-1], (1 << bits) - 1
        self.factors += [operands] * (opcode == "fmul")
        if opcode in _FLOAT and bits == new_bits == 32:
            return _FLOAT[opcode](*operands)
        if opcode in _INTEGER and bits == 1:
            return _INTEGER[opcode](x, y & 1) & 1
        match opcode:
            case "add" | "sub" | "mul" | "and" | "or" | "xor":
                return wrap(_INTEGER[opcode](x, y), bits)
            case "shl" | "ashr" | "lshr":
                self.defined &= (y >= 0) & (y < bits)
                places, x = y & bits - 1, x & mask if opcode == "lshr" else x
                return wrap(x << places if opcode == "shl" else x >> places, bits)
            case "select":
                return select(*operands)
            case "smax" | "smin":
                return (maximum if opcode == "smax" else minimum)(x, y)
            case "sadd.sat":
                return minimum(maximum(x + y, -(1 << bits - 1)), mask >> 1)
            case "bitcast" | "freeze" if bits == new_bits:
                return x
            case "sext":
                return -x if bits == 1 else x
            case "zext":
                return x & mask
            case "trunc" if 1 < new_bits < bits:
                return wrap(x, new_bits)
        raise NotImplementedError(f"{opcode} from {bits} to {new_bits} bits is not translated")
