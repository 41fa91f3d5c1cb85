"""A guess at a unit's parameters, and the guesses next to it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from mmaspec.arithmetic import Rounding
from mmaspec.arithmetic.parameters import Role, parameters_of
from mmaspec.arithmetic.tailored_sum import TailoredSum
from mmaspec.units.custom import custom_unit, unit_parameters
from mmaspec.units.instruction import Instruction

SWITCHES = tuple(parameters_of(TailoredSum, Role.SWITCH))
_WIDEST = 8192
"""The limit of a custom unit's kept bits and floor."""


@dataclass(frozen=True)
class Guess:
    """The parameters of rule 1 or 14, with the floor as the lowest place that it keeps."""

    block_size: int
    fraction_bits: int
    lowest_place: int
    rounding: Rounding
    result_bits: int
    term_rounding: Rounding = Rounding.TOWARD_ZERO
    flush_operands: bool = False
    flush_c: bool = False
    flush_result: bool = False
    saturate: bool = False

    def unit(self, shape: Instruction) -> Instruction:
        """The unit, in the formats and the k of another."""
        values = asdict(self)
        floor = min(values.pop("lowest_place") + self.fraction_bits, _WIDEST)
        return changed(shape, **values, exponent_floor=floor)

    def switched(self, switches: dict[str, Any]) -> "Guess":
        """The same, with these switches on or off."""
        return replace(self, **switches)

    def nearby(self, shape: Instruction) -> Iterator["Guess"]:
        """Probes can miss a kept bit, but never imagine one: so these keep more, if anything."""
        yield from (replace(self, rounding=rounding) for rounding in Rounding)
        yield from (replace(self, block_size=size) for size in divisors(shape.k))
        for step in (1, 2, 4, 8, 16):
            deeper, lower = self.fraction_bits + step, self.lowest_place - step
            yield replace(self, fraction_bits=deeper)
            yield replace(self, lowest_place=lower)
            yield replace(self, fraction_bits=deeper, lowest_place=lower)
        yield replace(self, result_bits=min(self.result_bits + 1, shape.d_format.fraction_bits))

    def nearby_designs(self, shape: Instruction) -> Iterator["Guess"]:
        """Those, the guesses that differ in one of rule 14's options, and other floors."""
        yield from self.nearby(shape)
        yield from (self.switched({name: not getattr(self, name)}) for name in SWITCHES)
        yield from (replace(self, term_rounding=rounding) for rounding in Rounding)
        # A floor just below the least result seldom shows in short rows.
        least = shape.d_format.min_exponent - self.result_bits
        yield from (replace(self, lowest_place=least - depth) for depth in range(20))


def changed(unit: Instruction, **parameters: Any) -> Instruction:
    """The unit with other parameters. None stands for a default."""
    return custom_unit(**unit_parameters(unit) | parameters)


def divisors(k: int) -> list[int]:
    """The block sizes that an instruction can have, the largest first."""
    return [size for size in range(k, 0, -1) if k % size == 0]
