"""A program as a C99 header.

A value is an int64_t if its interval fits, and else a wide integer of 32-bit limbs. No operation
overflows, and no negative number is shifted.
"""

from collections.abc import Iterator
from functools import reduce
from importlib.resources import files
from typing import Any

from mmaspec.backends.symbolic import Symbol, bounds, in_order, is_condition, width
from mmaspec.exporting.heading import comment, heading, wrapped
from mmaspec.exporting.tracing import Call, Function, Program
from mmaspec.units.instruction import Instruction

_NARROW = 1 << 62
_INFIX = {
    "add": "+",
    "multiply": "*",
    "and": "&",
    "or": "|",
    "xor": "^",
    "less": "<",
    "equal": "==",
}


def _size(x: Any) -> int:
    return max(map(abs, bounds(x)))


def _is_wide(x: Any) -> bool:
    return _size(x) >= _NARROW


def _works_wide(x: Symbol) -> bool:
    operands = sum(map(_size, x.arguments)) if x.operator == "add" else max(map(_size, x.arguments))
    return max(_size(x), operands) >= _NARROW


def _unsigned(bits: int) -> str:
    return f"uint{max(8, 1 << (bits - 1).bit_length())}_t"


class _Printer:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.names: dict[tuple[int], str] = {}

    def type(self, x: Any) -> str:
        return f"{self.prefix}_wide" if _is_wide(x) else "int64_t"

    def helper(self, name: str, *arguments: str) -> str:
        return f"{self.prefix}_{name}({', '.join(map(_bare, arguments))})"

    def value(self, x: Any, wide: bool) -> str:
        """x as a wide integer, or as a plain one."""
        if isinstance(x, int) and _is_wide(x):
            high, low = self.value(x >> 32, True), self.value(x & 0xFFFFFFFF, True)
            return self.helper("wide_or", self.helper("wide_shift_left", high, "32"), low)
        if isinstance(x, int):
            text, own = f"{x:d}" if abs(x) < 1024 else f"INT64_C({abs(x):#x})", False
            text = f"(-{text.lstrip('-')})" if x < 0 else text
        elif x.key in self.names:
            text, own = self.names[x.key], _is_wide(x)
        else:
            text, own = self.term(x)
        return text if own == wide else self.helper("widen" if wide else "narrow", text)

    def term(self, x: Symbol) -> tuple[str, bool]:
        """An expression, and whether its type is the wide one."""
        operator, wide, last = x.operator, _works_wide(x), x.arguments[-1]
        if operator == "select":
            condition, *branches = x.arguments
            yes, no = (self.value(y, wide) for y in branches)
            return f"({self.value(condition, False)} ? {yes} : {no})", wide
        shifts = operator in ("shift_left", "shift_right", "low_bits")
        texts = [self.value(y, wide and not (shifts and at)) for at, y in enumerate(x.arguments)]
        if wide and operator in _INFIX:
            chained = reduce(lambda p, q: self.helper(f"wide_{operator}", p, q), texts)
            return chained, operator not in ("less", "equal")
        if wide:
            return self.helper(f"wide_{operator}", *texts), operator != "bit_length"
        if not (isinstance(x.arguments[0], Symbol) and x.arguments[0].key in self.names):
            texts[0] = f"(int64_t){texts[0]}" if shifts or operator == "multiply" else texts[0]
        plain = shifts and bounds(x.arguments[0])[0] >= 0 and bounds(last)[1] < 63
        if operator == "xor" and last is True and is_condition(x):
            return f"(!{texts[0]})", False
        if operator in _INFIX:
            return f"({f' {_INFIX[operator]} '.join(texts)})", False
        if plain and operator != "low_bits":
            return f"({texts[0]} {'<<' if operator == 'shift_left' else '>>'} {texts[1]})", False
        return f"(-{texts[0]})" if operator == "negate" else self.helper(operator, *texts), False

    def steps(self, function: Function) -> Iterator[str]:
        for step in function.steps:
            if isinstance(step, Call):
                callee, pairs = (
                    step.function,
                    zip(step.arguments, step.function.parameters.values(), strict=True),
                )
                arguments = [_bare(self.value(x, _is_wide(own))) for x, own in pairs]
                start = f"    const {self.result_type(callee)} {step.name} = {callee.name}("
                yield from wrapped(start, arguments, ");")
                for member, x in zip(callee.results, step.results, strict=True):
                    self.names[x.key] = step.name + f".{member}" * (len(step.results) > 1)
            else:
                name, x = step
                words = _bare(self.value(x, _is_wide(x))).split(" ")
                yield from wrapped(f"    const {self.type(x)} {name} = ", words, ";", "")
                self.names[x.key] = name

    def result_type(self, function: Function) -> str:
        first, *others = function.results.values()
        return f"{function.name}_result" if others else self.type(first)

    def function(self, function: Function, linkage: str) -> Iterator[str]:
        results, several = function.results, len(function.results) > 1
        yield from comment("//", [function.sentence])
        if several:
            members = (f"{self.type(x)} {name};" for name, x in results.items())
            yield from wrapped("typedef struct { ", members, f" }} {function.name}_result;", "")
        self.names = {x.key: name for name, x in function.parameters.items()}
        parameters = (f"{self.type(x)} {name}" for name, x in function.parameters.items())
        yield from wrapped(
            f"{linkage} {self.result_type(function)} {function.name}(", parameters, ") {"
        )
        yield from self.steps(function)
        values = [_bare(self.value(x, _is_wide(x))) for x in results.values()]
        if several:
            yield from wrapped(f"    const {function.name}_result out = {{", values, "};")
        yield f"    return {'out' if several else values[0]};\n}}\n"

    def whole(self, op: Instruction, program: Program, linkage: str) -> Iterator[str]:
        function, result = program.functions[-1], _unsigned(op.d_format.width)
        self.names, parameters = {}, []
        for port in program.ports:
            kind = _unsigned(port.width)
            parameters.append(f"const {kind} *{port.name}" if port.is_row else f"{kind} c")
            for index, x in enumerate(port.codes):
                text = port.name + f"[{index}]" * port.is_row
                if port.width < 8 or port.width.bit_count() > 1:
                    text = f"({text} & {x.high:#x})"
                self.names[x.key] = (
                    self.helper("widen_unsigned", text)
                    if _is_wide(x)
                    else f"(int64_t){text}"
                    if port.width > 32
                    else text
                )
        yield from wrapped(f"{linkage} {result} {function.name}(", parameters, ") {")
        yield from self.steps(function)
        (d,) = function.results.values()
        bits = self.helper("low_word", self.value(d, True)) if _is_wide(d) else self.value(d, False)
        yield f"    return ({result}){bits};\n}}\n"


def _bare(text: str) -> str:
    """Without the brackets around the whole."""
    depth = 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if not depth:
            return text[1:-1] if index and index == len(text) - 1 else text
    return text


def _helpers(file: str, prefix: str) -> str:
    text = files(__package__).joinpath(file).read_text(encoding="ascii")
    return text.replace("NAME_", f"{prefix}_").replace("MACRO_", f"{prefix.upper()}_")


def c_header(op: Instruction, program: Program) -> str:
    """The header's text."""
    *stages, whole = program.functions
    name, macro, printer = whole.name, whole.name.upper(), _Printer(whole.name)
    body = [line for function in stages for line in printer.function(function, f"{macro}_LOCAL")]
    body += printer.whole(op, program, f"{macro}_API")
    roots = [
        x
        for function in program.functions
        for step in function.steps
        for x in (step.arguments if isinstance(step, Call) else step[1:])
    ]
    roots += [x for function in program.functions for x in function.results.values()]
    values = [y for x in in_order(roots) for y in (x, *x.arguments)]
    wide = [
        f"#define {macro}_LIMBS {max(map(width, values)) // 32 + 2}\n",
        _helpers("wide.h", name),
    ]
    usage = (
        f"Bits above a code's width are ignored. To link {name} from elsewhere, as DPI-C does, "
        f'define {macro}_API in one file: as nothing in C, or as extern "C" in C++.'
    )
    lines = [
        *heading(op, program.ports, "//", usage),
        "",
        f"#ifndef MMASPEC_{name}_H\n#define MMASPEC_{name}_H\n",
    ]
    lines += [_helpers("plain.h", name), *wide * any(f"{name}_wide" in line for line in body)]
    return "\n".join([*lines, *body, "#endif\n"])
