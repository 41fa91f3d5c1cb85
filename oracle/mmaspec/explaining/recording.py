"""Recording a trace: the oracle runs as ever, and each call of one of its stages is noted.

Nothing is computed a second time here. Each value carries its origin, which says what term it is.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from operator import or_
from typing import Any

from mmaspec.arithmetic import (
    Operands,
    Rounding,
    compiled,
    complement_sum,
    fixed_point,
    floored_sum,
    fma_chain,
    grouped_sum,
    integer_sum,
    numbers,
    pairwise_sum,
    rounding,
    scaled_sum,
    tailored_sum,
)
from mmaspec.arithmetic.fixed_point import Fixed
from mmaspec.arithmetic.numbers import Number, Special
from mmaspec.arithmetic.stages import intercept
from mmaspec.explaining.trace import Stage, StageName, Term
from mmaspec.formats import F16, Format
from mmaspec.units.instruction import Instruction
from mmaspec.values.exact import (
    Value,
    difference,
    fixed_value,
    floor_log2,
    number_value,
    product,
    total,
    value_of,
)

_C = 1
_TERM_BY_TERM = {
    *(StageName.FLUSH_INPUTS, StageName.WIDEN, StageName.MULTIPLY, StageName.SUM_GROUPS),
    *(StageName.SCALE, StageName.OVERFLOW, StageName.ALIGN, StageName.ROUND_DOWN),
}
_BEFORE_SPECIAL = {
    *(StageName.FLUSH_INPUTS, StageName.WIDEN, StageName.MULTIPLY, StageName.SUM_GROUPS),
    *(StageName.SCALE, StageName.OVERFLOW, StageName.FLUSH_RESULT),
}


def record(op: Instruction, operands: Operands) -> tuple[tuple[Stage, ...], int]:
    """The stages of one dot product of checked and padded operands, and its result's bits."""
    recorder = _Recorder(op, operands)
    with intercept(recorder):
        result = op.chain(recorder.operands)
    return _merge(recorder.stages), int(result)


def _merge(events: Iterable[Stage]) -> tuple[Stage, ...]:
    """Gather the calls that treat one term each into stages that treat them all."""
    stages: list[Stage] = []
    for event in sorted(events, key=lambda event: event.block):
        alternates = event.name in (StageName.SUM_GROUPS, StageName.SCALE)
        recent = range(max(len(stages) - 1 - alternates, 0), len(stages))
        like = [i for i in recent if (stages[i].name, stages[i].block) == (event.name, event.block)]
        if like and (event.name in _TERM_BY_TERM or event.title):
            stages[like[0]] = replace(event, terms=stages[like[0]].terms + event.terms)
        else:
            stages.append(event)
    return tuple(stages)


def _last_place(value: Fraction, format: Format, kept_bits: int) -> int:
    leading = floor_log2(value) if value else format.min_exponent
    return max(leading, format.min_exponent) - kept_bits


class _Pattern(int):
    """A bit pattern that carries its origin, as a `Number` and a `Fixed` do."""

    origin: int


def _from(origin: int, value: Any) -> Any:
    if isinstance(value, int):
        pattern = _Pattern(value)
        pattern.origin = origin
        return pattern
    return replace(value, origin=origin) if isinstance(value, Number | Fixed) else value


def _origin(value: object) -> int:
    if isinstance(value, list | tuple):
        return reduce(or_, map(_origin, value), 0)
    return value.origin if isinstance(value, Number | Fixed | _Pattern) else 0


def _value(term: object, formats: Sequence[Format]) -> Value | None:
    if isinstance(term, _Pattern) and formats:
        return value_of(term, formats[0])
    if isinstance(term, Number):
        return number_value(term)
    return fixed_value(term) if isinstance(term, Fixed) else None


Listener = Callable[..., None]
_LISTENERS: dict[Callable[..., Any], tuple[Listener, bool]] = {}


def _hears(stage: Any, *, whole: bool = False) -> Callable[[Listener], Listener]:
    """Decorates what is told of each call of a stage, result first. `whole` hides inner stages."""
    return lambda listener: _LISTENERS.setdefault(stage.__wrapped__, (listener, whole))[0]


class _Recorder:
    """An interceptor. It gives each stage's result the origin of the terms that went in."""

    def __init__(self, op: Instruction, operands: Operands) -> None:
        self.stages: list[Stage] = []
        self.block, self.block_size = 0, op.arithmetic.block_size
        self.integer = op.arithmetic.integer
        self.factors = {
            2 << i: [value_of(a, op.a_format), value_of(b, op.b_format)]
            for i, (a, b) in enumerate(zip(operands.a, operands.b, strict=True))
        }
        combine = product if op.arithmetic.multiplies else difference
        self.non_zero = sum(bit for bit, pair in self.factors.items() if combine(*pair) != 0)
        self.non_zero |= _C if value_of(operands.c, op.c_format) != 0 else 0
        self.operands = replace(
            operands,
            a=[_from(2 << i, bits) for i, bits in enumerate(operands.a)],
            b=[_from(2 << i, bits) for i, bits in enumerate(operands.b)],
            c=_from(_C, operands.c),
        )
        self.special_terms: Sequence[Number] = ()
        self.settled = 0

    def __call__(self, body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        listener, whole = _LISTENERS.get(body, (None, False))
        first = len(self.stages)
        with intercept(None if whole else self):
            result = body(*arguments)
        # An int is a bit pattern where a format or a pattern went in. Else it is an exponent.
        if not isinstance(result, int) or any(isinstance(x, Format | _Pattern) for x in arguments):
            result = _from(_origin(arguments), result)
        with intercept(None):
            if listener:
                listener(self, result, *arguments)
            else:
                self.own_stage(body, arguments, result, first)
        return result

    def own_stage(
        self, body: Callable[..., Any], arguments: tuple[Any, ...], result: Any, first: int
    ) -> None:
        """Show any other stage that changes one term, unless those inside it say how it does."""
        terms = [*filter(_origin, arguments)]
        formats = [x for x in arguments if isinstance(x, Format)]  # the term's, then the result's
        before, after = _value(terms[0], formats) if terms else None, _value(result, formats[-1:])
        if len(terms) != 1 or before is None or after is None:
            return
        sentence = (inspect.getdoc(body) or "").partition("\n")[0].rstrip(".")
        name, title = body.__name__.replace("_", "-"), sentence[:1].lower() + sentence[1:]
        self.block = max(self.block, self.block_of(_origin(result)))
        inside = total(stage.error for stage in self.stages[first:])
        if difference(difference(after, before), inside):
            del self.stages[first:]
            term = self.changed(terms[0], before, after)
            gives = isinstance(result, int) and not term.factors
            bits: dict[str, Any] = {"format": formats[-1], "result": result} if gives else {}
            self.note(name, term, title=title, **bits)

    def changed(self, subject: object, before: Value, after: Value) -> Term:
        """The term of a change. For a factor that is not yet multiplied, that is its product."""
        if not (isinstance(subject, _Pattern) and (pair := self.factors.get(subject.origin))):
            return self.term(subject, before, after)
        factors = tuple(pair)
        pair[pair.index(before)] = after
        return self.term(subject, product(*factors), product(*pair), factors=factors)

    def block_of(self, sources: int) -> int:
        return max(sources.bit_length() - 2, 0) // self.block_size

    def label(self, sources: int) -> str:
        start = self.block * self.block_size
        if sources.bit_count() > 1:
            sources &= self.non_zero
        positions = range(start, sources.bit_length() - 1)
        names = ["c"] if sources & ((2 << start) - 1) else []
        names += [f"p{i}" for i in positions if sources & (2 << i)]
        return "+".join(names if len(names) <= 4 else [*names[:2], "…", names[-1]]) or "0"

    def term(self, subject: object, before: Value, after: Value, **details: Any) -> Term:
        sources = _origin(subject)
        return Term(self.label(sources), sources & self.non_zero, before, after, **details)

    def exact_term(self, number: Number, factors: tuple[Value, ...] = ()) -> Term:
        value = number_value(number)
        exponent = None if self.integer else number.exponent
        return self.term(number, value, value, exponent=exponent, factors=factors)

    def note(self, name: str, *terms: Term, **details: Any) -> None:
        if "result" in details:
            details["result"] = int(details["result"])
        self.stages.append(Stage(name, self.block, terms, **details))

    def note_change(self, name: StageName, term: Term, **details: Any) -> None:
        if term.error != 0:
            self.note(name, term, **details)

    @_hears(pairwise_sum.flush_input, whole=True)
    def on_flush_input(self, flushed: int, bits: int, format: Format) -> None:
        before, after = value_of(bits, format), value_of(flushed, format)
        if not difference(before, after):
            return
        self.block = self.block_of(_origin(bits))
        self.note_change(StageName.FLUSH_INPUTS, self.changed(bits, before, after))

    @_hears(compiled.widen, whole=True)
    def on_widen(self, result: int, *_: object) -> None:
        self.block = self.block_of(_origin(result))
        self.note(StageName.WIDEN, format=F16)

    @_hears(numbers.multiply)
    def on_multiply(self, result: Number, x: Number, y: Number) -> None:
        self.block = self.block_of(result.origin)
        self.factors.pop(result.origin, None)
        self.note(StageName.MULTIPLY, self.exact_term(result, (number_value(x), number_value(y))))

    @_hears(integer_sum.differ)
    def on_differ(self, result: Number, *_: object) -> None:
        self.block = self.block_of(result.origin)
        self.note(StageName.MULTIPLY, self.exact_term(result), title="the bits' exclusive or")

    @_hears(grouped_sum.sum_group, whole=True)
    def on_sum_group(self, result: Number, _: Sequence[Number]) -> None:
        self.note(StageName.SUM_GROUPS, self.exact_term(result))

    @_hears(scaled_sum.scale, whole=True)
    def on_scale(self, result: Number, term: Number, a: int, b: int, format: Format) -> None:
        factors = number_value(term), value_of(a, format), value_of(b, format)
        self.note(StageName.SCALE, self.exact_term(result, factors))

    @_hears(floored_sum.overflow)
    def on_overflow(self, result: Number, term: Number, _: Format) -> None:
        change = self.term(term, number_value(term), number_value(result))
        self.note_change(StageName.OVERFLOW, change)

    @_hears(fixed_point.truncate)
    def on_truncate(self, result: Fixed, term: Number, exponent: int, kept_bits: int) -> None:
        self.on_round_term(result, term, exponent, kept_bits, Rounding.TOWARD_ZERO)

    @_hears(tailored_sum.round_term)
    def on_round_term(
        self, result: Fixed, term: Number, exponent: int, kept_bits: int, direction: Rounding
    ) -> None:
        values = number_value(term), fixed_value(result)
        change = self.term(term, *values, exponent=term.exponent, last_place=exponent - kept_bits)
        self.note(StageName.ALIGN, change, exponent=exponent, rounding=direction)

    @_hears(fixed_point.spread)
    def on_spread(self, result: Fixed, term: Number) -> None:
        if not self.integer:
            self.note(StageName.ALIGN, self.term(term, number_value(term), fixed_value(result)))

    @_hears(fixed_point.round_down)
    def on_round_down(self, result: Fixed, value: Fixed, exponent: int, kept_bits: int) -> None:
        values = fixed_value(value), fixed_value(result)
        change = self.term(result, *values, last_place=exponent - kept_bits)
        self.note(StageName.ROUND_DOWN, change, exponent=exponent, rounding=Rounding.DOWN)

    @_hears(floored_sum.drop_distant)
    def on_drop_distant(self, result: Fixed, c: Fixed, exponent: int, _: int) -> None:
        change = self.term(result, fixed_value(c), fixed_value(result), exponent=c.exponent)
        self.note_change(StageName.DROP_C, change, exponent=exponent)

    @_hears(fixed_point.add)
    def on_add(self, result: Fixed, _: Sequence[Fixed]) -> None:
        value = fixed_value(result)
        self.note(
            StageName.ADD, self.term(result, value, value), exponent=0 if self.integer else None
        )

    @_hears(floored_sum.normalise_down)
    def on_normalise_down(self, result: Fixed, value: Fixed, format: Format, kept: int) -> None:
        before, after = fixed_value(value), fixed_value(result)
        change = self.term(result, before, after, last_place=_last_place(before, format, kept))
        self.note(StageName.NORMALISE, change, rounding=Rounding.DOWN)

    @_hears(rounding.round_to_format)
    def on_round_to_format(
        self, bits: int, value: Fixed, format: Format, direction: Rounding, kept: int
    ) -> None:
        before, after = fixed_value(value), value_of(bits, format)
        change = self.term(bits, before, after, last_place=_last_place(before, format, kept))
        self.note(StageName.ROUND, change, rounding=direction, format=format, result=bits)

    @_hears(complement_sum.round_and_flush, whole=True)
    def on_round_and_flush(self, bits: int, value: Fixed, format: Format) -> None:
        if bits or not value.count:
            self.on_round_to_format(
                bits, value, format, Rounding.NEAREST_EVEN, format.fraction_bits
            )
        else:
            change = self.term(bits, fixed_value(value), Fraction(0))
            self.note(StageName.FLUSH_RESULT, change, format=format, result=bits)

    @_hears(fma_chain.direct, whole=True)
    def on_direct(self, result: int, bits: int, _: object, format: Format, *__: object) -> None:
        if result != bits:  # It finishes the rounding.
            term = replace(self.stages[-1].terms[0], after=value_of(result, format))
            self.stages[-1] = replace(self.stages[-1], terms=(term,), result=int(result))

    @_hears(tailored_sum.saturate, whole=True)
    def on_saturate(self, result: int, bits: int, format: Format, _: int) -> None:
        self.on_direct(result, bits, None, format)
        if result != bits:
            self.stages[-1] = replace(self.stages[-1], title=f"to {format}, which saturates")

    @_hears(pairwise_sum.flush_result, whole=True)
    def on_flush_result(self, flushed: int, bits: int, format: Format) -> None:
        change = self.term(bits, value_of(bits, format), value_of(flushed, format))
        self.note_change(StageName.FLUSH_RESULT, change, format=format, result=flushed)

    @_hears(rounding.make_zero_positive)
    def on_make_zero_positive(self, result: int, bits: int, format: Format) -> None:
        if result != bits:
            self.note(StageName.ZERO_SIGN, format=format, result=result)

    @_hears(numbers.find_special)
    def on_find_special(self, _: Special, terms: Sequence[Number]) -> None:
        self.special_terms = [term for term in terms if term.nan or term.infinite]

    @_hears(numbers.apply_special)
    def on_apply_special(
        self, bits: int, special: Special, finite: int, format: Format, nan: int
    ) -> None:
        if special.nan or special.infinite:
            # The oracle never branches: it has worked out a finite result too, and discarded it.
            pending = self.stages[self.settled :]
            start = next((i for i, one in enumerate(pending) if not one.title), len(pending))
            later = [one for one in pending[start:] if one.name in _BEFORE_SPECIAL]
            self.stages[self.settled + start :] = later
            values = [(term, number_value(term)) for term in self.special_terms]
            terms = [self.term(term, value, value) for term, value in values]
            self.note(StageName.SPECIAL, *terms, format=format, result=bits)
        self.settled = len(self.stages)
