"""f32 products under emulation: users' reports from real GPUs, and PyTorch's settings."""

import pytest

import mmaspec

torch = pytest.importorskip("torch")

from torch.nn import functional as F  # noqa: E402

from mmaspec.torch import emulate  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:these kept the CPU")

backends = torch.backends
TIE, ONE = torch.tensor([[1024.5]]), torch.ones(1, 1)


@pytest.fixture(autouse=True)
def default_settings():
    torch.manual_seed(0)
    yield
    torch.set_float32_matmul_precision("highest")
    backends.cudnn.allow_tf32 = True
    for settings in backends, backends.cuda.matmul, backends.mkldnn.matmul:
        settings.fp32_precision = "none"


@pytest.mark.parametrize("options", [{}, {"tf32": True}])
def test_the_reports_from_an_rtx_3090_and_an_a40(options):
    """github.com/pytorch/pytorch/issues/53635 and 78275, when tf32 was on by default."""
    backends.cuda.matmul.allow_tf32 = not options
    v = torch.tensor([0.0, 3.14])
    with emulate("RTX 3090", strict=True, **options):
        assert (torch.tensor([1024.5]) @ torch.ones(1, 1)).item() == 1025
    with emulate("A40", strict=True, **options):
        assert f"{v @ torch.eye(2) @ v:.4f}" == "9.8616"


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("A100", [1025, -1025, 1026, 1025]),
        ("RTX 5090", [1025, -1025, 1026, 1025]),
        ("H100", [1024, -1024, 1026, 1025]),
        ("B200", [1024, -1024, 1026, 1025]),
        ("MI300X", [1024, -1024, 1025, 1024]),
    ],
)
def test_both_operands_are_rounded_in_every_kind_of_product(arch, expected):
    x = torch.tensor([[1024.5], [-1024.5], [1025.5], [1024.75]])
    upstream = torch.ones(4, 1, requires_grad=True)
    with emulate(arch, tf32=True, strict=True):
        (gradient,) = torch.autograd.grad(upstream @ ONE, upstream, x)
        results = [
            x @ ONE,
            ONE @ x.T,
            x[None] @ ONE[None],
            F.linear(x, ONE, torch.zeros(1)),
            F.conv1d(x[None].mT, ONE[None]),
            F.scaled_dot_product_attention(ONE, ONE, x.T),
            gradient,
        ]
    assert [result.flatten().tolist() for result in results] == [expected] * len(results)


def test_vector_products_and_depthwise_convolutions_stay_f32():
    x, y = torch.randint(2049, 4096, (2, 2)).float() // 2 * 2 + 1, torch.tensor([3.0, -2.0])

    def work():
        depthwise = F.conv1d(x[None], y[:, None, None], groups=2)
        return x[0] @ y, torch.vdot(x[0], y), x @ y, torch.addmv(y, x, y, beta=2), depthwise

    with emulate("A100", tf32=True, strict=True, split_k=2, partial_type="f16") as run:
        got = work()
    torch.testing.assert_close(got, work(), rtol=0, atol=0)
    assert {product.instruction for product in run.emulated} == {"scalar f32 FMAs"}


def rounded(arch="A100", **options):
    """Whether a product and a convolution went through tf32."""
    with emulate(arch, **options):
        return [x.item() != 1024.5 for x in (TIE @ ONE, F.conv1d(TIE[None], ONE[None]))]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda: None, [False, True]),
        (lambda: torch.set_float32_matmul_precision("high"), [True, True]),
        (lambda: torch.set_float32_matmul_precision("medium"), [True, True]),
        (lambda: setattr(backends.cuda.matmul, "allow_tf32", True), [True, True]),
        (lambda: setattr(backends.cuda.matmul, "fp32_precision", "tf32"), [True, True]),
        (lambda: setattr(backends, "fp32_precision", "tf32"), [True, True]),
        (lambda: setattr(backends.cudnn, "allow_tf32", False), [False, False]),
        (lambda: setattr(backends.cudnn.conv, "fp32_precision", "ieee"), [False, False]),
    ],
)
def test_pytorchs_settings_decide_unless_tf32_is_given(change, expected):
    change()
    assert rounded() == expected
    assert (rounded(tf32=True), rounded(tf32=False)) == ([True, True], [False, False])


def test_a_setting_is_read_at_each_product():
    with emulate("A100"):
        before = TIE @ ONE
        torch.set_float32_matmul_precision("high")
        assert (before.item(), (TIE @ ONE).item()) == (1024.5, 1025)


def test_a_setting_only_permits_tf32():
    """The first report also gives 1024.5 from an RTX 2080, which has no tf32."""
    torch.set_float32_matmul_precision("high")
    assert rounded("RTX 2080") == rounded("MI250X", strict=True) == [False, False]
    assert rounded("MI300X", strict=True) == [True, False]
    with emulate("A100") as run:
        F.scaled_dot_product_attention(*[torch.ones(1, 1, 2, 8)] * 3)
    assert (run.emulated, len(run.skipped)) == ([], 1)


def test_an_order_says_how_f32_reaches_the_unit_and_leaves_other_types_alone():
    a, b = torch.randn(4, 64).bfloat16(), torch.randn(64, 4).bfloat16()
    for order, expected in (
        ("triton", 1024),
        ("operands=tf32-away", 1025),
        ("triton-bf16x3", 1024.5),
    ):
        with emulate("H100", tf32=True, order=order, strict=True):
            assert (TIE @ ONE).item() == expected
            narrow = torch.mm(a, b, out_dtype=torch.float32)
        assert narrow.equal(mmaspec.gemm(a, b, arch="H100"))
