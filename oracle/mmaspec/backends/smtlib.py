"""Writing conditions on symbolic integers as an SMT-LIB query.

Part of the trusted core. A symbol that is hidden, or that the theory can't express, is written
as an unknown within its interval. That only adds behaviours, so `unsat` still holds of the real
expression; `sat` then shows nothing.
"""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

from mmaspec.backends.symbolic import Symbol, bounds, in_order, is_condition, width


class Theory(Enum):
    """How much of an expression the solver sees."""

    BITS = "everything, as bit-vectors just wide enough"
    LINEAR = "linear arithmetic; other operators are unknown functions"
    POLYNOMIAL = "the same, and products of unknowns too"
    LOGIC = "and, or and not; each comparison is an unknown condition"


_LOGICS = {Theory.LINEAR: "QF_UFLIA", Theory.POLYNOMIAL: "QF_UFNIA"}


def _is_connective(x: Symbol) -> bool:
    return x.operator in ("and", "or", "xor", "select") and all(map(is_condition, x.arguments))


class Query:
    """The question whether some conditions can all hold. Equal questions get equal `text`."""

    def __init__(self, conditions: Sequence[Any], hidden: Iterable[Symbol], theory: Theory):
        self.theory, self._hidden = theory, {symbol.key for symbol in hidden}
        self.unknowns: dict[str, Symbol] = {}
        self._names: dict[tuple[int], str] = {}
        self._bindings: list[str] = []
        self._ranges: list[str] = []
        self._declarations: dict[str, None] = {}
        self.logic = _LOGICS.get(theory, "QF_BV")
        self._integers = theory in _LOGICS
        if not all(map(is_condition, conditions)):
            raise TypeError("a query takes conditions: compare the integer with 0")
        self._visit(conditions)
        body = " ".join([*self._ranges, *map(self._condition, conditions)])
        self.text = "\n".join(
            [
                f"(set-logic {self.logic})",
                *self._declarations,
                "(assert",
                *self._bindings,
                f"(and true {body})" + ")" * (len(self._bindings) + 1),
                "(check-sat)\n",
            ]
        )

    def _is_unknown(self, x: Symbol) -> bool:
        if x.operator == "variable" or x.key in self._hidden:
            return True
        if self.theory is Theory.LOGIC:
            return not _is_connective(x)
        return self._integers and x.operator == "floating_point"

    def _visit(self, roots: Sequence[Any]) -> None:
        """Name every symbol that the solver sees, each after its arguments."""
        for x in in_order(roots, self._is_unknown):
            name = self._names[x.key] = f"x{len(self._names)}"
            if self._is_unknown(x):
                self._declare(name, x)
            else:
                self._bindings.append(f"(let (({name} {self._term(x)}))")

    def _declare(self, name: str, x: Symbol) -> None:
        self.unknowns[name], size = x, width(x)
        sort = "Int" if self._integers else f"(_ BitVec {size})"
        self._declarations[f"(declare-const {name} {'Bool' if is_condition(x) else sort})"] = None
        if is_condition(x):
            return
        if self._integers:
            self._ranges.append(f"(<= {self._integer(x.low)} {name} {self._integer(x.high)})")
        elif x.high - x.low + 1 < 1 << size:
            at_most = "bvsle" if x.low < 0 else "bvule"
            self._ranges.append(f"({at_most} {self._bits(x.low, size)} {name})")
            self._ranges.append(f"({at_most} {name} {self._bits(x.high, size)})")

    # A condition has the sort Bool. These three give any operand in the sort that is needed.

    def _condition(self, x: Any) -> str:
        return ("true" if x else "false") if isinstance(x, int) else self._names[x.key]

    def _integer(self, x: Any) -> str:
        if isinstance(x, int):
            return f"{x:d}" if x >= 0 else f"(- {-x})"
        return f"(ite {self._names[x.key]} 1 0)" if is_condition(x) else self._names[x.key]

    def _bits(self, x: Any, size: int) -> str:
        """x modulo 2**size."""
        if isinstance(x, int):
            return f"#b{x % (1 << size):0{size}b}"
        name = self._names[x.key]
        return _resize(f"(ite {name} #b1 #b0)" if is_condition(x) else name, x, width(x), size)

    def _term(self, x: Symbol) -> str:
        if _is_connective(x):
            operator = "ite" if x.operator == "select" else x.operator
            operands = [self._condition(argument) for argument in x.arguments]
            negation = operator == "xor" and operands[1] == "true"
            return f"(not {operands[0]})" if negation else f"({operator} {' '.join(operands)})"
        linear = self._integers
        if x.operator == "floating_point":
            self.logic = "QF_BVFP"
            values, sizes = x.arguments[::2], x.arguments[1::2]
            return x.text.format(*map(self._bits, values, sizes))
        if x.operator in ("less", "equal"):
            alike = x.operator == "equal" and len({bounds(y)[0] < 0 for y in x.arguments}) == 1
            size = max(map(width, x.arguments)) + (not alike)
            p, q = (self._integer(y) if linear else self._bits(y, size) for y in x.arguments)
            return f"({'=' if x.operator == 'equal' else '<' if linear else 'bvslt'} {p} {q})"
        term = self._linear_term(x) if linear else self._bits_term(x)
        return f"(= {term} {'1' if linear else '#b1'})" if is_condition(x) else term

    def _linear_term(self, x: Symbol) -> str:
        operands, last = [self._integer(y) for y in x.arguments], x.arguments[-1]
        match x.operator:
            case "add" | "negate":
                return f"({'+' if x.operator == 'add' else '-'} {' '.join(operands)})"
            case "select":
                return f"(ite {self._condition(x.arguments[0])} {operands[1]} {operands[2]})"
            case "multiply" if isinstance(last, int) or self.theory is Theory.POLYNOMIAL:
                return f"(* {operands[1]} {operands[0]})"
            case "shift_left" if isinstance(last, int):
                return f"(* {1 << last} {operands[0]})"
            case "shift_right" if isinstance(last, int):
                return f"(div {operands[0]} {1 << last})"
        function = f"int_{x.operator}"
        self._declarations[f"(declare-fun {function} ({'Int ' * len(operands)}) Int)"] = None
        term = f"({function} {' '.join(operands)})"
        self._ranges.append(f"(<= {self._integer(x.low)} {term} {self._integer(x.high)})")
        return term

    def _bits_term(self, x: Symbol) -> str:
        """x in its own width. Most operators may work modulo that width, as the result fits."""
        size, first, last = width(x), x.arguments[0], x.arguments[-1]
        match x.operator:
            case "add" | "multiply" | "and" | "or" | "xor":
                operator = "bvmul" if x.operator == "multiply" else f"bv{x.operator}"
                return f"({operator} {' '.join(self._bits(y, size) for y in x.arguments)})"
            case "negate":  # z3 would turn bvneg into a multiplication
                return f"(bvadd (bvnot {self._bits(first, size)}) {self._bits(1, size)})"
            case "select":
                branches = " ".join(self._bits(y, size) for y in x.arguments[1:])
                return f"(ite {self._condition(first)} {branches})"
            case "bit_length":
                value, lengths = self._bits(first, width(first)), range(x.high, x.low, -1)
                tests = (
                    f"(ite (= ((_ extract {n - 1} {n - 1}) {value}) #b1) {self._bits(n, size)} "
                    for n in lengths
                )
                return "".join(tests) + self._bits(x.low, size) + ")" * len(lengths)
        wide = max(size, width(first), width(last))
        value, places = self._bits(first, wide), self._bits(last, wide)
        term = {
            "shift_left": f"(bvshl {value} {places})",
            "shift_right": f"({'bvashr' if bounds(first)[0] < 0 else 'bvlshr'} {value} {places})",
            "low_bits": f"(bvand {value} (bvnot (bvshl (bvnot (_ bv0 {wide})) {places})))",
        }[x.operator]
        return _resize(term, x, wide, size)


def _resize(term: str, x: Symbol, size: int, new_size: int) -> str:
    if new_size > size:
        return f"((_ {'sign' if x.low < 0 else 'zero'}_extend {new_size - size}) {term})"
    return term if new_size == size else f"((_ extract {new_size - 1} 0) {term})"
