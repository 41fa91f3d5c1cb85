"""`emulate`, and the object that it returns."""

import warnings
from contextlib import ContextDecorator, ExitStack
from typing import Any, Self

from mmaspec.errors import InputError, InputTypeError, suggest
from mmaspec.formats import format_named
from mmaspec.matmul.order import Order
from mmaspec.matmul.product import one_order
from mmaspec.matmul.quantisation import check_rounding_up
from mmaspec.matmul.route import order_of_options
from mmaspec.torch import routing
from mmaspec.torch.mode import EmulatingMode, active_mode, compose
from mmaspec.torch.quantised import Recipe
from mmaspec.torch.report import Product
from mmaspec.torch.unit import MatrixUnit
from mmaspec.units import catalog
from mmaspec.units.catalog import ArchLike
from mmaspec.values.display import Readable

_SHORTHAND = "split_k", "partial_type", "partial_order", "promote_every", "promote_with", "add_c"
_SCHEDULING = "threads", "executor", "progress"


class Emulation(Readable, ContextDecorator):
    """A context manager, and the report of every block that used it. `emulate` makes one."""

    def __init__(self, name: str, unit: MatrixUnit, recipe: Recipe | None, strict: bool) -> None:
        self._name, self._unit, self._recipe, self._strict = name, unit, recipe, strict
        self._blocks: list[tuple[ExitStack, list[Product]]] = []

    @property
    def emulated(self) -> list[Product]:
        """The products that got the GPU's arithmetic."""
        return [product for product in self._unit.tally.products() if product.instruction]

    @property
    def skipped(self) -> list[Product]:
        """The products that kept the CPU's arithmetic, each with its reason."""
        return [product for product in self._unit.tally.products() if product.reason]

    def __str__(self) -> str:
        lines = []
        for title, products in (
            (f"Emulated as {self._name}", self.emulated),
            ("Not emulated", self.skipped),
        ):
            lines += [f"{title}:", *([f"  {product}" for product in products] or ["  nothing"])]
        lines += [f"Not measured: {guess}" for guess in self._unit.tally.assumptions]
        return "\n".join(lines)

    def __enter__(self) -> Self:
        mode = EmulatingMode(self._unit, self._recipe, self._strict)
        with ExitStack() as stack:
            if outer := active_mode():
                outer.suspended = True
                stack.callback(setattr, outer, "suspended", False)
            stack.enter_context(routing.rerouted(compose))
            stack.enter_context(mode)
            stack.callback(mode.watch_backward)
            self._blocks.append((stack.pop_all(), self.skipped))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        stack, skipped_before = self._blocks.pop()
        stack.close()
        skipped = [product for product in self.skipped if product not in skipped_before]
        if skipped and error_type is None:
            lines = "".join(f"\n  {product}" for product in skipped)
            warnings.warn(f"these kept the CPU's arithmetic:{lines}", RuntimeWarning, stacklevel=2)


def emulate(
    arch: ArchLike,
    *,
    tf32: bool | None = None,
    type: str | None = None,
    round_scales_up: bool = False,
    order: Order | str | None = None,
    instruction: str | None = None,
    accumulator: str | None = None,
    strict: bool = False,
    **options: Any,
) -> Emulation:
    """Run this thread's matrix products on CPU tensors with a GPU's arithmetic, in a `with` block.

    Each product is `gemm`, with any scales and bias in f32, and one cast. All other operations
    keep the CPU's arithmetic. Call `backward` inside the block too. Products that can't be emulated
    are listed in the result's `skipped`, and in a warning when the block ends.

    :param arch: An architecture, product or target; a custom unit; or a unit's file.
    :param tf32: Whether f32 operands are rounded to tf32. Default: as PyTorch's settings say at
        each product, which out of the box is yes for convolutions and no for the rest.
    :param type: Quantise the operands of linear layers: "fp8", "mxfp8", "mxfp4", "nvfp4" and so on.
    :param round_scales_up: As in `quantise`, for an MX `type`.
    :param order: An `Order`, or its text or name, for every product. It alone then says how f32
        is rounded and whether fp8 is promoted.
    :param instruction: Used for the products whose types it takes. Others get the default one.
    :param accumulator: The accumulator of default instructions, such as "f16". Default: f32.
        f64 and integer products keep their own, and are never promoted.
    :param strict: Raise `InputError` at the first product that can't be emulated.
    :param options: `gemm`'s shorthand for an order, such as `split_k`, and its `threads`,
        `executor` and `progress`. `promote_every`, even as None, overrides `use_fast_accum`.
    """
    for option in options:
        if option not in (*_SHORTHAND, *_SCHEDULING):
            known = [*_SHORTHAND, *_SCHEDULING, *(emulate.__kwdefaults__ or ())]
            raise InputTypeError(f"emulate has no option {option!r}. {suggest(option, known)}")
    scheduling = {key: options.pop(key) for key in _SCHEDULING if key in options}
    summation = one_order(order, order_of_options(**options))
    if summation.operands and tf32 is False:
        raise InputError(f"tf32=False keeps f32 whole, but the order says {summation.operands}")
    custom = catalog.as_unit(arch)
    name = custom.name if custom else catalog.architecture(arch).name  # type: ignore[arg-type]
    named = None if instruction is None else catalog.instruction(arch, instruction)
    if (op := named or custom) and op.sparsity:
        raise InputError(f"{op.name} is sparse, and only dense products are emulated: use gemm")
    wanted = None if accumulator is None else format_named(accumulator)
    if named and wanted not in (None, named.d_format):
        raise InputError(f"{named.name} accumulates in {named.d_format}, not {wanted}")
    unit = MatrixUnit(
        custom or name,
        named,
        wanted,
        tf32,
        summation,
        rounds=order is None,
        promotes=order is None and "promote_every" not in options,
        scheduling=scheduling,
    )
    if type is None:
        check_rounding_up(round_scales_up, None)
    recipe = None if type is None else Recipe.of(unit, type, round_scales_up)
    return Emulation(name, unit, recipe, strict)
