""".npy, .npz and .safetensors files, against the libraries that define them."""

import gzip
import io
import json
import pickle
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import torch

from mmaspec import InputError, InputTypeError, MmaspecError
from mmaspec.files.matrices import read_matrix
from mmaspec.files.writing import SUFFIXES, write_matrix
from mmaspec.formats import BF16, E2M1, E4M3, E5M2, F16, F32, F64, TF32, format_named
from mmaspec.values.dtypes import dtype_of

VALUES = np.array([[1, -2, 0.5], [4, 1.5, -3]])
F16_BITS = VALUES.astype(np.float16).view(np.uint16)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def npy_header(shape, descr="<f2"):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def one_tensor(data=b"\0\0", **changes):
    entry = {"dtype": "F16", "shape": [1], "data_offsets": [0, 2]} | changes
    header = json.dumps({"A": entry}).encode()
    return len(header).to_bytes(8, "little") + header + data


def read(tmp_path, content, name="m.bin", key=None):
    (tmp_path / name).write_bytes(content)
    return read_matrix(tmp_path / name, "A", key)


GOOD = {
    "m.npy": saved(np.save, VALUES),
    "m.npz": saved(np.savez, a=VALUES),
    "small.npz": saved(np.savez_compressed, A=VALUES),
    "m.safetensors": safetensors.numpy.save({"A": VALUES}, metadata={"by": "me"}),
}


@pytest.mark.parametrize("name", GOOD)
def test_content_tells_the_kind_of_file(tmp_path, name):
    matrix = read(tmp_path, GOOD[name], "misnamed.txt")
    assert matrix.format == F64 and (matrix.bits(F16) == F16_BITS).all()


@pytest.mark.parametrize(
    "array",
    [VALUES.astype(">f2"), VALUES.astype(">f4"), np.asfortranarray(VALUES), F16_BITS.astype(">u2")],
)
def test_any_byte_order_and_layout(tmp_path, array):
    assert (read(tmp_path, saved(np.save, array)).bits(F16) == F16_BITS).all()


@pytest.mark.parametrize("format", [BF16, E4M3, E5M2, E2M1], ids=str)
def test_a_narrow_dtype_that_numpy_saved_as_raw_bytes(tmp_path, format):
    array = VALUES.astype(dtype_of(format))
    matrix = read(tmp_path, saved(np.save, array))
    assert matrix.format is None
    assert matrix.bits(format, round=True).tobytes() == array.tobytes()
    with pytest.raises(InputTypeError, match="saved as raw"):
        matrix.bits(F32)


def test_integers_are_refused_even_with_rounding(tmp_path):
    with pytest.raises(InputTypeError, match="could be values or bit patterns"):
        read(tmp_path, saved(np.save, np.array([[0x3C00]]))).bits(F16, round=True)
    assert read(tmp_path, saved(np.save, np.zeros((1, 1), int))).bits(F16) == 0


def test_f32_goes_into_tf32_as_it_is_unless_rounded(tmp_path):
    matrix = read(tmp_path, saved(np.save, np.array([0x3F801FFF], np.uint32).view(np.float32)))
    assert (matrix.bits(TF32), matrix.bits(TF32, round=True)) == (0x3F801FFF, 0x3F802000)


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e8m0fnu"]
)
def test_narrow_tensors_that_torch_saved(tmp_path, name):
    from safetensors.torch import save

    values = torch.tensor([[1, 2, 0.5], [4, 8, 0.25]])
    matrix = read(tmp_path, save({"A": values.to(getattr(torch, name))}))
    assert matrix.format == format_named(name)
    assert matrix.values().astype(float).tolist() == values.tolist()


def test_packed_fp4_that_torch_saved(tmp_path):
    from safetensors.torch import save

    packed = torch.tensor([[0x21, 0xF7]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert read(tmp_path, save({"A": packed})).bits(E2M1).tolist() == [[1, 2, 7, 15]]


def test_choosing_among_named_arrays(tmp_path):
    content = saved(np.savez, weight=VALUES, bias=VALUES[0])
    assert read(tmp_path, content, key="BIAS").shape == (3,)
    with pytest.raises(InputError, match=r"no array named A\. It has: 'weight', 'bias'.*:NAME"):
        read(tmp_path, content)
    with pytest.raises(InputError, match="no named arrays"):
        read(tmp_path, GOOD["m.npy"], key="weight")


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_nothing_is_unpickled(tmp_path):
    trap = Trap(tmp_path / "sprung")
    objects = np.array([trap], dtype=object)
    for content in (
        saved(np.save, objects),
        saved(np.savez, A=objects),
        pickle.dumps(trap),
        zipped("data.pkl", pickle.dumps(trap)),
        saved(lambda file: torch.save({"A": trap}, file)),
    ):
        with pytest.raises(InputError, match="never unpickles"):
            read(tmp_path, content, "m.npy")
    assert not (tmp_path / "sprung").exists()


REFUSED = {
    "huge shape": (npy_header((1 << 40, 1 << 20)), "past the limit of 1 GiB"),
    "huge shape in an archive": (zipped("A.npy", npy_header((1 << 31,))), "limit of 1 GiB"),
    "more data than the header says": (
        zipped("A.npy", npy_header((1,)) + bytes(1 << 22)),
        "calls for 2 bytes of data, and there are 4,194,304",
    ),
    "less data than the header says": (npy_header((1 << 28,)), "truncated"),
    "negative shape": (npy_header((-1, -2)) + bytes(4), "no possible shape"),
    "no elements": (npy_header((0, 1 << 62)), "empty"),
    "huge header": (b"\x93NUMPY\2\0\xff\xff\xff\xff" + b"(" * 20_000, "header is truncated"),
    "complex": (saved(np.save, VALUES + 1j), "not one of real numbers"),
    "records": (saved(np.save, np.zeros(2, "f2,f2")), "not one of real numbers"),
    "bzip2": (zipped("A.npy", GOOD["m.npy"], zipfile.ZIP_BZIP2), "compressed in a way"),
    "gzip twice": (gzip.compress(gzip.compress(b"1,2")), "unpack it"),
    "spreadsheet": (zipped("xl/workbook.xml", ""), "save it as CSV"),
    "tensor larger than its place": (one_tensor(shape=[1 << 20]), "calls for 2,097,152 bytes"),
    "tensor past the end": (one_tensor(data_offsets=[0, 1 << 40]), "truncated"),
    "tensor before the start": (one_tensor(data_offsets=[-2, 0]), "no place"),
    "huge tensor": (one_tensor(shape=[1 << 40]), "limit of 1 GiB"),
    "unknown dtype": (one_tensor(dtype="C64"), "'C64', is none of"),
    "header past the end": (b"\xff\xff\xff\xff\0\0\0\0{}", "truncated"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_by_its_header(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=rf"m\.bin: .*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("name", GOOD)
def test_every_truncation_is_refused(tmp_path, name):
    for length in range(1, len(GOOD[name])):
        with pytest.raises(InputError, match="truncated"):
            read(tmp_path, GOOD[name][:length], name)


@pytest.mark.parametrize("name", GOOD)
def test_damage_to_any_byte_is_an_input_error_or_a_matrix(tmp_path, name):
    refused = 0
    for place in range(len(GOOD[name])):
        for flip in (0x01, 0x20, 0xFF):
            damaged = bytearray(GOOD[name])
            damaged[place] ^= flip
            try:
                matrix = read(tmp_path, damaged, name)
            except MmaspecError:
                refused += 1
            else:  # only an archive has a checksum
                assert not name.endswith(".npz") or (matrix.values() == VALUES).all()
    assert refused > len(GOOD[name])


def test_a_path_that_is_no_file(tmp_path):
    for path, message in ((tmp_path / "absent", "No such file"), (tmp_path, "directory")):
        with pytest.raises(InputError, match=message):
            read_matrix(path, "A")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("format", [F64, F32, F16, BF16, E5M2, format_named("e6m9")], ids=str)
def test_what_is_written_reads_back_to_the_same_bits(tmp_path, suffix, format):
    dtype = f"u{format.storage_bits // 8}"
    bits = np.random.default_rng(1).integers(0, 1 << format.width, (3, 6), dtype)
    bits[0] = 0, 1, format.sign_bit, format.infinity, format.quiet_nan, format.all_ones
    write_matrix(tmp_path / f"D{suffix}", bits, format)
    assert read_matrix(tmp_path / f"D{suffix}", "D").bits(format).tolist() == bits.tolist()


def test_other_programs_read_what_is_written(tmp_path):
    readers = {
        "D.npy": np.load,
        "D.npz": lambda path: dict(np.load(path))["D"],
        "D.safetensors": lambda path: safetensors.numpy.load_file(path)["D"],
        "D.csv": lambda path: np.loadtxt(path, np.float16, delimiter=","),
        "D.txt": lambda path: np.loadtxt(path, np.float16),
    }
    for name, load in readers.items():
        write_matrix(tmp_path / name, F16_BITS, F16)
        array = load(tmp_path / name)
        assert array.dtype == np.float16 and (array == VALUES).all()


def test_npy_gets_a_narrow_format_as_bit_patterns(tmp_path):
    bits = VALUES.astype(ml_dtypes.bfloat16).view(np.uint16)
    write_matrix(tmp_path / "D.npy", bits, BF16)
    array = np.load(tmp_path / "D.npy")
    assert array.dtype == np.uint16 and (array == bits).all()
