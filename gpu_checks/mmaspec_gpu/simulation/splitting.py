"""One step along K, split into what a row of A, a column of B and an element of D each compute.

Nothing here knows any rule. A node that reads only A, or only B, is computed once for its row or
column, and reaches the elements in 32-bit words. With a sparse A, each row picks other elements of
B, so each element of B is decoded into words of its own.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_, xor
from typing import Any

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.integers import total
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.backends.symbolic import (
    Symbol,
    any_code,
    any_operands,
    in_order,
    is_condition,
    node,
    variable,
    width,
)
from mmaspec.errors import InputError
from mmaspec.fast.generated import MOST_PRODUCTS, MOST_WORDS, step_length
from mmaspec_gpu.simulation.graphs import Key, substituted, traced

_A, _B, _C, _PICKED = 1, 2, 4, 8
_LOGIC = {"and": and_, "or": or_, "xor": xor}
_WORD = 32
_FEWEST_SLICED = 4
_MOST_LOOSE_WORDS = 64
"""Up to so many numbers of a row have a word each. More would not stay in registers."""


@dataclass(frozen=True, eq=False)
class Step:
    """The graphs of one step."""

    length: int
    """How many elements of K it takes."""
    words: dict[str, list[Symbol]]
    """For "a", of the variables a0, a1, … and scale_a0, …; and the same for "b"."""
    result: Symbol
    """Of the variables c, word_a0, … and word_b0, …; and picked0_0, … if it is sparse."""
    places: Sequence[Symbol] = ()
    """Which element of its group each stored product picks, of word_a0, …. Those words then also
    read place_a0, …."""
    element: Sequence[Symbol] = ()
    """The words of one element that can be picked, of the variable b."""


def split_step(rule: Arithmetic, k: int, sparsity: Sparsity | None) -> Step:
    """The step of instructions of k products."""
    count = step_length(rule, k >> bool(sparsity))
    count = math.lcm(count, sparsity.group // 2) if sparsity else count
    x = any_operands(rule, count)
    few = count <= MOST_PRODUCTS
    root: Any = few and traced(rule.dot, x.a, x.b, x.c, x.scale_a, x.scale_b)
    if not few or sum(-(-width(y) // 64) for y in in_order([root])) > MOST_WORDS:
        raise InputError(
            f"rule {rule.name} with {count} products at a time is too large for a GPU's kernel: "
            "mmaspec.gemm simulates it on the CPU"
        )
    own, root = {y.key for y in in_order([root])}, _sliced(root)
    sides, positions = _reading(root, _PICKED if sparsity else _B)
    for key, side in sides.items():
        if side == _PICKED and (key not in own or positions[key].bit_count() > 1):
            sides[key] |= _A  # it depends on where the element stands, which the row decides
    handed: dict[int, dict[Key, Symbol]] = defaultdict(dict)
    for user in in_order([root]):
        for y in _symbols(user):
            if sides[y.key] != sides[user.key]:
                handed[sides[y.key]][y.key] = y
    if isinstance(root, Symbol):  # a high exponent floor can leave only one operand to read
        handed[sides[root.key]][root.key] = root
    places = [variable(f"place_a{i}", 0, sparsity.group - 1) for i in range(count) if sparsity]
    rows, read = _packed([*handed[_A].values(), *places], "word_a")
    columns, also = _packed([*handed[_B].values()], "word_b")

    any_b = dict.fromkeys((y.key for y in in_order(x.b)), any_code("b", rule.b_format))
    alike = {key: substituted(y, any_b) for key, y in handed[_PICKED].items()}
    fields = list({y.key: y for y in alike.values()}.values())
    each = [_packed(fields, f"picked{i}_", tight=True) for i in range(count)]
    read |= also | {
        key: each[positions[key].bit_length() - 1][1][y.key] for key, y in alike.items()
    }
    words, picks = {"a": rows, "b": columns}, [read[place.key] for place in places]
    return Step(count << bool(sparsity), words, substituted(root, read | also), picks, each[0][0])


def _symbols(x: Symbol) -> Iterator[Symbol]:
    return (y for y in x.arguments if not isinstance(y, int))


def _reading(root: Symbol, b_side: int = _B) -> tuple[dict[Key, int], dict[Key, int]]:
    """Which operands each node reads, and at which positions along K, as masks."""
    sides: dict[Key, int] = {}
    positions: dict[Key, int] = {}
    for x in in_order([root]):
        if x.operator == "variable":
            stem = x.text.rstrip("0123456789")
            sides[x.key] = b_side if stem == "b" else {"a": _A, "b": _B, "c": _C}[stem[-1]]
            positions[x.key] = 1 << int(x.text[1:]) if stem in ("a", "b") else 0
        else:
            for masks in (sides, positions):
                masks[x.key] = reduce(or_, (masks[y.key] for y in _symbols(x)))
    return sides, positions


def _sliced(root: Symbol) -> Any:
    """The same graph, with each product's logic done for 32 products at once, one to a bit.

    Whether a product is NaN, say, is one formula of its operands' flags at every position.
    """
    sides, positions = _reading(root)
    formulas: dict[Key, Any] = {}
    needed: dict[Key, Symbol] = {}
    for x in in_order([root]):
        if sides[x.key] in (_A, _B) and is_condition(x):
            formulas[x.key] = str(sides[x.key])
        elif (
            x.operator in _LOGIC
            and positions[x.key].bit_count() == 1
            and all(is_condition(y) for y in x.arguments)
            and all(y.key in formulas for y in _symbols(x))
        ):
            parts = (y if isinstance(y, int) else formulas[y.key] for y in x.arguments)
            formulas[x.key] = x.operator, *parts
        else:
            needed |= {y.key: y for y in _symbols(x) if isinstance(formulas.get(y.key), tuple)}

    def together(nodes: Sequence[Any]) -> Any:
        if isinstance(nodes[0], int):
            return nodes[0] * (2 ** len(nodes) - 1)
        if isinstance(formulas[nodes[0].key], str):
            return total(x << bit for bit, x in enumerate(nodes))
        columns = zip(*(x.arguments for x in nodes), strict=True)
        return reduce(_LOGIC[nodes[0].operator], map(together, columns))

    alike = defaultdict(list)
    bits: dict[Key, Any] = {}
    for x in sorted(needed.values(), key=lambda x: positions[x.key]):
        alike[formulas[x.key]].append(x)
    for nodes in alike.values():
        for start in range(0, len(nodes) - _FEWEST_SLICED + 1, _WORD):
            word = together(part := nodes[start : start + _WORD])
            bits |= {x.key: word & 1 << bit != 0 for bit, x in enumerate(part)}
    return substituted(root, bits)


def _packed(
    values: list[Symbol], name: str, *, tight: bool = False
) -> tuple[list[Symbol], dict[Key, Any]]:
    """The words that hold some values, and each value as it is read from those words."""
    tight |= sum(not is_condition(x) for x in values) > _MOST_LOOSE_WORDS
    words: list[Any] = []
    read: dict[Key, Any] = {}

    def word(index: int) -> Any:
        return variable(f"{name}{index}", 0, 2**_WORD - 1)

    shared, used = 0, _WORD
    for x in values:
        size, above = (x.high - x.low).bit_length(), x - x.low
        if width(x) > _WORD:
            starts = range(0, size, _WORD)
            field = total(word(len(words) + start // _WORD) << start for start in starts)
            words += [above >> start & 2**_WORD - 1 for start in starts]
        elif tight or is_condition(x):
            if used + size > _WORD:
                shared, used = len(words), 0
                words.append(0)
            words[shared] |= above << used
            field = word(shared) >> used & 2**size - 1
            field, used = word(shared) & 1 << used != 0 if size == 1 else field, used + size
        else:
            read[x.key] = variable(f"{name}{len(words)}", x.low, x.high)
            words.append(x)
            continue
        read[x.key] = node("add", (field, x.low), x.low, x.high)
    return words, read
