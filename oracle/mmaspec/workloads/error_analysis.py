"""`accuracy`: a product's error across architectures and types."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.errors import InputError
from mmaspec.formats import F16, INTEGER_FORMATS, format_named
from mmaspec.matmul.options import positive_integer
from mmaspec.matmul.order import Order
from mmaspec.matmul.product import one_order
from mmaspec.matmul.quantisation import Values, real_values
from mmaspec.matmul.route import order_of_options, route_of
from mmaspec.units.catalog import ArchLike, architecture, as_unit, established_names, several
from mmaspec.units.defaults import OperandTypes, choose_instruction, operand_types, types_of
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array
from mmaspec.values.display import Readable, table
from mmaspec.values.dtypes import format_of
from mmaspec.workloads.distributions import draw_matrices, seeded
from mmaspec.workloads.error_plot import check_plot, plot_errors
from mmaspec.workloads.exact_matrix import ExactMatrix
from mmaspec.workloads.measurement import AccuracyRow, Errors, Reference, flushing_warnings, measure
from mmaspec.workloads.operand_rounding import Operand, for_scheme, round_operand, rounding_warnings
from mmaspec.workloads.shapes import Shape, check_elements, read_shape
from mmaspec.workloads.sparse_products import check_pattern, pruned

__all__ = ["Accuracy", "AccuracyRow", "Errors", "accuracy"]

DEFAULT_SHAPE = (32, 32, 4096)
DEFAULT_SAMPLE = 256
MOST_MEASURED = 1 << 24
_SHORTEST_SWEPT = 32
_NEARLY = 0.1
_FIGURES = "total", "input", "accumulation", "bias", "accum.bias", "accum.worst", "bound"
_HEADINGS = "arch", "K", *_FIGURES, "type", "instruction"


@dataclass(frozen=True, repr=False)
class Accuracy(Readable):
    """What `accuracy` measured."""

    shape: Shape
    """M, N and K."""
    measured: tuple[int, int]
    """How many of the product's rows and columns the figures cover."""
    rows: tuple[AccuracyRow, ...]
    """One for each instruction, at the full K; with `sweep`, at shorter ones too."""
    skipped: tuple[str, ...]
    """Why an architecture, type or instruction that was asked for by name lacks a row."""

    def __str__(self) -> str:
        return "\n".join([self.table(), *self.notes()])

    def table(self) -> str:
        """The rows, under their headings.

        :meta private:
        """
        return table(_HEADINGS, map(_cells, self.rows))

    def notes(self) -> Iterator[str]:
        """What a reader of the table should know.

        :meta private:
        """
        if self.measured != self.shape[:2]:
            rows, columns = self.measured
            yield (
                f"measured {rows} rows and {columns} columns, chosen at random. The figures and "
                "the bound cover those alone, and not every result: see --sample"
            )
        for reason in self.skipped:
            yield f"skipped: {reason}"
        integers = [row for row in self.rows if row.type.split()[0] in INTEGER_FORMATS]
        if integers and not any(row.accumulation.worst for row in integers):
            yield (
                "integer sums are exact unless they wrap or saturate, "
                "and none changed a result here"
            )
        affected: dict[tuple[str, str], dict[str, None]] = {}
        for row in self.rows:
            for warning in row.warnings if row.k == self.shape[2] else ():
                affected.setdefault((row.type, warning), {})[row.arch] = None
        for (type, warning), archs in affected.items():
            yield f"warning: {type} on {', '.join(archs)}: {warning}"


def _cells(row: AccuracyRow) -> list[object]:
    sizes = (f"{part.rms:.2e}" for part in (row.total, row.input, row.accumulation))
    biases = (f"{part.bias:+.2e}" for part in (row.total, row.accumulation))
    worst, bound = row.accumulation.worst, "none" if row.bound is None else f"{row.bound:.2e}"
    return [row.arch, row.k, *sizes, *biases, f"{worst:.2e}", bound, row.type, row.instruction]


def accuracy(
    A: Any = None,
    B: Any = None,
    C: Any = None,
    *,
    arch: ArchLike | Iterable[ArchLike] | None = None,
    type: str | Iterable[str] | None = None,
    instruction: str | Iterable[str] | None = None,
    accumulator: str | None = None,
    output_type: str | None = None,
    sparse: bool = False,
    order: Order | str | None = None,
    split_k: int = 1,
    promote_every: int | None = None,
    distribution: str | None = None,
    shape: str | Sequence[int] | None = None,
    seed: int = 0,
    sample: int = DEFAULT_SAMPLE,
    sweep: bool = False,
    plot: str | PathLike[str] | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Accuracy:
    """Measure the error of A·B + C against the exact product, for each architecture and type.

    :param A: Real values, (M, K). Without A and B, both are drawn from the distribution.
    :param B: Real values, (K, N).
    :param C: Real values that broadcast to (M, N), which are added. Default: 0. It is not a
        kernel's result: `mmaspec.testing` checks one of those.
    :param arch: One or several. Default: all that have the type, but for assumed ones.
    :param type: One or several, which A and B are rounded or quantised to. Default: their dtypes,
        if those are floats narrower than f32; else f16.
    :param instruction: One or several, in place of the default ones.
    :param accumulator: As for `gemm`, and so are `order`, `split_k` and `promote_every`.
    :param output_type: The result is rounded to it, which counts as accumulation error.
    :param sparse: Use sparse instructions. A must have their pattern; one that is drawn is pruned.
    :param distribution: "normal:MEAN,DEVIATION", "uniform:LOW,HIGH" or
        "lognormal:MEAN,DEVIATION". The numbers default to 0 and 1, and the whole to "normal".
    :param shape: The distribution's M, N and K. Default: (32, 32, 4096).
    :param seed: For the distribution and the sample.
    :param sample: Measure at most this many rows and this many columns, chosen at random. The
        bound then covers those alone.
    :param sweep: Also measure the first 32, 64, 128 ... elements of K.
    :param plot: Write error against K to this .png, .svg or .pdf file.
    :param progress: Called now and then with the work done and its total.
    """
    if plot is not None:
        check_plot(plot)
    generator, limit = seeded(seed), positive_integer("sample", sample)
    slices = positive_integer("split_k", split_k)
    order = one_order(order, order_of_options(split_k=slices, promote_every=promote_every))
    own = operand_types(order.operands[:4]) if order.operands else _own_types(A, B)
    ops, skipped = _instructions(arch, type, instruction, accumulator, own, sparse)
    sizes = None
    if A is None and B is None and C is None:
        sizes = DEFAULT_SHAPE if shape is None else read_shape(shape)
        drawn = min(sizes[0], limit), min(sizes[1], limit), sizes[2]
        A, B = draw_matrices("normal" if distribution is None else distribution, drawn, generator)
    elif A is None or B is None or distribution is not None or shape is not None:
        raise InputError("give both A and B, or else a distribution and a shape")
    a, b, c = _matrices(A, B, C, integers=all(op.arithmetic.integer for op in ops))
    length = a.shape[1]

    lengths = _swept(length) if sweep or plot is not None else [length]
    chosen = [_choose(len(side), limit, generator) for side in (a, b)]
    check_elements(len(chosen[0]) * len(chosen[1]), MOST_MEASURED, "the sample of results")
    studies = {
        sparsity: _Study(_with_pattern(a, sparsity, drawn=sizes is not None), b, c, *chosen)
        for sparsity in dict.fromkeys(op.sparsity for op in ops)
    }
    sizes, measured = sizes or (len(a), len(b), length), (len(chosen[0]), len(chosen[1]))
    points: list[AccuracyRow] = []
    for op, part in product(ops, lengths):
        point = studies[op.sparsity].measure(op, part, order, output_type)
        points.append(replace(point, sampled=measured != sizes[:2]))
        if progress:
            progress(sum(point.k for point in points), len(ops) * sum(lengths))
    if plot is not None:
        plot_errors(points, plot)
    rows = tuple(point for point in points if sweep or point.k == length)
    return Accuracy(sizes, measured, rows, tuple(skipped))


class _Study:
    """A, Bᵀ and C, with what several measurements share. Warnings cover all of A and B."""

    def __init__(
        self, a: Values, b: Values, c: Values, rows: NDArray[Any], columns: NDArray[Any]
    ) -> None:
        self.a, self.b, self.rows, self.columns = a, b, rows, columns
        self.c = c[np.ix_(rows, columns)]
        self._references: dict[int, Reference] = {}
        self._rounded: dict[OperandTypes, tuple[Operand, Operand, list[str]]] = {}

    def measure(
        self, op: Instruction, length: int, order: Order, output_type: str | None
    ) -> AccuracyRow:
        route_of(order, op, length)  # An order that does not fit is the first thing to report.
        a, b, warnings = self._operands(op, order.operands)
        parts = a.part(self.rows, length), b.part(self.columns, length)
        point = measure(op, *parts, self.c, self._reference(length), order, output_type)
        if length < self.a.shape[1]:
            return point
        warnings = [*warnings, *flushing_warnings(op, a, b), *point.warnings]
        return replace(point, warnings=(*warnings, *self._mistaken_c))

    @cached_property
    def _mistaken_c(self) -> list[str]:
        with np.errstate(all="ignore"):
            gaps = self.a[self.rows] @ self.b[self.columns].T - self.c
            near = np.abs(gaps).sum() < _NEARLY * np.abs(self.c).sum()
        text = (
            "C is nearly A·B, and was added to it. If it is a kernel's result D, this does not "
            "check it: see identify, or mmaspec.testing"
        )
        return [text] if near and self.c.size > 1 else []

    def _reference(self, length: int) -> Reference:
        if length not in self._references:
            a, b = self.a[self.rows, :length], self.b[self.columns, :length]
            self._references[length] = Reference(
                ExactMatrix.product(a, b.T) + ExactMatrix.of(self.c)
            )
        return self._references[length]

    def _operands(self, op: Instruction, scheme: str | None) -> tuple[Operand, Operand, list[str]]:
        if (types := types_of(op)) not in self._rounded:
            a, b = (
                for_scheme(x, scheme, op) if scheme else round_operand(x, format, op)
                for x, format in ((self.a, types.a), (self.b, types.b))
            )
            warnings = [*rounding_warnings("A", self.a, a), *rounding_warnings("B", self.b, b)]
            self._rounded[types] = a, b, warnings
        return self._rounded[types]


def _with_pattern(a: Values, sparsity: Sparsity | None, *, drawn: bool) -> Values:
    if sparsity and not drawn:
        check_pattern(a, sparsity)
    return pruned(a, sparsity) if sparsity and drawn else a


def _swept(length: int) -> list[int]:
    powers = (_SHORTEST_SWEPT << step for step in range(length.bit_length()))
    return [*(power for power in powers if power < length), length]


def _choose(count: int, limit: int, generator: np.random.Generator) -> NDArray[Any]:
    return np.arange(count) if count <= limit else generator.choice(count, limit, replace=False)


def _matrices(A: Any, B: Any, C: Any, *, integers: bool) -> tuple[Values, Values, Values]:
    """A, Bᵀ and C. Unsigned arrays are values only where every instruction takes integers."""
    if integers:
        A, B, C = map(_signed, (A, B, C), "ABC")
    a, b = real_values(A, "A"), real_values(B, "B", k_axis=-2)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != len(b) or not (a.size and b.size):
        raise InputError(
            f"A is (M, K) and B is (K, N), none of them 0, not {a.shape} and {b.shape}"
        )
    given, shape = real_values(0.0 if C is None else C, "C"), (len(a), b.shape[1])
    try:
        c = np.broadcast_to(given, shape)
    except ValueError:
        raise InputError(f"C must broadcast to {shape}, and has shape {given.shape}") from None
    for name, values in ("A", a), ("B", b), ("C", np.atleast_2d(given)):
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"{name}[{row}, {column}] = {values[row, column]}, so there is no exact product"
            )
    return a, b.T, c


def _signed(matrix: Any, name: str) -> Any:
    unsigned = matrix is not None and (array := as_array(matrix, name)).dtype.kind == "u"
    return array.astype(np.float64) if unsigned else matrix


def _own_types(A: Any, B: Any) -> OperandTypes:
    if A is not None and B is not None:
        a, b = format_of(as_array(A, "A").dtype), format_of(as_array(B, "B").dtype)
        if a and b and max(a.width, b.width) <= F16.width:
            return OperandTypes(a, b)
    return OperandTypes(F16, F16)


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _instructions(
    arch: Any, type: Any, instruction: Any, accumulator: str | None, own: OperandTypes, sparse: bool
) -> tuple[list[Instruction], list[str]]:
    """The instruction for each combination, and the reasons why others have none."""
    named: list[Any] = [] if arch is None else several(arch)
    archs = [as_unit(x) or architecture(x).name for x in named or established_names()]
    types: list[OperandTypes | None] = [operand_types(name) for name in _several(type)]
    wanted = None if accumulator is None else format_named(accumulator)
    ops, skipped = [], []
    for kind, name in product(types or [None], _several(instruction) or [None]):
        reasons = []
        for one in archs:
            chosen = own if kind is None and name is None and isinstance(one, str) else kind
            try:
                op = choose_instruction(one, name, chosen, accumulator=wanted, sparse=sparse)
                if not op.arithmetic.multiplies:
                    raise InputError(f"{op.name} counts the bits that differ, and gives no product")
                ops.append(op)
            except InputError as absent:
                reasons.append(str(absent))
        if named or len(reasons) == len(archs):
            skipped += reasons
    if not ops:
        raise InputError("\n".join(dict.fromkeys(skipped)))
    return list(dict.fromkeys(ops)), list(dict.fromkeys(skipped))
