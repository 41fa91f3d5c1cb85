"""Finding a kernel's order, from Python and from the command line."""

import numpy as np
import pytest
import torch

import mmaspec
from command_line import mmaspec_command
from shared_data import SHARED, needs_shared

K = 200


def operands(type="bf16", side=16, length=K):
    A, B = mmaspec.round_to(np.random.default_rng(1).normal(size=(2, side, length)), type)
    return A, B.T


def lists(fits, arch, order):
    return any(fit.arch == arch and fit.same_as(order) for fit in fits)


def tensor(x):
    return torch.from_numpy(x.astype(np.float32)).to(getattr(torch, x.dtype.name))


def saved(folder, **arrays):
    for name, x in arrays.items():
        torch.save(tensor(x), folder / f"{name}.pt")
    return [folder / f"{name}.pt" for name in arrays]


@needs_shared
def test_a_v100s_matmul_is_two_slices_with_a_serial_merge():
    case = np.load(SHARED / "cases" / "v100_cublas_f16.npz")
    fits = mmaspec.find_order(case["A"], case["B"], case["D"])
    assert fits.complete
    assert lists(fits, "Volta", "slices=2,merge=serial")
    assert not lists(fits, "Volta", "slices=2,merge=parts")
    assert not lists(fits, "Volta", "chain")


C, BIAS = np.random.default_rng(2).normal(size=(2, 16, 16)).astype(np.float32)
SCALES = {"promote_scale_a": abs(C[:, :2]), "promote_scale_b": abs(C[:2, :1])}
POWERS = {"scale_a": 2.0 ** np.rint(4 * C[:, :7]), "scale_b": 2.0 ** np.rint(4 * C[:7])}


@pytest.mark.parametrize(
    ("arch", "type", "order", "others"),
    [
        ("Ampere", "bf16", "slices=3,grain=32", {"C": C}),
        ("Ampere", "bf16", "slices=3,grain=32,epilogue=add", {"C": C}),
        ("Ampere", "bf16", "cutlass2,slices=3", {"C": C, "alpha": 0.3, "beta": 1.7}),
        ("Ampere", "bf16", "cutlass3", {"C": C, "alpha": 0.3, "beta": 1.7, "bias": BIAS[0]}),
        ("Ampere", "f16", "slices=3,grain=32,sequence=descending", {"accumulator": "f16"}),
        ("Ampere", "f32", "operands=tf32-away,slices=2,grain=32", {}),
        ("Ampere", "f32", "triton-bf16x3", {}),
        ("Hopper", "e4m3", "deepgemm,promote_with=each-multiply-add", SCALES),
        ("Ada Lovelace", "e4m3", "cutlass2-ada-fp8", {}),
        ("Blackwell", "e4m3", "slices=2,grain=64", POWERS | {"type": "mxfp8"}),
    ],
)
def test_epilogues_scales_and_pieces(arch, type, order, others):
    A, B = operands(type)
    D = mmaspec.gemm(A, B, arch=arch, order=order, **others)
    fits = mmaspec.find_order(A, B, D, arch=arch, **others)
    assert lists(fits, arch, order)
    assert not lists(fits, arch, "chain")
    assert all(
        (mmaspec.gemm(A, B, **others | fit.options | {"type": None}) == D).all() for fit in fits
    )


@pytest.mark.parametrize("order", ["stagger=64x32,tile=0x32", "stream=80,tile=64x64,grain=64"])
def test_orders_that_depend_on_the_tile(order):
    A, B = operands(side=72, length=64 * 30)
    D = mmaspec.gemm(A, B, arch="A100", order=order)
    assert lists(mmaspec.find_order(A, B, D, arch="A100"), "Ampere", order)


def test_a_batch_with_square_b_stored_either_way_and_a_widened_result():
    A, B = operands(side=K)
    A = np.stack([A[:20], A[20:40]])
    D = mmaspec.gemm(A, B, arch="A100", order="cutlass2,slices=3", output_type="bf16")
    fit = mmaspec.find_order(A, B.T, D.astype(np.float32), arch="A100")[0]
    assert (fit.transposed, fit.output_type, fit.order.merge) == (True, "bf16", "serial")


def test_separating_inputs_settle_what_a_small_dump_leaves_open():
    def kernel(A, B):
        return mmaspec.gemm(A, B, arch="A100", order="slices=2,grain=64", output_type="bf16")

    A, B = operands(side=8)
    fits = mmaspec.find_order(A, B, kernel(A, B), limit=30)
    assert not fits.complete
    assert str(fits).startswith("At least 30 ")
    A, B = fits.separating()
    fits = mmaspec.find_order(A, B, kernel(A, B))
    assert lists(fits, "Ampere", "slices=2,grain=64")
    assert {fit.arch for fit in fits} == {"Ampere", "Ada Lovelace"}
    assert not lists(fits, "Ampere", "chain")
    assert fits.separating() is None


def test_a_function_gets_tensors_laid_out_as_its_examples():
    A, B = torch.zeros(12, K + 8).bfloat16()[:, 8:], torch.zeros(12, K).bfloat16().T
    order = "cublas-serial,slices=3"

    def kernel(a, b):
        assert (a.stride(), a.storage_offset(), b.stride()) == (A.stride(), 8, B.stride())
        return mmaspec.gemm(a, b, arch="H100", order=order, output_type="bf16")

    fits = mmaspec.find_order(kernel, A, B)
    assert lists(fits, "Hopper", order)
    assert {fit.arch for fit in fits} == {"Hopper", "Blackwell", "RTX Blackwell"}
    assert not A.any()


def test_a_function_and_a_shape():
    def kernel(a, b):
        assert (a.shape, b.shape, a.dtype) == ((3, K), (K, 5), torch.bfloat16)
        return mmaspec.gemm(a, b, arch="MI300X", order="stripes=2x32", output_type="bf16")

    fits = mmaspec.find_order(kernel, shape=(3, 5, K), type="bf16", device="cpu")
    assert lists(fits, "CDNA3", "stripes=2x32")
    assert {fit.arch for fit in fits} == {"CDNA3", "CDNA4"}


ONES = np.ones((2, 2), np.float16)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((ONES, ONES), {}, "takes A, B and D"),
        ((ONES, ONES, ONES[0]), {}, "their shapes are"),
        ((ONES[:0], ONES, ONES[:0]), {}, "empty"),
        ((ONES, ONES, ONES[None]), {}, "D must have shape"),
        ((ONES, ONES, np.full((2, 2), 0.1)), {}, "not exactly representable in f32"),
        ((ONES.view("u2"), ONES, ONES), {}, "give the type"),
        ((ONES.astype("i1"), ONES.astype("i1"), ONES), {}, "sums exactly"),
        ((ONES, ONES, ONES), {"type": "bf16", "arch": "V100"}, "no instruction of V100"),
        ((ONES, ONES, ONES), {"promote_scale_a": ONES}, "go together"),
        ((ONES, ONES, ONES), {"promote_scale_a": ONES, "promote_scale_b": ONES}, "2 f32 scales"),
        ((ONES, ONES, ONES), {"alpha": "2"}, "one number"),
        ((np.matmul,), {"shape": (2, 2, 2)}, "and type"),
        ((np.matmul,), {"shape": (2, 2), "type": "f16"}, "shape is"),
        ((np.matmul,), {"shape": (2, 2, 2), "type": "f16", "device": "abacus"}, "abacus"),
        ((np.vdot, ONES, ONES), {}, "result must have shape"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(mmaspec.MmaspecError, match=message):
        mmaspec.find_order(*arguments, **options)


def test_the_command_takes_three_torch_files_with_b_as_n_by_k(tmp_path):
    A, B = operands(side=96)
    D = mmaspec.gemm(A, B, arch="A100", order="slices=3,grain=32,merge=parts", output_type="bf16")
    files = saved(tmp_path, A=A, B=B.T, D=D)
    outcome = mmaspec_command("identify", *files, "--json", "-o", tmp_path / "next.npz")
    assert (outcome.code, "is taken for (N, K)" in outcome.err) == (0, True)
    assert all(line["mismatches"] for line in outcome.records)
    found = [
        x for line in outcome.records if line["arch"] == "Ampere" for x in line.get("orders", ())
    ]
    true = {"order": "slices=3,grain=32,merge=parts", "output_type": "bf16", "transposed": True}
    assert true in found
    assert np.load(tmp_path / "next.npz")["B"].shape == (96, K)


def test_the_command_takes_f32_scales(tmp_path):
    A, B = operands("e4m3")
    D = mmaspec.gemm(A, B, arch="H100", order="deepgemm", **SCALES)
    arrays = {"A": A, "B": B.T, "D": D, "scale_a": SCALES["promote_scale_a"]}
    arrays["scale_b"] = SCALES["promote_scale_b"].T
    torch.save({name: tensor(x) for name, x in arrays.items()}, tmp_path / "dump.pt")
    outcome = mmaspec_command("identify", tmp_path / "dump.pt")
    assert outcome.code == 0
    assert "order promote_every=128  (as cutlass3-fp8, deepgemm)\n  Hopper" in outcome.out


def test_the_command_gives_a_verdict_where_nothing_fits(tmp_path):
    A, B = operands(side=32)
    odd = mmaspec.gemm(A, B, arch="H100", order="slices=48:16:136")
    outcome = mmaspec_command("identify", *saved(tmp_path, A=A, B=B, D=odd))
    assert outcome.code == 1
    assert "is the loosest (--arch names another):\nall 1,024 results are within" in outcome.out
    lost = mmaspec.gemm(A[:, 16:], B[16:], arch="H100", output_type="bf16")
    outcome = mmaspec_command("identify", *saved(tmp_path, A=A, B=B, D=lost), "--arch", "H100")
    assert outcome.code == 1
    assert outcome.out.endswith(
        f"On Hopper:\n{mmaspec.testing.check_close(lost, A, B, arch='H100')}\n"
    )
    assert "outside the bound" in outcome.out
