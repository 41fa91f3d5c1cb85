"""`find_order`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

from mmaspec.arithmetic import Arithmetic
from mmaspec.errors import InputError, InputTypeError
from mmaspec.files.matrices import Matrix
from mmaspec.formats import BF16, F32, TF32, Format, format_named
from mmaspec.identifying.orders.calling import dump_of_calls
from mmaspec.identifying.orders.dump import Dump
from mmaspec.identifying.orders.fits import Fits
from mmaspec.identifying.orders.search import Unit, search
from mmaspec.matmul.options import positive_integer
from mmaspec.matmul.product import result_format
from mmaspec.units.catalog import ArchLike, established_names, representatives, several
from mmaspec.units.defaults import OperandTypes, operand_types
from mmaspec.units.instruction import Instruction
from mmaspec.values.arrays import as_array

_LONGEST = 1 << 16
_WORK, _FEWEST, _MOST = 1 << 35, 8, 1000
"""By default so many multiply-adds go into confirming fits, within these limits on their number."""


def find_order(
    A: Any,
    B: Any = None,
    D: Any = None,
    *,
    C: Any = None,
    type: str | Format | OperandTypes | None = None,
    arch: ArchLike | Iterable[ArchLike] | None = None,
    accumulator: str | Format | None = None,
    output_type: str | Format | None = None,
    alpha: float = 1,
    beta: float = 1,
    bias: Any = None,
    scale_a: Any = None,
    scale_b: Any = None,
    promote_scale_a: Any = None,
    promote_scale_b: Any = None,
    shape: Sequence[int] | None = None,
    device: Any = None,
    seed: int = 0,
    limit: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Fits:
    """The architectures and orders in which `gemm` gives every element of D, or [] if none does.

    Give a dump, as `find_order(A, B, D)`. Or give a function of A and B, with two examples whose
    shapes, dtypes, strides and device it needs, as `find_order(torch.matmul, A, B)`, or with
    `shape` and `type`. It is then called on inputs that show its order.

    :param B: (..., K, N), or (..., N, K). A square one is tried both ways.
    :param C: As for `gemm`, like `alpha`, `beta`, `bias` and the scales.
    :param type: The type of A and B. Default: their dtypes. f32 includes tf32 and split operands.
    :param arch: One or several architectures or custom units. Default: all that are not assumed.
    :param accumulator: Default: any.
    :param output_type: What the kernel rounded to. Default: D's dtype, or any that holds D.
    :param shape: (M, N, K), for a function.
    :param device: With `shape`: the function takes torch tensors on this device, and not arrays.
    :param seed: Chooses a function's inputs.
    :param limit: Stop once so many orders and arithmetics are confirmed. Default: from 8 for a
        large dump to 1,000 for a small one.
    :param progress: Called now and then with the steps done, and one more.
    """
    others = {"C": C, "bias": bias, "scale_a": scale_a, "scale_b": scale_b}
    others |= {"promote_scale_a": promote_scale_a, "promote_scale_b": promote_scale_b}
    if callable(A):
        if any(value is not None for value in others.values()):
            raise InputError(
                "a function is called with A and B alone: leave out C, bias and scales"
            )
        A, B, D = dump_of_calls(A, B, D, type, shape, device, seed)
    elif B is None or D is None or shape is not None or device is not None:
        raise InputError("find_order takes A, B and D; or a function, with A and B or with a shape")
    options = {"type": type, "arch": arch, "accumulator": accumulator, "output_type": output_type}
    dumps, units = readings({"A": A, "B": B, "D": D} | others, **options, alpha=alpha, beta=beta)
    if limit is None:
        limit = max(_FEWEST, min(_MOST, _WORK // (dumps[0].bits["D"].size * dumps[0].length)))
    limit, steps = positive_integer("limit", limit), 0

    def tick() -> None:
        nonlocal steps
        steps += 1
        if progress:
            progress(steps, steps + 1)

    for dump in dumps:
        if fits := search(dump, units, limit, tick):
            return fits
    return Fits()


def readings(
    operands: Mapping[str, Any],
    *,
    type: Any,
    arch: Any,
    accumulator: Any,
    output_type: Any,
    alpha: float,
    beta: float,
) -> tuple[list[Dump], list[Unit]]:
    """The ways to read `find_order`'s operands, and the units that take them."""
    given, scalars = _matrices(operands), _scalars(alpha=alpha, beta=beta)
    if beta == 0 or "C" not in given:
        given.pop("C", None)
        scalars.pop("beta", None)
    units = _units(_types(type, given), arch, accumulator)
    output = None if output_type is None else result_format(units[0][0], None, output_type)
    if (length := math.prod(given["A"].shape[-1:])) > _LONGEST:
        raise InputError(f"orders are searched up to K = {_LONGEST:,}, and not for {length:,}")
    return list(Dump.readings(given, units[0][0], scalars, output)), units


def _matrices(operands: Mapping[str, Any]) -> dict[str, Matrix]:
    given = {
        name: x
        if isinstance(x, Matrix)
        else Matrix(name, "", as_array(x, name, -1 - (name == "B")))
        for name, x in operands.items()
        if x is not None
    }
    for stem in ("scale", "promote_scale"):
        shapes = [given[name].shape for name in (f"{stem}_a", f"{stem}_b") if name in given]
        if shapes and (len(shapes) < 2 or min(map(len, shapes)) < 2):
            raise InputError(f"{stem}_a and {stem}_b go together, and each is a matrix")
    return given


def _scalars(**scalars: Any) -> dict[str, float]:
    for name, value in scalars.items():
        array = as_array(value, name)
        if not (isinstance(value, Real) or (array.ndim == 0 and "float" in array.dtype.name)):
            raise InputTypeError(f"{name} must be one number, not {value!r}")
    return {name: float(value) for name, value in scalars.items() if value != 1}


def _types(type: str | Format | OperandTypes | None, given: Mapping[str, Matrix]) -> OperandTypes:
    a, b = given["A"].operand_type, given["B"].operand_type
    if type is not None:
        types = operand_types(type)
        if types.either_fp8 and a and b and a.width == b.width == 8 and not a.integer:
            types = replace(types, a=a, b=b)  # "fp8" leaves the vendor to the dtypes.
    elif a and b:
        types = OperandTypes(a, b)
    else:
        raise InputError("text and bit patterns don't say what type A and B have: give the type")
    if types.a.integer:
        raise InputError(
            f"{types} sums exactly, in any order: use identify. For bit patterns, give their type"
        )
    if bool(types.scale) != ("scale_a" in given):
        raise InputError(
            "scale_a and scale_b go with a scaled type, such as mxfp8 or nvfp4. "
            "f32 scales are promote_scale_a and promote_scale_b"
        )
    return types


def _units(types: OperandTypes, arch: Any, accumulator: str | Format | None) -> list[Unit]:
    """The instructions that take the types, by arithmetic. f32 may also be rounded or split."""
    wanted = None if accumulator is None else format_named(accumulator)
    kinds = [replace(types, either_fp8=False)]
    if types.a == types.b and types.a in (F32, TF32):
        formats = (TF32, F32, BF16) if types.a == F32 else (TF32,)
        kinds = [replace(types, a=format, b=format) for format in formats]
    known = established_names()
    names = known if arch is None else several(arch)
    ops = [op for x in names for op in (_named(str(x)) if x in known else _dense(x))]
    units: dict[Arithmetic, list[Instruction]] = {}
    for kind in kinds:
        fitting = [op for op in ops if kind.fit(op) and wanted in (None, op.d_format)]
        for op in sorted(fitting, key=lambda op: -op.d_format.width):
            units.setdefault(op.arithmetic, []).append(op)
    if not units or (types.a == F32 and next(iter(units)).a_format == BF16):
        where = f" of {names[0]}" if len(names) == 1 else ""
        raise InputError(f"no instruction{where} takes {types}" + f" to {wanted}" * bool(wanted))
    return list(units.values())


def _dense(arch: ArchLike) -> list[Instruction]:
    """Those that can be chained, in the order in which a kernel would choose them."""
    ops = [op for op in representatives(arch) if not op.sparsity and op.c_format == op.d_format]
    ranks = {"wgmma": -1, "tcgen05.mma": -1, "wmma": 1}
    return sorted(ops, key=lambda op: (ranks.get(op.family, 0), -op.k))


_named = cache(_dense)
