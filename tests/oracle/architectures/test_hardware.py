"""The oracle against results that other people captured on real GPUs, and its claims about them."""

from collections import defaultdict

import numpy as np

import mmaspec
from bit_rows import SCALES, by_arrays, by_reference, padded
from mmaspec.architectures import all_architectures, evidence
from mmaspec.units.catalog import representatives
from mmaspec.values.arrays import from_bits
from shared_data import amd_rows, captured_sets, needs_shared, published_rows

SOURCES = {
    "deepgemm": evidence.DEEPGEMM,
    "fasi": evidence.FASI,
    "khattak-amd": evidence.KHATTAK_AMD,
    "khattak-nvidia": evidence.KHATTAK_NVIDIA,
    "rocjitsu": evidence.ROCJITSU,
    "valpey": evidence.VALPEY,
}
HARDWARE = ("captured", "published", "second-hand")


def instruction_of(record):
    return mmaspec.instruction(record["arch"], record["instruction"])


def captures():
    for entry in captured_sets():
        op = instruction_of(entry)
        with np.load(entry["path"]) as data:
            a, b = padded(op, data["a"], op.a_format), padded(op, data["b"], op.b_format)
            yield entry["file"], op, (a, b, data["c"]), data["d"]


@needs_shared
def test_arrays_match_every_capture():
    matched = 0
    for file, op, operands, d in captures():
        np.testing.assert_array_equal(by_arrays(op, *operands), d, file)
        matched += len(d)
    assert matched >= 96_000


@needs_shared
def test_the_readable_oracle_matches_every_fifth_capture():
    for file, op, operands, d in captures():
        results = by_reference(op, *(operand[::5] for operand in operands))
        np.testing.assert_array_equal(results, d[::5], file)


def same(op, row, bits):
    expected = int(row["d"], 16)
    if row["match"] == "bits":
        return bits == expected
    pair = np.array([bits, expected], f"u{op.d_format.storage_bits // 8}")
    return np.array_equal(*from_bits(pair, op.d_format), equal_nan=True)


@needs_shared
def test_both_paths_match_every_published_row():
    rows = published_rows()
    assert len(rows) >= 329
    for row in rows:
        op = instruction_of(row)
        a, b = ([int(code, 16) for code in row[key]] for key in "ab")
        c = int(row["c"], 16)
        assert same(op, row, op.reference(a, b, c)), row

        a, b = padded(op, [a], op.a_format), padded(op, [b], op.b_format)
        result = np.array([c], f"u{op.c_format.storage_bits // 8}")
        for start in range(0, a.shape[1], op.k):
            result = by_arrays(op, a[:, start : start + op.k], b[:, start : start + op.k], result)
        assert same(op, row, int(result[0])), row


def unit_of(row):
    """v_dot2 is no matrix instruction: it is one block of two products."""
    if not row["instruction"].startswith("v_dot2"):
        return instruction_of(row)
    d, a = row["instruction"].split("_")[2:]
    rule = {"RDNA3": 9, "RDNA4": 10}[row["arch"]]
    return mmaspec.custom_unit(rule, a_format=a, d_format=d, block_size=2, k=2)


@needs_shared
def test_the_oracle_matches_every_row_from_amds_cards():
    rows = amd_rows()
    assert len(rows) >= 1524
    for row in rows:
        a, b = ([int(code, 16) for code in row[key]] for key in "ab")
        scales = {key: [int(code, 16) for code in row[key]] for key in SCALES if key in row}
        d = unit_of(row).reference(a, b, int(row["c"], 16), selected=row.get("selected"), **scales)
        assert d == int(row["d"], 16), row


def circuit(op):
    return op.arch, "mma.sync" if op.family == "wmma" else op.family, op.arithmetic


def matrix_rows():
    rows = published_rows() + amd_rows()
    return [row for row in rows if row["evidence"] != "model" and "dot2" not in row["instruction"]]


@needs_shared
def test_each_instruction_claims_exactly_the_hardware_evidence_that_exists():
    found = defaultdict(set)
    for entry in captured_sets():
        found[circuit(instruction_of(entry))].add(evidence.KHATTAK_CAPTURES)
    for row in matrix_rows():
        source = SOURCES[row["source"]]
        assert (source.level == "second-hand") == (row["evidence"] == "second-hand")
        found[circuit(instruction_of(row))].add(source)
    for op in representatives():
        claimed = {s for s in op.evidence.sources if s.level in HARDWARE}
        assert claimed == found[circuit(op)], op


@needs_shared
def test_results_are_credited_to_the_devices_that_made_them():
    devices = defaultdict(set)
    for entry in captured_sets():
        devices[circuit(instruction_of(entry)), evidence.KHATTAK_CAPTURES].add(entry["device"])
    for row in matrix_rows():
        if row["source"] == "rocjitsu":
            devices[circuit(instruction_of(row)), evidence.ROCJITSU].add(row["device"])
    claimed = defaultdict(set)
    for op in representatives():
        for one in op.evidence.measurements:
            if one.source in (evidence.KHATTAK_CAPTURES, evidence.ROCJITSU):
                claimed[circuit(op), one.source].update(one.devices.split(", "))
    assert claimed == devices


def test_a_guess_is_called_one():
    for arch in all_architectures():
        guessed = arch.name in ("Blackwell Ultra", "Thor", "DGX Spark", "RDNA3.5")
        for op in representatives(arch.name):
            sparse = op.sparsity and arch.vendor == "NVIDIA" and arch.name != "Ampere"
            chain = arch.name == "CDNA4" and op.a_format.width >= 32
            guess = guessed or sparse or chain or op.form.variant or "satfinite" in op.name
            assert (op.evidence.level == "assumed") == bool(guess), op
