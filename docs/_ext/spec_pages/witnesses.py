"""An input that shows something: its instructions, its bits, and the commands that repeat it."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mmaspec.files.vectors import Vector
from mmaspec.units.catalog import architecture_names
from mmaspec.units.defaults import SCALED_TYPES
from mmaspec.units.instruction import Instruction
from spec_pages import gpus, inputs, units
from spec_pages.markup import grouped, instruction_name, listed

KEY = (
    "In an example, $p_i$ is the product $a_i \\times b_i$, times its scales if it has any. "
    "Products that are not shown are zero. The command gives the operands as bit patterns, with "
    "`0` for +0."
)


def on_one(title: str, runs: Sequence[Vector], remark: str = "") -> str:
    """Some inputs of one instruction, each with its result and its command."""
    op = runs[0].op
    parts = [f"**{title}:** {units.named(op)}"]
    for run in runs:
        command = ["explain", op.arch, "--instruction", op.name, *_operands(run)]
        parts += [f"- {inputs.in_values(run)} gives {_result(run)}{remark}", _commands([command])]
    return _block(parts)


def on_several(title: str, vectors: Iterable[Vector]) -> str:
    """One input of several architectures' default instructions, which are grouped by result."""
    ordered = sorted(vectors, key=lambda vector: architecture_names().index(vector.op.arch))
    results = []
    for result, alike in grouped(ordered, _result).items():
        users = (
            f"{listed(gpus.link(vector.op.arch) for vector in some)} with {instruction_name(name)}"
            for name, some in grouped(alike, lambda vector: vector.op.name).items()
        )
        results.append(f"- {result}<br><small>{'<br>'.join(users)}</small>")
    options = grouped(ordered, lambda vector: (*_types(vector.op), *_operands(vector)))
    commands = (
        ["compare", *dict.fromkeys(vector.op.arch for vector in some), *flags]
        for flags, some in options.items()
    )
    heading = f"**{title}:** {inputs.in_values(ordered[0])}"
    return _block([heading, "\n".join(results), _commands(commands)])


def _block(parts: Sequence[str]) -> str:
    return "\n\n".join([":::{container} witness", *parts, ":::"])


def _result(vector: Vector) -> str:
    return inputs.number(vector.d, vector.op.d_format)


def _commands(commands: Iterable[Sequence[str]]) -> str:
    return "\n".join(["```shell", *(f"mmaspec {shlex.join(words)}" for words in commands), "```"])


def _types(op: Instruction) -> list[str]:
    """The options by which an instruction is its architecture's default."""
    scaled = (op.a_format, op.scale_format, op.arithmetic.scale_block)
    name = next((name for name in SCALED_TYPES if SCALED_TYPES[name] == scaled), op.a_format.name)
    return ["--type", name, "--accumulator", op.d_format.name]


def _operands(vector: Vector) -> list[str]:
    """The options that give an input."""
    record = _shortened(vector).to_record()
    options = []
    for name in "ab":
        options += [f"--{name}", ",".join(x if int(x, 16) else "0" for x in record[name])]
    for name in "ab" if vector.op.scale_format else "":
        options += [f"--scale-{name}", ",".join(record[f"scale_{name}"])]
    return [*options, "--c", record["c"]]


def _shortened(vector: Vector) -> Vector:
    """The input without the zeros at its end, unless they matter."""
    op, pairs = vector.op, zip(vector.a, vector.b, strict=True)
    used = max((i + 1 for i, pair in enumerate(pairs) if any(pair)), default=1)
    count = -(-used // (op.scale_block or 1))
    short = replace(vector, a=vector.a[:used], b=vector.b[:used], selected=None)
    short = replace(short, scale_a=vector.scale_a[:count], scale_b=vector.scale_b[:count])
    return short if short.expected() == vector.d else vector
