"""mmaspec.torch.emulate, against gemm and one cast."""

import threading
from contextlib import nullcontext

import pytest

import mmaspec

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn import functional as F  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from mmaspec.torch import compare_layers, emulate  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BF16 = torch.bfloat16
COARSE = mmaspec.custom_unit(a_format="bf16", block_size=8, fraction_bits=6, name="coarse")
"""So coarse that a product which misses it shows even after a cast to bf16."""

modes = pytest.mark.parametrize("mode", [nullcontext, torch.no_grad, torch.inference_mode])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random(*shape, dtype=BF16):
    return torch.randn(*shape).to(dtype)


def gemm(a, b, arch=COARSE, **options):
    return mmaspec.gemm(a, b, arch=arch, **options)


def assert_same_bits(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.reshape(-1).view(torch.uint8).equal(expected.reshape(-1).view(torch.uint8))


def calls(products):
    return sum(product.calls for product in products)


@pytest.mark.parametrize("arch", ["H100", "A100", COARSE])
@pytest.mark.parametrize("autocast", [False, True])
def test_a_linear_layer_and_its_gradients_are_gemm_and_one_cast(arch, autocast):
    dtype = torch.float32 if autocast else BF16
    layer, x = nn.Linear(200, 48, dtype=dtype), random(72, 200, dtype=dtype).requires_grad_()
    upstream = random(72, 48)
    with emulate(arch) as run:
        with torch.autocast("cpu", BF16, enabled=autocast):
            y = layer(x)
        y.backward(upstream)
    rows, weight, bias = (t.detach().to(BF16) for t in (x, layer.weight, layer.bias))
    assert_same_bits(y, (gemm(rows, weight.T, arch) + bias.float()).to(BF16))
    assert_same_bits(x.grad, gemm(upstream, weight, arch).to(BF16).to(dtype))
    assert_same_bits(layer.weight.grad, gemm(upstream.T, rows, arch).to(BF16).to(dtype))
    assert_same_bits(layer.bias.grad, upstream.sum(0).to(dtype))
    assert (calls(run.emulated), run.skipped) == (3, [])


@modes
@pytest.mark.parametrize("shape", [(40,), (3, 5, 40), (2, 3, 5, 40), (0, 40)])
def test_the_bias_comes_before_the_cast_whatever_the_strides(mode, shape):
    layer = nn.Linear(40, 24, dtype=BF16)
    x = random(*reversed(shape)).permute(*reversed(range(len(shape))))
    with mode(), emulate(COARSE):
        y = layer(x).relu_()
    expected = gemm(x.reshape(-1, 40), layer.weight.T) + layer.bias.float()
    assert_same_bits(y, expected.to(BF16).reshape(*shape[:-1], 24).relu())


@modes
def test_every_spelling_of_a_product(mode):
    a, b, c = random(2, 5, 24), random(2, 24, 7), random(2, 5, 7)
    d = gemm(a, b)
    with mode(), emulate(COARSE):
        pairs = [
            (torch.mm(a[0], b[0]), d[0]),
            (torch.mm(a[0], b[0], out=torch.empty(0, dtype=BF16)), d[0]),
            (torch.bmm(a, b), d),
            (a @ b, d),
            (a[0] @ b[0, :, 0], d[0, :, 0]),
            (a[0, 0] @ b[0, :, 0], d[0, 0, 0]),
            (torch.einsum("bik,bkj->bij", a, b), d),
            (torch.tensordot(a[0], b[0], 1), d[0]),
            (torch.addmm(c[0, 0], a[0], b[0], alpha=3, beta=0.5), 3 * d[0] + c[0, 0].float() / 2),
            (c[0].clone().addmm_(a[0], b[0]), d[0] + c[0].float()),
            (torch.baddbmm(c, a, b), d + c.float()),
            (torch.baddbmm(c * torch.nan, a, b, beta=0), d),
            (torch.addmv(c[0, :, 0], a[0], b[0, :, 0]), (d + c.float())[0, :, 0]),
        ]
        assert_same_bits(torch.bmm(a, b, out_dtype=torch.float32), d)
    for got, expected in pairs:
        assert_same_bits(got, expected.to(BF16))


def test_bad_shapes_get_pytorchs_own_errors():
    with emulate("H100"), pytest.raises(RuntimeError, match="cannot be multiplied"):
        torch.mm(random(2, 3), random(4, 5))
    with emulate("H100"), pytest.raises(RuntimeError, match="same dtype"):
        torch.mm(random(2, 3), random(3, 5, dtype=torch.float16))


def test_f32_is_tf32_only_when_asked():
    a, b = torch.randn(8, 32), torch.randn(32, 8)
    with pytest.warns(RuntimeWarning, match="tf32=True"), emulate("A100") as run:
        untouched = a @ b
    assert_same_bits(untouched, a @ b)
    assert (run.emulated, calls(run.skipped)) == ([], 1)
    with emulate("A100", tf32=True, order="triton"):
        assert_same_bits(a @ b, gemm(a, b, "A100", type="tf32"))
    with emulate("MI300X"):
        assert_same_bits(a @ b, gemm(a, b, "MI300X", type="f32"))


@pytest.mark.parametrize(
    "options",
    [
        {"split_k": 4, "partial_type": "f16", "partial_order": "pairwise"},
        {"promote_every": 32},
        {"order": "cutlass2,slices=3,stripes=2x16"},
        {"accumulator": "f16"},
        {"instruction": "mma.m16n8k8.f32.f16.f16.f32"},
    ],
)
def test_options_reach_gemm(options):
    a, b = random(8, 256, dtype=torch.float16), random(256, 8, dtype=torch.float16)
    with emulate("H100", **options):
        got = torch.mm(a, b, out_dtype=torch.float32)
    assert_same_bits(got, gemm(a, b, "H100", **options).float())
    assert not got.equal(gemm(a, b, "H100"))


def test_a_serial_merge_goes_through_the_layers_own_dtype():
    layer, x = nn.Linear(128, 24, dtype=BF16), random(8, 128)
    with emulate("H100", order="slices=2,merge=serial"):
        y = layer(x)
    first, second = (gemm(x[:, k : k + 64], layer.weight.T[k : k + 64], "H100") for k in (0, 64))
    assert_same_bits(y, ((first + layer.bias.float()).to(BF16) + second).to(BF16))


def test_alpha_and_beta_follow_the_orders_epilogue():
    a, b, c = random(8, 16), random(16, 8), torch.randn(8, 8)
    d, alpha, beta = gemm(a, b, "H100"), 1 + 2**-12, 1 - 2**-11
    for order, expected in [
        (None, alpha * d.double() + beta * c),
        ("epilogue=fma-beta", alpha * d + beta * c.double()),
        ("epilogue=add", alpha * d + beta * c),
    ]:
        with emulate("H100", order=order):
            got = torch.addmm(c, a, b, alpha=alpha, beta=beta, out_dtype=torch.float32)
        assert_same_bits(got, expected.float())


@pytest.mark.parametrize(
    ("shapes", "ends"),
    [
        (((24, 16), (3, 16, 8)), [8, 8, 24]),
        (((3, 8, 16), (16, 24)), [8, 8, 24]),
        (((8, 48), (48, 16)), [24, 24, 48]),
        (((3, 8, 16), (3, 16, 8)), None),
    ],
)
def test_grouped_mm_is_a_product_for_each_group(shapes, ends):
    a, b = (random(*shape) for shape in shapes)
    offs = ends and torch.tensor(ends, dtype=torch.int32)
    with emulate(COARSE, strict=True):
        got = F.grouped_mm(a, b, offs=offs)
        with pytest.raises(RuntimeError, match="offsets"):
            F.grouped_mm(a, b, offs=None if ends else torch.ones(3).int())
    cuts = ends and ends[:-1]
    left = a if a.ndim == 3 else a.tensor_split(cuts, 0 if b.ndim == 3 else 1)
    right = b if b.ndim == 3 else b.tensor_split(cuts, 1 if a.ndim == 3 else 0)
    parts = [gemm(x, y).to(BF16) for x, y in zip(left, right, strict=True)]
    expected = torch.stack(parts) if a.ndim == b.ndim else torch.cat(parts, a.ndim - 2)
    assert_same_bits(got.contiguous(), expected)


def test_the_gradients_of_grouped_mm_are_emulated():
    a, b = random(24, 16).requires_grad_(), random(2, 16, 8).requires_grad_()
    upstream = random(24, 8)
    with emulate(COARSE, strict=True):
        F.grouped_mm(a, b, offs=torch.tensor([8, 24]).int()).backward(upstream)
    assert_same_bits(a.grad[8:], gemm(upstream[8:], b[1].T).to(BF16))
    assert_same_bits(b.grad[1], gemm(a[8:].T, upstream[8:]).to(BF16))


@pytest.mark.parametrize("arch", ["RX 7900 XTX", "RX 9070 XT", "MI355X"])
def test_later_amd_gpus(arch):
    a, b = random(4, 40) * 2.0 ** torch.randint(-9, 9, (40,)).to(BF16), random(40, 6)
    with emulate(arch, strict=True) as run:
        got = torch.mm(a, b, out_dtype=torch.float32)
    assert_same_bits(got, gemm(a, b, arch))
    assert not got.equal(gemm(a, b, "H100")) and "assumed" not in str(run)


@pytest.mark.parametrize(
    ("arch", "tf32", "reason"),
    [
        ("RX 7900 XTX", False, "for f32.*use autocast$"),
        ("RX 9070 XT", True, "for tf32.*use autocast$"),
        ("MI355X", True, "for tf32.*without tf32=True"),
    ],
)
def test_f32_where_there_is_no_instruction_for_it(arch, tf32, reason):
    with pytest.raises(mmaspec.InputError, match=reason), emulate(arch, tf32=tf32, strict=True):
        torch.eye(2) @ torch.eye(2)


def test_the_report_says_what_is_only_assumed():
    with emulate("MI355X", strict=True) as run:
        torch.eye(2) @ torch.eye(2)
    assert "Not measured: it is assumed that f32" in str(run)


@modes
def test_int_mm_is_exact_whatever_the_options(mode):
    a, b = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in [(5, 70), (70, 3)])
    options = {"accumulator": "f16", "promote_every": 32, "split_k": 2, "partial_type": "f16"}
    out = torch.empty(0, dtype=torch.int32)
    with mode(), emulate("A100", strict=True, **options) as run:
        results = torch._int_mm(a, b), torch._int_mm(a.byte(), b, out=out)
    assert_same_bits(results[0], a.int() @ b.int())
    assert_same_bits(out, a.byte().int() @ b.int())
    assert "1 × _int_mm, uint8: mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32" in str(run)


def test_int_mm_is_emulated_wherever_there_is_int8():
    a = torch.tensor([[-128, 127]], dtype=torch.int8)
    for arch in set(mmaspec.architecture_names()) - {"Volta"}:
        with emulate(arch, strict=True) as run:
            assert torch._int_mm(a, a.T).item() == 128**2 + 127**2
        assert calls(run.emulated) == 1
    with emulate("A100"), pytest.raises(RuntimeError, match="mat2"):
        torch._int_mm(a, a.T.byte())


class Int8Sum(nn.Module):
    def forward(self, x):
        return torch._int_mm(x, x.T)


def test_int8_layers_differ_only_where_one_run_saturates():
    clamping = emulate("A100", instruction="mma.m16n8k32.satfinite.s32.s8.s8.s32")
    x = torch.full((1, 2**17), -128, dtype=torch.int8)
    assert compare_layers(Int8Sum(), x[:, :99], "MI355X", clamping).first_difference is None
    assert compare_layers(Int8Sum(), x, "MI355X", clamping).first_difference.largest == 2**32 - 1


def test_a_semi_structured_product_is_refused_by_name():
    """PyTorch has no CPU kernel for it, so only strict emulation gets as far as an answer."""
    with pytest.raises(mmaspec.InputError, match="2:4 sparse"), emulate("A100", strict=True):
        torch._cslt_sparse_mm(random(16, 16), random(16, 16))


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(mmaspec.InputError, match="not an architecture"):
        emulate("MI999X")
    with pytest.raises(mmaspec.InputError, match="only dense products"):
        emulate("MI300X", instruction="v_smfmac_f32_16x16x32_f16")
    with pytest.raises(mmaspec.InputTypeError, match="promote_every"):
        emulate("H100", promote=128)
    with pytest.raises(mmaspec.InputError, match="not both"):
        emulate("H100", order="triton", split_k=2)
    with pytest.raises(mmaspec.InputError, match="keeps f32 whole"):
        emulate("H100", order="triton-tf32x3", tf32=False)


@modes
def test_attention_is_two_products_around_an_f32_softmax(mode):
    q, k, v = (random(2, 3, 10, 16) for _ in range(3))
    with mode(), emulate(COARSE) as run:
        got = F.scaled_dot_product_attention(q, k, v)
    weights = (gemm(q, k.mT) / 4).softmax(-1)
    assert_same_bits(got, gemm(weights.to(BF16), v).to(BF16))
    assert [(product.operator, product.calls) for product in run.emulated] == [("attention", 2)]


@pytest.mark.parametrize(
    ("heads", "options"),
    [
        (4, {"is_causal": True}),
        (4, {"attn_mask": torch.ones(6, 9).tril(-1).bool(), "scale": 0.7}),
        (4, {"attn_mask": torch.linspace(-2, 2, 54).double().reshape(6, 9)}),
        (2, {"enable_gqa": True}),
        (1, {"dropout_p": 0.5}),
    ],
)
def test_attention_and_its_gradients_mean_what_pytorchs_do(heads, options):
    shapes = (2, 4, 6, 8), (2, heads, 9, 8), (2, heads, 9, 8)
    inputs = [random(*shape, dtype=torch.float64).requires_grad_() for shape in shapes]

    def run():
        torch.manual_seed(1)
        out = F.scaled_dot_product_attention(*inputs, **options)
        return out, *torch.autograd.grad(out.square().sum(), inputs)

    with emulate("A100") as emulation:
        got = run()
    torch.testing.assert_close(got, run())
    assert calls(emulation.emulated) == 6


@modes
def test_the_transformer_fast_paths_hide_nothing(mode):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, dtype=BF16)
    encoder, x = nn.TransformerEncoder(layer, 1).eval(), random(2, 5, 16)
    padding = torch.arange(5) > torch.tensor([[2], [4]])
    with mode(), emulate(COARSE, strict=True) as whole:
        encoder(x, src_key_padding_mask=padding)
    with mode(), emulate(COARSE, strict=True) as attention:
        encoder.layers[0].self_attn(x, x, x)
    assert (calls(whole.emulated), calls(attention.emulated)) == (6, 4)
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_recomputes_the_same_bits(reentrant):
    layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, batch_first=True, dtype=BF16)
    x, upstream = random(2, 5, 16).requires_grad_(), random(2, 5, 16)
    with emulate(COARSE):
        (plain,) = torch.autograd.grad(layer(x), x, upstream)
        checkpoint(layer, x, use_reentrant=reentrant).backward(upstream)
    assert_same_bits(x.grad, plain)


@modes
def test_parameters_and_tensor_subclasses_pass_through(mode):
    layer, rows = nn.Linear(8, 8, bias=False, dtype=BF16), [random(2, 8), random(3, 8)]
    jagged = torch.nested.nested_tensor(rows, layout=torch.jagged)
    with mode(), emulate(COARSE):
        weight, y = layer.weight.data, layer(jagged).values()
    assert_same_bits(y, gemm(torch.cat(rows), weight.T).to(BF16))


def test_attention_under_torch_func_is_reported():
    attend = torch.func.grad(lambda x: F.scaled_dot_product_attention(x, x, x).sum())
    with pytest.warns(RuntimeWarning, match="torch.func"), emulate("H100"):
        attend(random(1, 2, 4, 8))


def test_a_compiled_model_is_emulated():
    compiled, x = torch.compile(lambda x: x @ x, backend="eager"), random(16, 16)
    with emulate(COARSE):
        assert_same_bits(compiled(x), gemm(x, x).to(BF16))


@modes
@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (lambda: F.conv2d(random(1, 1, 4, 4), random(1, 1, 2, 2)), "instruction for bf16"),
        (lambda: torch.conv_tbc(random(4, 1, 1), random(2, 1, 1), random(1)), "of convolution"),
        (lambda: F.bilinear(random(2, 3), random(2, 3), random(2, 3, 3)), "this operator"),
        (lambda: torch.addbmm(random(2, 2), random(3, 2, 2), random(3, 2, 2)), "this operator"),
        (lambda: F.scaled_dot_product_attention(*[torch.ones(1, 1, 2, 8)] * 3), "attention"),
        (lambda: torch.linalg.inv(torch.eye(2)), "factorisations"),
        (lambda: torch.eye(2).long() @ torch.eye(2).long(), "floating-point"),
        (lambda: torch.eye(2).to_sparse() @ torch.eye(2), "dense"),
        (lambda: torch.eye(2, device="meta") @ torch.eye(2, device="meta"), "on the CPU"),
        (lambda: random(2, 2) @ random(2, 2), "no matrix instruction for bf16"),
        (lambda: torch._int_mm(*[torch.eye(2).char()] * 2), "no matrix instruction for s8"),
    ],
)
def test_what_is_not_emulated_is_reported(mode, work, reason):
    with pytest.warns(RuntimeWarning, match=reason), mode(), emulate("V100") as run:
        work()
    assert [reason in product.reason for product in run.skipped] == [True]
    assert reason in str(run)
    with pytest.raises(mmaspec.InputError, match=reason), mode(), emulate("V100", strict=True):
        work()


def test_a_backward_pass_outside_the_block_is_reported():
    layer = nn.Linear(8, 8, dtype=BF16)
    with emulate("H100") as run:
        y = layer(random(4, 8))
    with pytest.warns(RuntimeWarning, match="outside"):
        y.sum().backward()
    assert [product.operator for product in run.skipped] == ["addmm backward"]


def test_the_innermost_block_decides_and_nothing_outlasts_it():
    a, layer = random(16, 16), nn.Linear(16, 16, dtype=BF16)
    before, elsewhere = layer(a), []
    with pytest.raises(KeyError), emulate(COARSE) as outer:
        with pytest.warns(RuntimeWarning), emulate("V100"):
            assert_same_bits(layer(a), before)
        assert_same_bits(a @ a, gemm(a, a).to(BF16))
        thread = threading.Thread(target=lambda: elsewhere.append(layer(a)))
        thread.start()
        thread.join()
        raise KeyError
    assert calls(outer.emulated) == 1
    assert_same_bits(elsewhere[0], before)
    assert_same_bits(layer(a), before)
    assert not torch._C._dispatch_has_kernel_for_dispatch_key("aten::linear", "AutogradCPU")


def small_model():
    layers = nn.ReLU(inplace=True), nn.Linear(32, 32), nn.Dropout(), nn.BatchNorm1d(32)
    return nn.Sequential(*layers, nn.Linear(32, 8)).to(BF16)


def test_layers_first_differ_at_the_first_product():
    model, x = small_model(), random(6, 32)
    original = x.clone()
    comparison = compare_layers(model, x, "H100", COARSE)
    assert [layer.name for layer in comparison.layers] == [*"01234", "(model)"]
    model.requires_grad_(False)
    first, second = (
        (gemm(x.relu(), model[1].weight.T, arch) + model[1].bias.float()).to(BF16).double()
        for arch in ("H100", COARSE)
    )
    found = comparison.first_difference
    assert (found.name, found.elements, found.differing) == ("1", 192, (first != second).sum())
    assert found.relative == pytest.approx(float((first - second).norm() / first.norm()))
    assert found.largest == (first - second).abs().max()
    assert str(comparison).endswith("First difference: 1")
    assert x.equal(original)
    assert model[3].num_batches_tracked == 0


def test_equal_arithmetic_gives_no_difference_despite_dropout():
    comparison = compare_layers(small_model(), {"input": random(6, 32)}, "H100", emulate("B200"))
    assert comparison.first_difference is None
    assert [calls(run.emulated) for run in comparison.emulations] == [2, 2]


def test_a_module_that_is_called_twice_has_two_rows():
    layer = nn.Linear(8, 8, dtype=BF16)
    comparison = compare_layers(nn.Sequential(layer, layer), (random(2, 8),), "H100", COARSE)
    assert [row.name for row in comparison.layers] == ["0", "0#2", "(model)"]


def test_layers_with_skipped_products_are_marked():
    inner = nn.Sequential(nn.ReLU(), nn.Linear(6, 6))
    model = nn.Sequential(nn.Conv1d(2, 2, 3), inner, nn.ReLU())
    with pytest.warns(RuntimeWarning):
        comparison = compare_layers(model, torch.ones(1, 2, 8), "MI300X", "A100")
    marked = {layer.name: layer.skipped for layer in comparison.layers if layer.skipped}
    assert marked == dict.fromkeys(["1.1", "1", "(model)"], ("addmm",))
    assert str(comparison).count("skipped: addmm") == 3
    with pytest.warns(RuntimeWarning):
        text = str(compare_layers(model, torch.ones(1, 2, 8), "A100", "H100", tf32=False))
    assert "1 × convolution, float32: no matrix instruction" in text
    assert text.endswith("First difference: none, but the skipped products may differ on the GPUs")
