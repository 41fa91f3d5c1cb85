"""Characterising a unit that can only be called: a new GPU, or a simulation of a design."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from mmaspec.arithmetic import Operands
from mmaspec.arithmetic.agreement import same_value
from mmaspec.conformance import conformance_suite
from mmaspec.errors import InputError, InputTypeError
from mmaspec.files.units import save_unit
from mmaspec.files.vectors import Vector
from mmaspec.formats import Format
from mmaspec.identifying.probing.black_box import BlackBox, Rows
from mmaspec.identifying.probing.recovery import failing, is_near, recover
from mmaspec.search.sampling import KINDS, sample
from mmaspec.search.simplifying import used_positions
from mmaspec.units.custom import OPTIONS, custom_unit, unit_parameters
from mmaspec.units.defaults import OperandTypes, operand_types
from mmaspec.units.instruction import Instruction
from mmaspec.values.display import Readable

__all__ = ["Characterisation", "characterise"]

_SAMPLES = 400
"""How many seeded samples of each kind confirm a unit."""
_ATTEMPTS = 3
_MOST_FAILURES = 100
_PARAMETERS = ("block_size", "fraction_bits", "exponent_floor", "rounding", "result_bits")


@dataclass(frozen=True, repr=False)
class Characterisation(Readable):
    """What a unit's answers showed. Print it for a summary."""

    nearest: Instruction
    """The unit that explained the most answers, of those that were tried. Unless it is `near`,
    its parameters say nothing about the function."""
    checked: int
    """How many dot products the function computed."""
    mismatches: int
    """How many of those answers `nearest` does not give."""
    failures: tuple[Vector, ...]
    """Up to 100 of them, simplest first: vectors of `nearest` with the function's answer as `d`."""
    near: bool = True
    """Whether `nearest` gives the value of all but a few answers."""

    @property
    def unit(self) -> Instruction | None:
        """The unit of rule 1 or 14 that gives every answer, or None if none was found."""
        return None if self.mismatches else self.nearest

    def __str__(self) -> str:
        values = unit_parameters(self.nearest)
        options = [name for name, off in OPTIONS.items() if values.get(name, off) != off]
        parameters = ", ".join(f"{x} = {values[x]}".lower() for x in (*_PARAMETERS, *options))
        if not self.mismatches:
            rule = self.nearest.arithmetic.number
            return f"Rule {rule} gives all {self.checked:,} answers, with {parameters}."
        verdict = (
            "No rule 1 unit was found that fits, with or without rule 14's options. The nearest "
            f"fails {self.mismatches:,} of {self.checked:,} answers."
        )
        if not self.near:
            return f"{verdict} That is too many for its parameters to mean anything."
        lines = [f"{verdict} It has {parameters}."]
        first, format = self.failures[0], self.nearest.d_format
        if same_value(first.d, first.expected(), format):
            lines.append("Every failure is in the bits of a NaN or the sign of a zero.")
        return "\n".join([*lines, *map(_failure_line, self.failures[:3])])


def characterise(
    dot: Callable[..., Any],
    type: str | Format | OperandTypes,
    k: int,
    *,
    accumulator: str | Format | None = None,
    c_format: str | Format | None = None,
    bits: bool = False,
    batched: bool = True,
    name: str = "characterised",
    output: str | PathLike[str] | None = None,
    seed: int = 0,
) -> Characterisation:
    """Recover rule 1's parameters, up to equivalence, from a function that computes dot products.

    That includes any flushing, saturation or rounding of terms, which make it rule 14.

    `dot(a, b, c)` gets arrays of shapes (n, k), (n, k) and (n,) in the operands' own dtypes, as
    `op.dot` does, and returns n results. With `bits` they hold bit patterns. Without `batched` it
    gets one dot product at a time, as two lists and a number, and returns one number.

    D's format is `accumulator` (f32, or f64 for f64), as is C's unless `c_format` is given. The
    unit is confirmed on its conformance suite and on seeded samples. Only if it gives every
    answer is it written to `output`, as a custom unit's file.
    """
    if not callable(dot):
        raise InputTypeError(f"characterise takes a function dot(a, b, c), not {dot!r}")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"the seed is an integer from 0 up, not {seed!r}")
    types = operand_types(type)
    if types.scale:
        raise InputError(f"rule 1 has no scales, so {types} can't be characterised")
    formats: dict[str, Any] = {"a_format": types.a, "b_format": types.b, "c_format": c_format}
    shape = custom_unit(
        name=name, k=k, block_size=k, fraction_bits=24, d_format=accumulator, **formats
    )
    function = dot.dot if isinstance(dot, Instruction) else dot
    box = BlackBox(function, shape, bits=bits, batched=batched)
    result = _report(box, _confirmed(box, int(seed)))
    if output is not None and result.unit:
        save_unit(result.unit, output)
    return result


def _confirmed(box: BlackBox, seed: int) -> Instruction:
    """Recover a unit and test it. Rows that it fails go into the next attempt."""
    tried: list[Instruction] = []
    suspects = None
    for attempt in range(_ATTEMPTS):
        unit = recover(box, seed + attempt, suspects)
        if unit in tried:
            break
        tried.append(unit)
        fitted = not failing(box, unit).size
        if fitted or attempt == 0:
            vectors = conformance_suite(unit) if fitted else []
            suite = [unit.operands(one.a, one.b, one.c) for one in vectors]
            samples = [sample(unit, _SAMPLES, kind, seed + _ATTEMPTS + attempt) for kind in KINDS]
            box(Rows.joined([Rows.of(unit, suite), *samples]))
        wrong = failing(box, unit)
        if fitted and not wrong.size:
            return unit
        if wrong.size > _SAMPLES:  # That is no near miss.
            break
        suspects = box.log()[0].take(wrong)
    return min(tried, key=lambda unit: failing(box, unit).size)


def _report(box: BlackBox, unit: Instruction) -> Characterisation:
    (rows, answers), wrong = box.log(), failing(box, unit)
    failures: dict[Vector, None] = {}
    if wrong.size:
        rows, seen, format = rows.take(wrong), answers[wrong], unit.d_format
        only_in_bits = same_value(seen, rows.results(unit), format)
        special = seen & format.infinity == format.infinity
        products = np.count_nonzero(rows.a | rows.b, axis=1)
        for index in np.lexsort((products, special, only_in_bits)):
            row = _trimmed(Operands(*(bits[index].tolist() for bits in rows)))
            failures[Vector(unit, row.a, row.b, row.c, int(seen[index]))] = None
            if len(failures) == _MOST_FAILURES:
                break
    near = not wrong.size or is_near(box, unit)
    return Characterisation(unit, answers.size, wrong.size, tuple(failures), near)


def _failure_line(vector: Vector) -> str:
    record, expected = vector.to_record(), vector.op.d_format.hex(vector.expected())
    used = used_positions(vector.a, vector.b)
    terms = [f"p{i} = {record['a'][i]} × {record['b'][i]}" for i in used[:3]]
    terms += [f"{len(used) - 3} more"] * (len(used) > 3)
    return f"  {', '.join([*terms, 'c = ' + record['c']])} gives {record['d']}, not {expected}"


def _trimmed(row: Operands) -> Operands:
    """Without the +0 products at its end, which padding puts back."""
    length = max(used_positions(row.a, row.b), default=0) + 1
    return Operands(row.a[:length], row.b[:length], row.c)
