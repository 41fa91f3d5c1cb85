"""`Order`: how a kernel sums along K."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from mmaspec.errors import InputError, InputTypeError, suggest
from mmaspec.formats import Specials, format_named
from mmaspec.matmul.known_orders import KNOWN_ORDERS
from mmaspec.matmul.options import choice, counts, integer, is_list, positive_integer

_SEQUENCES = "ascending", "descending", "pairwise", "halving"
_CHOICES = {
    "share": ("ceil", "floor", "deal"),
    "residue_zeros": ("after", "before"),
    "stripe_sequence": _SEQUENCES,
    "promote_with": ("fma", "multiply-add", "each-fma", "each-multiply-add"),
    "operands": ("tf32-away", "tf32-even", "tf32x3", "bf16x3", "bf16x6", "bf16x9"),
    "epilogue": ("first", "add", "fma-alpha", "fma-beta"),
}
_SIZES = {"stripes": 2, "reads": 3, "stagger": 2, "tile": 2}
_NEEDS = {
    "residue_zeros": "residue",
    "stripe_sequence": "stripes",
    "stagger": "tile",
    "stream": "tile",
    "promote_first": "promote_every",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Order:
    """How a kernel sums along K: its chains of instructions, how they merge, and its epilogue.

    `Order()` is one ascending chain that starts from C. Printing an order gives the text that
    `Order.parse` and the option `--order` take. Sizes count elements of K.
    """

    slices: int | tuple[int, ...] = 1
    """Split-K: how many slices there are, or the length of each."""
    grain: int | tuple[int, ...] | None = None
    """A slice is a multiple of this: by default of k, or of `promote_every`. Of several, the first
    that divides K counts, or else the last."""
    share: str = "ceil"
    """Slices have their share of the grains rounded up ("ceil"); or rounded down, and the last one
    the rest ("floor"); or they take the grains in turn ("deal")."""
    merge: str | None = None
    """How the slices' results meet. A format: each is rounded to it, and they are added in it (by
    default, the accumulator's). "parts": each is rounded to the output type, and they are added in
    f32. "serial": each is added to the output so far, which is rounded every time."""
    sequence: str | tuple[int, ...] = "ascending"
    """In which order they meet: "ascending", "descending", their numbers in order, "pairwise"
    (neighbours first) or "halving" (the second half is added to the first)."""
    stream: int | None = None
    """Stream-K, in place of `slices`: so many workers share the grains of all output tiles."""
    residue: int | None = None
    """A slice goes by tiles of this length, and the one that is not full comes first."""
    residue_zeros: str = "after"
    """Whether that tile's zeros come "after" its elements, or "before"."""
    stagger: tuple[int, int] | None = None
    """(step, count): output tile t starts (t mod count) steps into a slice, and wraps round."""
    tile: tuple[int, int] | None = None
    """The rows and columns of an output tile, with 0 for all. They are numbered row by row."""
    stripes: tuple[int, int] | None = None
    """(count, width): so many chains take a slice's stripes in turn, and are added in f32."""
    stripe_sequence: str = "ascending"
    """As `sequence`, for those chains."""
    reads: tuple[int, int, int] | None = None
    """(lanes, width, run): each lane reads `width` consecutive elements, and the lanes hand them
    to the instruction in turn, `run` at a time."""
    promote_every: int | None = None
    """After so many elements the accumulator is added to an f32 total, and starts again from +0."""
    promote_first: int | None = None
    """The first promotion comes after so many instead."""
    promote_with: str = "fma"
    """With promotion scales, "fma" or "multiply-add" adds (scale_a·scale_b)·accumulator, and
    "each-fma" or "each-multiply-add" adds (accumulator·scale_a)·scale_b."""
    operands: str | None = None
    """How f32 operands reach the unit: rounded ("tf32-away", "tf32-even"), or split into pieces
    ("tf32x3", "bf16x3", "bf16x6", "bf16x9")."""
    epilogue: str | None = None
    """"first": the sum starts from C. "add": alpha·sum + beta·C + bias, each step rounded.
    "fma-alpha": fma(alpha, sum, beta·C) + bias. "fma-beta": fma(beta, C, fma(alpha, sum, bias)).
    By default it is "first", or "fma-alpha" where there is an alpha, a beta or a bias."""

    def __post_init__(self) -> None:
        for name, value in self._given().items():
            object.__setattr__(self, name, _checked(name, value))
        for name, needed in _NEEDS.items():
            if name in self._given() and getattr(self, needed) is None:
                raise InputError(f"an order with {name} needs {needed}")
        if self.operands and "x" in self.operands and not self.promote_every:
            raise InputError(f"{self.operands} needs promote_every: the K of one split product")
        if self.stream and (self.slices != 1 or self.share != "ceil"):
            raise InputError("an order with stream has no slices and no share")
        if self.merge == "serial" and self.sequence in ("pairwise", "halving"):
            raise InputError(f"a serial merge takes one slice at a time, and not {self.sequence}")
        if self.reads and self.reads[1] % self.reads[2]:
            raise InputError(f"in reads, the run must divide the width, not {self.reads}")

    @classmethod
    def split(cls, slices: int | tuple[int, ...], **others: Any) -> Self:
        """Split-K into so many slices, or into slices of these lengths."""
        return cls(slices=slices, **others)

    @classmethod
    def parse(cls, text: str, **changes: Any) -> Self:
        """The order of a text such as "slices=2,merge=serial", which may start with a known name.

        `Order.parse("cutlass2", slices=4)` is `Order.parse("cutlass2,slices=4")`.
        """
        if not isinstance(text, str):
            raise InputTypeError(f"an order is an Order or its text, not {text!r}")
        words = re.sub(r" ?= ?", "=", " ".join(text.lower().split())).replace(",", " ").split()
        if words and "=" not in words[0]:
            if words[0] not in KNOWN_ORDERS:
                raise InputError(
                    f"no order is named {words[0]!r}. {suggest(words[0], KNOWN_ORDERS)}"
                )
            base, words = cls.parse(KNOWN_ORDERS[words[0]].order), words[1:]
        else:
            base = cls()
        given: dict[str, Any] = {}
        for word in words:
            name, equals, value = word.partition("=")
            name = "slices" if name == "split" else name.replace("-", "_")
            if not equals:
                raise InputError(f"{word!r} is not key=value. In an order, lists go as in 512:488")
            if name in given:
                raise InputError(f"the order gives {name} twice")
            given[name] = _read(value)
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given | changes if name not in known]:
            raise InputError(f"an order has no {unknown[0]!r}. {suggest(unknown[0], known)}")
        return replace(base, **given | changes)

    def _given(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value
            for field, value in values
            if type(value) is not type(field.default) or value != field.default
        }

    def __str__(self) -> str:
        def text(name: str, value: Any) -> str:
            if not isinstance(value, tuple):
                return str(value)
            return ("x" if name in _SIZES else ":").join(map(str, value)) + ":" * (len(value) < 2)

        return ",".join(f"{key}={text(key, x)}" for key, x in self._given().items()) or "chain"

    def __repr__(self) -> str:
        return f"Order({', '.join(f'{key}={x!r}' for key, x in self._given().items())})"


def as_order(order: Order | str) -> Order:
    """An order, or the one that a text describes."""
    return order if isinstance(order, Order) else Order.parse(order)


def _read(text: str) -> Any:
    if text == "none":
        return None
    if not re.fullmatch(r"[0-9]{1,18}([:x×][0-9]{1,18})*:?|:", text):
        return text
    return int(text) if text.isdigit() else tuple(map(int, re.findall("[0-9]+", text)))


def _checked(name: str, value: Any) -> Any:
    if name in _CHOICES:
        return choice(name, value, *_CHOICES[name])
    if name in _SIZES:
        sizes = tuple(integer(name, size) for size in value) if is_list(value) else ()
        if len(sizes) != _SIZES[name] or min(sizes) < (name != "tile"):
            raise InputError(f"{name} is {_SIZES[name]} positive integers, not {value!r}")
        return sizes
    if name == "sequence":
        numbered = is_list(value) and tuple(integer("a slice's number", x) for x in value)
        return choice(name, value, *_SEQUENCES) if numbered is False else numbered
    if name == "merge":
        return value if value in ("parts", "serial") else merge_format(name, value)
    if name == "grain" and is_list(value) and not (value := tuple(value)):
        raise InputError("grain needs at least one number")
    return counts(name, value) if name in ("slices", "grain") else positive_integer(name, value)


def merge_format(name: str, value: Any) -> str:
    """The name of a format in which partial sums can be kept and added."""
    try:
        format = format_named(value)
    except InputError:
        words = "'parts', 'serial' or " * (name == "merge")
        raise InputError(f"{name} is {words}a format such as 'f32', not {value!r}") from None
    if not format.integer and (format.specials is not Specials.IEEE or format.padding_bits):
        raise InputError(f"{name} must be laid out as in IEEE 754, like f16, not {format}")
    return format.name
