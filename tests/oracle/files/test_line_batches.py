"""Replaying lines in batches gives what each `Vector` gives alone, errors included."""

import json
from dataclasses import replace

import pytest

import mmaspec
from command_line import mmaspec_command
from mmaspec.conformance.bulk import random_rows
from mmaspec.files.bulk_lines import json_lines

KINDS = [("H100", "f16", False), ("A100", "f16", True), ("B200", "nvfp4", False)]
KINDS += [("MI250X", "f64", False), ("RDNA3", "s8", False)]


def records_of(arch, type, sparse, count=40):
    op = mmaspec.default_instruction(arch, type, sparse=sparse)
    lines = b"".join(json_lines(op, rows) for rows in random_rows(op, count, 0))
    return [json.loads(line) | {"case": ""} for line in lines.splitlines()]


def verify(tmp_path, records, *options):
    (path := tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, records)))
    return mmaspec_command("verify", path, "--json", *options)


def alone(vectors):
    found = ((line, x, x.expected()) for line, x in enumerate(vectors, 1))
    return [(line, x.op.d_format.hex(bits)) for line, x, bits in found if not x.matches(bits)]


def shown(outcome):
    return [(record["line"], record["expected"]) for record in outcome.records[:-1]]


def test_the_same_mismatches_in_the_same_order(tmp_path):
    kinds = [records_of(*kind) for kind in KINDS]
    records = [record for row in zip(*kinds, strict=True) for record in row]
    for index, record in enumerate(records):
        record["match"] = "bits"
        if index % 3 == 0:
            record["d"] = f" {int(record['d'], 16) ^ 1:#x}"[index % 2 :]
    short = [x | {"a": x["a"][:5], "b": x["b"][:5], "match": "value"} for x in kinds[0] + kinds[1]]
    records += [x | {"selected": x["selected"][:4]} if "selected" in x else x for x in short]
    records += [x | {"a": x["a"][:3], "b": x["b"][:3], "selected": None} for x in kinds[1]]
    records += [x | {"a": [], "b": []} for x in kinds[0]] + [kinds[1][0] | {"a": [], "b": []}]
    wrong = alone(map(mmaspec.Vector.from_record, records))
    assert 60 < len(wrong) < len(records) - 60
    assert shown(verify(tmp_path, records)) == wrong


def test_the_same_on_another_instruction(tmp_path):
    records, op = records_of("A100", "f16", True), mmaspec.default_instruction("V100", "f16")
    moved = [replace(mmaspec.Vector.from_record(x), op=op, selected=None) for x in records]
    outcome = verify(tmp_path, records, "--arch", "V100", "--instruction", op.name)
    assert shown(outcome) == alone(moved) != []


@pytest.mark.parametrize(
    "change",
    [
        *({"c": c} for c in ("0x100000000", "1", "0x", "0x1_0", "-0x1", "0x1,0x2", "0x١", 1, [])),
        {"a": ["0x10000"] * 32},
        {"a": ["0x3c00"] * 32},
        {"b": "x" * 32},
        {"scale_a": None},
        {"a": ["0x10"] * 64, "scale_b": ["0x38"] * 4},
        {"version": True},
        {"match": None},
        *({"selected": [column] * 16} for column in (0, -1, 1.0, 1 << 70)),
    ],
    ids=str,
)
def test_a_later_line_is_checked_as_closely_as_the_first(tmp_path, change):
    first, *_ = records_of("A100", "f16", True, 1)
    if "scale_b" in change:
        first, *_ = records_of("B200", "nvfp4", False, 1)
    with pytest.raises(mmaspec.MmaspecError) as error:
        mmaspec.Vector.from_record(first | change)
    outcome = verify(tmp_path, [first | {"d": "0x12345678"}, first | change, first])
    assert (outcome.code, outcome.out) == (2, "")
    assert f"lines.jsonl: line 2: {error.value}" in outcome.err
