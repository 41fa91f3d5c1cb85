"""Where a model's layers first differ between two architectures, and how that grows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from mmaspec.errors import InputError, InputTypeError
from mmaspec.torch.emulation import Emulation, emulate
from mmaspec.torch.report import Product
from mmaspec.units.catalog import ArchLike
from mmaspec.values.display import Readable


@dataclass(frozen=True)
class LayerDifference:
    """How one call of one module differs between the two runs, over all its output tensors."""

    name: str
    """As in `named_modules`, with #2, #3 ... for later calls. The model itself is "(model)"."""
    elements: int
    differing: int
    """Elements whose values differ. If the shapes do, or only one run made the call, it is all."""
    relative: float
    """The norm of the difference over the norm of the first run's output."""
    largest: float
    """The largest absolute difference."""
    skipped: tuple[str, ...] = ()
    """The operators inside it that kept the CPU's arithmetic in either run."""

    def __repr__(self) -> str:
        figures = f"relative {self.relative:.2e}, largest {self.largest:.2e}"
        return f"<Layer {self.name}: {self.differing} of {self.elements} differ, {figures}>"


@dataclass(frozen=True, repr=False)
class LayerComparison(Readable):
    """The layers in the order in which they finished. Printing it gives a table."""

    layers: tuple[LayerDifference, ...]
    emulations: tuple[Emulation, Emulation]
    """What each run emulated and skipped."""

    @property
    def first_difference(self) -> LayerDifference | None:
        """The first layer to finish with a different output."""
        return next((layer for layer in self.layers if layer.differing), None)

    def __str__(self) -> str:
        width = max(len(layer.name) for layer in self.layers) if self.layers else 0
        lines = [f"{'layer':{width}}  {'differing':>19}  relative   largest"]
        for layer in self.layers:
            count = f"{layer.differing}/{layer.elements}"
            figures = f"{layer.relative:8.2e}  {layer.largest:8.2e}"
            mark = f"  skipped: {', '.join(layer.skipped)}" if layer.skipped else ""
            lines.append(f"{layer.name:{width}}  {count:>19}  {figures}{mark}")
        first = self.first_difference
        verdict = f"First difference: {first.name if first else 'none'}"
        if products := dict.fromkeys(x for run in self.emulations for x in run.skipped):
            lines += ["Not emulated:", *(f"  {product}" for product in products)]
            verdict += ", but the skipped products may differ on the GPUs"
        return "\n".join([*lines, verdict])


def compare_layers(
    model: nn.Module,
    inputs: Any,
    first: ArchLike | Emulation,
    second: ArchLike | Emulation,
    **options: Any,
) -> LayerComparison:
    """Run a model's forward pass under two architectures, and compare every module's output.

    `inputs` is one argument, a tuple of them, or a mapping of keyword arguments. The options are
    `emulate`'s; for runs whose options differ, pass `emulate(...)` objects as `first` and `second`.
    Both runs start from the same random state and buffers, and leave them as they were.
    """
    if not isinstance(model, nn.Module):
        raise InputTypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    if isinstance(model, torch.jit.ScriptModule):
        raise InputTypeError("a TorchScript module takes no hooks: pass the one that it came from")
    if options and any(isinstance(run, Emulation) for run in (first, second)):
        raise InputError("with emulate(...) objects, give the options to them")
    one, other = (x if isinstance(x, Emulation) else emulate(x, **options) for x in (first, second))

    outputs: dict[str, list[Tensor]] = {}
    skipped = _run(model, inputs, one, outputs.__setitem__)
    order, found = list(outputs), {}

    def compare(name: str, tensors: list[Tensor]) -> None:
        found[name] = _difference(name, outputs.pop(name, []), tensors)

    skipped |= _run(model, inputs, other, compare)
    for name in list(outputs):
        compare(name, [])
    layers = (
        replace(
            found[name], skipped=tuple(sorted(what for where, what in skipped if where == name))
        )
        for name in dict.fromkeys([*order, *found])
    )
    return LayerComparison(tuple(layers), (one, other))


def _run(
    model: nn.Module, inputs: Any, emulation: Emulation, keep: Callable[[str, list[Tensor]], None]
) -> set[tuple[str, str]]:
    """Hand each layer's output to `keep`, and return the (layer, operator) pairs of the skips."""
    calls: Counter[str] = Counter()
    skipped: set[tuple[str, str]] = set()
    skipped_before: dict[str, list[list[Product]]] = defaultdict(list)

    def begin(name: str, module: nn.Module, arguments: Any) -> None:
        skipped_before[name].append(emulation.skipped)

    def record(name: str, module: nn.Module, arguments: Any, output: Any) -> None:
        calls[name] += 1
        row, before = (
            name if calls[name] == 1 else f"{name}#{calls[name]}",
            skipped_before[name].pop(),
        )
        skipped.update((row, x.operator) for x in emulation.skipped if x not in before)
        if tensors := [leaf.clone() for leaf in tree_leaves(output) if _comparable(leaf)]:
            keep(row, tensors)

    with torch.no_grad(), _state_restored(model), ExitStack() as hooks:
        for name, module in model.named_modules():
            if not isinstance(module, torch.jit.ScriptModule):
                label = name or "(model)"
                hooks.enter_context(module.register_forward_pre_hook(partial(begin, label)))
                hooks.enter_context(module.register_forward_hook(partial(record, label)))
        arguments = inputs if isinstance(inputs, tuple) else (inputs,)
        given = ((), dict(inputs)) if isinstance(inputs, Mapping) else (arguments, {})
        arguments, keywords = tree_map_only(Tensor, torch.clone, given)
        with emulation:
            model(*arguments, **keywords)
    return skipped


@contextmanager
def _state_restored(model: nn.Module) -> Iterator[None]:
    saved = [(buffer, buffer.clone()) for buffer in model.buffers()]
    with torch.random.fork_rng(devices=[]):
        try:
            yield
        finally:
            for buffer, before in saved:
                buffer.data.copy_(before)


def _comparable(leaf: object) -> bool:
    dense = isinstance(leaf, Tensor) and leaf.layout == torch.strided and not leaf.is_nested
    return dense and not leaf.is_quantized  # type: ignore[attr-defined]


def _difference(name: str, first: list[Tensor], second: list[Tensor]) -> LayerDifference:
    if [x.shape for x in first] != [y.shape for y in second]:
        elements = max(sum(x.numel() for x in run) for run in (first, second))
        return LayerDifference(name, elements, elements, math.inf, math.inf)
    x, y = _flat(first), _flat(second)
    same = (x == y) | (x.isnan() & y.isnan())
    if same.all():
        return LayerDifference(name, len(x), 0, 0.0, 0.0)
    gaps = (x - y)[~same].abs().nan_to_num(math.inf, math.inf)
    relative = gaps.norm() / x[x.isfinite()].norm()
    return LayerDifference(name, len(x), len(gaps), float(relative), float(gaps.max()))


def _flat(tensors: list[Tensor]) -> Tensor:
    reals = (torch.view_as_real(x) if x.is_complex() else x for x in tensors)
    return torch.cat([x.double().flatten() for x in reals])
