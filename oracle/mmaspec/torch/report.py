"""The record of what an emulation did with each product."""

from collections import Counter
from dataclasses import dataclass

from mmaspec.values.display import Readable


@dataclass(frozen=True, repr=False)
class Product(Readable):
    """Calls of one operator, in one type, that met the same fate."""

    operator: str
    type: str
    calls: int
    instruction: str | None
    """The instruction whose arithmetic they got, if they were emulated."""
    reason: str | None
    """Why they kept the CPU's arithmetic, if they did."""

    def __str__(self) -> str:
        return f"{self.calls} × {self.operator}, {self.type}: {self.instruction or self.reason}"


class Tally:
    """Counts products by operator, type and fate, in the order in which they first appear."""

    def __init__(self) -> None:
        self._calls: Counter[tuple[str, str, str | None, str | None]] = Counter()
        self.assumptions: dict[str, None] = {}
        """The guesses that emulated products rest on."""

    def emulated(self, operator: str, type: str, instruction: str) -> None:
        self._calls[operator, type, instruction, None] += 1

    def skipped(self, operator: str, type: str, reason: str) -> None:
        self._calls[operator, type, None, reason] += 1

    def products(self) -> list[Product]:
        return [
            Product(operator, type, calls, instruction, reason)
            for (operator, type, instruction, reason), calls in self._calls.items()
        ]
