"""emulate(type=...), against operands that are quantised by hand."""

from contextlib import nullcontext

import pytest

import mmaspec

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from mmaspec.torch import emulate  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BF16 = torch.bfloat16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def block_scaled(a, b, type="mxfp8", **options):
    s, t = ((x.abs().max().float() / 2688).item() if type == "nvfp4" else None for x in (a, b))
    a, scale_a = mmaspec.quantise(a, type, tensor_scale=s, **options)
    b, scale_b = mmaspec.quantise(b, type, axis=0, tensor_scale=t, **options)
    product = mmaspec.gemm(a, b, arch="B200", type=type, scale_a=scale_a, scale_b=scale_b)
    return product * (s * t if s else 1)


@pytest.mark.parametrize(
    "options",
    [
        {"type": "mxfp8"},
        {"type": "mxfp8", "round_scales_up": True},
        {"type": "mxfp4"},
        {"type": "nvfp4"},
    ],
)
def test_each_of_a_layers_three_products_quantises_along_its_own_k(options):
    layer, x, dy = (
        nn.Linear(80, 40),
        torch.randn(2, 20, 80, requires_grad=True),
        torch.randn(40, 40),
    )
    with emulate("B200", strict=True, **options) as run:
        y = layer(x).flatten(0, 1)
        y.backward(dy)
    rows = x.flatten(0, 1)
    assert y.equal(block_scaled(rows, layer.weight.T, **options) + layer.bias)
    assert x.grad.flatten(0, 1).equal(block_scaled(dy, layer.weight, **options))
    assert layer.weight.grad.equal(block_scaled(dy.T, rows, **options))
    assert layer.bias.grad.equal(dy.sum(0))
    assert [(x.operator, x.type, x.calls) for x in run.emulated] == [("linear", options["type"], 3)]


@pytest.mark.parametrize(
    ("arch", "dtype", "interval"),
    [("H100", torch.float8_e4m3fn, 128), ("MI300X", torch.float8_e4m3fnuz, 256)],
)
def test_fp8_has_a_scale_for_each_tensor_and_is_promoted_as_scaled_mm_is(arch, dtype, interval):
    layer, x = nn.Linear(256, 8), torch.randn(8, 256) * 1e3
    with emulate(arch, type="fp8", strict=True):
        y = layer(x)
    s, t = (v.abs().max() / torch.finfo(dtype).max for v in (x, layer.weight))
    a, b = (x / s).to(dtype).split(interval, 1), (layer.weight.T / t).to(dtype).split(interval)
    total = sum(mmaspec.gemm(*pair, arch=arch) for pair in zip(a, b, strict=True))
    assert y.equal(total * (s * t) + layer.bias)


@pytest.mark.parametrize("mode", [nullcontext, torch.no_grad, torch.inference_mode])
def test_every_spelling_of_a_layer_is_quantised_and_no_other_product(mode):
    layer, x = nn.Linear(64, 8, bias=False, dtype=BF16), torch.randn(6, 64).to(BF16)
    weight, jagged = layer.weight.T, torch.nested.nested_tensor([x[:2], x[2:]], layout=torch.jagged)
    with mode(), emulate("B200", type="mxfp8", strict=True):
        results = [layer(x), layer(jagged).values()]
        results.append(torch.addmm(x.new_zeros(8), x, weight))
        other = x @ weight
    assert [y.equal(block_scaled(x, weight).to(BF16)) for y in results] == [True] * 3
    assert other.equal(mmaspec.gemm(x, weight, arch="B200").to(BF16))


def test_a_transformer_layer_quantises_its_four_linear_layers():
    layer = nn.TransformerEncoderLayer(32, 2, 32, 0.0, batch_first=True)
    x, dy = torch.randn(2, 5, 32, requires_grad=True), torch.randn(2, 5, 32)
    with emulate("B200", type="mxfp8", strict=True) as run, torch.autocast("cpu", BF16):
        y = layer(x)
        assert {x.type: x.calls for x in run.emulated} == {"mxfp8": 4, "bfloat16": 2}
        checkpoint(layer, x, use_reentrant=False).backward(dy)
        assert torch.autograd.grad(y, x, dy)[0].equal(x.grad)


def test_a_backward_pass_outside_the_block_is_reported():
    with emulate("B200", type="mxfp8"):
        y = nn.Linear(8, 8)(torch.randn(2, 4, 8))
    with pytest.warns(RuntimeWarning, match="outside"):
        y.sum().backward()


@pytest.mark.parametrize(
    ("arch", "options", "message"),
    [
        ("H100", {"type": "mxfp8"}, "Hopper has no matrix instruction"),
        ("B200", {"type": "bf16"}, "use autocast"),
        ("B200", {"type": "int8"}, "type is fp8"),
        ("B200", {"type": "e4m3,e5m2"}, "type is fp8"),
        ("B200", {"type": "nvfp4", "round_scales_up": True}, "only for the MX types"),
        ("B200", {"round_scales_up": True}, "only for the MX types"),
    ],
)
def test_bad_types_are_refused_at_once(arch, options, message):
    with pytest.raises(mmaspec.InputError, match=message):
        emulate(arch, **options)
