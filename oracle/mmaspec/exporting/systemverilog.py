"""A program as SystemVerilog: a combinational module for each function.

A wire is as wide as its interval needs, and signed if that can be negative. An expression that is
written in place is cast to its own width, so none depends on the width of what surrounds it.
"""

from collections.abc import Iterator
from typing import Any

from mmaspec.backends.symbolic import Symbol, bounds, is_condition, width
from mmaspec.exporting.heading import comment, heading, wrapped
from mmaspec.exporting.tracing import Call, Function, Program
from mmaspec.units.instruction import Instruction

_INFIX = {
    "add": "+",
    "multiply": "*",
    "and": "&",
    "or": "|",
    "xor": "^",
    "less": "<",
    "equal": "==",
}
_INFIX |= {"shift_left": "<<", "shift_right": ">>>"}
_BIT_LENGTH = """\
    function automatic [{size}:0] bit_length(input [{top}:0] x);
        integer i;
        bit_length = 0;
        for (i = 0; i <= {top}; i = i + 1) if (x[i]) bit_length = i[{size}:0] + 1'b1;
    endfunction"""


def _signed(x: Any) -> bool:
    return bounds(x)[0] < 0


def output(name: str) -> str:
    """The port of a result. A wire of the module may have the result's own name."""
    return name if name == "d" else f"{name}_out"


def _declared(x: Any, name: str) -> str:
    return "signed " * _signed(x) + f"[{width(x) - 1}:0] " * (width(x) > 1) + name


class _Printer:
    def __init__(self, names: dict[tuple[int], str]) -> None:
        self.names, self.longest = names, 0

    def value(self, x: Any, signed: bool = False) -> str:
        """x in its own width. `signed` makes it a signed number even if it is never negative."""
        if isinstance(x, int):
            size, digits = (
                abs(x).bit_length() or 1,
                f"d{abs(x)}" if abs(x) < 1024 else f"h{abs(x):x}",
            )
            text = f"{size + 1}'s{digits}" if signed or x < 0 else f"{size}'{digits}"
            return f"(-{text})" if x < 0 else text
        if (text := self.names.get(x.key, "")) == "":
            term, mixed = self.term(x)
            boolean = x.operator in ("less", "equal") or all(map(is_condition, (x, *x.arguments)))
            text = f"({term})" if boolean else f"{width(x)}'({term})"
            text = f"$unsigned({text})" if mixed and not _signed(x) else text
        return f"$signed({{1'b0, {text}}})" if signed and not _signed(x) else text

    def term(self, x: Symbol) -> tuple[str, bool]:
        """An expression, and whether it is signed."""
        operator, shifts = x.operator, x.operator in ("shift_left", "shift_right", "low_bits")
        mixed = operator == "negate" or any(map(_signed, x.arguments))
        plain = 1 if shifts else 0 if operator == "select" else -1
        p, *rest = texts = [
            self.value(y, mixed and at != plain) for at, y in enumerate(x.arguments)
        ]
        match operator:
            case "select":
                return f"{p} ? {rest[0]} : {rest[1]}", mixed
            case "negate":
                return f"-{p}", mixed
            case "low_bits":
                ones = "-2'sd1" if mixed else "~1'b0"
                return f"{p} & ~({ones} << {rest[0]})", mixed
            case "bit_length":
                self.longest = max(self.longest, width(x.arguments[0]))
                return f"bit_length({p})", False
            case "xor" if is_condition(x.arguments[0]) and x.arguments[1] is True:
                return f"!{p}", False
        return f" {_INFIX[operator]} ".join(texts), mixed and operator not in ("less", "equal")

    def module(self, function: Function, ports: list[str]) -> Iterator[str]:
        body: list[str] = []
        for step in function.steps:
            if isinstance(step, Call):
                body += self.instance(step)
            else:
                name, x = step
                words = self.term(x)[0].split(" ")
                body += wrapped(f"    wire {_declared(x, name)} = ", words, ";", "")
                self.names[x.key] = name
        for name, x in function.results.items():
            body += wrapped(f"    assign {output(name)} = ", self.value(x).split(" "), ";", "")
        yield from wrapped(f"module {function.name}(", ports, ");")
        if self.longest:
            yield _BIT_LENGTH.format(top=self.longest - 1, size=self.longest.bit_length() - 1)
        yield from (*body, "endmodule\n")

    def instance(self, call: Call) -> Iterator[str]:
        callee = call.function
        connections = []
        for (name, own), x in zip(callee.parameters.items(), call.arguments, strict=True):
            text = self.value(x) if width(x) == width(own) else f"{width(own)}'({self.value(x)})"
            connections.append(f".{name}({text})")
        wires = [f"{call.name}_{name}" for name in callee.results]
        declarations = (
            f"wire {_declared(x, wire)};" for x, wire in zip(call.results, wires, strict=True)
        )
        yield from wrapped("    ", declarations, "", "")
        self.names |= {x.key: wire for x, wire in zip(call.results, wires, strict=True)}
        connections += [
            f".{output(name)}({wire})" for name, wire in zip(callee.results, wires, strict=True)
        ]
        yield from wrapped(f"    {callee.name} {call.name}(", connections, ");")


def verilog_modules(op: Instruction, program: Program) -> str:
    """The modules' text."""
    *stages, whole = program.functions
    usage = "Position 0 of a row is in its lowest bits, and codes are packed with no gaps."
    lines = [*heading(op, program.ports, "//", usage), ""]
    for function in stages:
        ports = [f"input wire {_declared(x, name)}" for name, x in function.parameters.items()]
        ports += [
            f"output wire {_declared(x, output(name))}" for name, x in function.results.items()
        ]
        lines += comment("//", [function.sentence])
        lines += _Printer({x.key: name for name, x in function.parameters.items()}).module(
            function, ports
        )
    names, ports = {}, []
    for port in program.ports:
        ports.append(f"input wire [{port.width * len(port.codes) - 1}:0] {port.name}")
        for index, x in enumerate(port.codes):
            part = f"[{(index + 1) * port.width - 1}:{index * port.width}]"
            names[x.key] = port.name + part * port.is_row
    whole.results = {"d": whole.results["result"]}
    ports.insert(3, f"output wire [{op.d_format.width - 1}:0] d")
    return "\n".join([*lines, *_Printer(names).module(whole, ports)])
