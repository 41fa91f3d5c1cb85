"""What a check found out about one kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from mmaspec.files.vectors import Vector
from mmaspec.units.instruction import Instruction


class Status(StrEnum):
    """A kernel's outcome. Only `mismatch` says anything against the specification."""

    PASS = "pass"
    MISMATCH = "mismatch"
    HARNESS_FAULT = "harness-fault"
    UNMODELLED = "unmodelled"
    ASSEMBLED = "assembled"
    NOT_ASSEMBLED = "not-assembled"
    NEEDS_COMPILER = "needs-compiler"


class Tally(NamedTuple):
    """How many results a stage compared, and how many of them differed."""

    results: int
    mismatches: int


@dataclass(frozen=True)
class Mismatch:
    """A small input on which the device and the specification differ."""

    vector: Vector
    """Its d is the device's."""
    stage: str
    repeats: bool | None
    """Whether it came again when it was run alone, which None has not been. If so, it is shrunk."""
    explanation: str

    def to_record(self) -> dict[str, Any]:
        """The vector's line, with what else is known."""
        expected = self.vector.op.d_format.hex(self.vector.expected())
        known = {"expected": expected, "stage": self.stage, "repeats": self.repeats}
        return self.vector.to_record() | known | {"explanation": self.explanation}


@dataclass(frozen=True)
class Answer:
    """What the device said to a question on which the published models disagree."""

    name: str
    question: str
    d: str
    agrees_with: str
    """"the specification", "the other model" or "neither model"."""


@dataclass(kw_only=True, eq=False)
class Result:
    """One row of the report. A check fills it in as it goes, so a failure loses nothing earlier."""

    op: Instruction
    status: Status
    detail: str = ""
    compiler: str | None = None
    modelled: bool = True
    assumed: str | None = None
    """The guess that the model rests on, if it has no other evidence."""
    swizzle: str | None = None
    cycles: float | None = None
    """For each iteration of a swizzle kernel."""
    stages: dict[str, Tally] = field(default_factory=dict)
    mismatches: list[Mismatch] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    unspecified: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each kind of unspecified bits, how often the device gave each outcome."""
    fitting: list[str] = field(default_factory=list)
    """Where the device is not the specification's: the modelled instructions that it fits."""
    unit: Mapping[str, Any] | None = None
    """The parameters that the characteriser found."""
    captured: list[Vector] = field(default_factory=list)
    wrong: list[Vector] = field(default_factory=list)
    """Those of the captured vectors that are mismatches."""

    def remark(self, text: str) -> None:
        """Add to the detail."""
        self.detail = f"{self.detail}; {text}" if self.detail else text

    @property
    def total(self) -> Tally:
        """All the stages together."""
        tallies = self.stages.values()
        return Tally(sum(t.results for t in tallies), sum(t.mismatches for t in tallies))

    def to_record(self) -> dict[str, Any]:
        """A JSON object. It leaves out what was not found."""
        record = {
            "instruction": self.op.name,
            "swizzle": self.swizzle,
            "status": self.status.value,
            "detail": self.detail,
            "assumed": self.assumed,
            "compiler": self.compiler,
            "cycles_per_iteration": self.cycles,
            "stages": {name: tally._asdict() for name, tally in self.stages.items()},
            "mismatches": [mismatch.to_record() for mismatch in self.mismatches],
            "open_questions": [vars(answer) for answer in self.answers],
            "unspecified": self.unspecified,
            "fitting": self.fitting,
            "unit": self.unit,
        }
        return {key: value for key, value in record.items() if value}
