"""How a rule declares its parameters.

Validation, unit files, descriptions, near neighbours and the sampler's widths all follow from
these declarations, so none of them needs to know the rule.
"""

from dataclasses import MISSING, dataclass, field, fields
from enum import Enum, auto
from typing import Any


class Role(Enum):
    """What kind of thing a parameter is."""

    FORMAT = auto()
    SCALE_BLOCK = auto()
    SIZE = auto()
    """A count of products, or of sets of them."""
    KEPT_BITS = auto()
    """How far below some exponent a stage still keeps bits."""
    RESULT_BITS = auto()
    """How many fraction bits a result keeps."""
    EXPONENT = auto()
    ROUNDING = auto()
    SWITCH = auto()
    """Whether a step is taken. Its phrase is left out where it is not."""
    RULE = auto()
    """Another rule, which this one is built from."""


_RANGES = {
    Role.SCALE_BLOCK: range(1, 4097),
    Role.SIZE: range(1, 4097),
    Role.KEPT_BITS: range(8193),
    Role.RESULT_BITS: range(1, 53),
    Role.EXPONENT: range(-8192, 8193),
}


@dataclass(frozen=True)
class Parameter:
    """A parameter's declaration. `parameter` says what the fields mean."""

    role: Role
    letter: str
    phrase: str
    default: Any
    values: range | None

    def default_for(self, rule: Any) -> Any:
        """The default beside these formats. It is MISSING if there is none."""
        return self.default(rule) if callable(self.default) else self.default


def parameter(
    role: Role,
    letter: str = "",
    phrase: str = "",
    default: Any = MISSING,
    values: range | None = None,
) -> Any:
    """Declare a field of a rule as a parameter.

    `letter` stands for it in formulas. `phrase` describes it, with {} for its value; one that
    starts with a comma joins the phrase before it, and is left out at the default. `default` may
    be a function of the rule's formats. `values` narrows the range that goes with the role.
    """
    declared = Parameter(role, letter, phrase, default, values or _RANGES.get(role))
    return field(default=MISSING if callable(default) else default, metadata={Parameter: declared})


def parameters_of(rule: Any, *roles: Role) -> dict[str, Parameter]:
    """The parameters of a rule or its class, by name: those with these roles, or all."""
    declared = {one.name: one.metadata[Parameter] for one in fields(rule) if one.metadata}
    return {name: one for name, one in declared.items() if one.role in roles or not roles}


def values_of(rule: Any, *roles: Role) -> list[Any]:
    """The values that a rule, and any that it is built from, give to parameters of these roles."""
    own = [getattr(rule, name) for name in parameters_of(rule, *roles)]
    parts = [getattr(rule, name) for name in parameters_of(rule, Role.RULE)]
    inner = [value for part in parts for value in values_of(part, *roles)]
    return [value for value in own + inner if value is not None]
