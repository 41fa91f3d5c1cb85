"""What `mmaspec identify` does with a kernel's matrices that no plain chain gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmaspec.errors import MmaspecError
from mmaspec.files.atomic import atomic_write
from mmaspec.files.matrices import Matrix
from mmaspec.files.tables import Table
from mmaspec.formats import F32, F64
from mmaspec.identifying.identification import Identification
from mmaspec.identifying.orders.dump import transposes, with_b_transposed
from mmaspec.identifying.orders.finding import find_order, readings
from mmaspec.identifying.orders.fits import Fits
from mmaspec.identifying.orders.judging import judged
from mmaspec.units.catalog import established_names
from mmaspec.units.defaults import OperandTypes, operand_types
from mmaspec.units.describe import unit_name
from mmaspec.units.instruction import Instruction
from mmaspec_cli import matrix_input
from mmaspec_cli.output import note, print_json, progress


@dataclass(frozen=True)
class KernelDump:
    """Matrices and options, under the names of `find_order`'s arguments."""

    operands: Mapping[str, Any]
    options: Mapping[str, Any]
    stored_flipped: bool
    """Whether the file's B is the transpose of the one here."""

    @property
    def beyond_one_chain(self) -> bool:
        """Whether it has operands that no instruction takes."""
        return bool({"bias", "promote_scale_a"} & self.operands.keys())

    def can_search(self, units: Sequence[Instruction]) -> bool:
        """Whether orders can be searched for it, on each custom unit too."""
        try:
            for arch in (established_names(), *units):
                readings(self.operands, arch=arch, **self.options)
        except MmaspecError:
            return False
        return True

    def report(
        self,
        plain: Identification | None,
        units: Sequence[Instruction],
        arch: str | None,
        output: Path | None,
        seed: int,
        json: bool,
    ) -> int:
        """Search, print what fits or else the verdict, and give the exit status."""
        archs: list[Any] = [*units, *established_names()]
        with progress("Searching orders") as report:
            fits = find_order(**self.operands, **self.options, arch=archs, progress=report)
        say = note if json else print
        if json:
            self._print_records(plain, fits)
        if plain and not fits:
            say(str(plain).splitlines()[0] if json else str(plain))
        say(str(fits).splitlines()[0] if json else str(fits))
        if not fits:
            say(self._verdict(arch, archs))
        if inputs := fits.separating(seed=seed):
            A, B = (x.astype(np.float32) if x.itemsize < 4 else x for x in inputs)
            if output:
                with atomic_write(output) as file:
                    np.savez(file, A=A, B=B.T if self.stored_flipped else B)
                note(f"wrote {output}: run the kernel on its A and B, and identify that dump")
            else:
                note("--output FILE.npz writes an A and a B that tell these apart")
        elif output:
            note(f"no separating inputs, so {output} is not written")
        return 0 if fits else 1

    def _verdict(self, arch: str | None, archs: Sequence[Any]) -> str:
        try:
            dumps, units = readings(self.operands, arch=arch or archs, **self.options)
            op, dump, verdict = judged(dumps, [op for unit in units for op in unit])
        except MmaspecError as error:
            return f"There is no verdict from the error bound: {error}"
        chosen = "" if arch else ", whose bound is the loosest (--arch names another)"
        return f"On {unit_name(op)}{chosen}{', with B as (N, K)' * dump.transposed}:\n{verdict}"

    def _print_records(self, plain: Identification | None, fits: Fits) -> None:
        """A line for each instruction, as for a plain chain. Those that fit gain their orders."""
        size = int(np.prod(self.operands["D"].shape))
        counts = {one.op: one.mismatches for one in plain.candidates} if plain else {}
        orders: dict[Instruction, list[dict[str, Any]]] = {}
        for fit in fits:
            flipped = fit.transposed != self.stored_flipped
            record = {"order": str(fit.order), "output_type": fit.output_type}
            orders.setdefault(fit.op, []).append(record | {"transposed": flipped})
        for op in dict.fromkeys([*counts, *orders]):
            line = {"arch": op.arch, "instruction": op.name, "mismatches": counts.get(op, size)}
            print_json(line | {"results": size} | ({"orders": orders[op]} if op in orders else {}))


def kernel_dump(
    dump: Mapping[str, Matrix], type: str | None, **options: Any
) -> tuple[Mapping[str, Matrix], KernelDump | None]:
    """The dump with B as (K, N); and the same for `find_order`, unless it is of dot products."""
    given = {name.upper() if len(name) == 1 else name: x for name, x in dump.items()}
    a, b, d = (given[name].shape for name in "ABD")
    flips = transposes(given)
    if not flips or (flips == [True] and a == b and np.prod(d) == np.prod(a[:-1])):
        return dump, None
    if flips == [True]:
        note(f"{given['B'].source}: B has shape {b}, and is taken for (N, K)")
        given = with_b_transposed(given)
        dump = {name.lower(): x for name, x in given.items()}
    types: OperandTypes | None = None if type is None else operand_types(type)
    if (scales := given.get("scale_a")) and not (types and types.scale):
        if scales.format in (F32, F64) or isinstance(scales.data, Table):
            given = {f"promote_{x}" if x.startswith("scale") else x: y for x, y in given.items()}
        else:
            types = matrix_input.file_types(type, given)
    return dump, KernelDump(given, {"type": types} | options, flips == [True])
