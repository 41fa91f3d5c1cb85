"""The oracle as a program: a function for each stage, with the names that its source uses.

Each stage is run once on unknowns, and each call of it becomes a call of that function.
"""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import count
from types import FrameType
from typing import Any

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.integers import select
from mmaspec.arithmetic.stages import intercept, stage
from mmaspec.backends.symbolic import Symbol, in_order, variable
from mmaspec.exporting.reserved import RESERVED
from mmaspec.formats import Format
from mmaspec.units.instruction import Instruction

_serials = count()
_DEEPEST = 2
"""An expression that has no name in the oracle is written in place, up to this depth."""


@dataclass(frozen=True, eq=False)
class Call:
    """One call of a function. `results` are unknowns, one for each of the function's."""

    name: str
    function: "Function"
    arguments: Sequence[Any]
    results: Sequence[Symbol]


@dataclass(eq=False)
class Function:
    """A stage, or the whole dot product."""

    name: str
    sentence: str
    parameters: dict[str, Symbol]
    results: dict[str, Any]
    steps: list[Call | tuple[str, Symbol]] = field(default_factory=list)
    """The calls, and the values that get a name, each after all that it uses."""


@dataclass(frozen=True)
class Port:
    """An operand of the whole: one code, or a row of them."""

    name: str
    width: int
    """The bits of a code."""
    codes: Sequence[Symbol]
    """Unknowns of that many bits."""
    meaning: str

    @property
    def is_row(self) -> bool:
        """Whether it is indexed."""
        return self.name != "c"


@dataclass(frozen=True)
class Program:
    """The functions, each after those that it calls. The last is the dot product of the ports."""

    functions: list[Function]
    ports: list[Port]


@stage
def pick(row: Sequence[int], place: int) -> int:
    """The element of a group that an index selects."""
    code = row[0]
    for index in range(1, len(row)):
        code = select(place == index, row[index], code)
    return code


def _walk(value: Any, name: str, change: Callable[[Symbol, str], Any]) -> Any:
    """Rebuild lists and records, changing each symbol. It is told a name for the symbol."""
    if isinstance(value, Symbol):
        return change(value, name)
    if isinstance(value, list | tuple):
        return tuple(_walk(x, f"{name}{i}", change) for i, x in enumerate(value))
    if is_dataclass(value) and hasattr(value, "__slots__"):
        stem = "" if name in ("", "operands") else f"{name}_"
        parts = {
            x.name: _walk(getattr(value, x.name), stem + x.name, change) for x in fields(value)
        }
        return replace(value, **parts)  # type: ignore[type-var]
    return value


def _fresh(low: int, high: int) -> Any:
    return variable(f"export {next(_serials)}", low, high)


class _Names:
    """Gives out names, each once."""

    def __init__(self) -> None:
        self._taken, self._uses = set(RESERVED), Counter[str]()

    def new(self, stem: str, *, numbered: bool = False) -> str:
        while True:
            number, self._uses[stem] = self._uses[stem], self._uses[stem] + 1
            name = f"{stem}_{number}" if number or numbered else stem
            if name not in self._taken:
                self._taken.add(name)
                return name


class _Tracer:
    def __init__(self, prefix: str) -> None:
        self.prefix, self.names = prefix, _Names()
        self.functions: list[Function] = []
        self.known: dict[Any, tuple[Function, Any, list[Symbol]]] = {}
        self.calls: dict[tuple[int], Call] = {}
        self.locals: dict[tuple[int], tuple[str, Symbol]] = {}

    def __call__(self, body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        given: dict[tuple[int], tuple[str, Symbol]] = {}

        def place(x: Symbol, name: str) -> object:
            return given.setdefault(x.key, (name, x))[0], _ends(x, body)

        names = list(inspect.signature(body).parameters)
        shape = tuple(map(_walk, arguments, names, [place] * len(names)))
        if not given:
            return body(*arguments)
        if (body, shape) not in self.known:
            self.known[body, shape] = self.define(body, arguments, given)
        function, result, unknowns = self.known[body, shape]
        values = {own.key: x for own, (_, x) in zip(unknowns, given.values(), strict=True)}
        outputs = [_fresh(x.low, x.high) for x in function.results.values()]
        call = Call(
            body.__name__, function, [values[x.key] for x in function.parameters.values()], outputs
        )
        self.calls |= {x.key: call for x in outputs}
        values |= {x.key: own for x, own in zip(function.results.values(), outputs, strict=True)}
        return _walk(result, "", lambda x, _: values[x.key])

    def define(
        self,
        body: Callable[..., Any],
        arguments: tuple[Any, ...],
        given: dict[Any, tuple[str, Symbol]],
    ) -> tuple[Function, Any, list[Symbol]]:
        unknowns = {key: _fresh(*_ends(x, body)) for key, (_, x) in given.items()}
        result = body(*_walk(arguments, "", lambda x, _: unknowns[x.key]))
        passed = {x.key for x in unknowns.values()}
        outputs: dict[tuple[int], tuple[str, Symbol]] = {}
        _walk(
            result,
            "",
            lambda x, name: x.key in passed or outputs.setdefault(x.key, (name or "result", x)),
        )
        formats = [x.name for x in arguments if isinstance(x, Format)][-1:]
        name = self.names.new("_".join([self.prefix, body.__name__, *formats]).replace(" ", "_"))
        sentence = (inspect.getdoc(body) or "").partition("\n\n")[0]
        parameters = {given[key][0]: x for key, x in unknowns.items()}
        function = self.arrange(Function(name, sentence, parameters, dict(outputs.values())))
        return function, result, list(unknowns.values())

    def arrange(self, function: Function) -> Function:
        """Put its steps in order, name them, and drop the parameters that it does not use."""
        nodes: list[Symbol | Call] = []
        seen: set[Any] = set()
        uses = Counter(x.key for x in function.results.values() if isinstance(x, Symbol))

        def visit(roots: Sequence[Any]) -> None:
            for x in in_order(roots, lambda x: x.key in seen):
                if x.key in seen:
                    continue
                seen.add(x.key)
                call = self.calls.get(x.key)
                if call and call not in seen:
                    seen.add(call)
                    visit(call.arguments)
                    nodes.append(call)
                uses.update(
                    y.key
                    for y in (call.arguments if call else x.arguments)
                    if isinstance(y, Symbol)
                )
                nodes.extend([x] if x.arguments else [])

        visit(list(function.results.values()))
        names, depths = _Names(), Counter[Any]()
        used = {name: x for name, x in function.parameters.items() if x.key in seen}
        function.parameters = {
            name if name == "c" else names.new(name): x for name, x in used.items()
        }
        for node in nodes:
            if isinstance(node, Call):
                function.steps.append(replace(node, name=names.new(node.name, numbered=True)))
                continue
            depth = 1 + max(depths[y.key] for y in node.arguments if isinstance(y, Symbol))
            if node.key in self.locals or uses[node.key] > 1 or depth > _DEEPEST:
                stem = self.locals[node.key][0] if node.key in self.locals else "t"
                function.steps.append((names.new(stem, numbered=stem == "t"), node))
            else:
                depths[node.key] = depth
        self.functions.append(function)
        return function

    @contextmanager
    def reading_names(self) -> Iterator[None]:
        """Note what the oracle's functions call their values, as each one returns."""

        def listen(frame: FrameType, event: str, _: object) -> None:
            module = frame.f_globals.get("__name__", "")
            if (
                event == "return"
                and module.startswith("mmaspec.arithmetic")
                and "integers" not in module
            ):
                own = frame.f_code.co_varnames[: frame.f_code.co_argcount]
                for name, x in frame.f_locals.items():
                    if isinstance(x, Symbol) and name not in own:
                        self.locals.setdefault(x.key, (name, x))

        earlier = sys.getprofile()
        sys.setprofile(listen)
        try:
            yield
        finally:
            sys.setprofile(earlier)


def _ends(x: Symbol, body: Callable[..., Any]) -> tuple[int, int]:
    """A parameter's interval. A block takes any code, so that one function serves every block."""
    return (0, (1 << x.high.bit_length()) - 1) if body.__name__ == "block" else (x.low, x.high)


def _in_blocks(rule: Arithmetic) -> Arithmetic:
    """The same rule, with `block` as a stage."""
    kind = type(rule)
    staged = type(kind.__name__, (kind,), {"block": stage(kind.block)})
    return staged(**{x.name: getattr(rule, x.name) for x in fields(rule)})  # type: ignore[no-any-return]


def ports_of(op: Instruction) -> list[Port]:
    """The operands of one dot product, in the order in which a function takes them."""
    rows = [("a", op.a_format, op.k), ("b", op.b_format, op.k), ("c", op.c_format, 1)]
    if format := op.scale_format:
        rows += [(f"scale_{x}", format, op.k // op.scale_block) for x in "ab"]
    sizes = [(name, format.width, length, format.name) for name, format, length in rows]
    if op.sparsity:
        group = op.sparsity.group
        sizes.append(
            ("selected", group.bit_length() - 1, op.k // 2, f"place in a group of {group}")
        )
    return [
        Port(name, width, [_fresh(0, (1 << width) - 1) for _ in range(length)], meaning)
        for name, width, length, meaning in sizes
    ]


def trace(op: Instruction, name: str) -> Program:
    """One instruction's dot product, as a function of that name and those that it calls."""
    tracer, ports = _Tracer(name), ports_of(op)
    codes: dict[str, Any] = {port.name: port.codes for port in ports}
    with intercept(tracer), tracer.reading_names():
        if sparsity := op.sparsity:
            size, places = sparsity.group, enumerate(codes.pop("selected"))
            starts = [(2 * index // size * size, place) for index, place in places]
            codes |= {
                x: [pick(codes[x][at : at + size], place) for at, place in starts] for x in "ab"
            }
        result = _in_blocks(op.arithmetic).dot(**codes | {"c": codes["c"][0]})
    whole = tracer.arrange(Function(name, "", {}, {"result": result}))
    needed = {whole}
    for function in reversed(tracer.functions):
        if function in needed:
            needed |= {step.function for step in function.steps if isinstance(step, Call)}
    return Program([function for function in tracer.functions if function in needed], ports)
