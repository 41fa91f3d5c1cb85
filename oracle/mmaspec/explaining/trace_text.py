"""A trace as text."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby

from mmaspec.arithmetic import Rounding
from mmaspec.explaining.binary_grid import BinaryGrid, drops_bits
from mmaspec.explaining.trace import Stage, StageName, Term
from mmaspec.formats import Format
from mmaspec.values.exact import Value, total, value_of
from mmaspec.values.text import short_value

_IN_BINARY = {
    *(StageName.ALIGN, StageName.ROUND_DOWN, StageName.ADD),
    *(StageName.NORMALISE, StageName.ROUND),
}
_DIRECTIONS = {
    Rounding.TOWARD_ZERO: "toward zero",
    Rounding.NEAREST_EVEN: "to nearest even",
    Rounding.NEAREST_AWAY: "to nearest, ties away from zero",
    Rounding.UP: "toward +inf",
    Rounding.DOWN: "toward -inf",
    Rounding.ODD: "to odd",
}
_TITLES: dict[str, str] = {
    StageName.FLUSH_INPUTS: "subnormal inputs become +0",
    StageName.WIDEN: "the operands become {format}, and take its exponents",
    StageName.MULTIPLY: "exact products, not normalised",
    StageName.SUM_GROUPS: "each group's exact sum",
    StageName.SCALE: "times the two scales, exactly",
    StageName.OVERFLOW: "a product beyond the result's range is infinite",
    StageName.SPECIAL: "an infinity or a NaN decides the result",
    StageName.DROP_C: "c lies too far below exponent {exponent} to count",
    StageName.ALIGN: "to exponent {exponent}, keeping {kept} bits below it, {direction}",
    StageName.ROUND_DOWN: "to exponent {exponent}, keeping {kept} bits below it, {direction}",
    StageName.ADD: "exactly",
    StageName.NORMALISE: "to a last place of 2^{last_place}, {direction}",
    StageName.ROUND: "to {format}, {direction}",
    StageName.FLUSH_RESULT: "a subnormal result becomes zero",
    StageName.ZERO_SIGN: "-0 becomes +0",
}


def _factor(value: Value) -> str:
    text = short_value(value)
    return f"({text})" if re.search(r"\d[-+*]", text) else text


def show_result(bits: int, format: Format) -> str:
    """A bit pattern and its value."""
    sign = "-" if bits and value_of(bits, format) == 0 and bits & format.sign_bit else ""
    return f"{format.hex(bits)} = {sign}{short_value(value_of(bits, format))}"


def stage_title(stage: Stage) -> str:
    """The stage's name, and what it does."""
    if stage.name not in _TITLES or stage.title:
        return f"{stage.name}: {stage.title}".removesuffix(": ")
    if stage.name is StageName.ALIGN and stage.exponent is None:
        return "align: keeping every bit"
    places = [term.last_place for term in stage.terms if term.last_place is not None]
    kept = dict.fromkeys(str((stage.exponent or 0) - place) for place in places)
    return f"{stage.name}: " + _TITLES[stage.name].format(
        format=stage.format,
        exponent=stage.exponent,
        kept=" and ".join(kept),
        last_place=min(places, default=0),
        direction=stage.rounding and _DIRECTIONS[stage.rounding],
    )


def trace_lines(stages: Sequence[Stage], block_size: int) -> Iterator[str]:
    """The blocks, stage by stage. Zero terms are left out, as are blocks that do nothing."""
    blocks = [list(block) for _, block in groupby(stages, lambda stage: stage.block)]
    for idle, group in groupby(blocks, _is_idle):
        run = list(group)
        if idle:
            yield f"{_heading(run[0][0].block, run[-1][0].block, block_size)}: nothing changes"
            continue
        for block in run:
            yield from _block_lines(block, block_size)


def _is_idle(block: Sequence[Stage]) -> bool:
    products = (term for stage in block if stage.name is StageName.MULTIPLY for term in stage.terms)
    changes = total(stage.error for stage in block) or any(
        stage.name is StageName.ZERO_SIGN for stage in block
    )
    return block[0].block > 0 and not changes and not any(term.after for term in products)


def _heading(first: int, last: int, size: int) -> str:
    start, end = first * size, (last + 1) * size - 1
    blocks = f"block {first}" if first == last else f"blocks {first} to {last}"
    return f"{blocks} (p{start})" if start == end else f"{blocks} (p{start} to p{end})"


def _block_lines(block: Sequence[Stage], block_size: int) -> Iterator[str]:
    drawn = [stage for stage in block if stage.name in _IN_BINARY]
    exponents = [stage.exponent for stage in drawn if stage.exponent is not None]
    terms = [term for stage in drawn for term in stage.terms]
    grid = BinaryGrid(terms, max(exponents, default=None))
    units = f", binary in units of 2^{grid.point}" if any(term.before for term in terms) else ""
    yield _heading(block[0].block, block[0].block, block_size) + units
    width = max((len(term.label) for stage in block for term in _shown(stage)), default=1)
    for stage in block:
        if stage.terms and not _shown(stage) and stage is not block[-1]:
            continue
        error = f"; error {short_value(stage.error)}" if any(t.error for t in stage.terms) else ""
        yield f"  {stage_title(stage)}{error}"
        rows = [row for term in _shown(stage) for row in _rows(stage, term, grid)]
        if stage.result is not None and stage.format:
            rows.append(("=", show_result(stage.result, stage.format)))
        yield from (f"    {label:<{width}}  {text}" for label, text in rows)


def _shown(stage: Stage) -> list[Term]:
    cancels = stage.name in (StageName.ADD, StageName.SUM_GROUPS, StageName.SCALE)
    return [
        term for term in stage.terms if term.before != 0 or term.error or (cancels and term.sources)
    ]


def _rows(stage: Stage, term: Term, grid: BinaryGrid) -> Iterator[tuple[str, str]]:
    before, after = term.before, term.after
    if stage.name in _IN_BINARY and isinstance(before, Fraction):
        yield term.label, grid.row(before, term.last_place)
        truncates = stage.name is StageName.ALIGN
        if drops_bits(term) and not truncates and isinstance(after, Fraction):
            yield "→", grid.row(after, term.last_place)
        return
    factors = " × ".join(map(_factor, term.factors))
    text = f"{factors} = {short_value(before)}" if factors else short_value(before)
    if term.exponent is not None and isinstance(before, Fraction):
        text += f", exponent {term.exponent}"
    yield term.label, text + (f" → {short_value(after)}" if term.error else "")
