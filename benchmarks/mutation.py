"""Planted faults.

Seeded faults are planted in `arithmetic/`, one at a time, each in a function that one of 24 small
units runs. Only the integer operators, which the definition shares, and the marking of stages are
left alone. Some faults are slips: a wrong operator, constant or name. The others flip a last bit at
one exponent, shift, significand or step only, or repeat the item at one position of a list. A fault
that makes the oracle raise an exception is set aside. The claims of the theorem `definition` about
results are then settled for the unit, with 20 s for a query, until one fails. A fault counts if it
is shown to change a result: by a witness with a wrong result, or by a sample of up to 11,000 dot
products that has a seed of its own. Planting goes on until 240 count. A proof that ends with an
exception has failed, and has no witness.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from pathlib import Path
from random import Random
from types import CodeType, FrameType
from typing import Any

import numpy as np

import mmaspec
from benchmarks.faults import Fault, rare_fault, size_of, slip
from benchmarks.figures import Figure
from mmaspec import Instruction, arithmetic
from mmaspec.arithmetic import Operands
from mmaspec.backends.integer_array import interpret
from mmaspec.search.sampling import KINDS, sample
from mmaspec_proofs.checking import Result, settle
from mmaspec_proofs.instances import instances
from mmaspec_proofs.lemmas import Prover
from mmaspec_proofs.solver import Status
from mmaspec_proofs.theorems import THEOREMS

FAULTS, TIMEOUT = 240, 20.0
ROWS, FEW = 2000, 60
"""Rows of each kind of sample: to see whether a result changes, and to see what a unit runs."""
_LEFT_ALONE = ("integers", "stages")


@cache
def units() -> list[Instruction]:
    """Units of every rule, with every rounding and every kind of format among them."""

    def small(rule: str, **parameters: Any) -> Instruction:
        return mmaspec.custom_unit(rule, name=rule, **{"d_format": "f16"} | parameters)

    fp8 = {"a_format": "e4m3", "b_format": "e5m2"}
    scaled = {"block_size": 4, "fraction_bits": 12, "scale_block": 2}
    floored = {"block_size": 4, "fraction_bits": 11, "sum_bits": 15, "normalised_bits": 14}
    narrow = fp8 | floored | {"group_size": 2, "group_bits": 6, "c_reach": 12}
    switches = ("flush_operands", "flush_c", "flush_result", "saturate")
    tailored = fp8 | {"block_size": 2, "fraction_bits": 12} | dict.fromkeys(switches, True)
    return [
        mmaspec.instruction("Volta", "mma.m8n8k4.f16.f16.f16.f16"),
        mmaspec.instruction("Ampere", "mma.m16n8k8.f32.tf32.tf32.f32"),
        mmaspec.instruction("Ampere", "mma.m8n8k4.f16.f16.f16.f16"),
        mmaspec.instruction("Ampere", "mma.m8n8k4.f32.f16.f16.f16"),
        mmaspec.instruction("Hopper", "mma.m16n8k16.f16.e4m3.e5m2.f16"),
        small("aligned-sum", **fp8, c_format="bf16", block_size=2, k=6, fraction_bits=12),
        small("scaled-sum", **fp8, **scaled, scale_format="ue8m0", rounding="up", result_bits=7),
        small("grouped-sum", **fp8, **scaled, scale_format="ue4m3", group_size=2, rounding="down"),
        small("grouped-sum", a_format="e2m1", **scaled, scale_format="ue8m0", group_size=2),
        small("fma-chain", **fp8, k=4),
        small("exact-sum", **fp8, block_size=2, rounding="nearest-away"),
        small("pairwise-sum", **fp8, block_size=4, k=8),
        small("floored-sum", a_format="f16", **floored),
        small("floored-sum", a_format="e5m2fnuz", **floored, lanes=2, c_reach=12),
        mmaspec.instruction("Volta", "wmma.mma.sync.aligned.row.col.m16n16k16.f16.f32"),
        small("directed-fma-chain", **fp8, rounding="down"),
        small("complement-sum", **fp8, k=4, fraction_bits=11, c_bits=13),
        small("complement-sum", a_format="bf16", d_format="bf16"),
        small("round-down-sum", a_format="f16", fraction_bits=11, c_bits=13),
        small("narrow-sum", **narrow),
        small("scaled-narrow-sum", **narrow, scale_format="ue8m0", scale_block=4),
        small("wrapping-sum", a_format="s4", b_format="u4", d_format="s32"),
        small("saturating-sum", a_format="s8", d_format="s32", block_size=2, k=4),
        small("xor-count", a_format="b1", d_format="s32"),
        small("tailored-sum", **tailored, term_rounding="nearest-even", rounding="odd"),
        small("tailored-sum", **tailored, result_bits=7),
    ]


@cache
def _sample(op: Instruction, rows: int) -> list[list[Any]]:
    """Single instructions of every kind of sample, and a tenth as many chains of 8."""
    shapes = [(rows, op.k), *[(rows // 10, 8 * op.k)] * (op.c_format == op.d_format)]
    drawn = ([sample(op, n, kind, 7, length=length) for kind in KINDS] for n, length in shapes)
    return [[np.concatenate(parts) for parts in zip(*kinds, strict=True)] for kinds in drawn]


def _results(op: Instruction, rows: int) -> list[Any]:
    """The oracle's results on the sample. A chain stops short, so that it is padded."""
    inputs, end = _sample(op, rows)[:1], -max(op.scale_block, 1)
    for a, b, c, *scales in _sample(op, rows)[1:]:
        inputs.append([a[:, :end], b[:, :end], c, *(row[:, :-1] for row in scales)])
    return [interpret(op.arithmetic, op.k, *operands).tolist() for operands in inputs]


_sound_results = cache(_results)


@cache
def _functions() -> dict[CodeType, list[Instruction]]:
    """Each function of `arithmetic/` that a result passes through, and the units that run it."""
    folder, found = Path(arithmetic.__file__).parent, dict[CodeType, dict[Instruction, None]]()

    def note(frame: FrameType, event: str, _: Any) -> None:
        code, path = frame.f_code, Path(frame.f_code.co_filename)
        if path.parent == folder and path.stem not in _LEFT_ALONE and "<" not in code.co_qualname:
            found.setdefault(code, {})[op] = None

    for op in units():
        x = Operands([0], [0], 0, [0], [0])
        sys.setprofile(note)
        try:
            op.chain(x)
        finally:
            sys.setprofile(None)
    return {code: list(ops) for code, ops in found.items()}


def seeded_fault(seed: int) -> tuple[Fault, Instruction]:
    """A fault with which the oracle still runs, and a unit that runs the faulty function."""
    random, functions = Random(seed), _functions()
    weights, is_slip = [size_of(code) ** 0.5 for code in functions], random.random() < 0.4
    while True:
        (code,) = random.choices(list(functions), weights)
        op = random.choice(functions[code])
        _sample(op, FEW)  # It is drawn, and kept, while the oracle is sound.
        run = partial(_results, op, FEW)
        with suppress(Exception):  # A faulty oracle may raise anything.
            if fault := slip(code, random) if is_slip else rare_fault(code, random, run):
                with fault.planted():
                    run()
                return fault, op


@dataclass(frozen=True)
class Trial:
    """What became of a fault."""

    fault: Fault
    op: Instruction
    sampled: bool
    """Whether a result of the sample changed."""
    verdict: str
    """That of the first claim that is not proved, or "proved"."""
    claim: str = ""

    @property
    def counts(self) -> bool:
        """Whether it is shown to change a result. A witness about a fold is of operands alone."""
        return self.sampled or (self.verdict == "refuted" and self.claim not in ("blocks", "chain"))


def first_failure(op: Instruction, prover: Prover) -> Result | None:
    """The first of the claims about a unit's results that is not proved."""
    for one in instances([THEOREMS["definition"]], [op]):
        if one.blank.claim != "terms":
            result = settle(one.claim, one.subject, one.op, one.blank, prover)
            if result.verdict != "proved":
                return result
    return None


def try_fault(fault: Fault, op: Instruction, answers: dict[str, Status]) -> Trial | None:
    """Plant a fault and prove. There is no trial if the oracle then raises on the sample."""
    sound = _sound_results(op, ROWS)
    with fault.planted():
        try:
            sampled = _results(op, ROWS) != sound
        except Exception:
            return None
        try:
            failure = first_failure(op, Prover(TIMEOUT, answers))
        except Exception:  # such as a shift by a count that may be negative
            return Trial(fault, op, sampled, "error")
    if failure is None:
        return Trial(fault, op, sampled, "proved")
    return Trial(fault, op, sampled, failure.verdict, failure.claim)


def run() -> Iterator[Figure]:
    start, answers, trials = time.process_time(), dict[str, Status](), list[Trial]()
    for op in units():
        if failure := first_failure(op, Prover(TIMEOUT, answers)):
            raise RuntimeError(f"the sound oracle is not proved: {failure}")
    for seed in count():
        if trial := try_fault(*seeded_fault(seed), answers):
            trials.append(trial)
        if len(counted := [one for one in trials if one.counts]) == FAULTS:
            break

    def tally(names: Iterable[str]) -> str:
        return ", ".join(f"{number} {name}" for name, number in Counter(names).most_common())

    def share(name: str, missed: list[Trial], target: int) -> Figure:
        detail = "; ".join(f"not `{one.fault}`".replace("|", r"\|") for one in missed)
        return Figure(name, 100 - 100 * len(missed) / FAULTS, "%", at_least=target, detail=detail)

    files = {one.fault.function.co_filename for one in counted}
    kinds = f"in {len(files)} files: {tally(one.fault.kind for one in counted)}"
    yield Figure("Faults that change a result", FAULTS, "faults", at_least=200, detail=kinds)
    yield share("Of those, fail a theorem", [x for x in counted if x.verdict == "proved"], 100)
    yield share("Of those, have a witness", [x for x in counted if x.verdict != "refuted"], 90)
    rare = [one for one in counted if not one.sampled]
    yield Figure("Of those, missed by the sample", len(rare), "faults")
    others = [one.verdict for one in trials if not one.counts]
    yield Figure("Faults not shown to change a result", len(others), "faults", detail=tally(others))
    yield Figure("CPU time", time.process_time() - start, "s", at_most=600)
