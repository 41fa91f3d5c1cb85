"""A program as SMT-LIB: a function on bit-vectors for each result of each stage.

Its terms come from the printer that the proofs use.
"""

from collections.abc import Iterator
from typing import Any

from mmaspec.backends.smtlib import Query, Theory
from mmaspec.backends.symbolic import Symbol, in_order, is_condition, width
from mmaspec.exporting.heading import comment, heading, wrapped
from mmaspec.exporting.tracing import Call, Function, Program
from mmaspec.units.instruction import Instruction


def _sort(x: Any) -> str:
    return "Bool" if is_condition(x) else f"(_ BitVec {width(x)})"


class _Printer(Query):
    def __init__(self, names: dict[tuple[int], str]) -> None:
        super().__init__([], (), Theory.BITS)
        self._names = dict(names)

    def value(self, x: Any, like: Any) -> str:
        """x, in the sort of another value."""
        for y in in_order([x], lambda y: y.key in self._names):
            if y.key not in self._names:
                self._names[y.key] = self._term(y)
        return self._condition(x) if is_condition(like) else self._bits(x, width(like))

    def body(self, function: Function, result: Any, like: Any) -> Iterator[str]:
        """The bindings that one result needs, and then the result."""
        needed = {x.key for x in in_order([result])}
        for step in reversed(function.steps):
            if isinstance(step, Call) and any(x.key in needed for x in step.results):
                needed |= {x.key for x in in_order(step.arguments)}
        depth = 0
        for step in function.steps:
            for name, x, words in self.bindings(step, needed):
                yield from wrapped(f"  (let (({name} ", words, "))", "")
                self._names[x.key], depth = name, depth + 1
        yield from wrapped("  ", self.value(result, like).split(" "), ")" * (depth + 1), "")

    def bindings(
        self, step: Call | tuple[str, Symbol], needed: set[Any]
    ) -> Iterator[tuple[str, Symbol, list[str]]]:
        if not isinstance(step, Call):
            if step[1].key in needed:
                yield *step, self.value(step[1], step[1]).split(" ")
            return
        callee = step.function
        for member, x in zip(callee.results, step.results, strict=True):
            if x.key in needed:
                arguments = map(self.value, step.arguments, callee.parameters.values())
                call = f"({callee.name}.{member} {' '.join(arguments)})"
                yield f"{step.name}.{member}", x, call.split(" ")


def smt2_functions(op: Instruction, program: Program) -> str:
    """The definitions' text."""
    *stages, whole = program.functions
    usage = "Position 0 of a row is in its lowest bits, and codes are packed with no gaps."
    lines = [*heading(op, program.ports, ";", usage), ""]
    for function in stages:
        names = {x.key: name for name, x in function.parameters.items()}
        parameters = [f"({name} {_sort(x)})" for name, x in function.parameters.items()]
        lines += comment(";", [function.sentence])
        for member, x in function.results.items():
            lines += wrapped(
                f"(define-fun {function.name}.{member} (", parameters, f") {_sort(x)}", ""
            )
            lines += _Printer(names).body(function, x, x)
        lines.append("")
    names, parameters = {}, []
    for port in program.ports:
        parameters.append(f"({port.name} (_ BitVec {port.width * len(port.codes)}))")
        for index, x in enumerate(port.codes):
            low = index * port.width
            text = f"((_ extract {low + port.width - 1} {low}) {port.name})" if port.is_row else "c"
            names[x.key] = f"(= {text} #b1)" if is_condition(x) else text
    code = (1 << op.d_format.width) - 1
    lines += wrapped(f"(define-fun {whole.name} (", parameters, f") {_sort(code)}", "")
    return "\n".join([*lines, *_Printer(names).body(whole, whole.results["result"], code), ""])
