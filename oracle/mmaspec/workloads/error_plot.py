"""The plot of error against K."""

import math
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from mmaspec.errors import InputError
from mmaspec.files.atomic import atomic_write
from mmaspec.workloads.measurement import AccuracyRow

_SUFFIXES = (".png", ".svg", ".pdf")
_MARKERS = "osD^v<>Px*"


def check_plot(path: str | PathLike[str]) -> None:
    """Raise now what `plot_errors` would raise after all the work."""
    import importlib.util

    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a plot's name ends in {', '.join(_SUFFIXES)}")
    if not Path(path).parent.is_dir():
        raise InputError(f"can't write {path}: there is no such folder")
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError("a plot needs matplotlib: pip install matplotlib")


def plot_errors(measurements: Sequence[AccuracyRow], path: str | PathLike[str]) -> None:
    """Write two panels: the total error with its input part, and the accumulation error."""
    from matplotlib.figure import Figure

    series = _series(measurements)
    columns = max(1, 120 // (10 + max(map(len, series))))
    figure = Figure(figsize=(11, 4.2 + 0.2 * len(series) / columns), layout="constrained")
    whole, inner = figure.subplots(1, 2, sharex=True)
    for index, (label, points) in enumerate(series.items()):
        style = {"color": f"C{index % 10}", "marker": _MARKERS[(index + index // 10) % 10]}
        plain = style | {"marker": "", "linewidth": 1}
        _line(whole, points, (x.total.rms for x in points), label=label, **style)
        _line(whole, points, (x.input.rms for x in points), linestyle=":", **plain)
        _line(inner, points, (x.accumulation.rms for x in points), **style)
        _line(inner, points, (x.bound for x in points), linestyle="--", **plain)
    whole.set_title("Total error (dotted: input rounding alone)")
    inner.set_title("Accumulation (dashed: bound on the worst element)")
    whole.set_ylabel("RMS error / RMS of the exact product")
    for axes in whole, inner:
        _finish(axes, [point.k for point in measurements])
    figure.legend(loc="outside lower center", ncols=columns, fontsize="small", frameon=False)
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=90)


def _series(measurements: Sequence[AccuracyRow]) -> dict[str, list[AccuracyRow]]:
    """The points of each line, under a label that names the instruction only where it has to."""
    instructions = {(x.arch, x.type, x.instruction) for x in measurements}
    ambiguous = len({(x.arch, x.type) for x in measurements}) < len(instructions)
    series: dict[str, list[AccuracyRow]] = {}
    for x in measurements:
        detail = x.instruction if ambiguous or x.arch == "custom" else x.type
        series.setdefault(f"{x.arch}, {detail}".replace("$", r"\$"), []).append(x)
    return series


def _line(
    axes: Any, points: list[AccuracyRow], values: Iterable[float | None], **style: Any
) -> None:
    """Zeros and infinities have no place on a logarithmic axis, and leave a gap."""
    shown = [value if value and math.isfinite(value) else math.nan for value in values]
    axes.plot([point.k for point in points], shown, markersize=4, fillstyle="none", **style)


def _finish(axes: Any, lengths: list[int]) -> None:
    axes.set_xlim(min(lengths) / 1.2, max(lengths) * 1.2)
    axes.set_xscale("log", base=2)
    axes.set_xlabel("K")
    axes.grid(alpha=0.3)
    values = [y for line in axes.lines for y in line.get_ydata() if not math.isnan(y)]
    if values:
        axes.set_ylim(min(values) / 3, max(values) * 3)
        axes.set_yscale("log")
    else:
        axes.text(0.5, 0.5, "all zero or infinite", ha="center", transform=axes.transAxes)
