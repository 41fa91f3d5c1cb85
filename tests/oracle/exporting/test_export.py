"""Exporting: SMT-LIB in two solvers, the text itself, and vectors in bulk."""

import json

import bitwuzla
import pytest
import z3

import mmaspec
from command_line import mmaspec_command

HOPPER = mmaspec.default_instruction("H100", "f16")


def packed(codes, width):
    return f"(_ bv{sum(code << width * i for i, code in enumerate(codes))} {width * len(codes)})"


def answers(text):
    solver, parser = z3.Solver(), bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options())
    solver.from_string(text)
    parser.parse(f"(set-logic QF_BV){text}", True, False)
    return solver.check() == z3.sat, parser.bitwuzla().check_sat() == bitwuzla.Result.SAT


@pytest.mark.parametrize(
    ("arch", "name"),
    [
        ("V100", "mma.m8n8k4.f32.f16.f16.f32"),
        ("MI300X", "v_mfma_f32_4x4x4_16b_bf16"),
        ("MI100", "v_mfma_f32_4x4x1f32"),
        ("T4", "mma.m8n8k16.satfinite.s32.s8.u8.s32"),
    ],
)
def test_z3_and_bitwuzla_read_the_smt_lib_and_reproduce_vectors(arch, name):
    op = mmaspec.instruction(arch, name)
    source, suite = mmaspec.export(op, "smt2"), mmaspec.conformance_suite(op)[::9]

    def gives(x, d):
        rows = packed(x.a, op.a_format.width), packed(x.b, op.b_format.width), packed([x.c], 32)
        return f"(assert (= (dot {' '.join(rows)}) {packed([d], 32)}))"

    assert answers(source + "".join(gives(x, x.d) for x in suite)) == (True, True)
    assert answers(source + gives(suite[-1], suite[-1].d ^ 1)) == (False, False)


@pytest.mark.parametrize("language", ["c", "systemverilog", "smt2"])
def test_it_opens_with_the_unit_and_names_the_stages(language):
    source = mmaspec.export(mmaspec.default_instruction("MI250X", "f16"), language, name="mine")
    heading = " ".join(source.split("\n\n")[0].replace("//", "").replace("; ", " ").split())
    for words in (
        "CDNA2 v_mfma_f32_16x16x16f16",
        "block_size=4",
        "Evidence: second-hand",
        "a NaN's bits and a zero's sign",
    ):
        assert words in heading
    assert (
        "mine_flushing_add" in source and "mine_round_to_format_f32" in source and source.isascii()
    )
    assert source == mmaspec.export(
        mmaspec.default_instruction("MI250X", "f16"), language, name="mine"
    )


@pytest.mark.parametrize("language", ["c", "systemverilog", "smt2"])
def test_a_units_name_stays_text(language):
    def exported(name):
        unit = mmaspec.custom_unit(name=name, a_format="f16", block_size=2, fraction_bits=9)
        return mmaspec.export(unit, language).split("\n")

    name = '*/ `define x é "??/\\'
    (first, *rest), (_, *plain) = exported(name), exported("plain")
    assert rest == plain and first.isascii() and not {"*", "`", "?"} & set(first)
    assert json.loads(first.partition("Unit: ")[2]) == name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export H100 --type f16", "give --language"),
        ("export H100 --type f16 --language rust", "unknown language"),
        ("export H100 --type f16 --language c --name 2dot", "a name is a letter"),
        ("export H100 --type f16 --language c --name module", "reserved word"),
        ("export H100 --type f16 --language c --name endmodule", "reserved word"),
        ("export H100 --type f16 --language c --name uint8_t", "reserved word"),
        ("export H100 --type f16 --language c --name fma", "reserved word"),
        ("export H100 --language c", "name an instruction"),
        ("vectors H100 --type f16 --testbench --name a;b", "a name is a letter"),
        ("vectors H100 --type f16 --name dot", "--testbench"),
        ("vectors H100 --type f16 --testbench --format hex", "a bench is SystemVerilog"),
    ],
)
def test_bad_input(arguments, message):
    outcome = mmaspec_command(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_the_command_prints_what_the_function_returns():
    (record,) = mmaspec_command(
        "export", "H100", "--type", "f16", "--language", "c", "--json"
    ).records
    assert record["source"] == mmaspec.export(HOPPER, "c")
    assert "uint32_t dot(const uint16_t *a, const uint16_t *b, uint32_t c)" in record["source"]


@pytest.mark.parametrize(
    "unit", ["MI250X --type f16", "B200 --type nvfp4", "A100 --type s8 --sparse"]
)
def test_random_vectors_follow_the_suite_and_are_the_oracles(unit):
    def lines(*options):
        return mmaspec_command("vectors", *unit.split(), *options).out.splitlines()

    suite, more = lines(), lines("--random", 43)
    assert (
        more[: len(suite)] == suite
        and len(more) == len(suite) + 43
        and more == lines("--random", 43)
    )
    vectors = [mmaspec.Vector.from_record(json.loads(line)) for line in more[len(suite) :]]
    assert all(vector.d == vector.expected() for vector in vectors) and len(set(vectors)) > 40
    words = [line.split()[0].split("_") for line in lines("--random", 43, "--format", "hex")[-43:]]
    for vector, (a, *_, c, d, match) in zip(vectors, words, strict=True):
        size = vector.op.a_format.storage_bits
        assert int(a, 16) == sum(code << size * i for i, code in enumerate(vector.a))
        assert (int(c, 16), int(d, 16), match == "1") == (
            vector.c,
            vector.d,
            vector.match == "value",
        )


def test_names_that_differ_only_in_case_have_their_own_include_guards():
    unit = mmaspec.default_instruction("V100", "f16")
    headers = (mmaspec.export(unit, "c", name=name) for name in ("mma", "MMA"))
    assert len({header.split("#ifndef ")[1].split()[0] for header in headers}) == 2
