"""The vector format."""

import json

import pytest

import mmaspec
from mmaspec import InputError, InputTypeError, Vector, read_vectors, write_vectors
from shared_data import SHARED, needs_shared

LINE = {
    "arch": "Hopper",
    "instruction": "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
    "a": ["0x3c00"],
    "b": ["0x4000"],
    "c": "0x3f800000",
    "d": "0x40400000",
}
HOPPER = mmaspec.instruction("H100", LINE["instruction"])
CDNA2 = mmaspec.default_instruction("CDNA2", "f16")


def test_a_line_is_read_and_written_back_with_its_other_keys():
    record = LINE | {"match": "value", "note": {"by": "é"}}
    vector = Vector.from_record(record)
    assert (vector.op, vector.a, vector.b) == (HOPPER, (0x3C00,), (0x4000,))
    assert vector.expected() == vector.d == 0x40400000
    assert vector.to_record() == {"version": 1} | record


def test_long_vectors_chain_the_instruction():
    assert Vector.computed(HOPPER, [0x3C00] * 40, [0x3C00] * 40, 0).d == 0x42200000


def test_scaled_and_custom_vectors_survive_a_file(tmp_path):
    nvfp4 = mmaspec.default_instruction("B200", "nvfp4")
    unit = mmaspec.custom_unit(name="mine", a_format="e3m4", block_size=2, fraction_bits=9)
    vectors = [
        Vector.computed(nvfp4, [0x2], [0x5], 0, scale_a=[0x40], scale_b=[0x30]),  # 1·3·2·0.5
        Vector.computed(unit, [0x30], [0x48], 0),  # 1·3
    ]
    write_vectors(tmp_path / "v.jsonl", vectors)
    assert read_vectors(tmp_path / "v.jsonl") == vectors
    assert [vector.d for vector in vectors] == [0x40400000] * 2
    record = vectors[1].to_record()
    assert record["unit"]["fraction_bits"] == 9 and "arch" not in record


@pytest.mark.parametrize(("d", "other"), [(0, 0x80000000), (0x7FFFFFFF, 0xFFC00000)])
def test_zeros_and_nans_differ_only_as_specified_bits(d, other):
    assert not Vector(HOPPER, [], [], 0, d).matches(other)
    for vector in (Vector(HOPPER, [], [], 0, d, match="value"), Vector(CDNA2, [], [], 0, d)):
        assert vector.matches(other)
        assert not vector.matches(1) and not vector.matches(0x7F800000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"version": "1"}, "version '1'"),
        ({"a": [15360]}, r"a\[0\] must be a bit pattern"),
        ({"a": ["3c00"]}, r"a\[0\] must be a bit pattern"),
        ({"a": "0x3c00"}, "a must be a list"),
        ({"b": ["0x10000"]}, r"b\[0\] = 0x10000 is not a 16-bit"),
        ({"d": "0x100000000"}, "not a 32-bit"),
        ({"c": None}, "c must be a bit pattern"),
        ({"b": []}, "equally long"),
        ({"scale_a": ["0x7f"]}, "takes no scales"),
        ({"match": "close"}, "match is"),
        ({"arch": "MI450X"}, "not an architecture"),
        ({"arch": "unit.toml"}, "not an architecture"),
        ({"instruction": "mma.m16n8k16"}, "Nearest"),
        ({"unit": {"a_format": "f16"}}, "either"),
        ({"arch": None, "instruction": None, "unit": {"a_format": "f16"}}, "unit: .*needs"),
        (
            {"instruction": "mma.m8n8k4.f32.f16.f16.f16", "c": "0x0"}
            | dict.fromkeys("ab", ["0x0"] * 5),
            "can't be chained",
        ),
        ('{"arch": "Hopper"}', 'no "a", "b", "c", "d"'),
        ('{"d": "0x0", "d": "0x1"}', "appears twice"),
        (json.dumps(LINE)[:-9], "truncated"),
        ("[1]", "one JSON object"),
        ("{", "JSON Lines"),
        ("// 3c00 3c00", "JSON Lines.* not '// 3c00 3c00'"),
        ('{"a": ' + "[" * 100_000, "deep nesting"),
        ('{"a": ' + "9" * 5000, "huge number"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_line_is_named(tmp_path, change, message):
    bad = change if isinstance(change, str) else json.dumps(LINE | change)
    (tmp_path / "v.jsonl").write_text(f"{json.dumps(LINE)}\n\n{bad}\n")
    with pytest.raises(InputError, match=rf"v\.jsonl: line 3: .*{message}"):
        read_vectors(tmp_path / "v.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_that_windows_saved(tmp_path, encoding):
    line = json.dumps(LINE | {"note": "é"}, ensure_ascii=False)
    (tmp_path / "v.jsonl").write_bytes(f"{line}\r\n\r\n{line}".encode(encoding))
    assert read_vectors(tmp_path / "v.jsonl") == [Vector.from_record(json.loads(line))] * 2


def test_a_vector_is_checked_when_it_is_made():
    with pytest.raises(InputTypeError, match="bit pattern"):
        Vector(HOPPER, [0], [0], 0, 1.0)
    with pytest.raises(InputError, match="extra can't hold 'd'"):
        Vector(HOPPER, [0], [0], 0, 0, extra={"d": "0x1"})


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def one_then_a_failure():
        yield Vector.from_record(LINE)
        raise KeyboardInterrupt

    (tmp_path / "v.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_vectors(tmp_path / "v.jsonl", one_then_a_failure())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@needs_shared
def test_published_results_survive_rewriting(tmp_path):
    vectors = read_vectors(SHARED / "hardware" / "published.jsonl")
    write_vectors(tmp_path / "v.jsonl", vectors)
    assert len(vectors) == 329 and read_vectors(tmp_path / "v.jsonl") == vectors
