"""The generated parts of the specification say all that they must, and no more than was shown."""

import html
import re
import tomllib
from dataclasses import dataclass, fields
from fractions import Fraction
from pathlib import Path

import pytest

import mmaspec
from mmaspec.architectures import all_architectures
from mmaspec.arithmetic import RULES, AlignedSum
from mmaspec.arithmetic.parameters import Role, parameter, parameters_of
from mmaspec.files.vectors import Vector
from mmaspec.formats import F32, F64
from mmaspec.units.catalog import architecture, instruction, representatives
from mmaspec.units.describe import folded_name
from mmaspec.values.exact import value_of
from mmaspec.values.text import parse_number
from mmaspec_proofs.distinguishing.matrix import Difference
from spec_pages import (
    architectures,
    changes,
    differences,
    disputes,
    evidence,
    inputs,
    markup,
    rules,
    templating,
    units,
    worked,
)

SPEC = Path(__file__).resolve().parents[2] / "spec"
ESTABLISHED = [arch for arch in all_architectures() if not arch.assumed]


def letters(rule):
    return {name: one.letter for name, one in parameters_of(rule).items() if one.letter}


def text_of(markdown):
    return html.unescape(re.sub(r"<[^>]+>", "", markdown)).replace("\xa0", " ")


def line_with(markdown, *words):
    (line,) = (one for one in text_of(markdown).splitlines() if all(w in one for w in words))
    return line


@pytest.mark.parametrize("rule", RULES.values(), ids=lambda rule: rule.name)
def test_a_rules_page_names_every_parameter_beside_its_letter(rule):
    page = SPEC.parent / re.search(r"\(/(.*)\)", units.rule_title(rule))[1]
    prose = " ".join(page.read_text(encoding="utf-8").split())
    for name in (field.name for field in fields(rule)):
        if name in letters(rule):
            assert f"${letters(rule)[name]}$ (`{name}`)" in prose
        elif not name.endswith("_format") and name != "scale_block":
            assert f"`{name}`" in prose


def spellings_of(op):
    """Its name, with and without its variant, and with and without letters for its operands."""
    name = folded_name(op.form).replace("::ordered_metadata", "")
    name = re.sub(r"(_iu\d)( neg_lo:\S+)?", r"\1 neg_lo:[A,B,0]", name)
    name = re.sub(r"cbsz:\d blgp:\d", "cbsz:A blgp:B", re.sub(r"(_(fp|bf)8){2}", "_A_B", name))
    names = {name, name.replace(f".{op.a_format}.{op.b_format}", ".A.B", 1)}
    return names | {name.replace(f".{op.form.variant}.", ".") for name in names}


@pytest.mark.parametrize("arch", ESTABLISHED, ids=lambda arch: arch.name)
def test_every_instruction_has_one_row_with_its_own_parameters(arch):
    rows = [line.split(" | ") for line in architectures.instructions(arch).splitlines()]
    named = [
        (text_of(name), row) for row in rows for name in re.findall(r"<code.*?</code>", row[0])
    ]
    for op in representatives(arch.name):
        spellings = spellings_of(op)
        (row,) = {tuple(row) for name, row in named if name in spellings and takes(row[0], op)}
        assert f"[{op.arithmetic.number} {op.arithmetic.name.replace('-', ' ')}]" in text_of(row[1])
        shown = row[1].replace("L = k/2", f"L = {op.k // 2}").replace("L = k", f"L = {op.k}")
        for name, letter in letters(op.arithmetic).items():
            if (value := getattr(op.arithmetic, name)) is not None:
                assert f"${letter} = {value}$" in shown
        assert op.form.variant or f">{op.evidence.level}<" in row[2]
        assert (f"Sparsity: {op.sparsity}" in row[0]) == bool(op.sparsity)


def takes(cell, op):
    formats, _, needed = re.search(r"A, B: (.*?) ·", cell)[1].partition(" that has ")
    own = {op.a_format.name, op.b_format.name}
    return own <= set(re.findall(r"\w+", formats)) and (not needed or own & set(needed.split()))


def test_an_assumed_architectures_page_says_what_it_is_taken_for():
    template = (SPEC / "architectures/_template.md").read_text(encoding="utf-8")
    page = templating.expand(template, arch=architecture("B300"))
    assert "[Blackwell (B200)](/spec/architectures/blackwell.md)" in line_with(page, "The page of")
    assert "any pair of s8, u8" in line_with(page, "`tcgen05.mma` with")
    assert "assumed" in page and "| --- |" not in page
    for arch in {*all_architectures()} - {*ESTABLISHED}:
        assert f"computes as {architectures.taken_for(arch).name}," in arch.source.credit


@pytest.mark.parametrize("page", sorted(SPEC.glob("rules/*.md")), ids=lambda page: page.stem)
def test_a_rules_page_fills_in(page):
    text = page.read_text(encoding="utf-8")
    assert "| --- |" in templating.expand(text, page=text)


def test_each_summary_is_of_an_architecture_and_a_new_one_needs_none(monkeypatch, tmp_path):
    written = tomllib.loads((SPEC / "architectures/summaries.toml").read_text(encoding="utf-8"))
    assert {*written} <= {arch.name for arch in all_architectures()}
    (tmp_path / "none.toml").touch()
    monkeypatch.setattr(architectures, "_SUMMARIES", tmp_path / "none.toml")
    assert "first tensor core" in architectures.summary(architecture("Volta"))


def test_the_newer_rules_are_not_credited_to_mma_sim():
    for rule in RULES.values():
        if rule.number >= 9:
            assert "MMA-Sim" not in rules.sources(rule.name)
    assert "rocjitsu" in line_with(rules.sources("complement-sum"), "[model]")


def test_a_new_rule_needs_only_its_page(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class NewSum(AlignedSum):
        """A new way to add."""

        __module__ = "mmaspec.arithmetic.new_sum"
        number, name = 99, "new-sum"
        depth: int = parameter(Role.KEPT_BITS, "Z", "{} deep", 77)

    page = "".join(f"{{{{ rules.{x}('new-sum') }}}}" for x in ("facts", "parameters", "sources"))
    assert "(/spec/rules/new-sum.md)" in line_with(rules.overview(), "A new way", "Custom units")
    assert rules.contents().split()[-4:] == ["sparsity", "tailored-sum", "new-sum", "```"]
    assert "No built-in instruction" in templating.expand(page)

    op = instruction("A100", "mma.m16n8k16.f32.f16.f16.f32")
    used = op.with_rule(
        NewSum(**{x.name: getattr(op.arithmetic, x.name) for x in fields(op.arithmetic)})
    )
    monkeypatch.setattr(
        units, "established", lambda: [used, instruction("A100", "mma.sp.m16n8k16.f32.f16.f16.f32")]
    )
    assert "$Z$" in line_with(templating.expand(page), "| Architectures")
    assert "| 77 |" in templating.expand(page)
    assert "Ampere" in line_with(evidence.by_rule(), "99 new sum")


def test_types_share_a_section_only_if_their_verdicts_are_the_same(monkeypatch):
    def row(type, verdict):
        ops = (mmaspec.default_instruction(arch, type) for arch in ("A100", "H100"))
        return Difference(type, *ops, verdict, ())

    rows = [row("s8", "equivalent"), row("u8", "equivalent"), row("s8,u8", "unknown")]
    monkeypatch.setattr(differences, "_all", lambda: rows)
    proved, unsettled = differences.matrices().split("## ")[1:]
    assert "equivalent" in proved and "the same for s8, u8." in proved
    assert "<td>?</td>" in unsettled and "equivalent" not in unsettled


@pytest.mark.parametrize("page", sorted(SPEC.glob("rules/*.md")), ids=lambda page: page.stem)
def test_each_instruction_in_a_rules_examples_has_its_parameters_shown(page):
    text = page.read_text(encoding="utf-8")
    assert rules.examples_in(text).count("$k = ") == text.count("mmaspec.instruction(")


def test_changes_between_generations():
    page = changes.between(architecture("Turing"), architecture("Ampere"))
    assert re.search(r"Rule \[1 .* → \[8 .*`mma.sync` with \*k\* = 4: f16", text_of(page))
    assert "bf16" in line_with(page, "| New")
    assert "Gone" not in page
    page = changes.between(architecture("Hopper"), architecture("Blackwell"))
    assert "wgmma" in line_with(page, "| Gone")
    assert "→" not in page
    page = changes.between(architecture("RDNA3"), architecture("RDNA4"))
    assert line_with(page, "`block_size`", "s8").endswith("(`clamp`) |")


def test_a_generation_is_compared_with_one_of_its_own_line():
    before = {arch.name: getattr(changes.previous(arch), "name", None) for arch in ESTABLISHED}
    assert [before[name] for name in ("CDNA4", "RDNA3", "RDNA4")] == ["CDNA3", None, "RDNA3"]


def test_a_worked_example_marks_the_bits_that_are_dropped():
    operands = {"a": "-8192 -0.5 -0.25 -0.125", "b": "1024 1 1 1", "c": "2^23"}
    drawn = worked.example("A100", "mma.m16n8k16.f32.f16.f16.f32", **operands)
    # 2^23 keeps bits down to 2^-1. So 0.25 is the first bit dropped, and 0.125 the second.
    assert [text_of(bits) for bits in re.findall("<del>(.*?)</del>", drawn)] == [
        "1",
        "01",
        "marked",
    ]
    assert "`0xbf000000` = −0.5" in text_of(drawn)


def test_a_worked_example_shows_what_a_rules_own_stage_does():
    drawn = worked.example("RDNA3", "v_wmma_f32_16x16x16_f16", a="1 0", b="1 0", c="-1")
    assert "0 → 2^−24" in text_of(drawn)  # The zero product becomes one unit.


def test_an_input_is_written_without_ambiguity():
    op = instruction("A100", "mma.m16n8k16.f32.f16.f16.f32")
    vector = Vector.computed(op, [0x3C00, 0x3C00, 0, 0x3C00], [0x4000, 0x4000, 0, 0x4000], 1 << 31)
    assert text_of(inputs.in_values(vector)) == "p0…1 = 1 × 2, p3 = 1 × 2, c = −0"


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (Fraction(1127, 2**22), "1127*2^-22"),  # Python prints 0.00026869773864746094.
        (-8 - Fraction(161, 2**19), "-8-161*2^-19"),
        (Fraction(16777213, 2**25), "0.5-3*2^-25"),
        (Fraction(61, 2**19), "61*2^-19"),
        (Fraction(229, 2) - Fraction(1, 2**23), "114.5-2^-23"),
        (Fraction(284950591, 2**23), "33.96875+63*2^-23"),
        (Fraction(-7, 8), "-0.875"),
    ],
)
def test_a_value_is_exact_and_short(number, text):
    assert inputs.written(number) == text


def test_no_value_is_rounded():
    for bits in range(1, F32.infinity, 1_000_003):
        number = value_of(bits, F32)
        assert value_of(parse_number(inputs.written(number), F64), F64) == number
        assert "^" in inputs.written(number) or Fraction(inputs.written(number)) == number


def test_a_reported_result_that_the_oracle_does_not_give_is_open():
    page = disputes.long_product({"H100": "191.875", "V100": "1"})
    assert "agrees" in line_with(page, "H100")
    assert "open" in line_with(page, "V100")


def test_help_text_is_not_read_as_markdown():
    assert markup.plain("a*b, <x> with --scale-a") == r"a\*b, \<x> with `--scale-a`"
