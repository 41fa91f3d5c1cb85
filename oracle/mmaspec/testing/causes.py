"""What would explain a failure. Each guess is tried on the worst results, and on some others."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mmaspec.formats import BF16, F16, F32, TF32
from mmaspec.matmul.order import Order
from mmaspec.matmul.quantisation import Values, spread
from mmaspec.testing.trial import Trial, rounded
from mmaspec.values.recode import recode
from mmaspec.workloads.order_family import MOST_SLICES

_SAMPLE = 24
_FEWEST = 8
"""Fewer results than this fit too many guesses."""
_SHRINKS = 8
"""A correction must divide the errors' sum of squares by this, and not merely fit a wide bound."""


def causes_of(trial: Trial, excess: Values) -> tuple[str, ...]:
    """One fault that explains the results, or else the narrow sums that would."""
    case = _Case(trial, excess)
    if not np.isfinite(case.errors).all():
        if np.isfinite(case.d).any():
            return ()
        return ("likely cause: they are not finite, so never written, or from a stray read",)
    guesses = (_truncated, _misread, _factor, _lost_k) if len(case.errors) >= _FEWEST else ()
    if fault := next((x for find in (_narrow_output, *guesses) for x in find(case)), None):
        return (f"likely cause: {fault}",)
    return () if trial.family.output.integer else (*_narrow_sums(case), *_narrow_accumulator(case))


class _Case:
    """The rows and columns of some failures in one product. Flat arrays are of the failures."""

    def __init__(self, whole: Trial, excess: Values) -> None:
        self.whole, self.batch = whole, int(excess.max((1, 2)).argmax())
        failed = np.flatnonzero(whole.outside[self.batch])
        worst = failed[np.argsort(excess[self.batch].ravel()[failed])[-_SAMPLE:]]
        chosen = np.append(worst, np.random.default_rng(0).choice(failed, _SAMPLE))
        self.rows, self.columns = map(np.unique, np.divmod(chosen, excess.shape[-1]))
        self.trial, at = self.part(whole), np.ix_(np.array([self.batch]), self.rows, self.columns)
        self.failed = whole.outside[at]
        self.exact, radius = (x[at][self.failed] for x in whole.envelope[:2])
        self.d, output = self.trial.d[self.failed], whole.family.output
        self.errors = self.d - self.exact
        binades = np.maximum(np.frexp(self.d)[1] - 1, output.min_exponent)
        self.ulps = np.ldexp(1.0, binades - output.fraction_bits) * (not output.integer)
        self.tolerance = radius + self.ulps / 2

    def part(self, trial: Trial) -> Trial:
        return trial.part(self.batch, self.rows, self.columns)

    def allowed_by(self, trial: Trial) -> bool:
        """Whether the failures pass, and not for want of a bound."""
        return not ((trial.outside | np.isinf(trial.envelope.radius)) & self.failed).any()

    def mended_by(self, trial: Trial) -> bool:
        return self.allowed_by(trial) and self.shrink((trial.d - trial.envelope.exact)[self.failed])

    def shrink(self, errors: Values) -> bool:
        return bool(_SHRINKS * np.square(errors).sum() <= np.square(self.errors).sum())

    def with_family(self, **changes: Any) -> Trial:
        return replace(self.trial, family=replace(self.trial.family, **changes))


def _narrow_output(case: _Case) -> Iterator[str]:
    output, d = case.trial.family.output, case.whole.d[case.batch]
    for format in (BF16, F16) if output.width > F16.width and not output.integer else ():
        held = np.array_equal(rounded(d, format), d, equal_nan=True)
        if held and case.allowed_by(case.with_family(output=format)):
            yield f"the results were rounded to {format}. If so, give output_type='{format}'"


def _truncated(case: _Case) -> Iterator[str]:
    short = abs(case.d) < abs(case.exact)
    if (short & (abs(case.errors) <= case.tolerance + case.ulps / 2)).all():
        yield f"the cast to {case.trial.family.output} truncates, and does not round to nearest"


def _misread(case: _Case) -> Iterator[str]:
    whole, trial = case.whole, case.trial
    a, b = whole.product.a.bits, whole.product.b.bits
    others = {
        "A is transposed": (a.reshape(a.mT.shape).mT, b),
        "B is transposed": (a, b.mT.reshape(b.shape)),
        "A and B are transposed": (a.reshape(a.mT.shape).mT, b.mT.reshape(b.shape)),
    }
    if a.shape[1] != a.shape[2]:  # Then the layout can be mistaken in two ways.
        others["A is column-major, and is read as row-major"] = a.mT.reshape(a.shape), b
    if b.shape[1] != b.shape[2]:
        others["B is stored as (N, K), and is read as (K, N)"] = a, b.reshape(b.mT.shape).mT
    for fault, bits in others.items():
        if case.mended_by(case.part(whole.with_bits(*bits))):
            yield fault
    if case.mended_by(case.part(replace(whole, d=whole.d.reshape(whole.d.mT.shape).mT))):
        yield "D is transposed"
    for name, term in ("C", "c"), ("the bias", "bias"):
        for fault, times in ("is left out", 0), ("is added twice", 2):
            changed = {term: getattr(trial.product, term) * times}
            if case.mended_by(replace(trial, product=replace(trial.product, **changed))):
                yield f"{name} {fault}"
    if trial.product.a.format == F32 or trial.family.order.operands:
        given = trial.product.a.bits, trial.product.b.bits
        for format in TF32, BF16, F16:
            nearest = [recode(recode(x, F32, format)[0], format, F32)[0] for x in given]
            cut = [x >> (n := F32.fraction_bits - format.fraction_bits) << n for x in given]
            if any(case.mended_by(trial.with_bits(*bits)) for bits in (nearest, cut)):
                yield f"the operands were narrowed to {format}"


def _factor(case: _Case) -> Iterator[str]:
    factor = np.median(case.d / case.exact)
    errors = case.d - factor * case.exact
    if not case.d.any():
        yield "they are all 0, so never written"
    elif case.shrink(errors) and (abs(errors) <= 2 * max(abs(factor), 1) * case.tolerance).all():
        yield f"they are {factor:.3g} times what they should be, as from a wrong alpha or scale"


def _lost_k(case: _Case) -> Iterator[str]:
    """The best of all prefixes of K, all suffixes, and all runs whose length is a power of two."""
    family, product = case.trial.family, case.trial.product
    length, every = family.length, family.order.promote_every
    operands = (
        replace(x, format=F32) if family.order.operands else x for x in (product.a, product.b)
    )
    a, b = (x.values()[0] for x in operands)
    if product.scales and every:
        a, b = (
            x * spread(y[0], every, -1, length) for x, y in zip((a, b), product.scales, strict=True)
        )
    some = np.linspace(0, len(case.errors) - 1, min(len(case.errors), 2 * _SAMPLE), dtype=int)
    _, rows, columns = (x[some] for x in np.nonzero(case.failed))
    sums = np.pad(np.cumsum(a[rows] * b[columns], 1), ((0, 0), (1, 0))).T * product.alpha
    errors, every_k = case.errors[some], np.arange(length)
    runs = [(every_k[: length + 1 - (1 << i)], 1 << i) for i in range(length.bit_length())]
    spans = [(starts, starts + width) for starts, width in runs]
    spans += [(0 * every_k, every_k + 1), (every_k, 0 * every_k + length)]
    for sign, fate in (1, "left out"), (-1, "added twice"):
        best: list[tuple[float, int, int]] = []
        for starts, stops in spans if length else ():
            left = np.square(errors + sign * (sums[stops] - sums[starts])).sum(1)
            best.append((left.min(), starts[left.argmin()], stops[left.argmin()]))
        least, start, stop = min(best, default=(np.inf, 0, 0))
        fits = (abs(errors + sign * (sums[stop] - sums[start])) <= case.tolerance[some]).all()
        if fits and _SHRINKS * least <= np.square(errors).sum():
            yield (
                f"k = {start} is {fate}"
                if stop == start + 1
                else f"k = {start} to {stop - 1} are {fate}"
            )


def _narrow_sums(case: _Case) -> Iterator[str]:
    """Orders that correct kernels have, and that must be declared."""
    family = case.trial.family
    order, narrow = family.order, family.output.width <= F16.width
    needless = order.promote_every and not (order.operands or case.trial.product.scales)
    if needless and case.allowed_by(case.with_family(order=Order())):
        yield "a kernel that does not promote would explain it"
        return
    if order.stream or isinstance(order.slices, tuple) or order.sequence != "ascending":
        return
    counts = (1 << i for i in range(order.slices.bit_length(), MOST_SLICES.bit_length()))
    merges = ("serial",) if narrow else ("f16", "bf16")
    for count in counts:
        for merge in merges if family.ops[0].d_format.width > F16.width else ():
            other = replace(order, slices=count, merge=merge)
            trial = case.with_family(order=other)
            # Its roundings would not all go one way, so the errors must be well inside its bound.
            shares = (trial.d - trial.envelope.exact) / trial.envelope.radius
            if case.allowed_by(trial) and _rms(shares[np.isfinite(shares)]) < count**-0.5 / 2:
                yield (
                    f"a narrow merge would explain it. If the kernel splits K and keeps partial "
                    f"sums in {family.output if narrow else merge}, say how, as in order='{other}'"
                )
                return


def _narrow_accumulator(case: _Case) -> Iterator[str]:
    """Its worst case would explain nearly anything, so this goes by its usual error."""
    whole, family = case.whole, case.whole.family
    exact, d = whole.envelope.exact[case.batch], whole.d[case.batch]
    known = np.isfinite(exact) & np.isfinite(d)
    size, error = (_rms(x[known]) for x in (exact, d - rounded(exact, family.output)))
    if abs(case.errors).max() > 32 * error:  # It would spoil them all alike.
        return
    for format in F16, BF16:
        usual = size * 2.0 ** -(format.fraction_bits + 1) * np.sqrt(family.length / 16 + 1) / 2
        if format.width < family.ops[0].d_format.width and usual / 3 < error <= usual * 3:
            yield (
                f"a narrow accumulator would explain it: the errors are of the size that {format} "
                f"gives. If that is meant, give accumulator='{format}'"
            )
            return


def _rms(values: Values) -> float:
    return float(np.sqrt(np.square(values).sum() / max(values.size, 1)))
