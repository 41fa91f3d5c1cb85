"""NVIDIA's layouts and descriptors against CuTe's, which are computed here from its headers."""

import shutil
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest

from mmaspec import instruction, instructions
from mmaspec.units.catalog import representatives
from mmaspec_gpu.kernels import generate
from mmaspec_gpu.kernels.program import cluster_size
from mmaspec_gpu.layouts import descriptors
from mmaspec_gpu.layouts.shared_memory import MODES, tile_offset

SOURCE = Path(__file__).with_name("cute_layouts.cpp")
HEADERS = {
    "nvidia-cutlass": "cutlass_library/source/include",
    "nvidia-cuda-runtime-cu12": "nvidia/cuda_runtime/include",
    "nvidia-cuda-nvcc-cu12": "nvidia/cuda_nvcc/include",
    "nvidia-cuda-cccl-cu12": "nvidia/cuda_cccl/include",
}
TYPES = {"f32": "float", "f16": "half_t", "bf16": "bfloat16_t", "tf32": "tfloat32_t"}
TYPES |= {"s32": "int32_t", "s8": "int8_t", "u8": "uint8_t"}
SWIZZLE_ATOMS = {"none": "INTER", "32B": "SW32", "64B": "SW64", "128B": "SW128"}
TILE_ROWS = (8, 64, 256)
SCALES = ("scale_a", "scale_b")

MMA = [op for op in representatives("RTX Blackwell") if op.family == "mma.sync"]
WGMMA = [
    instruction("Hopper", f"wgmma.m64n{n}k16.{d}.f16.f16")
    for n in (8, 24, 256)
    for d in ("f32", "f16")
]
TCGEN05 = [op for op in instructions("B200") if op.family.startswith("tcgen05")]
ACCUMULATORS = [
    op
    for op in TCGEN05
    if (op.a_format.name, op.k) == ("f16", 16)
    if op.form.variant == "ws" or op.n // cluster_size(op) in (8, 24) or op.n == 256
]
PAIRS = [op for op in ACCUMULATORS if cluster_size(op) == 2 and op.d_format.name == "f32"]
SCALED = [
    op
    for op in TCGEN05
    if op.scale_format and op.a_format.name == op.b_format.name == "e2m1"
    if op.n in ((64, 256) if op.form.variant else (8, 136, 256))
]
DESCRIBED = [
    op
    for op in TCGEN05
    if (op.m, op.n) == op.form.shapes[-bool(op.sparsity)]
    or ((op.form.kind, op.k) == ("tf32", 8) and op.n in (24, 128, 248))
    if op.a_format == op.b_format or not (op.sparsity or op.form.variant)
]
SPARSE = [op for op in representatives("Hopper") if op.sparsity]
SPARSE_LAYOUTS = {
    32: ("GMMA::ALayout_64x16", "GMMA::ELayout_64x16", 64),
    16: ("GMMA::ALayout_64x32", "GMMA::ELayout_64x32", 64),
    8: ("GMMA::ALayout_64x64", "GMMA::ELayout_64x64", 64),
    4: ("Sparse4::ALayout", "Sparse4::ELayout", 16),
}
"""By the operands' width: the layouts of A and of its indices, and how many rows they have."""
SPARSE_ATOMS = {
    8: "SM120::SPARSE::SM120_SPARSE_16x8x64_TN<float_e4m3_t, float_e4m3_t, float>",
    4: "SM120::BLOCKSCALED::SPARSE::SM120_SPARSE_16x8x128_TN_VS"
    "<float_e2m1_t, float_e2m1_t, float, float_ue8m0_t, 64>",
}
# CuTe has no indices for 64 rows to a block without .ws.
INDEXED = {
    f"{op.form.variant} {op.m} {op.k}": op
    for op in TCGEN05
    if op.sparsity and (op.form.variant == "ws" or op.m == 128 * cluster_size(op)) and op.n == 64
}


def cute_type(format, kind=""):
    unpacked = "_unpacksmem" if format.width < 8 and "f8f6f4" in kind else ""
    return TYPES.get(format.name, f"float_{format}{unpacked}_t")


def atom(op, accumulator):
    """CuTe's atom for an mma.sync, or where it has none, the one with the same fragments."""
    a = b = cute_type(op.a_format)
    shape, c, width = f"{op.m}x{op.n}x{op.k}", cute_type(accumulator), op.a_format.width
    if width == 1:
        # CuTe's A of m16n8k128 does not compile. The PTX ISA gives it the first half of k256's.
        return f"SM80_{shape.replace('16x8x128', '16x8x256')}_S32U1U1S32_TN_XORPOPC"
    if op.a_format.integer:
        return f"SM80_{shape}_S32S{width}S{width}S32_TN"
    if op.scale_format:
        scale = f"{cute_type(op.scale_format)}, {op.scale_block}"
        return f"SM120::BLOCKSCALED::SM120_{shape}_TN_VS<{a}, {b}, {c}, {scale}>"
    if op.form.kind:
        return f"SM120_{shape}_TN<{a}, {b}, {c}>"
    if op.a_format.width == 8 and op.k == 16:
        return "SM80_16x8x16_S32S8S8S32_TN"  # The PTX ISA gives fp8 and s8 one layout.
    if op.a_format.width == 8:
        generation = 89
    else:
        generation = 70 if op.blocks > 1 else 90 if (op.a_format.width, op.m) == (64, 16) else 80
    types = f"{accumulator}{op.a_format}{op.b_format}{accumulator}".upper()
    return f"SM{generation}_{shape}_{types}_TN"


def scale_fragment(op, name):
    """CuTe's layout of a block's scales, as its traits choose it, and how many lines it has."""
    blocks, count = cluster_size(op), op.k // op.scale_block
    mode = "2by2" if (blocks, op.m) == (2, 128) else "4by1"
    lines = op.m // blocks if name == "scale_a" else op.n if mode == "2by2" else 256
    block = op.dense.scale_block
    options = f"{blocks}, {name == 'scale_a':d}, UMMA::TmemAllocMode::ScaleFactorDuplicated{mode}"
    return f"UMMA::tmem_sf_frg<float_ue8m0_t, {block}, {options}>, {lines}, {block}, {count}", lines


def requests():
    for op in MMA:
        function = "scaled_fragments" if op.scale_format else "fragments"
        for name in {atom(op, op.c_format), atom(op, op.d_format)}:
            yield f'{function}<{name}>("{name}");'
    yield from (f"using Sparse{width} = MMA_Traits<{x}>;" for width, x in SPARSE_ATOMS.items())
    for width, (a, e, _) in SPARSE_LAYOUTS.items():
        yield f'table("sparse {width}", "A", {a}{{}});'
        yield f'table("sparse {width}", "indices", {e}{{}});'
    for width in SPARSE_ATOMS:
        yield f'table("sparse {width}", "B", Sparse{width}::BLayout{{}});'
    for name, op in INDEXED.items():
        type = {16: "tfloat32_t", 32: "half_t", 64: "uint8_t", 128: "float_e2m1_t"}[op.k]
        fragment = f"UMMA::tmem_e_frg{'_ws' * (op.form.variant == 'ws')}<{type}>"
        yield f'indices<{fragment}, {op.m // cluster_size(op)}, {op.k}>("{name}");'
    for op in WGMMA:
        yield f'table("{op.name}", "C", GMMA::CLayout_64xN<{op.n}>{{}});'
    for mode, swizzle in SWIZZLE_ATOMS.items():
        for rows in TILE_ROWS:
            yield f'shared_tile<GMMA::Layout_K_{swizzle}_Atom<uint8_t>, {rows}>("{mode} {rows}");'
    for op in ACCUMULATORS:
        blocks, ws = cluster_size(op), "_ws" * (op.form.variant == "ws")
        fragment = f"UMMA::tmem_frg{ws}_{blocks}sm<{cute_type(op.d_format)}>"
        yield f'accumulator<{fragment}, {op.m // blocks}, {op.n}>("{op.name}");'
    for op in PAIRS:
        arguments = f"half_t, half_t, float, {op.m}, {op.n}, K_MAJOR, K_MAJOR"
        yield f'halves<SM100_MMA_F16BF16_2x1SM_SS<{arguments}>>("{op.name}");'
    for fragment, _ in (scale_fragment(op, name) for op in SCALED for name in SCALES):
        yield f'scales<{fragment}>("{fragment}");'
    yield from (f'narrow_values<{bits}>("{bits} bits");' for bits in (4, 6))
    for op in DESCRIBED:
        formats = (op.a_format, op.b_format, op.d_format, op.scale_format)
        types = ", ".join(cute_type(format, op.form.kind) for format in formats if format)
        make = "make_instr_desc_block_scaled" if op.scale_format else "make_instr_desc"
        saturate = "" if op.scale_format else f"UMMA::Saturate::{'satfinite' in op.name}, "
        options = f"UMMA::ScaleIn::One, UMMA::ScaleIn::One, {saturate}{bool(op.sparsity):d}"
        word = f"UMMA::{make}<{types}, {op.m}, {op.n}, K_MAJOR, K_MAJOR, {options}>().desc_"
        yield f'descriptor("{op.name}", {word});'


def printed_by_cute(calls, folder):
    if not (compiler := shutil.which("g++")):
        pytest.skip("CuTe's headers need g++")
    (folder / "requests.inc").write_text(calls)
    includes = [f"-I{distribution(name).locate_file(path)}" for name, path in HEADERS.items()]
    program = folder / "layouts"
    command = [compiler, "-std=c++17", "-w", f"-I{folder}", *includes, SOURCE, "-o", program]
    subprocess.run(command, check=True)
    return subprocess.check_output([program], text=True)


@pytest.fixture(scope="module")
def cute(tmp_path_factory, pytestconfig):
    """CuTe's tables. They take long to build, so pytest keeps them until what made them changes."""
    calls = "\n".join(dict.fromkeys(requests()))
    made_from = [SOURCE.read_text(), calls, *(distribution(name).version for name in HEADERS)]
    cache = getattr(pytestconfig, "cache", None)
    kept_from, printed = cache.get("mmaspec/cute", (None, "")) if cache else (None, "")
    if kept_from != made_from:
        printed = printed_by_cute(calls, tmp_path_factory.mktemp("cute"))
        if cache:
            cache.set("mmaspec/cute", (made_from, printed))
    lines = printed.splitlines()
    pairs = (line.rpartition(":")[::2] for line in lines)
    return {name: np.array(numbers.split(), np.uint64) for name, numbers in pairs}


def placement_of(op, name):
    program = generate(op)
    return (program.outputs if name == "D" else program.inputs).placements[name]


def held(op, name, threads):
    """The block and CuTe's column-major index of each (thread, value), as a kernel packs them."""
    placement = placement_of(op, name)
    elements = placement.elements[np.argsort(placement.first_bits)].reshape(threads, -1)
    block, row, column = np.unravel_index(elements, placement.shape)
    return block, column + op.n * row if name == "B" else row + op.m * column


@pytest.mark.parametrize("op", MMA, ids=lambda op: op.name)
def test_mma_fragments(cute, op):
    for name in "ABCD":
        known = atom(op, op.d_format if name == "D" else op.c_format)
        lanes = cute[f"{known} lanes"].astype(int)
        expected = cute[f"{known} {name.replace('D', 'C')}"].reshape(len(lanes), -1)
        if (op.m, op.k) == (16, 128) and name in "AB":
            expected = np.hsplit(expected, 2)[0]
        if name == "B" and known.startswith("SM80_16x8x32_S32S4"):
            # CuTe's is not one to one. In the PTX ISA, k is 8 * (lane % 4) + value; n is lane // 4.
            assert len(np.unique(expected)) < expected.size
            lane, value = np.indices(expected.shape)
            expected = lane // 4 + 8 * (8 * (lane % 4) + value)
        blocks, indices = held(op, name, 32)
        for block in range(op.blocks):
            assert (indices[lanes + 4 * block] == expected).all()
            assert (blocks[lanes + 4 * block] == block).all()


@pytest.mark.parametrize("op", [op for op in MMA if op.scale_format], ids=lambda op: op.name)
def test_mma_scales(cute, op):
    for name, lines in (("scale_a", op.m), ("scale_b", op.n)):
        expected = cute[f"{atom(op, op.d_format)} {name}"].reshape(32, op.k).astype(int)
        placement = placement_of(op, name)
        _, row, column = np.unravel_index(placement.elements, placement.shape)
        line, block = (row, column) if name == "scale_a" else (column, row)
        lane, byte = np.divmod((placement.first_bits - placement.first_bits.min()) // 8, 4)
        assert (
            expected[lane, byte * op.scale_block] == line + lines * block * op.scale_block
        ).all()
        # CuTe repeats a scale over the lanes that a selector chooses from. Selector 0 is the first.
        assert (lane == [list(expected[:, 0]).index(one) for one in line]).all()


def in_registers(op, name, threads):
    """The thread, the value, the row and the column of each element of a fragment."""
    placement = placement_of(op, name)
    slot = (placement.first_bits - placement.first_bits.min()) // placement.element_bits
    values = 16 if name == "indices" else len(slot) // threads
    return *np.divmod(slot, values), *np.unravel_index(placement.elements, placement.shape)[1:]


@pytest.mark.parametrize("op", SPARSE, ids=lambda op: op.name)
def test_sparse_fragments(cute, op):
    """CuTe has the larger k of each width. The smaller must be the first half of that."""
    width = op.a_format.width
    rows = SPARSE_LAYOUTS[width][2]
    for name in ("indices", "A") if op.family == "mma.sp" else ("indices",):
        thread, value, row, position = in_registers(op, name, 2 * op.m)
        table = cute[f"sparse {width} {name}"].reshape(2 * rows, -1)
        step = op.k // (position.max() + 1)
        assert (table[thread, step * value] == row + rows * step * position).all()
        # Where CuTe repeats an index for the selector to choose from, selector 0 is the first.
        assert name == "A" or set(thread % 4) == set(range((position.max() + 1) // 8))
    if op.family == "mma.sp":
        # Wider elements of B lie in the same bytes as 8-bit ones.
        thread, value, k, column = in_registers(op, "B", 32)
        table, size = cute[f"sparse {min(width, 8)} B"].reshape(32, -1), max(1, width // 8)
        assert (table[thread, size * value] == column + 8 * size * k).all()


@pytest.mark.parametrize("op", WGMMA, ids=lambda op: op.name)
def test_wgmma_accumulators(cute, op):
    for name in "CD":
        assert (held(op, name, 128)[1].ravel() == cute[f"{op.name} C"]).all()


@pytest.mark.parametrize("rows", TILE_ROWS)
@pytest.mark.parametrize("mode", MODES)
def test_shared_memory_tiles_and_their_descriptors(cute, mode, rows):
    width, name = MODES[mode], f"{mode} {rows}"
    assert (
        tile_offset(*np.indices((rows, 128)), rows, width).ravel() == cute[f"{name} offsets"]
    ).all()
    starts = [2048 + tile_offset(0, 32 * step, rows, width) for step in range(4)]
    # With one group of eight rows nothing strides to a next, and CuTe leaves that field at 0.
    unused = 0x3FFF << 32 if rows == 8 else 0
    for family in ("wgmma", "tcgen05"):
        describe = getattr(descriptors, f"{family}_descriptor")
        ours = [describe(start, rows, width) & ~unused for start in starts]
        assert ours == cute[f"{name} {family}"].tolist()


@pytest.mark.parametrize("op", PAIRS, ids=lambda op: op.name)
def test_each_block_of_a_pair_holds_its_half(cute, op):
    for name in "ABCD":
        placement = placement_of(op, name)
        _, row, column = np.unravel_index(placement.elements, placement.shape)
        index = column + op.n * row if name == "B" else row + op.m * column
        for rank, half in enumerate(cute[f"{op.name} {name.replace('D', 'C')}"].reshape(2, -1)):
            assert (np.sort(index[placement.ranks == rank]) == np.sort(half)).all()


def tensor_addresses(op, name, row_bytes):
    """For each block, the bit addresses in its tensor memory, in the order of the elements."""
    placement, start = placement_of(op, name), placement_of(op, "D" if name == "D" else "C")
    lane, bit = np.divmod(placement.first_bits - start.first_bits.min(), 8 * row_bytes)
    order = np.lexsort((lane, placement.elements, placement.ranks))
    assert np.bincount(placement.ranks).tolist() == [len(order) // cluster_size(op)] * cluster_size(
        op
    )
    return (lane * 65536 * 32 + bit)[order].reshape(cluster_size(op), -1)


@pytest.mark.parametrize("op", ACCUMULATORS, ids=lambda op: op.name)
def test_accumulators_in_tensor_memory(cute, op):
    expected = cute[f"{op.name} tensor"].astype(int) * op.d_format.width
    row_bytes = 4 * (expected.max() // 32 % 65536 + 1)
    for name in "CD":
        assert (tensor_addresses(op, name, row_bytes) == expected).all()


@pytest.mark.parametrize("op", SCALED, ids=lambda op: op.name)
def test_scales_in_tensor_memory(cute, op):
    d_columns = op.n * op.m // cluster_size(op) // 128
    row_bytes = 4 * (d_columns + (24 if op.sparsity else 16))
    for name, column in zip(SCALES, (d_columns, d_columns + 8), strict=True):
        fragment, lines = scale_fragment(op, name)
        table = cute[f"{fragment} tensor"].astype(int)
        table = table.reshape(-1, lines, op.k // op.scale_block, op.dense.scale_block)[..., 0]
        in_order = table.transpose(1, 2, 0) if name == "scale_a" else table[:, : op.n].T
        assert (tensor_addresses(op, name, row_bytes) == 8 * in_order.ravel() + 32 * column).all()


@pytest.mark.parametrize("name", INDEXED)
def test_indices_in_tensor_memory(cute, name):
    op = INDEXED[name]
    step, rows = op.k // placement_of(op, "indices").shape[2], op.m // cluster_size(op)
    column = op.n * rows // 128 + 16 * bool(op.scale_format)
    # CuTe counts in columns of A, of which an index of two bits stands for `step`.
    table = cute[f"{name} indices"].astype(int).reshape(-1, op.k, rows)[:, ::step]
    expected = table.transpose(2, 1, 0).ravel() * 2 // step + 32 * column
    assert (tensor_addresses(op, "indices", 4 * (column + 8)) == expected).all()


@pytest.mark.parametrize("type, bits", [("e2m1", 4), ("e3m2", 6)])
def test_narrow_values_fill_a_chunk_from_the_low_bit(cute, type, bits):
    program = generate(instruction("B200", f"tcgen05.mma.m64n8k32.kind::f8f6f4.f32.{type}.{type}"))
    A = np.zeros((1, 64, 32), np.uint8)
    A[0, 0, :16] = (3 + 7 * np.arange(16)) % 2**bits
    record = program.inputs.pack({"A": A})[0]
    assert np.trim_zeros(record).tolist() == np.trim_zeros(cute[f"{bits} bits bytes"]).tolist()


def test_instruction_descriptors(cute):
    assert {op.arithmetic for op in DESCRIBED} == {op.arithmetic for op in TCGEN05}
    ours = {op.name: descriptors.instruction_descriptor(op) for op in DESCRIBED}
    assert ours == {op.name: cute[f"{op.name} descriptor"].item() for op in DESCRIBED}
