"""The records that an architecture's file fills in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from mmaspec.architectures.evidence import MMA_SIM, Level, Measurement, Source
from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.formats import Format


class Types(NamedTuple):
    """The formats of an instruction's operands, and its scales if it has any."""

    a: Format
    b: Format
    c: Format
    d: Format
    scale: Format | None = None
    scale_block: int = 0

    @property
    def formats(self) -> dict[str, Any]:
        """The same, as the parameters of an arithmetic."""
        return {
            "a_format": self.a,
            "b_format": self.b,
            "c_format": self.c,
            "d_format": self.d,
            "scale_format": self.scale,
            "scale_block": self.scale_block,
        }


Datapath = Callable[[Types, int], Arithmetic]
"""Hardware, or compiled code: it has an arithmetic for given types and a given k."""


@dataclass(frozen=True, kw_only=True)
class Form:
    """Instructions that differ in m and n alone, and so share their arithmetic."""

    family: str
    """As `Instruction.family`."""
    spelling: str
    """The vendor's name, with {m} and {n} where those go."""
    shapes: tuple[tuple[int, int], ...]
    """Every (m, n)."""
    k: int
    """The columns of A. A sparse form stores half of them."""
    arithmetic: Arithmetic
    blocks: int = 1
    """How many independent products one instruction computes."""
    kind: str = ""
    """PTX's kind:: qualifier."""
    variant: str = ""
    """tcgen05's ws or cta_group::2."""
    sparsity: Sparsity | None = None
    selected_by: Sparsity | None = None
    """If this is what the rule sees of a sparse form, that form's sparsity."""
    source: Source | None = None
    """Where its arithmetic comes from, if not from where its architecture's does."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Architecture:
    """A generation of GPUs that share their matrix instructions."""

    name: str
    vendor: str
    generation: int
    """Its place among the vendor's architectures."""
    targets: tuple[str, ...]
    """Compiler targets. The first has every instruction."""
    products: str
    """Product names, and any other names that it goes by, with commas between them."""
    forms: tuple[Form, ...]
    measurements: tuple[Measurement, ...] = ()
    source: Source = MMA_SIM
    """Where its arithmetic comes from. If that is an assumption, it covers every form."""

    @property
    def assumed(self) -> bool:
        """Whether it is only taken to compute as another does."""
        return self.source.level is Level.ASSUMED

    def __repr__(self) -> str:
        return f"<Architecture {self.name}>"


def credited(source: Source, forms: Iterable[Form]) -> Iterator[Form]:
    """The forms, with a source of their own. One that is only assumed stays so."""
    for form in forms:
        guessed = form.source and form.source.level is Level.ASSUMED
        yield form if guessed else replace(form, source=source)
