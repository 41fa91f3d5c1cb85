"""`mmaspec_gpu.gemm`, whose kernels' own source runs on the CPU here, thread by thread."""

import gc
import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import mmaspec
import mmaspec_gpu
from benchmarks import simulation as benchmark
from command_line import mmaspec_command
from gpu_checks.cpu_device import CpuAssembler, CpuDevice, plug_in, unit_of_each_rule
from gpu_checks.ptx_device import PtxAssembler, PtxDevice
from mmaspec import default_instruction, round_to
from mmaspec.arithmetic import RULES
from mmaspec.errors import InputError, InputTypeError
from mmaspec.fast import engine
from mmaspec.formats import F16, F32, F64, format_named
from mmaspec.search.sampling import KINDS, sample
from mmaspec.values import arrays
from mmaspec.values.arrays import from_bits
from mmaspec.values.recode import bits_dtype, recode
from mmaspec_gpu import DeviceError, devices
from mmaspec_gpu.simulation import gpu, product, splitting
from mmaspec_gpu.simulation.arrays import DeviceArray

UNITS = unit_of_each_rule()
SHARED = CpuDevice()
"""Its kernels are compiled and checked once for all the tests."""


@pytest.fixture
def device(monkeypatch):
    monkeypatch.setattr(SHARED, "backwards", False)
    return plug_in(monkeypatch, SHARED)


def normal(*shape, type="f16", seed=0):
    return round_to(np.random.default_rng([seed, *shape]).standard_normal(shape), type)


def assert_same(*operands, **options):
    ours, right = mmaspec_gpu.gemm(*operands, **options), mmaspec.gemm(*operands, **options)
    assert (type(ours), ours.dtype, ours.shape) == (type(right), right.dtype, right.shape)
    assert ours.tobytes() == right.tobytes()


def hard_operands(op, rows=35, columns=34):
    """`gemm`'s arguments. Row i and column i are a sample that is aimed at a corner of the rule."""
    dense, count = op.dense, 2 if op.c_format == op.d_format else 1
    kinds = ("edge", "cancelling", "special", "full-range", "normal")
    samples = [sample(dense, rows // 5, kind, length=count * dense.k) for kind in kinds]
    a, b, c, *scales = (np.concatenate(parts) for parts in zip(*samples, strict=True))
    given = {"arch": op}
    if op.sparsity:
        choices = np.array([x for x in op.sparsity.choices if len(set(x)) == len(x)])
        starts = np.arange(0, count * op.k, op.sparsity.group)
        picks = np.random.default_rng(0).choice(choices, (rows, len(starts)))
        given["selected"] = (picks + starts[:, None]).reshape(rows, -1)
        stored, (a, b) = (a, b), (np.zeros((rows, count * op.k), x.dtype) for x in (a, b))
        b[...] = np.tile(stored[1][::-1], 2)
        for whole, values in zip((a, b), stored, strict=True):
            np.put_along_axis(whole, given["selected"], values, 1)
    if scales:
        given |= {"scale_a": scales[0], "scale_b": scales[1][:columns].T}
    end = None if op.sparsity or op.k == 1 else -1
    bits = {"A": a[:, :end], "B": b[:columns, :end].T, "C": c[:, None]}
    formats = op.a_format, op.b_format, op.c_format
    return given | {x: from_bits(bits[x], format) for x, format in zip(bits, formats, strict=True)}


def test_every_rule_has_a_unit():
    assert UNITS.keys() == RULES.keys()


@pytest.mark.parametrize("rule", UNITS)
def test_each_rule_gives_the_bits_of_gemm(rule, device):
    for device.backwards in (False, True):
        assert_same(**hard_operands(UNITS[rule]))


@pytest.mark.thorough
@pytest.mark.parametrize(
    "op",
    [
        *UNITS.values(),
        default_instruction("H100", "f16"),
        default_instruction("A100", "f64"),
        default_instruction("H100", "e4m3", sparse=True),
    ],
    ids=lambda op: f"{op.arithmetic.name} {op.name}",
)
def test_so_does_its_ptx(op, monkeypatch):
    plug_in(monkeypatch, PtxDevice(), PtxAssembler())
    assert_same(**hard_operands(op))


@pytest.mark.thorough
def test_so_does_the_ptx_between_chains(monkeypatch):
    plug_in(monkeypatch, PtxDevice(), PtxAssembler())
    options = {"order": "residue=8,slices=2", "alpha": 0.3, "output_type": "e4m3"}
    assert_same(normal(5, 21), normal(21, 7), arch="V100", **options)


@pytest.mark.parametrize("arch, type", [("A100", "f16"), ("A100", "tf32"), ("B200", "nvfp4")])
def test_sparse_products(arch, type, device):
    given = hard_operands(default_instruction(arch, type, sparse=True))
    assert_same(**given)
    if type == "f16":
        del given["selected"]
        ragged = {"A": given["A"][:, :-5], "B": given["B"][:-5]}
        assert_same(**given | ragged, order="slices=2,grain=8,share=deal")


@pytest.mark.parametrize(
    "options",
    [
        {"split_k": 3, "partial_type": "f16", "partial_order": "pairwise", "add_c": "last"},
        {"alpha": 0.3, "beta": -2, "bias": normal(37, type="f32"), "output_type": "e4m3"},
        {"alpha": 3, "beta": 0, "order": "cutlass2,slices=2", "output_type": "f16"},
        {"order": "stripes=3x48,reads=4x4x2,epilogue=add", "beta": 0.7},
        {"order": "stream=5,tile=16x0,stagger=16x2"},
        {"promote_every": 32, "promote_with": "multiply-add"}
        | {
            "promote_scale_a": normal(2, 3, type="f32"),
            "promote_scale_b": normal(3, 1, type="f32"),
        },
        {"threads": 3},
        {"executor": ThreadPoolExecutor()},
    ],
    ids=lambda options: " ".join(map(str, options)),
)
def test_orders_and_epilogues(options, device):
    A, B, C = normal(33, 90), normal(90, 37), normal(33, 37, type="f32")
    A[3, 5], B[70, 2], C[8, 8] = np.nan, np.inf, -np.inf
    assert_same(A, B, C, arch="V100", **options)


@pytest.mark.parametrize("order", ["operands=tf32-even", "triton-tf32x3", "cutlass3-bf16x9"])
def test_f32_operands_in_pieces(order, device):
    A, B = normal(5, 40, type="f32"), normal(40, 3, type="f32")
    A[0, 0], A[1, 1] = np.inf, np.nan
    assert_same(A, B, arch="A100", order=order)


def test_integer_slices_wrap(device):
    random = np.random.default_rng(0)
    A, B = (random.integers(-128, 128, shape, np.int8) for shape in ((9, 70), (70, 5)))
    assert_same(A, B, np.int32(2**31 - 9), arch="A100", split_k=2, add_c="last")


@pytest.mark.parametrize(
    "first, second",
    [((2, 1, 3, 9), (3, 9, 2)), ((1, 1), (1, 1)), ((3, 0), (0, 2)), ((0, 3, 4), (4, 2))],
)
def test_batches_and_empty_shapes(first, second, device):
    assert_same(normal(*first), normal(*second), np.float32(1.5), arch="V100")


def test_long_work_is_launched_in_parts_and_reports_progress(device, monkeypatch):
    A, B, seen = normal(2, 70, 100), normal(100, 40), []
    assert_same(A[0], B, arch="V100")
    for name, value in {"MOST_BLOCKS": 5, "STRETCH": 32, "_MOST_ELEMENT_BLOCKS": 10}.items():
        monkeypatch.setattr(gpu, name, value)
    before = device.launches
    assert_same(A, B, arch="V100")
    assert device.launches - before == 3 * 4 + 5  # 12 tiles, K = 100, and a copy of 44 blocks
    mmaspec_gpu.gemm(A, B, arch="V100", progress=lambda *x: seen.append(x))
    assert len(seen) == 12 and sorted(set(seen)) == seen and seen[-1] == (560_000, 560_000)


def test_a_block_too_wide_for_a_whole_tile_gets_a_smaller_one(device, monkeypatch):
    monkeypatch.setattr("mmaspec_gpu.simulation.tiled._DECODED_BYTES", 1000)
    unit = mmaspec.custom_unit("aligned-sum", a_format="f16", block_size=5, fraction_bits=21)
    assert_same(**hard_operands(unit))


@pytest.mark.parametrize("read", ["", "a"])
def test_a_floor_above_every_term_leaves_one_operand_to_read_or_none(read, device):
    formats = {f"{x}_format": "e4m3" if x == read else "e2m1" for x in "abc"}  # e2m1 has no NaN
    unit = mmaspec.custom_unit(**formats, block_size=1, fraction_bits=4, exponent_floor=100)
    assert_same(**hard_operands(unit))


def test_a_unit_too_large_for_a_kernel_is_refused(device, monkeypatch):
    monkeypatch.setattr(splitting, "MOST_WORDS", 100)
    with pytest.raises(InputError, match="too large for a GPU's kernel"):
        mmaspec_gpu.gemm(normal(2, 2), normal(2, 2), arch="T4", accumulator="f16")


@pytest.mark.parametrize(
    "source, target",
    [(F16, x) for x in ("e4m3", "e5m2fnuz", "f32")] + [(F32, "bf16"), (F32, "tf32"), (F64, "f16")],
)
def test_conversions_are_those_of_the_host(source, target, device):
    random, target, unsigned = np.random.default_rng(0), format_named(target), bits_dtype(source)
    codes = np.arange(1 << 16).astype(unsigned) << source.width - 16
    if source.width > 16:  # ties, and their neighbours
        codes += random.choice([0, 1, -1, 1 << 12, 1 << 15, 1 << 41], codes.size).astype(unsigned)
    found = product._gpu(device).upload(codes).converted(source, target)
    assert np.array_equal(np.asarray(found), recode(codes, source, target)[0])


@pytest.mark.parametrize("name", ["v_mfma_f32_16x16x4_f32", "v_mfma_f64_16x16x4_f64"])
@pytest.mark.parametrize("kind", KINDS)
def test_multiply_adds_are_those_of_the_host(name, kind, device):
    op = mmaspec.instruction("CDNA3", name)
    op = replace(op, form=replace(op.form, k=1))
    a, b, c = sample(op, 20_000, kind)
    found = product._gpu(device).upload(c).multiply_add(op.arithmetic, a[:, 0], b[:, 0], c)
    assert np.array_equal(np.asarray(found), engine.dot(op.arithmetic, 1, a, b, c))


def test_a_full_device_is_tried_again_once_garbage_is_freed(device, monkeypatch):
    failures, allocate = [], device.allocate

    def allocate_or_fail(size):
        if failures:
            raise failures.pop()
        return allocate(size)

    monkeypatch.setattr(device, "allocate", allocate_or_fail)
    failures += [DeviceError("out of memory")]
    assert_same(normal(2, 3), normal(3, 2), arch="V100")
    failures += [DeviceError("out of memory")] * 2
    with pytest.raises(DeviceError, match="16 bytes could not be had on a CPU: out of memory"):
        mmaspec_gpu.gemm(normal(2, 3), normal(3, 2), arch="V100")


def test_the_devices_memory_is_freed(device):
    gc.collect()
    before = device.allocations
    mmaspec_gpu.gemm(normal(3, 40), normal(40, 3), arch="V100", split_k=2, alpha=2)
    gc.collect()
    assert device.allocations == before


def without_barrier(number):
    def change(source):
        parts = source.split("call void @cpu_barrier()")
        parts[number : number + 2] = ["".join(parts[number : number + 2])]
        return "call void @cpu_barrier()".join(parts)

    return change


@pytest.mark.parametrize(
    "change, trial",
    [
        (lambda x: x.replace("i32 2147483647", "i32 2143289344"), "the conformance suite"),
        (without_barrier(0), "the conformance suite"),
        (without_barrier(1), "a product with ragged edges"),
        (lambda x: x.replace("store i16 0,", "store i16 15360,"), "a product with ragged edges"),
        (lambda x: x if "@totals" in x else re.sub("store .*addrspace.*", "", x), "codes of every"),
    ],
    ids=["another NaN", "no first barrier", "no second barrier", "wrong padding", "no copy"],
)
def test_a_faulty_kernel_is_never_used(change, trial, monkeypatch):
    plug_in(monkeypatch, CpuDevice(), CpuAssembler(change))
    for _ in range(2):
        with pytest.raises(DeviceError, match=f"fails {trial}.* on a CPU, so it is not used"):
            mmaspec_gpu.gemm(normal(2, 4), normal(4, 2), arch="V100")


@pytest.fixture
def torch(device, monkeypatch):
    """Its CPU's tensors stand for those on the device. Each wait for its streams is counted."""
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(product, "_index_of", lambda x: 0 if torch.is_tensor(x) else None)
    monkeypatch.setattr(device, "waits", [], raising=False)
    monkeypatch.setattr(torch.cuda, "synchronize", device.waits.append)
    torch.manual_seed(0)
    return torch


@pytest.mark.parametrize(
    "options", [{}, {"order": "cutlass2,slices=2", "alpha": 0.5, "output_type": "f16"}]
)
def test_tensors_stay_on_the_device(options, torch, device, monkeypatch):
    A, B = torch.randn(2, 50, 81).half()[:, 3:, 1::2], torch.randn(36, 40).half().requires_grad_().T
    C = torch.randn(36).half()
    right = mmaspec.gemm(A, B, C, arch="V100", **options)
    mmaspec_gpu.gemm(A, B, C, arch="V100", **options)  # the first use reads back its trials
    monkeypatch.delattr(arrays, "tensor_to_array")
    read, written, waits = device.bytes_read, device.bytes_written, len(device.waits)
    ours = mmaspec_gpu.gemm(A, B, C, arch="V100", **options)
    assert ours.dtype == right.dtype and torch.equal(ours, right)
    assert device.bytes_read == read and device.bytes_written - written < 2000
    assert len(device.waits) == waits + 4


def test_so_do_scales(torch, monkeypatch):
    op = UNITS["scaled-sum"]
    A, B = (
        round_to(torch.randn(shape), x)
        for shape, x in (((3, 40), op.a_format), ((40, 2), op.b_format))
    )
    scales = {
        "scale_a": torch.tensor([[126, 129]] * 3, dtype=torch.uint8).view(torch.float8_e8m0fnu)
    }
    scales |= {"scale_b": scales["scale_a"][:2].T, "promote_scale_a": torch.randn(1, 2)}
    options = scales | {"promote_scale_b": torch.randn(2, 2), "promote_every": 32, "arch": op}
    right = mmaspec.gemm(A, B, **options)
    monkeypatch.delattr(arrays, "tensor_to_array")
    monkeypatch.setattr(DeviceArray, "__array__", None)
    assert torch.equal(mmaspec_gpu.gemm(A, B, **options), right)


def test_tensors_whose_elements_need_checking_go_through_the_host(torch):
    A, B = torch.randn(3, 32).half().float(), torch.randn(32, 2).half()
    A[:, ::2] = 0
    for options in ({"arch": "V100", "type": "f16"}, {"arch": "A100", "type": "f16", "sparse": 1}):
        assert torch.equal(mmaspec_gpu.gemm(A, B, **options), mmaspec.gemm(A, B, **options))
    with pytest.raises(InputError, match=r"A\[0, 0\] = .* is not exactly representable in f16"):
        mmaspec_gpu.gemm(A + 0.1, B, arch="V100", type="f16")


def test_every_argument_of_gemm_is_taken(device):
    defaults = {name: x.default for name, x in inspect.signature(mmaspec.gemm).parameters.items()}
    assert_same(**defaults | {"A": normal(2, 3), "B": normal(3, 2), "arch": "V100"})


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"device": "cuda"}, InputTypeError, "device must be an integer"),
        ({"device": -1}, InputError, "index of a GPU"),
        ({"threads": 0}, InputError, "threads must be at least 1"),
        ({"C": normal(5, 5)}, InputError, "C must have shape"),
    ],
)
def test_bad_arguments(options, error, message, device):
    with pytest.raises(error, match=message):
        mmaspec_gpu.gemm(normal(2, 3), normal(3, 2), arch="V100", **options)


@pytest.fixture
def no_gpu(monkeypatch):
    def fail(index):
        raise DeviceError(f"there is no device {index}")

    monkeypatch.setattr(devices, "open_device", fail)


@pytest.fixture
def command(tmp_path):
    np.save(tmp_path / "A.npy", normal(3, 20))
    np.save(tmp_path / "B.npy", normal(20, 2))
    files = tmp_path / "A.npy", tmp_path / "B.npy"
    return lambda *options: mmaspec_command("gemm", *files, "--arch", "V100", *options)


def test_the_command_uses_the_device(command, device):
    before, outcome = device.launches, command("--device", 0, "--threads", 2, "--split-k", 2)
    assert (outcome.code, outcome.out) == (0, command("--split-k", 2).out)
    assert device.launches > before and "--threads is not used" in outcome.err


def test_the_command_says_that_there_is_no_device(command, no_gpu):
    outcome = command("--device", 3)
    assert (outcome.code, outcome.out) == (2, "") and "there is no device 3" in outcome.err


def test_the_benchmark_says_that_there_is_no_device(no_gpu):
    (figure,) = benchmark.run()
    assert figure.cells()[1:] == ("not measured", "", "there is no device 0")


def test_the_benchmark_measures_what_it_can(device, monkeypatch):
    for name, value in {"SIDE": 40, "CPU_SIDE": 40, "OTHERS": [("V100", "f16")]}.items():
        monkeypatch.setattr(benchmark, name, value)
    monkeypatch.setattr(benchmark, "find_spec", lambda name: None)
    gpu, cpu, other, mmasim = benchmark.run()
    assert min(gpu.value, cpu.value, other.value) > 0 and "copies" in gpu.detail
    assert (mmasim.value, mmasim.detail) == (None, "mmasim is not installed")


def test_the_benchmark_compares_with_mmasim(torch, monkeypatch):
    pytest.importorskip("mmasim")
    monkeypatch.setattr(benchmark, "TILES", [(16, 8, 16)])
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor, index: tensor)
    assert "at 16×8×16" in benchmark._against_mmasim(torch, 1, None).detail
    monkeypatch.setattr(mmaspec_gpu, "gemm", lambda A, B, C, arch: C, raising=False)
    with pytest.raises(AssertionError, match="different bits"):
        benchmark._against_mmasim(torch, 1, None)
