"""The oracle against results that other people captured on real GPUs, and its claims about them."""

from collections import defaultdict

import numpy as np

import mmaspec
from bit_rows import by_arrays, by_reference, padded
from mmaspec.architectures import evidence
from mmaspec.units.catalog import representatives
from mmaspec.values.arrays import from_bits
from shared_data import captured_sets, needs_shared, published_rows

SOURCES = {
    "deepgemm": evidence.DEEPGEMM,
    "fasi": evidence.FASI,
    "khattak-amd": evidence.KHATTAK_AMD,
    "khattak-nvidia": evidence.KHATTAK_NVIDIA,
    "rocjitsu": evidence.ROCJITSU,
    "valpey": evidence.VALPEY,
}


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


def circuit(op):
    return op.arch, op.family.replace("wmma", "mma.sync"), op.arithmetic


@needs_shared
def test_each_instruction_claims_exactly_the_hardware_evidence_that_exists():
    found = defaultdict(set)
    for entry in captured_sets():
        found[circuit(instruction_of(entry))].add(evidence.KHATTAK_CAPTURES)
    for row in published_rows():
        if row["evidence"] != "model":
            source = SOURCES[row["source"]]
            assert (source.level == "second-hand") == (row["evidence"] == "second-hand")
            found[circuit(instruction_of(row))].add(source)
    for op in representatives():
        claimed = {s for s in op.evidence.sources if s.level not in ("model", "compiler")}
        assert claimed == found[circuit(op)], op


@needs_shared
def test_captures_are_credited_to_the_devices_that_made_them():
    devices = defaultdict(set)
    for entry in captured_sets():
        devices[instruction_of(entry)].add(entry["device"])
    for op, expected in devices.items():
        captured = [m for m in op.evidence.measurements if m.source.level == "captured"]
        assert {name for m in captured for name in m.devices.split(", ")} == expected, op
