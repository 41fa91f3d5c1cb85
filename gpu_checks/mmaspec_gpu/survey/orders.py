"""The tasks that find the order in which torch's products add on the GPU."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from mmaspec.architectures.definition import Architecture
from mmaspec.formats import BF16, E4M3, E4M3FNUZ, F16, F32, TF32, Format
from mmaspec.identifying.orders.cancelling import cancelling
from mmaspec.identifying.orders.finding import find_order
from mmaspec.values.arrays import as_array
from mmaspec.values.tensors import like_inputs
from mmaspec_gpu.survey.tasks import DUMP, Desk, Skipped, Task

SHAPES = ((256, 256, 1024), (2048, 2048, 2048), (16, 64, 4096))
"""(M, N, K). A library chooses its kernel by shape, and the last of these invites it to split K."""
_SEARCHED, _SAVED = 64, 16
"""The sides of the corner of D that is searched, and of that which is saved with its operands."""
_MOST_FITS = 100


@dataclass(frozen=True)
class Product:
    """A call of torch's."""

    format: Format
    shape: tuple[int, int, int]
    fast: bool | None = None
    """`use_fast_accum` of `_scaled_mm`. None stands for `matmul`."""

    def __str__(self) -> str:
        function = "matmul" if self.fast is None else "_scaled_mm"
        sizes = "x".join(map(str, self.shape))
        return f"torch.{function} {self.format} {sizes}" + " use_fast_accum" * bool(self.fast)

    def __call__(self, torch: Any, A: Any, B: Any) -> Any:
        if self.fast is None:
            with _tf32(torch, self.format == TF32):
                return torch.matmul(A, B)
        one = torch.ones((), dtype=torch.float32, device=A.device)
        by_columns = B.t().contiguous().t()
        return torch._scaled_mm(
            A, by_columns, one, one, out_dtype=torch.float32, use_fast_accum=self.fast
        )


@contextmanager
def _tf32(torch: Any, allowed: bool) -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if allowed else "highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def order_tasks(arch: Architecture | None, device: str, seed: int) -> Iterator[Task]:
    """The part orders, for the types that the GPU's units take. `device` is torch's."""
    formats = {form.arithmetic.a_format for form in arch.forms} if arch else {F16, BF16, TF32, E4M3}
    kinds: list[tuple[Format, bool | None]] = [(BF16, None), (F16, None), (TF32, None)]
    kinds += [(format, fast) for format in (E4M3, E4M3FNUZ) for fast in (False, True)]
    products = [Product(x, shape, fast) for shape in SHAPES for x, fast in kinds if x in formats]
    for product in products:
        run = partial(_find, product, arch.name if arch else None, device, seed)
        yield Task(str(product), ("orders",), run)


def torch_on(device: str) -> Any:
    """torch, if it is there and can use a device."""
    if not find_spec("torch"):
        raise Skipped("torch is not installed")
    torch = import_module("torch")
    if device != "cpu" and not torch.cuda.is_available():
        raise Skipped(f"torch {torch.__version__} can't use the GPU")
    return torch


def _find(product: Product, arch: str | None, device: str, seed: int, desk: Desk) -> None:
    """The dump is saved before the search, which may be cut short."""
    torch = torch_on(device)
    stored = F32 if product.format == TF32 else product.format
    A, B = cancelling(product.shape, stored, stored, seed)
    place = torch.empty(0, device=device)
    D = as_array(product(torch, like_inputs(A, place), like_inputs(B.copy(), place)), "D")

    def corner(side: int) -> dict[str, Any]:
        return {"A": A[:side], "B": B[:, :side], "D": D[:side, :side]}

    dump = io.BytesIO()
    np.savez(dump, **{name: _storable(array) for name, array in corner(_SAVED).items()})
    desk.write(DUMP, dump.getvalue())
    fits = find_order(**corner(_SEARCHED), arch=arch, limit=_MOST_FITS)
    found = [{"arch": x.arch, "instruction": x.op.name, "order": str(x.order)} for x in fits]
    record = {"status": "found" if fits else "no-fit", "detail": str(fits), "fits": found}
    desk.report([record | {"torch": torch.__version__}])


def _storable(array: Any) -> Any:
    """An .npz loses the dtypes that NumPy lacks, so those become bit patterns."""
    return array if array.dtype in (np.float16, np.float32) else array.view(f"u{array.itemsize}")
