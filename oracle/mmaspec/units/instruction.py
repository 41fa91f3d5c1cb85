"""An instruction: the object that users call."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mmaspec.architectures.definition import Form
from mmaspec.architectures.evidence import Evidence
from mmaspec.arithmetic import Arithmetic, Operands, Unspecified, chaining
from mmaspec.arithmetic.agreement import same_value
from mmaspec.arithmetic.sparsity import Sparsity
from mmaspec.errors import InputError, InputTypeError
from mmaspec.formats import Format


@dataclass(frozen=True, repr=False)
class Instruction:
    """One matrix multiply-accumulate instruction of one architecture, or a custom unit.

    Get one from `instruction`, `default_instruction`, `custom_unit` or `load_unit`.
    """

    arch: str
    """The architecture's name. For a custom unit it is "custom"."""
    form: Form
    m: int
    """The rows of A, C and D."""
    n: int
    """The columns of B, C and D."""
    evidence: Evidence
    """What ties its arithmetic to hardware."""

    def __call__(
        self,
        A: Any,
        B: Any,
        C: Any,
        *,
        scale_a: Any = None,
        scale_b: Any = None,
        selected: Any = None,
    ) -> Any:
        """D = A·B + C for tiles of (m, k), (k, n) and (m, n), with any leading batch dimensions.

        Scaled instructions take `scale_a` of (m, k/block) and `scale_b` of (k/block, n). Sparse
        ones take A whole, and may take `selected` of (m, k/2): the columns of its stored values.
        """
        from mmaspec.units.calls import call_on_tiles  # NumPy loads on first use

        return call_on_tiles(self, A, B, C, scale_a, scale_b, selected)

    def dot(
        self,
        a: Any,
        b: Any,
        c: Any,
        *,
        scale_a: Any = None,
        scale_b: Any = None,
        selected: Any = None,
    ) -> Any:
        """Dot products: a and b are (..., k), c is (...), and any scales are (..., k/block).

        A sparse instruction may take `selected` of (..., k/2).
        """
        from mmaspec.units.calls import call_on_rows

        return call_on_rows(self, a, b, c, scale_a, scale_b, selected)

    def reference(
        self,
        a: Sequence[int],
        b: Sequence[int],
        c: int,
        *,
        scale_a: Sequence[int] | None = None,
        scale_b: Sequence[int] | None = None,
        selected: Sequence[int] | None = None,
    ) -> int:
        """One dot product by the readable oracle: bit patterns in, a bit pattern out.

        a and b are padded with +0 to a multiple of k. Longer ones chain the instruction.
        """
        return self.chain(self.operands(a, b, c, scale_a, scale_b, selected))

    def operands(
        self,
        a: Sequence[int],
        b: Sequence[int],
        c: int,
        scale_a: Sequence[int] | None = None,
        scale_b: Sequence[int] | None = None,
        selected: Sequence[int] | None = None,
    ) -> Operands:
        """What the rule sees: checked bit patterns, padded to whole instructions, and selected.

        :meta private:
        """
        a, b = _codes(a, self.a_format, "a"), _codes(b, self.b_format, "b")
        (c,) = _codes([c], self.c_format, "c")
        if len(a) != len(b):
            raise InputError(f"a and b must be equally long, not {len(a)} and {len(b)}")
        length = chaining.padded_length(len(a), self.k)
        if length > self.k and self.c_format != self.d_format:
            raise InputError(
                f"{self.name} takes {self.k} products, not {len(a)}: it can't be chained, "
                f"because its C is {self.c_format} and its D is {self.d_format}"
            )
        scale_a = self._scales(scale_a, "scale_a", len(a), length)
        scale_b = self._scales(scale_b, "scale_b", len(a), length)
        if self.sparsity or selected is not None:
            columns = self.columns(a, selected)
            a, b = ([row[i] if i < len(row) else 0 for i in columns] for row in (a, b))
        k = self.k // 2 if self.sparsity else self.k
        return chaining.pad(self.arithmetic, k, Operands(a, b, c, scale_a, scale_b))

    def columns(self, a: Sequence[int], selected: Sequence[int] | None = None) -> list[int]:
        """The columns of a sparse instruction's stored values, in every group that `a` reaches.

        :meta private:
        """
        if not self.sparsity:
            raise InputError(f"{self.name} is not sparse, so it takes no selected")
        padded = [*a, *[0] * (-len(a) % self.sparsity.group)]
        if selected is None:
            return self.sparsity.select(padded, self.a_format, None)
        try:
            columns = [operator.index(column) for column in selected]
        except TypeError:
            raise InputTypeError("selected must be a list of columns, which are ints") from None
        if 2 * len(columns) == chaining.padded_length(len(a), self.k):
            padded += [0] * (2 * len(columns) - len(padded))
        if 2 * len(columns) != len(padded):
            raise InputError(
                f"selected must hold {len(padded) // 2} columns, half of a's, not {len(columns)}"
            )
        return self.sparsity.select(padded, self.a_format, columns)

    def _scales(self, scales: Sequence[int] | None, name: str, used: int, length: int) -> list[int]:
        format, block = self.scale_format, self.scale_block
        codes = [] if scales is None else _codes(scales, format or self.a_format, name)
        if format is None:
            if codes:
                raise InputError(f"{self.name} takes no scales, but got {name}")
            return []
        if len(codes) not in (-(-used // block), length // block):
            raise InputError(
                f"{name} must hold {length // block} {format} scales, one for every {block} "
                f"products, not {len(codes)}"
            )
        return codes

    def chain(self, operands: Operands) -> int:
        """Run the oracle on what the rule sees: integers of any kind, which it does not check.

        :meta private:
        """
        return chaining.chain(self.arithmetic, self.dense.k, operands)

    def agrees(self, first: Any, second: Any) -> Any:
        """Whether two results, as bit patterns, are equal in all the bits that are specified.

        They are ints, or arrays of unsigned integers.
        """
        return same_value(first, second, self.d_format, self.unspecified)

    def with_rule(self, rule: Arithmetic) -> "Instruction":
        """The same name and shape, with another arithmetic.

        :meta private:
        """
        return replace(self, form=replace(self.form, arithmetic=rule))

    @property
    def dense(self) -> "Instruction":
        """What the rule sees of a sparse instruction: k/2 stored products. Any other is itself.

        Whatever searches or samples works on this. A `Vector` of it becomes one of the whole.

        :meta private:
        """
        if not self.sparsity:
            return self
        form = replace(self.form, k=self.k // 2, sparsity=None, selected_by=self.sparsity)
        return replace(self, form=form)

    @property
    def whole(self) -> "Instruction":
        """The instruction whose `dense` this is.

        :meta private:
        """
        if not (sparsity := self.form.selected_by):
            return self
        form = replace(self.form, k=2 * self.k, sparsity=sparsity, selected_by=None)
        return replace(self, form=form)

    def __repr__(self) -> str:
        return f"<Instruction {self.arch}: {self.name}>"

    def __hash__(self) -> int:
        return hash((self.arch, self.form.spelling, self.m, self.n))

    @property
    def name(self) -> str:
        """The vendor's spelling, in full."""
        return self.form.spelling.replace("{m}", str(self.m)).replace("{n}", str(self.n))

    @property
    def family(self) -> str:
        """mma.sync, wmma, wgmma, tcgen05.mma, v_mfma, v_wmma, or custom.

        The sparse ones are mma.sp, wgmma.sp, tcgen05.mma.sp, v_smfmac and v_swmmac.
        """
        return self.form.family

    @property
    def k(self) -> int:
        """How many products one instruction adds to an element of C. A sparse one skips half."""
        return self.form.k

    @property
    def sparsity(self) -> Sparsity | None:
        """The pattern of zeros that A must have, such as 2:4, if the instruction is sparse."""
        return self.form.sparsity

    @property
    def blocks(self) -> int:
        """How many independent tiles the hardware computes at once. Pass them as a batch."""
        return self.form.blocks

    @property
    def arithmetic(self) -> Arithmetic:
        """The rule and its parameters."""
        return self.form.arithmetic

    @property
    def unspecified(self) -> frozenset[Unspecified]:
        """What about a result is not known: "nan-bits", "zero-sign", both or neither."""
        return self.arithmetic.unspecified

    @property
    def a_format(self) -> Format:
        """The format of A."""
        return self.arithmetic.a_format

    @property
    def b_format(self) -> Format:
        """The format of B."""
        return self.arithmetic.b_format

    @property
    def c_format(self) -> Format:
        """The format of C."""
        return self.arithmetic.c_format

    @property
    def d_format(self) -> Format:
        """The format of D."""
        return self.arithmetic.d_format

    @property
    def scale_format(self) -> Format | None:
        """The format of the scales, if it takes any."""
        return self.arithmetic.scale_format

    @property
    def scale_block(self) -> int:
        """How many consecutive products share a pair of scales: 0 without scales."""
        return self.arithmetic.scale_block * (2 if self.sparsity else 1)


def _codes(values: Sequence[int], format: Format, name: str) -> list[int]:
    try:
        codes = [operator.index(value) for value in values]
    except TypeError:
        raise InputTypeError(
            f"{name} must be given as {format} bit patterns, which are ints; for values use op.dot"
        ) from None
    for index, code in enumerate(codes):
        if not 0 <= code < 1 << format.width:
            where = name if name == "c" else f"{name}[{index}]"
            raise InputError(
                f"{where} = {code:#x} is not a {format.width}-bit {format} pattern"
                + ": for integers' values use op.dot" * format.integer
            )
    return codes
