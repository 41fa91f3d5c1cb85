"""Worked examples: the oracle's own trace of a dot product, drawn as aligned bits."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from html import escape
from itertools import groupby

import mmaspec
from mmaspec.explaining.binary_grid import BinaryGrid, drops_bits
from mmaspec.explaining.trace import Stage, StageName, Term
from mmaspec.explaining.trace_text import stage_title
from mmaspec.files.vectors import Vector
from mmaspec_cli.dot_input import DotText
from spec_pages import inputs, units, witnesses
from spec_pages.markup import grouped, value_html

_DRAWN = {
    *(StageName.ALIGN, StageName.ROUND_DOWN, StageName.ADD),
    *(StageName.NORMALISE, StageName.ROUND),
}


def _vector(
    arch: str, name: str, *, a: str, b: str, c: str, scale_a: str = "", scale_b: str = ""
) -> Vector:
    op = mmaspec.instruction(arch, name)
    x = DotText(a.split(), b.split(), c, scale_a.split(), scale_b.split()).bits(op)
    return Vector.computed(op, x.a, x.b, x.c, scale_a=x.scale_a, scale_b=x.scale_b)


def result(arch: str, name: str, **operands: str) -> str:
    """One dot product and its result. Operands are written as on the command line."""
    return witnesses.on_one("Example", [_vector(arch, name, **operands)])


def example(arch: str, name: str, **operands: str) -> str:
    """The same, and then stage by stage."""
    vector = _vector(arch, name, **operands)
    op, explained = vector.op, mmaspec.explain(vector)
    blocks = grouped(explained.stages, lambda stage: stage.block)
    last = (len(vector.selected or vector.a) - 1) // op.arithmetic.block_size
    if any(sum(stage.error for stage in blocks[block]) for block in blocks if block > last):
        raise ValueError(f"a block of padding changes this example of {name}: write its zeros out")
    rows = [_heading("inputs, as bit patterns", "stage"), *_inputs(vector)]
    rows += [row for block in range(last + 1) for row in _block(blocks[block], numbered=last > 0)]
    exact = f", where the exact sum is {inputs.exact(explained.exact)}"
    digits = re.findall(r'"bits">(.*?)</td>', "".join(rows))
    width = max((len(re.sub("<.*?>", "", row)) for row in digits), default=1)
    return (
        f"The instruction's types and parameters are: {units.in_full(op)}.\n\n"
        f"{witnesses.on_one('Example', [vector], exact)}\n\n"
        f'<figure class="worked" style="--digits: {width}"><table>{"".join(rows)}</table>'
        "<figcaption>The same example, stage by stage. Zero products are left out, and the bits "
        "that a stage drops are <del>marked</del>.</figcaption></figure>"
    )


def _inputs(given: Vector) -> Iterator[str]:
    op = given.op
    operands = {
        "a": (given.a, op.a_format),
        "b": (given.b, op.b_format),
        "c": ([given.c], op.c_format),
        "scale_a": (given.scale_a, op.scale_format),
        "scale_b": (given.scale_b, op.scale_format),
    }
    for name, (codes, format) in operands.items():
        if format:
            runs = [(format.hex(bits), len(list(run))) for bits, run in groupby(codes)]
            words = [f"{code}×{n}" if n > 3 else " ".join([code] * n) for code, n in runs]
            yield f'<tr><td>{name}</td><td colspan="2"><samp>{" ".join(words)}</samp></td></tr>'
    if given.selected:
        columns = ", ".join(map(str, given.selected))
        yield f'<tr><td>selected</td><td colspan="2">{columns}, which give p0, p1, …</td></tr>'


def _block(stages: Sequence[Stage], *, numbered: bool) -> Iterator[str]:
    drawn = [stage for stage in stages if stage.name in _DRAWN]
    exponents = [stage.exponent for stage in drawn if stage.exponent is not None]
    grid = BinaryGrid([term for one in drawn for term in one.terms], max(exponents, default=None))
    block = f"Block {stages[0].block}. " if numbered else ""
    yield _heading(f"{block}The binary point follows the bit worth 2^{grid.point}", "block")
    for stage in stages:
        terms = [term for term in stage.terms if term.before or term.sources or term.error]
        if terms or not stage.terms:
            yield _heading(stage_title(stage), "stage")
        for term in terms:
            yield from _drawn(stage, term, grid) if stage.name in _DRAWN else [_written(term)]


def _heading(text: str, style: str) -> str:
    return f'<tr class="{style}"><th colspan="3">{value_html(text)}</th></tr>'


def _written(term: Term) -> str:
    factors = " × ".join(inputs.factor(inputs.written(one)) for one in term.factors)
    text = " = ".join(filter(None, [factors, inputs.written(term.before)]))
    if term.exponent is not None:
        text += f", exponent {term.exponent}"
    if term.error:
        text += f" → {inputs.written(term.after)}"
    return f'<tr><td>{escape(term.label)}</td><td colspan="2">{value_html(text)}</td></tr>'


def _drawn(stage: Stage, term: Term, grid: BinaryGrid) -> Iterator[str]:
    """A term's bits. Where it is not simply cut short, a second row shows what it becomes."""
    changed = drops_bits(term) and stage.name is not StageName.ALIGN
    rows = [(term.label, term.before, term.before if changed else term.after)]
    for label, bits, value in rows + [("→", term.after, term.after)] * changed:
        assert isinstance(bits, Fraction), "a worked example is finite"
        shown = term.last_place if drops_bits(term) or stage.exponent is not None else None
        kept, _, dropped = grid.row(bits, shown).rstrip("]").partition("[")
        digits = kept + (f" <del>{dropped}</del>" if dropped else "")
        digits = digits.replace("1", "<b>1</b>").replace("-", "−")
        cells = f'<td class="bits">{digits}</td><td>{value_html(inputs.written(value))}</td>'
        yield f"<tr><td>{escape(label)}</td>{cells}</tr>"
