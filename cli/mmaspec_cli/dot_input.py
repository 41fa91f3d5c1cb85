"""One dot product, typed on the command line."""

import re
from dataclasses import dataclass
from typing import Annotated

import typer

from mmaspec.arithmetic import Operands
from mmaspec.errors import InputError
from mmaspec.files.reading import located
from mmaspec.formats import Format
from mmaspec.units.instruction import Instruction
from mmaspec.values.text import parse_number, quoted


def _numbers(flag: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(flag, metavar="NUMBERS", help=help)
    return option


A = Annotated[
    list[str] | None,
    _numbers(
        "--a",
        "A row of A, with commas between: decimals, hex floats (0x1.8p-3), powers (2^-24) "
        "or bit patterns (0x3c00).",
    ),
]
B = Annotated[list[str] | None, _numbers("--b", "A column of B, as long as a.")]
C = Annotated[str | None, typer.Option("--c", metavar="NUMBER", help="The addend. Default: 0.")]
ScaleA = Annotated[list[str] | None, _numbers("--scale-a", "a's scales, one for each block.")]
ScaleB = Annotated[list[str] | None, _numbers("--scale-b", "b's scales, one for each block.")]


@dataclass(frozen=True)
class DotText:
    """The options that give a dot product, as they were typed. One that is repeated goes on."""

    a: list[str] | None = None
    b: list[str] | None = None
    c: str | None = None
    scale_a: list[str] | None = None
    scale_b: list[str] | None = None
    round: bool = False

    @property
    def given(self) -> bool:
        """Whether any operand was typed."""
        return any(
            text is not None for text in (self.a, self.b, self.c, self.scale_a, self.scale_b)
        )

    def bits(self, op: Instruction) -> Operands:
        """The operands as the instruction's bit patterns: checked, and not yet padded to k."""
        if self.a is None or self.b is None:
            raise InputError("give both --a and --b, as in --a 1,2^-12 --b 1,2^-12")
        a, b = self._parse(self.a, op.a_format, "a"), self._parse(self.b, op.b_format, "b")
        with located("c"):
            c = 0 if self.c is None else parse_number(self.c, op.c_format, round=self.round)
        operands = Operands(a, b, c, *self._scales(op))
        op.operands(a, b, c, operands.scale_a, operands.scale_b)
        return operands

    def _scales(self, op: Instruction) -> list[list[int]]:
        if op.scale_format is None:
            if self.scale_a or self.scale_b:
                raise InputError(
                    f"{op.name} takes no scales: they go with a type such as mxfp8 or nvfp4"
                )
            return []
        if not (self.scale_a and self.scale_b):
            raise InputError(
                f"{op.name} needs --scale-a and --scale-b: "
                f"a {op.scale_format} scale for every {op.scale_block} products"
            )
        return [
            self._parse(self.scale_a, op.scale_format, "scale_a"),
            self._parse(self.scale_b, op.scale_format, "scale_b"),
        ]

    def _parse(self, texts: list[str], format: Format, name: str) -> list[int]:
        codes = []
        for index, word in enumerate(word for text in texts for word in _split(text, name)):
            with located(f"{name}[{index}]"):
                codes.append(parse_number(word, format, round=self.round))
        return codes


EXAMPLE = DotText(["-8192,-0.5,-0.25,-0.125"], ["1024,1,1,1"], "2^23")
"""An f16 dot product whose exact value is -0.875, from Xie et al., arXiv 2511.10909."""


def _split(text: str, name: str) -> list[str]:
    """The numbers in a list that has commas, semicolons or spaces, and perhaps brackets."""
    inner = text.strip()
    if inner[:1] + inner[-1:] in ("()", "[]", "{}"):
        inner = inner[1:-1].strip()
    separators = set(re.findall(r";|,(?=\d)|(?<=\d)\s+(?=[^\s,;])", inner))
    if "," in separators and len(separators) > 1:
        raise InputError(
            f"{name} = {quoted(text)} has commas among other separators: "
            "use one kind, and a point for decimals"
        )
    words = re.split(r"\s*[,;]\s*|\s+", inner.removesuffix(","))
    if "" in words:
        raise InputError(f"{name}[{words.index('')}] is missing in {quoted(text)}")
    return words
