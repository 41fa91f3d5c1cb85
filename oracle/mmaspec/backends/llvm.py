"""Printing the graph of a symbolic integer as LLVM, on any number of lanes.

Each node is held in an integer as wide as its interval needs: in two's complement if it can be
negative, and else unsigned. So nothing overflows, and most operators may work modulo that width.
"""

from collections.abc import Mapping
from functools import reduce
from operator import add, and_, mul, or_, xor
from typing import Any

from mmaspec.backends.lanes import MASK, Code, Element, Lanes
from mmaspec.backends.symbolic import Symbol, bounds, in_order, width

_MODULAR = {"add": add, "multiply": mul, "and": and_, "or": or_, "xor": xor}


def _holding(bits: int) -> Element:
    """Processors shift lanes of 32 and of 64 bits, and wider integers take whole words."""
    return MASK if bits == 1 else Element(32 if bits <= 32 else bits + -bits % 64)


def _signed(x: Any) -> bool:
    return bounds(x)[0] < 0


def write_graph(code: Code, root: Any, inputs: Mapping[str, Lanes], result: Element) -> Lanes:
    """Write the instructions that compute a node. `inputs` has each variable, by its name."""
    printer = _Printer(code, next(iter(inputs.values())).width)
    for x in in_order([root]):
        value = inputs[x.text] if x.operator == "variable" else printer.term(x)
        printer.values[x.key] = (value.to if _signed(x) else value.unsigned)(_holding(width(x)))
    return printer.operand(root, result)


class _Printer:
    def __init__(self, code: Code, lanes: int) -> None:
        self.code, self.lanes = code, lanes
        self.values: dict[tuple[int], Lanes] = {}

    def operand(self, x: Any, element: Element) -> Lanes:
        """x modulo the element's range."""
        if isinstance(x, int):
            return self.code.constant(x, element, self.lanes)
        value = self.values[x.key]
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
                return self.operand(first, MASK).select(*branches)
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
                value = self.operand(first, _holding(max(width(first), 2)))
                return value.element.bits - value.call("ctlz", self.code.constant(0, MASK))
        return self._shift(x, _holding(max(2, *map(width, (x, first, last)))))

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
