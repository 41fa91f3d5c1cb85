"""Rule 13, structured sparsity: a selection in front of a dense rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import combinations, permutations, product

from mmaspec.arithmetic.numbers import classify
from mmaspec.errors import InputError
from mmaspec.formats import Format


class Indices(StrEnum):
    """Which indices a group's stored values may have."""

    ASCENDING = "ascending"
    DISTINCT = "distinct"
    ANY = "any"


@dataclass(frozen=True)
class Sparsity:
    """A stores half of the columns of each group. The rule sees only those, in stored order."""

    group: int = 4
    """How many columns a group has."""
    run: int = 1
    """How many adjacent columns one index selects."""
    indices: Indices = Indices.ASCENDING

    def __str__(self) -> str:
        return f"{self.group // 2}:{self.group}" + " in pairs" * (self.run == 2)

    @cached_property
    def choices(self) -> tuple[tuple[int, ...], ...]:
        """Every selection from a group, as its columns. The ascending ones come first."""
        starts, count = range(0, self.group, self.run), self.group // self.run // 2
        allowed = list(combinations(starts, count))
        if self.indices is not Indices.ASCENDING:
            allowed += permutations(starts, count)
        if self.indices is Indices.ANY:
            allowed += product(starts, repeat=count)
        columns = (tuple(i + step for i in one for step in range(self.run)) for one in allowed)
        return tuple(dict.fromkeys(columns))

    def select(
        self, a: Sequence[int], format: Format, selected: Sequence[int] | None, name: str = "a[{}]"
    ) -> list[int]:
        """The columns of a row's stored values. `name` places a column of the row in a message.

        Unless `selected` says, a group takes the first choice that has all its non-zero values:
        those, and then its lowest other columns. The row's length is a multiple of the group's.
        """
        columns, half = [], self.group // 2
        for start in range(0, len(a), self.group):
            used = {i for i in range(self.group) if not classify(a[start + i], format).zero}
            place = name.format(f"{start}:{start + self.group}")
            given = None if selected is None else list(selected[start // 2 :][:half])
            choice = next((one for one in self.choices if used <= set(one)), None)
            if choice is None:
                found = ", ".join(str(start + i) for i in sorted(used))
                raise InputError(f"{place} is not {self} sparse: columns {found} are not zero")
            if given:
                choice = tuple(column - start for column in given)
                if choice not in self.choices:
                    raise InputError(f"selected has {given} for {place}, {self._wanted(start)}")
                if left := used - set(choice):
                    lost = name.format(start + min(left))
                    raise InputError(f"{lost} is not zero, but selected has {given} for its group")
            columns += [start + i for i in choice]
        return columns

    def spread(self, stored: Sequence[int]) -> list[int]:
        """A whole row that has these values in the first columns of each group, and +0 beside."""
        half = self.group // 2
        groups = (list(stored[start : start + half]) for start in range(0, len(stored), half))
        return [x for values in groups for x in values + [0] * (self.group - len(values))]

    def _wanted(self, start: int) -> str:
        what = "pairs of columns" if self.run == 2 else "columns" if self.group > 2 else "column"
        count = "one" if self.group == 2 else f"two {self.indices}".removesuffix(" any")
        return f"but needs {count} {what} from {start} to {start + self.group - 1}"
