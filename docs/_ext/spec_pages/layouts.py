"""Drawings of where operands lie, from the functions that the GPU checks pack them with."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product

from mmaspec.units.catalog import representatives
from mmaspec_gpu.layouts import registers, shared_memory, tensor_memory
from spec_pages.markup import table

CELL_WIDTH, CELL_HEIGHT, MARGIN = 20, 18, 18

Cells = Mapping[tuple[int, int], tuple[object, int]]
"""The label and the number of the colour at each (row, column)."""


def _grid(cells: Cells, caption: str, *, cell_width: int = CELL_WIDTH) -> str:
    rows, columns = (max(indices) + 1 for indices in zip(*cells, strict=True))
    if len(cells) != rows * columns:
        raise ValueError(f"{caption}: the layout leaves a gap")

    def text(row: int, column: int, label: object, style: str = "") -> str:
        x = MARGIN + (column + 0.5) * cell_width if column >= 0 else MARGIN / 2
        return f'<text x="{x:g}" y="{(row + 1.5) * CELL_HEIGHT:g}"{style}>{label}</text>'

    parts = [text(row, -1, row, ' class="axis"') for row in range(rows)]
    parts += [text(-1, column, column, ' class="axis"') for column in range(columns)]
    for (row, column), (label, colour) in cells.items():
        place = f'x="{MARGIN + column * cell_width}" y="{(row + 1) * CELL_HEIGHT}"'
        size = f'width="{cell_width - 1}" height="{CELL_HEIGHT - 1}"'
        parts += [f'<rect {place} {size} class="hue{colour % 8}"/>', text(row, column, label)]
    width, height = MARGIN + columns * cell_width, (rows + 1) * CELL_HEIGHT
    svg = f'<svg width="{width}" viewBox="0 0 {width} {height}" role="img" aria-label="{caption}">'
    return f"<figure>{svg}{''.join(parts)}</svg><figcaption>{caption}</figcaption></figure>"


def _side_by_side(*figures: str) -> str:
    return f'<div class="layouts">{"".join(figures)}</div>'


def _fragment(
    place: Callable[[int, int], tuple[int, ...]], lanes: int, values: int, per_register: int
) -> Cells:
    """Block 0 of a fragment: each element has its lane's number and its register's colour."""
    cells = {}
    for lane, value in product(range(lanes), range(values)):
        *block, row, column = place(lane, value)
        if not any(block):
            cells[row, column] = lane, value // per_register
    return cells


def register_colours() -> str:
    """The key to the colours."""
    swatches = "".join(f'<i class="hue{number}">{number}</i>' for number in range(8))
    return f'<p class="swatches">Register {swatches}</p>'


def mma_sync() -> str:
    """A, B and the accumulator of m16n8k16, with 16-bit operands."""
    a = _fragment(lambda lane, value: registers.mma_a(lane, value, 2), registers.WARP, 8, 2)
    b = _fragment(lambda lane, value: registers.mma_b(lane, value, 2)[::-1], registers.WARP, 4, 2)
    d = _fragment(registers.accumulator, registers.WARP, 4, 1)
    return _side_by_side(
        _grid(a, "A: m down, k across"), _grid(b, "B: k down"), _grid(d, "f32 C and D")
    )


def sparse_indices() -> str:
    """Which lane holds each index of a row of A."""
    wide, narrow = (
        _fragment(partial(registers.sparse_index, narrow=narrow), registers.WARP, 16, 16)
        for narrow in (False, True)
    )
    wide = {(row, position): cell for (row, position), cell in wide.items() if position < 16}
    return _side_by_side(_grid(wide, "16 and 32 bits"), _grid(narrow, "8 bits or fewer"))


def quad_pairs() -> str:
    """The first of the four tiles of f16 m8n8k4."""
    a = _fragment(registers.quad_pair_operand, registers.WARP, 4, 2)
    half = _fragment(registers.quad_pair_operand, registers.WARP, 8, 2)
    single = _fragment(registers.quad_pair_accumulator, registers.WARP, 8, 1)
    return _side_by_side(_grid(a, "A"), _grid(half, "f16 C and D"), _grid(single, "f32 C and D"))


def mfma() -> str:
    """A and the accumulator of a 16×16×16 v_mfma, with 16-bit operands."""
    lanes = registers.WAVEFRONT
    a = _fragment(lambda lane, value: registers.mfma_operand(lane, value, 16, 1, 4), lanes, 4, 2)
    d = _fragment(lambda lane, value: registers.mfma_accumulator(lane, value, 16), lanes, 4, 1)
    return _side_by_side(_grid(a, "A, or B transposed: k across"), _grid(d, "C and D"))


def rdna() -> str:
    """A and an f32 accumulator of v_wmma, on RDNA3 and on RDNA4."""
    lanes = registers.WAVE32
    fragments = {
        "RDNA3: A, or B transposed": _fragment(registers.rdna3_operand, lanes // 2, 16, 2),
        "RDNA3: C and D": _fragment(registers.rdna3_accumulator, lanes, 8, 1),
        "RDNA4: A, or B transposed": _fragment(
            partial(registers.rdna4_operand, run=4), lanes, 8, 2
        ),
        "RDNA4: C and D": _fragment(registers.rdna4_accumulator, lanes, 8, 1),
    }
    return _side_by_side(*(_grid(cells, caption) for caption, cells in fragments.items()))


def swizzles() -> str:
    """A tile of 8 rows of 128 bytes, as it lies in memory in each mode."""
    rows, chunk = 8, shared_memory.CHUNK
    figures = []
    for mode, width in shared_memory.MODES.items():
        cells = {}
        for row, index in product(range(rows), range(128 // chunk)):
            address = shared_memory.tile_offset(row, index * chunk, rows, width)
            cells[address // 128, address % 128 // chunk] = f"{row}:{index}", index
        figures.append(_grid(cells, f"Swizzle: {mode}", cell_width=34))
    return _side_by_side(*figures)


def narrow_packing() -> str:
    """Where some elements of a row start, in shared memory."""
    rows, positions = [], (0, 1, 15, 16)
    for kinds, bits, slot in (("f8f6f4", 8, 8), ("f8f6f4", 6, 8), ("f8f6f4", 4, 8), ("mxf4", 4, 4)):
        starts = [shared_memory.element_bit(k, bits, slot) for k in positions]
        rows.append([f"`{kinds}`", bits, *starts])
    return table(["Kind", "Width", *(f"Element {k}" for k in positions)], rows)


def tensor_memory_quarters(n: int) -> str:
    """Which part of D each quarter of the lanes holds, for each m of each one-CTA variant."""
    forms = [op.form for op in representatives() if op.family == "tcgen05.mma"]
    cases = {
        (form.variant, m) for form in forms if form.variant in ("", "ws") for m, _ in form.shapes
    }
    size = tensor_memory.QUARTER
    header = [f"Lanes {start}–{start + size - 1}" for start in range(0, tensor_memory.LANES, size)]
    rows = [
        [
            f"{f'`.{variant}`, ' if variant else ''}*m*&nbsp;=&nbsp;{m}",
            *_quarters(m, n, bool(variant)),
        ]
        for variant, m in sorted(cases)
    ]
    return table(["Form", *header], rows)


def _quarters(m: int, n: int, weight_stationary: bool) -> Iterator[str]:
    held: dict[int, list[tuple[int, int]]] = {}
    for row, column in product(range(m), range(n)):
        lane, _ = tensor_memory.accumulator_cell(row, column, m, n, weight_stationary)
        held.setdefault(lane // tensor_memory.QUARTER, []).append((row, column))
    for _, elements in sorted(held.items()):
        (top, left), (bottom, right) = min(elements), max(elements)
        yield f"rows {top}–{bottom}<br><small>columns {left}–{right}</small>"
