"""Printing the graph of a symbolic integer as LLVM, on any number of lanes.

Each node is held in an integer as wide as its interval needs: in two's complement if it can be
negative, and else unsigned. So nothing overflows, and most operators may work modulo that width.
A condition is held as 32 equal bits, since LLVM packs and unpacks its own masks at every step.
"""

from collections.abc import Mapping
from functools import reduce
from operator import add, and_, mul, or_, xor
from typing import Any

from mmaspec.backends.lanes import INT32, MASK, Code, Element, Lanes
from mmaspec.backends.symbolic import Symbol, bounds, in_order, is_condition, width

_MODULAR = {"add": add, "multiply": mul, "and": and_, "or": or_, "xor": xor}


def _holding(bits: int) -> Element:
    """Processors shift lanes of 32 and of 64 bits, and wider integers take whole words."""
    return Element(32 if bits <= 32 else bits + -bits % 64)


def _signed(x: Any) -> bool:
    return bounds(x)[0] < 0


def write_graph(code: Code, root: Any, inputs: Mapping[str, Lanes], result: Element) -> Lanes:
    """Write the instructions that compute a node. `inputs` has each variable, by its name."""
    printer = _Printer(code, next(iter(inputs.values())).width)
    for x in in_order([root]):
        printer.define(x, inputs[x.text] if x.operator == "variable" else None)
    return printer.operand(root, result)


class _Printer:
    def __init__(self, code: Code, lanes: int) -> None:
        self.code, self.lanes = code, lanes
        self.values: dict[tuple[int], Lanes] = {}

    def define(self, x: Symbol, value: Lanes | None) -> None:
        if x.operator in ("and", "or", "xor") and all(map(is_condition, x.arguments)):
            self.values[x.key] = reduce(_MODULAR[x.operator], map(self.mask, x.arguments))
            return
        value = self.term(x) if value is None else value
        if value.element == MASK and self.lanes == 1:
            value = value.to(INT32)
        elif value.element == MASK:  # freezing it keeps LLVM from narrowing it again
            value = value.derive(f"freeze {value.to(INT32)}", INT32)
        elif is_condition(x):
            value = 0 - value.unsigned(INT32)
        self.values[x.key] = (value.to if _signed(x) else value.unsigned)(_holding(width(x)))

    def mask(self, x: Any) -> Lanes:
        """A condition, as 0 or -1."""
        constant = isinstance(x, int)
        return self.code.constant(-x, INT32, self.lanes) if constant else self.values[x.key]

    def operand(self, x: Any, element: Element) -> Lanes:
        """x modulo the element's range."""
        if isinstance(x, int):
            return self.code.constant(x, element, self.lanes)
        value = 0 - self.mask(x) if is_condition(x) else self.values[x.key]
        return value.to(element) if _signed(x) else value.unsigned(element)

    def term(self, x: Symbol) -> Lanes:
        own, first, last = _holding(width(x)), x.arguments[0], x.arguments[-1]
        if x.operator in _MODULAR:
            return reduce(_MODULAR[x.operator], (self.operand(y, own) for y in x.arguments))
        match x.operator:
            case "negate":
                return 0 - self.operand(first, own)
            case "select":
                branches = (self.operand(y, own) for y in x.arguments[1:])
                return (self.mask(first) < 0).select(*branches)
            case "less" | "equal":
                signed = _signed(first) or _signed(last)
                size = max(width(y) + (signed and not _signed(y)) for y in x.arguments)
                p, q = (self.operand(y, _holding(size)) for y in x.arguments)
                return (
                    p.equals(q)
                    if x.operator == "equal"
                    else p < q
                    if signed
                    else p.below_unsigned(q)
                )
            case "bit_length":
                value = self.operand(first, _holding(width(first)))
                return value.element.bits - value.call("ctlz", self.code.constant(0, MASK))
        return self._shift(x, _holding(max(map(width, (x, first, last)))))

    def _shift(self, x: Symbol, element: Element) -> Lanes:
        """LLVM leaves a shift by a whole width or more undefined, so that is never chosen."""
        value, places = (self.operand(y, element) for y in x.arguments)
        if x.operator == "shift_left":
            return value << places  # the result's interval keeps it short
        if x.operator == "low_bits":
            near, far = value & ~(value.like(-1) << places), value
        elif x.operator != "shift_right":
            raise NotImplementedError(f"{x.operator} has no LLVM instruction")
        elif _signed(x.arguments[0]):
            near, far = value >> places, value >> element.bits - 1
        else:
            near, far = value.shift_unsigned(places), value.like(0)
        short = bounds(x.arguments[1])[1] < element.bits
        return near if short else places.below_unsigned(element.bits).select(near, far)
