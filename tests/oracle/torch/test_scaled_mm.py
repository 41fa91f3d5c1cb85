"""torch._scaled_mm and scaled_mm under emulation."""

import pytest

import mmaspec

torch = pytest.importorskip("torch")

from torch.nn.functional import ScalingType, SwizzleType, scaled_mm  # noqa: E402

from mmaspec.torch import emulate  # noqa: E402

M, N, K = 130, 136, 256
F32, FP8 = torch.float32, torch.float8_e4m3fn


@pytest.fixture
def fp8():
    torch.manual_seed(0)
    return torch.randn(M, K).to(FP8), torch.randn(N, K).to(FP8).T


def swizzled(scales):
    """cuBLAS's layout, element by element: 512 bytes to a tile of 128 rows and 4 columns."""
    rows, columns = scales.shape
    across = -(-columns // 4)
    row, column = torch.arange(rows)[:, None], torch.arange(columns)
    tile = row // 128 * across + column // 4
    flat = torch.zeros(-(-rows // 128) * across * 512, dtype=torch.uint8)
    flat[tile * 512 + row % 32 * 16 + row % 128 // 32 * 4 + column % 4] = scales.view(torch.uint8)
    return flat.view(scales.dtype)


@pytest.mark.parametrize("shapes", [((1,), (1,)), ((M, 1), (1, N))])
def test_tensor_and_row_scales_and_the_bias_come_before_the_cast(fp8, shapes):
    (scale_a, scale_b), bias = map(torch.rand, shapes), torch.randn(N).bfloat16()
    recipe = ScalingType.TensorWise if len(shapes[0]) == 1 else ScalingType.RowWise
    with emulate("H100", promote_every=128):
        first = torch._scaled_mm(*fp8, scale_a, scale_b, bias, out_dtype=torch.bfloat16)
        second = scaled_mm(*fp8, scale_a, recipe, scale_b, recipe, bias=bias)
    product = mmaspec.gemm(*fp8, arch="H100", promote_every=128)
    assert first.equal((product * (scale_a * scale_b) + bias.float()).bfloat16())
    assert second.equal(first)


@pytest.mark.parametrize(
    ("arch", "options", "fast", "interval"),
    [
        ("H100", {}, False, 128),
        ("L40S", {}, False, 128),
        ("H100", {}, True, K),
        ("B200", {}, False, K),
        ("MI355X", {}, False, K),
        ("H100", {"promote_every": 64}, True, 64),
        ("H100", {"promote_every": None}, False, K),
        ("H100", {"order": "triton"}, False, K),
        ("H100", {"split_k": [160, 96]}, False, 160),
    ],
)
def test_promotion_follows_use_fast_accum_unless_it_is_stated(arch, options, fast, interval):
    torch.manual_seed(0)
    a, b = ((torch.randn(8, K) * torch.randn(8, K).exp()).to(FP8) for _ in "ab")
    one, whole = torch.ones(1), ScalingType.TensorWise
    with emulate(arch, **options):
        first = torch._scaled_mm(a, b.T, one, one, out_dtype=F32, use_fast_accum=fast)
        second = scaled_mm(a, b.T, one, whole, one, whole, output_dtype=F32, use_fast_accum=fast)
    pieces = zip(a.split(interval, 1), b.T.split(interval), strict=True)
    assert first.equal(sum(mmaspec.gemm(x, y, arch=arch) for x, y in pieces))
    assert second.equal(first)


def test_an_fp8_result_is_scaled_and_saturates():
    a, one = torch.tensor([[1.0], [400.0]]).to(FP8), torch.ones(1)
    with emulate("H100"):
        result = torch._scaled_mm(a, a.T, one, one, scale_result=one / 2)
    assert result.dtype == FP8
    assert result.float().tolist() == [[0.5, 192], [192, 448]]


def test_blocks_of_128_are_scaled_as_they_are_promoted(fp8):
    scale_a, scale_b = torch.rand(M, 2), torch.rand(2, 2)
    padded = torch.cat([scale_b, torch.zeros(2, 2)])
    recipes = ScalingType.BlockWise1x128, ScalingType.BlockWise128x128
    with emulate("H100"):
        first = torch._scaled_mm(*fp8, scale_a, scale_b, out_dtype=F32)
        second = scaled_mm(*fp8, scale_a, recipes[0], padded, recipes[1], output_dtype=F32)
    scales = {"promote_scale_a": scale_a, "promote_scale_b": scale_b}
    assert first.equal(mmaspec.gemm(*fp8, arch="H100", promote_every=128, **scales))
    assert second.equal(first)


def test_scaled_mm_takes_the_scales_that_quantise_swizzles():
    """The operands are exact in mxfp8, and so is their product in f32."""
    torch.manual_seed(0)
    x, w = (
        torch.randint(-3, 4, (rows, 160))
        * 2.0 ** torch.randint(4, (rows, 5)).repeat_interleave(32, 1)
        for rows in (M, N)
    )
    a, scale_a = mmaspec.quantise(x, "mxfp8", swizzle=True)
    b, scale_b = mmaspec.quantise(w.T, "mxfp8", axis=0, swizzle=True, round_scales_up=True)
    with emulate("B200"):
        got = torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=F32)
    assert got.equal(x @ w.T)


@pytest.mark.parametrize("type", ["mxfp8", "mxfp4", "nvfp4"])
def test_swizzled_block_scales_and_packed_fp4(type):
    torch.manual_seed(0)
    (a, scale_a), (b, scale_b) = (
        mmaspec.quantise(torch.randn(rows, 160) * torch.randn(rows, 160).exp(), type)
        for rows in (M, N)
    )
    expected = mmaspec.gemm(a, b.T, arch="B200", type=type, scale_a=scale_a, scale_b=scale_b.T)
    if type != "mxfp8":
        a, b = ((x[:, ::2] | x[:, 1::2] << 4).view(torch.float4_e2m1fn_x2) for x in (a, b))
    recipe = ScalingType.BlockWise1x16 if type == "nvfp4" else ScalingType.BlockWise1x32
    recipes, layout = [recipe, ScalingType.TensorWise], SwizzleType.SWIZZLE_32_4_4
    tiled_a, tiled_b, three = swizzled(scale_a), swizzled(scale_b), torch.tensor(3.0)
    with emulate("B200"):
        assert torch._scaled_mm(a, b.T, tiled_a, tiled_b, out_dtype=F32).equal(expected)
        assert scaled_mm(a, b.T, scale_a, recipe, scale_b, recipe, output_dtype=F32).equal(expected)
        scales = [tiled_a, three], recipes, [tiled_b, three], recipes
        assert scaled_mm(a, b.T, *scales, layout, layout, output_dtype=F32).equal(expected * 9)
        with pytest.raises(mmaspec.InputError, match="swizzled"):
            torch._scaled_mm(a, b.T, scale_a, scale_b, out_dtype=F32)


def test_an_architecture_without_fp8_is_reported(fp8):
    with pytest.raises(mmaspec.InputError, match="e4m3"), emulate("A100", strict=True):
        torch._scaled_mm(*fp8, torch.ones(1), torch.ones(1), out_dtype=F32)


@pytest.mark.parametrize("arch", ["RX 9070 XT", "MI355X"])
def test_later_amd_gpus_take_ocps_fp8_and_not_fnuz(fp8, arch):
    a, b, one = fp8[0][:4], fp8[1][:, :4], torch.ones(1)
    with emulate(arch, strict=True):
        assert torch._scaled_mm(a, b, one, one, out_dtype=F32).equal(mmaspec.gemm(a, b, arch=arch))
        with pytest.raises(mmaspec.InputError, match="other codes and ranges"):
            torch._scaled_mm(*(x.view(torch.float8_e4m3fnuz) for x in (a, b)), one, one)


@pytest.mark.parametrize("type", ["mxfp8", "mxfp4"])
def test_rocm_takes_block_scales_unswizzled(type):
    """At this size a swizzle would need no padding, so the count alone can't tell."""
    torch.manual_seed(0)
    (a, scale_a), (b, scale_b) = (mmaspec.quantise(torch.randn(128, 128).exp(), type) for _ in "ab")
    expected = mmaspec.gemm(a, b.T, arch="MI355X", type=type, scale_a=scale_a, scale_b=scale_b.T)
    if type == "mxfp4":
        a, b = ((x[:, ::2] | x[:, 1::2] << 4).view(torch.float4_e2m1fn_x2) for x in (a, b))
    recipe = ScalingType.BlockWise1x32
    with emulate("MI355X"):
        assert torch._scaled_mm(a, b.T, scale_a, scale_b, out_dtype=F32).equal(expected)
        assert scaled_mm(a, b.T, scale_a, recipe, scale_b, recipe, output_dtype=F32).equal(expected)
        with pytest.raises(mmaspec.InputError, match="contiguous"):
            torch._scaled_mm(a, b.T, scale_a, scale_b.T, out_dtype=F32)
