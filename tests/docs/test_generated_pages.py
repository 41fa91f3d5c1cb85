"""The generated parts of the specification say all that they must, and no more than was shown."""

import html
import re
from dataclasses import fields
from pathlib import Path

import pytest

from mmaspec.architectures import all_architectures
from mmaspec.arithmetic.parameters import parameters_of
from mmaspec.files.vectors import Vector
from mmaspec.units.catalog import architecture, instruction, representatives
from mmaspec.units.describe import folded_name
from spec_pages import architectures, changes, disputes, inputs, markup, rules, units, worked

SPEC = Path(__file__).resolve().parents[2] / "spec"
RULES = dict.fromkeys(type(op.arithmetic) for op in representatives())


def letters(rule):
    return {name: one.letter for name, one in parameters_of(rule).items() if one.letter}


def text_of(markdown):
    return html.unescape(re.sub(r"<[^>]+>", "", markdown)).replace("\xa0", " ")


def line_with(markdown, *words):
    (line,) = (one for one in text_of(markdown).splitlines() if all(w in one for w in words))
    return line


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rules_page_names_every_parameter_beside_its_letter(rule):
    page = SPEC.parent / re.search(r"\(/(.*)\)", units.rule_link(rule))[1]
    prose = " ".join(page.read_text(encoding="utf-8").split())
    for name in (field.name for field in fields(rule)):
        if name in letters(rule):
            assert f"${letters(rule)[name]}$ (`{name}`)" in prose
        elif not name.endswith("_format") and name != "scale_block":
            assert f"`{name}`" in prose


@pytest.mark.parametrize("arch", all_architectures(), ids=lambda arch: arch.name)
def test_every_instruction_has_one_row_with_its_own_parameters(arch):
    rows = [line.split(" | ") for line in architectures.instructions(arch).splitlines()]
    named = [
        (text_of(name), row) for row in rows for name in re.findall(r"<code.*?</code>", row[0])
    ]
    for op in representatives(arch.name):
        own = folded_name(op.form)
        spellings = {own, own.replace(f".{op.a_format}.{op.b_format}", ".A.B", 1)}
        spellings |= {name.replace(f".{op.form.variant}.", ".") for name in spellings}
        (row,) = (
            row
            for name, row in named
            if name in spellings and re.search(rf"A, B: [^·]*\b{op.a_format}\b", row[0])
        )
        assert f"[{op.arithmetic.number} " in text_of(row[1])
        for name, letter in letters(op.arithmetic).items():
            if (value := getattr(op.arithmetic, name)) is not None:
                assert f"${letter} = {value}$" in row[1]


@pytest.mark.parametrize("page", sorted(SPEC.glob("rules/*.md")), ids=lambda page: page.stem)
def test_each_instruction_in_a_rules_examples_has_its_parameters_shown(page):
    text = page.read_text(encoding="utf-8")
    assert rules.examples_in(text).count("$k = ") == text.count("mmaspec.instruction(")


def test_changes_between_generations():
    page = changes.between(architecture("Turing"), architecture("Ampere"))
    assert re.search(r"Rule \[1\].* → \[8\].*`mma.sync` with \*k\* = 4: f16", text_of(page))
    assert "bf16" in line_with(page, "| New")
    assert "Gone" not in page
    page = changes.between(architecture("Hopper"), architecture("Blackwell"))
    assert "wgmma" in line_with(page, "| Gone")
    assert "→" not in page


def test_a_worked_example_marks_the_bits_that_are_dropped():
    operands = {"a": "-8192 -0.5 -0.25 -0.125", "b": "1024 1 1 1", "c": "2^23"}
    drawn = worked.example("A100", "mma.m16n8k16.f32.f16.f16.f32", **operands)
    # 2^23 keeps bits down to 2^-1. So 0.25 is the first bit dropped, and 0.125 the second.
    assert [text_of(bits) for bits in re.findall("<del>(.*?)</del>", drawn)] == [
        "1",
        "01",
        "marked",
    ]
    assert "0xbf000000 = −0.5" in drawn


def test_an_input_is_written_without_ambiguity():
    op = instruction("A100", "mma.m16n8k16.f32.f16.f16.f32")
    vector = Vector.computed(op, [0x3C00, 0x3C00, 0, 0x3C00], [0x4000, 0x4000, 0, 0x4000], 1 << 31)
    assert text_of(inputs.in_values(vector)) == "p0…1 = 1 × 2, p3 = 1 × 2, c = −0"


def test_a_reported_result_that_the_oracle_does_not_give_is_open():
    page = disputes.long_product({"H100": "191.875", "V100": "1"})
    assert "agrees" in line_with(page, "H100")
    assert "open" in line_with(page, "V100")


def test_help_text_is_not_read_as_markdown():
    assert markup.plain("a*b, <x> with --scale-a") == r"a\*b, \<x> with `--scale-a`"
