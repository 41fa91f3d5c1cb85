"""A measured figure, and its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One row of a benchmark's table."""

    name: str
    value: float | None
    """None if it could not be measured here. The detail then says why."""
    unit: str = "×"
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        """Whether the figure is within its target, if it has one."""
        if self.value is None:
            return True
        above = self.at_most is not None and not self.value <= self.at_most
        below = self.at_least is not None and not self.value >= self.at_least
        return not (above or below)

    def cells(self) -> tuple[str, str, str, str]:
        """The name, the figure, the target and the detail, as text."""
        if self.value is None:
            return self.name, "not measured", "", self.detail
        unit = self.unit if self.unit in ("×", "%") else f" {self.unit}"
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = ", ".join(f"{word} {x:g}{unit}" for word, x in bounds.items() if x is not None)
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return self.name, value + unit, target + ("" if self.met else ": MISSED"), self.detail
