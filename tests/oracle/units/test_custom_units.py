"""Custom units: exact at any width, validated, and kept in TOML files."""

import numpy as np
import pytest

import fraction_model
import mmaspec
from bit_rows import as_rows, by_arrays, by_reference
from mmaspec import InputError, MmaspecError
from mmaspec.search.sampling import sample
from mmaspec.units.catalog import representatives
from mmaspec.values.arrays import to_values

PLAIN = {"a_format": "f16", "block_size": 4, "fraction_bits": 24}
SCALED = {"a_format": "e2m1", "scale_format": "ue8m0", "scale_block": 4, "block_size": 8}
FLOORED = {"rule": "floored-sum", "sum_bits": 32, "normalised_bits": 31}
UNITS = {
    "no kept bits": PLAIN | {"fraction_bits": 0},
    "odd block": PLAIN | {"block_size": 7, "d_format": "f16", "rounding": "nearest-away"},
    "high floor": PLAIN | {"exponent_floor": 3, "result_bits": 5, "rounding": "up"},
    "odd formats": PLAIN | {"a_format": "e3m4", "b_format": "e6m9", "d_format": "e7m12"},
    "bf16 result": PLAIN | {"c_format": "f32", "d_format": "bf16", "rounding": "down"},
    **{
        f"{bits} bits": PLAIN | {"a_format": "f32", "d_format": "f64", "fraction_bits": bits}
        for bits in (52, 57, 58, 59, 60, 61, 62, 63, 64, 128)
    },
    "5000 bits": PLAIN | {"a_format": "f64", "fraction_bits": 5000},
    "long block": PLAIN | {"a_format": "e4m3", "block_size": 256, "fraction_bits": 56},
    "scaled": SCALED | {"rule": 2, "b_format": "e5m2", "fraction_bits": 70},
    "grouped": SCALED | {"rule": 3, "group_size": 2, "fraction_bits": 9, "scale_format": "ue4m3"},
    "wide groups": SCALED | {"rule": 3, "a_format": "bf16", "group_size": 4, "fraction_bits": 99},
    "fma": {"rule": "fma-chain", "a_format": "bf16", "d_format": "f16"},
    "exact": {"rule": "exact-sum", "a_format": "f64", "block_size": 5, "rounding": "toward-zero"},
    "pairwise": {"rule": "pairwise-sum", "a_format": "e5m2", "block_size": 8, "d_format": "f16"},
    "floored": PLAIN | FLOORED | {"block_size": 6, "lanes": 3, "c_reach": 9, "sum_bits": 20},
    "wide floored": PLAIN | FLOORED | {"fraction_bits": 80, "sum_bits": 90, "normalised_bits": 85},
}


@pytest.mark.parametrize("parameters", UNITS.values(), ids=UNITS)
def test_a_block_is_what_exact_fractions_give(parameters):
    unit, compared = mmaspec.custom_unit(**parameters), 0
    rule, count = unit.arithmetic, 120 if unit.k < 100 else 12
    for kind in ("edge", "cancelling"):
        operands = sample(unit, count, kind)
        results = by_reference(unit, *operands)
        for row, bits in zip(as_rows(operands), results.tolist(), strict=True):
            if (expected := fraction_model.BLOCK[rule.name](rule, *row)) is not None:
                assert fraction_model.value(bits, unit.d_format) == expected, row
                compared += 1
        values = unit.dot(
            *operands[:3], **dict(zip(("scale_a", "scale_b"), operands[3:], strict=False))
        )
        np.testing.assert_array_equal(values.astype(np.float64), to_values(results, unit.d_format))
    assert compared > count


def test_blocks_chain_and_later_ones_take_d_as_c():
    unit = mmaspec.custom_unit(**PLAIN, c_format="f16", k=8, m=2, n=3)
    D = unit(np.full((2, 8), 1024.0), np.full((8, 3), 1024.0), np.ones((2, 3)))
    np.testing.assert_array_equal(D, np.full((2, 3), 2**23 + 1, np.float32), strict=True)


def test_a_unit_with_hoppers_parameters_is_hopper():
    unit = mmaspec.custom_unit(
        a_format="bf16", block_size=16, fraction_bits=25, exponent_floor=-133
    )
    operands = sample(unit, 2000, "edge")
    hopper = mmaspec.default_instruction("H100", "bf16")
    np.testing.assert_array_equal(by_arrays(unit, *operands), by_arrays(hopper, *operands))
    assert unit.evidence.level == "custom"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rule": 8}, "unknown rule 8"),
        ({"fraction_bit": 3}, "no parameter 'fraction_bit'. Nearest: fraction_bits"),
        ({"lanes": 2}, "no parameter 'lanes'"),
        ({"fraction_bits": None}, "needs fraction_bits"),
        ({"a_format": None}, "needs a_format"),
        ({"fraction_bits": -1}, "from 0 to"),
        ({"fraction_bits": 10**9}, "from 0 to"),
        ({"fraction_bits": 24.0}, "must be an integer"),
        ({"block_size": True}, "must be an integer"),
        ({"block_size": 0}, "from 1 to"),
        ({"k": 6}, "multiple of block_size"),
        ({"rounding": "stochastic"}, "rounding is one of"),
        ({"a_format": "f61"}, "unknown format"),
        ({"a_format": "e12m3"}, "2 to 11 exponent bits"),
        ({"a_format": "ue8m0"}, "for scales"),
        ({"d_format": "e4m3"}, "IEEE 754's layout"),
        ({"result_bits": 24}, "only 23"),
        ({"name": "two\nlines"}, "a line of text"),
        ({"rule": 2, "scale_format": "f16", "scale_block": 4}, "ue8m0 or ue4m3"),
        (SCALED | {"rule": 3, "group_size": 8}, "group_size must divide"),
        (FLOORED | {"lanes": 3}, "lanes must divide"),
    ],
    ids=str,
)
def test_parameters_are_validated(change, message):
    with pytest.raises(MmaspecError, match=message):
        mmaspec.custom_unit(**PLAIN | change)


def test_the_ieee_rules_check_their_blocks():
    with pytest.raises(InputError, match="power of two"):
        mmaspec.custom_unit("pairwise-sum", a_format="f16", block_size=3)
    with pytest.raises(InputError, match="block_size 1"):
        mmaspec.custom_unit("fma-chain", a_format="f16", block_size=2)


def test_units_and_instructions_come_back_from_their_files(tmp_path):
    path = tmp_path / "unit.toml"
    for parameters in UNITS.values():
        unit = mmaspec.custom_unit(**parameters, name='"ü" \\ {m')
        mmaspec.save_unit(unit, path)
        assert mmaspec.load_unit(path) == unit
    dense = {op.arithmetic: op for op in representatives() if not op.sparsity}
    for op in (op for op in dense.values() if op.arithmetic.number != 8):
        mmaspec.save_unit(op, path)
        copy = mmaspec.load_unit(path)
        assert (copy.arithmetic, copy.m, copy.n, copy.k) == (op.arithmetic, op.m, op.n, op.k)


TOML = 'a_format = "f16"\r\nblock_size = 4\r\nfraction_bits = 24\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_file_stands_wherever_an_architecture_does(tmp_path, encoding):
    path, unit = tmp_path / "mine.toml", mmaspec.custom_unit(**PLAIN, name="mine")
    path.write_bytes(f"# Größe\r{TOML}".encode(encoding))
    for arch in (path, str(path), unit):
        assert mmaspec.instruction(arch) == mmaspec.default_instruction(arch, "f16") == unit
        assert mmaspec.instructions(arch) == [unit]
    with pytest.raises(InputError, match="mine takes f16"):
        mmaspec.default_instruction(path, "bf16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOML + "version = 2", "version 2"),
        (TOML + "version = true", "version True"),
        (TOML + "k = ", "Invalid value"),
        (TOML + "k = " + "9" * 5000, "digits"),
        (TOML + 'k = "4"', "must be an integer"),
        (TOML + "#" * 100_000, "at most"),
        ("k = " + "[" * 30_000, "recursion|nest"),
        ("", "needs a_format"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "bad.toml").write_bytes(text.encode())
    with pytest.raises(InputError, match=rf"bad\.toml: .*({message})"):
        mmaspec.load_unit(tmp_path / "bad.toml")


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"absent\.toml: No such file"):
        mmaspec.instruction(tmp_path / "absent.toml")


def test_a_unit_is_not_saved_as_what_could_not_be_loaded(tmp_path):
    with pytest.raises(InputError, match="never gzipped"):
        mmaspec.save_unit(mmaspec.custom_unit(**PLAIN), tmp_path / "mine.toml.gz")


def test_a_unit_saved_without_a_name_takes_its_files(tmp_path):
    mmaspec.save_unit(mmaspec.custom_unit(**PLAIN), tmp_path / "mine.toml")
    assert mmaspec.load_unit(tmp_path / "mine.toml").name == "mine"
