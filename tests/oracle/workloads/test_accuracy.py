"""mmaspec.accuracy and its command."""

import math

import ml_dtypes
import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(6, 300)), RNG.normal(size=(300, 5))


def row(*matrices, **options):
    (only,) = mmaspec.accuracy(*matrices, **options).rows
    return only


def assert_figures(errors, difference):
    scale = np.sqrt(np.mean((A @ B) ** 2))
    expected = np.sqrt(np.mean(difference**2)), difference.mean(), np.abs(difference).max()
    assert (errors.rms, errors.bias, errors.worst) == pytest.approx(expected / scale, rel=1e-6)


@pytest.mark.parametrize("order", [{}, {"promote_every": 64}, {"split_k": 3}])
def test_the_split_equals_one_made_with_numpy(order):
    a, b = A.astype(ml_dtypes.float8_e4m3fn), B.astype(ml_dtypes.float8_e4m3fn)
    rounded, D = a.astype(float) @ b.astype(float), mmaspec.gemm(a, b, arch="H100", **order)
    found = row(A, B, arch="H100", type="e4m3", **order)
    assert_figures(found.total, D - A @ B)
    assert_figures(found.input, rounded - A @ B)
    assert_figures(found.accumulation, D - rounded)
    assert 0 < found.accumulation.worst < found.bound


def test_c_starts_the_sum():
    found = row([[1.0]], [[1.0]], 2.0**20, arch="H100", type="e4m3")
    assert found.accumulation.bias == pytest.approx(-1 / (2**20 + 1))
    assert found.accumulation.worst < found.bound
    assert row(A, B, 1e4, arch="B200", type="nvfp4").total.rms < 1e-3


def test_tf32_truncates_its_inputs():
    a, b = ((x.astype("f4").view("u4") & 0xFFFFE000).view("f4").astype(float) for x in (A, B))
    assert_figures(row(A, B, arch="A100", type="tf32").input, a @ b - A @ B)


def test_nvfp4_has_a_tensor_scale():
    small, large = (row(A * scale, B, arch="B200", type="nvfp4") for scale in (2.0**-30, 2.0**30))
    assert small.total == large.total
    assert 0.05 < small.total.rms < 0.2


def test_an_f64_error_is_seen_although_numpy_makes_the_same_one():
    found = row([[1, 2.0**-60]], [[1.0], [1.0]], arch="A100", type="f64")
    assert (found.input.rms, found.total.bias) == (0, pytest.approx(-(2.0**-60), abs=0))


def test_narrow_matrices_keep_their_own_type():
    found = row(A.astype(ml_dtypes.bfloat16), B.astype(ml_dtypes.bfloat16), arch="A100")
    assert (found.type, found.input.worst) == ("bf16", 0)
    assert row(np.int8([[1]]), np.float16([[1]]), arch="A100").type == "f16"


def test_a_zero_product_has_no_error():
    assert row(A * 0, B, arch="H100").total.rms == 0


@pytest.mark.parametrize(
    ("scales", "options", "warning"),
    [
        ((1e-4, 1), {"arch": "MI250X"}, "subnormal in f16"),
        ((1e-20, 1e-20), {"arch": "MI250X", "type": "bf16"}, "products are subnormal"),
        ((1e5, 1), {"arch": "A100"}, "values overflow f16"),
        ((1e3, 1), {"arch": "B200", "type": "e4m3"}, "values overflow e4m3"),
        ((10, 1), {"arch": "B200", "type": "e2m1"}, "saturate"),
        ((1e-7, 1), {"arch": "A100"}, "underflow to zero"),
        ((100, 100), {"arch": "A100"}, "would overflow if stored as f16"),
        ((100, 100), {"arch": "A100", "accumulator": "f16"}, "overflow the f16 accumulator"),
        ((1, 1), {"arch": "H100", "type": "fp8"}, "without promotion"),
        ((1, 1), {"arch": "R9700", "type": "bf16", "accumulator": "bf16"}, "without promotion"),
        ((1e-38, 1e9), {"arch": "RDNA3", "type": "bf16"}, "subnormal in bf16"),
        ((1, 1), {"arch": "A100", "type": "u8,s8"}, "negative, and become 0 in u8"),
    ],
)
def test_what_bites_is_warned_of(scales, options, warning):
    assert warning in " ".join(row(A * scales[0], B * scales[1], **options).warnings)


@pytest.mark.parametrize(
    "options",
    [
        {"arch": "MI250X", "type": "bf16"},
        {"arch": "H100", "type": "fp8", "promote_every": 128},
        {"arch": "B200", "type": "fp8"},
        {"arch": "A100", "type": "int8"},
    ],
)
def test_what_does_not_bite_is_not(options):
    assert row(A, B, **options).warnings == ()


def test_rdna3_keeps_f16_subnormals():
    found = row(A * 1e-4, B, arch="RDNA3", type="f16")
    assert found.warnings == () and found.total.rms < 1e-3


def test_all_architectures_are_the_established_ones():
    rows = mmaspec.accuracy(type="int8", shape="1x1x4").rows
    archs = {found.arch for found in rows}
    assert {"Turing", "CDNA4", "RDNA3", "RDNA4"} <= archs
    assert not archs & {"Volta", "Blackwell Ultra", "Thor", "DGX Spark", "RDNA3.5"}
    assert row(arch=(8, 0), type="int8", shape="1x1x4").arch == "Ampere"


def test_real_values_get_one_scale_for_an_integer_type():
    steps = [float(np.float32(np.abs(x).max() / 127)) for x in (A, B)]
    a, b = (np.rint(x / step) * step for x, step in zip((A, B), steps, strict=True))
    found = row(A, B, arch="A100", type="int8")
    assert_figures(found.input, a @ b - A @ B)
    assert found.total == found.input and found.accumulation.worst == 0


@pytest.mark.parametrize(
    ("name", "fate", "lost"),
    [("", "wrapped", 2**32), (".satfinite", "saturated", 255 * 100 - 1000)],
)
def test_integers_are_exact_unless_a_sum_leaves_s32(name, fate, lost):
    a, b = np.uint8([[255], [1], [0]]), np.int8([[100, -100]])
    options = {"arch": "A100", "instruction": f"mma.m16n8k32{name}.s32.u8.s8.s32"}
    exact = row(a, b, **options)
    assert (exact.total.worst, exact.warnings) == (0, ())
    found = row(a, b, 2**31 - 1001, **options)
    assert found.warnings == (f"1 of 6 sums {fate} in the s32 accumulator; any others are exact",)
    assert found.accumulation.worst == pytest.approx(lost / 2**31, rel=1e-4)
    assert row(a, b, 2.0**31, **options).warnings[0] == "C overflows s32"


def test_the_command_reads_integer_files_and_says_that_sums_are_exact(tmp_path):
    np.savez(tmp_path / "both.npz", a=np.int8([[3, 0, 0, -7]]), b=np.int8([[1], [2], [3], [4]]))
    outcome = mmaspec_command(
        "accuracy", tmp_path / "both.npz", "--arch", "A100", "--sparse", "--type", "s8"
    )
    assert "mma.sp" in outcome.out and " s8 " in outcome.out
    assert "integer sums are exact" in outcome.err
    with pytest.raises(mmaspec.InputTypeError, match="bit patterns"):
        mmaspec.accuracy(np.uint8([[56]]), np.uint8([[56]]), type=["u8", "e4m3"], arch="H100")


def test_a_sparse_instruction_is_measured_on_the_pruned_matrix():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(3, 70)), random.normal(size=(70, 4))
    for values in a:
        for start in range(0, 68, 4):
            values[start + np.abs(values[start : start + 4]).argsort()[:2]] = 0
    found = row(a, b, arch="A100", sparse=True)
    assert found == row(shape="3x4x70", arch="A100", sparse=True)
    assert found.instruction.startswith("mma.sp") and found.total.rms < 1e-3
    assert 0 < found.accumulation.worst < found.bound
    a[2, 4:8] = 1e-30
    with pytest.raises(mmaspec.InputError, match=r"A\[2, 4:8\] is not 2:4"):
        mmaspec.accuracy(a, b, arch="A100", sparse=True)


@pytest.mark.parametrize("order", [{}, {"split_k": 2, "promote_every": 32}])
def test_the_sparse_bound_is_the_dense_one_of_the_stored_values(order):
    whole = np.zeros((1, 300))
    columns = np.arange(300).reshape(75, 4)[:, [0, 3]].ravel()
    whole[0, columns] = A[0, :150]
    halved = {"split_k": 2, "promote_every": 16} if order else {}
    dense = row(A[:1, :150], B[columns], arch="A100", **halved)
    found = row(whole, B, arch="A100", sparse=True, **order)
    assert (found.bound, found.total) == (dense.bound, dense.total)


def test_each_type_is_pruned_to_its_own_pattern():
    options = {"arch": "B200", "shape": "2x2x131", "sparse": True}
    tf32, nvfp4 = mmaspec.accuracy(type=["tf32", "nvfp4"], **options).rows
    assert tf32.total.rms < 1e-2 < nvfp4.total.rms < 0.5
    assert nvfp4.accumulation.worst < nvfp4.bound


def test_an_overflow_has_infinite_error_and_no_bound():
    found = row(A * 1e5, B, arch="A100")
    assert (found.total.rms, found.input.rms, found.bound) == (math.inf, math.inf, None)


def test_an_overflow_outside_the_sample_is_still_warned_of():
    tall = np.ones((500, 4))
    tall[123, 0] = 1e6
    found = mmaspec.accuracy(tall, B[:4], arch="A100", sample=2)
    assert found.measured == (2, 2)
    assert "1 of A's values overflow" in found.rows[0].warnings[0]


def test_a_sweep_measures_the_starts_of_k():
    rows = mmaspec.accuracy(A, B, arch="H100", type="fp8", sweep=True).rows
    assert [point.k for point in rows] == [32, 64, 128, 256, 300]
    assert rows[1].total == row(A[:, :64], B[:64], arch="H100", type="fp8").total


def test_the_command_reads_files_and_writes_a_plot(tmp_path):
    pytest.importorskip("matplotlib")
    np.savez(tmp_path / "both.npz", a=A, b=B)
    outcome = mmaspec_command(
        *("accuracy", tmp_path / "both.npz", "--arch", "H100", "--arch", "A100", "--json"),
        *("--type", "f16", "--type", "fp8", "--plot", tmp_path / "error.png"),
    )
    found = [(record["arch"], record["type"], record["k"]) for record in outcome.records]
    assert found == [("Hopper", "f16", 300), ("Ampere", "f16", 300), ("Hopper", "e4m3", 300)]
    assert outcome.records[1]["total"]["rms"] == row(A, B, arch="A100").total.rms
    assert "skipped: Ampere has no matrix instruction for e4m3" in outcome.err
    assert "warning: e4m3 on Hopper" in outcome.err
    assert (tmp_path / "error.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_survives_nothing_but_overflows(tmp_path):
    pytest.importorskip("matplotlib")
    arguments = "accuracy", "--arch", "A100", "--distribution", "normal:1e6,1", "--shape", "2x2x8"
    outcome = mmaspec_command(*arguments, "--json", "-o", tmp_path / "error.svg")
    assert (outcome.code, outcome.records[0]["total"]["rms"]) == (0, "inf")
    assert "none" in mmaspec_command(*arguments).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--distribution", "cauchy"], "a distribution is"),
        (["--distribution", "normal:1"], "a distribution is"),
        (["--distribution", "normal:0,-1"], "negative"),
        (["--distribution", "uniform:0,inf"], "finite"),
        (["--distribution", "lognormal:1000,1"], "no exact product"),
        (["--shape", "4x4"], "M, N and K"),
        (["--shape", f"8x8x{2**60}"], "past the limit"),
        (["--arch", "MI999X"], "not an architecture"),
        (["--arch", "T4", "--instruction", "mma.m8n8k128.s32.b1.b1.s32.xor.popc"], "no product"),
        (["--arch", "RDNA3", "--sparse"], "no sparse instructions"),
        (["--arch", "V100", "--type", "bf16"], "no matrix instruction"),
        (["--arch", "H100", "--promote-every", "7"], "multiple of k"),
        (["--sample", "0"], "at least 1"),
        (["--plot", "error.gif"], ".png"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    outcome = mmaspec_command("accuracy", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("matrices", "options"),
    [
        ((A,), {}),
        ((A, A), {}),
        ((A[0], B), {}),
        ((A, B), {"shape": "2x2x2"}),
        ((A[:0], B), {}),
        ((A, B, A), {}),
    ],
)
def test_bad_matrices_are_refused(matrices, options):
    with pytest.raises(mmaspec.InputError):
        mmaspec.accuracy(*matrices, **options)


@pytest.mark.parametrize(
    ("type", "order", "output_type"),
    [
        ("f16", "chain", "bf16"),
        ("f16", "slices=5,merge=serial", "bf16"),
        ("f16", "slices=5,merge=bf16", None),
        ("f16", "slices=3,grain=1,sequence=descending", None),
        ("f16", "marlin,slices=2", "f16"),
        ("f16", "stream=5,tile=2x2,merge=parts", "f16"),
        ("tf32", "operands=tf32-away", None),
        ("f32", "triton-tf32x3", None),
        ("f32", "triton-bf16x3", None),
    ],
)
def test_any_order_and_output_type_is_measured_and_bounded(type, order, output_type):
    a, b = (mmaspec.round_to(x, type) for x in (A, B))
    options = {"arch": "H100", "order": order, "output_type": output_type}
    D = mmaspec.gemm(a, b, **options).astype(float)
    found = row(A, B, **options)
    assert_figures(found.total, D - A @ B)
    assert_figures(found.accumulation, D - a.astype(float) @ b.astype(float))
    assert found.accumulation.worst < found.bound < 200 * found.accumulation.worst


def test_a_tensor_scale_comes_before_the_cast():
    plain, cast = (row(A, B, arch="B200", type="nvfp4", output_type=x) for x in (None, "f16"))
    assert cast.input.rms == pytest.approx(plain.input.rms, rel=1e-5)
    assert 2**-14 < cast.accumulation.worst < cast.bound < 2**-9


def test_an_overflow_of_the_output_is_not_the_accumulators():
    found = row([[256.0]], [[256.0]], arch="H100", output_type="f16")
    assert (found.bound, found.warnings) == (None, ("1 of 1 results overflow f16",))


def test_the_command_says_what_its_figures_leave_out(tmp_path):
    np.savez(tmp_path / "dump.npz", A=A, B=B, D=A @ B)
    flags = "--arch", "H100", "--order", "slices=2,merge=serial", "--output-type", "bf16", "--json"
    whole = mmaspec_command("accuracy", tmp_path / "dump.npz", *flags)
    expected = row(A, B, arch="H100", order="slices=2,merge=serial", output_type="bf16")
    assert [(x["bound"], x["sampled"]) for x in whole.records] == [(expected.bound, False)]
    assert "ignored D" in whole.err
    assert "not every result" not in whole.err

    files = (f"{tmp_path}/dump.npz:{name}" for name in "ABD")
    some = mmaspec_command("accuracy", *files, *flags, "--sample", "2")
    assert some.records[0]["sampled"]
    assert "not every result" in some.err
    assert "C is nearly A·B" in some.err
