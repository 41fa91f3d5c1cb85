"""Convolutions under emulation: their meaning from PyTorch, and their order from instructions."""

from itertools import product

import pytest

import mmaspec

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn import functional as F  # noqa: E402

from mmaspec.torch import compare_layers, emulate  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BF16 = torch.bfloat16
COARSE = mmaspec.custom_unit(a_format="bf16", block_size=8, fraction_bits=6, name="coarse")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv1d(4, 6, 3, stride=2, padding=4, dilation=2, groups=2), (2, 4, 9)),
        (nn.Conv1d(3, 6, 2, groups=3, bias=False), (3, 5)),
        (nn.Conv2d(4, 6, (2, 3), (3, 1), (0, 2), (1, 2), groups=2), (2, 4, 7, 5)),
        (nn.Conv2d(2, 3, 3, padding="same", padding_mode="reflect"), (1, 2, 4, 5)),
        (nn.Conv3d(4, 2, (1, 2, 3), (1, 2, 1), 1, groups=2), (2, 4, 3, 4, 5)),
        (nn.ConvTranspose1d(4, 6, 3, 3, 2, 1, groups=2, dilation=2), (2, 4, 5)),
        (nn.ConvTranspose2d(2, 3, (3, 2), (2, 1), (1, 0), (1, 0)), (2, 2, 3, 4)),
        (nn.ConvTranspose3d(2, 4, 2, 2, groups=2), (1, 2, 2, 3, 2)),
    ],
)
def test_exact_inputs_give_pytorchs_results_and_gradients(layer, shape):
    for parameter in layer.parameters():
        parameter.data = torch.randint_like(parameter, -9, 10)
    x = torch.randint(-9, 10, shape).float().requires_grad_()
    upstream = torch.randint_like(layer(x), -9, 10)

    def work():
        y = layer(x)
        return y, *torch.autograd.grad(y, [x, *layer.parameters()], upstream)

    with emulate("A100", strict=True) as run:
        got = work()
    torch.testing.assert_close(got, work(), rtol=0, atol=0, check_stride=True)
    counts = {product.operator: product.calls for product in run.emulated}
    assert counts == {"convolution": 1, "convolution_backward": 2}


def chain(pairs):
    """Single instructions along these pairs of numbers, and one cast."""
    total = torch.zeros(())
    padded = torch.tensor(pairs + [(0, 0)] * (-len(pairs) % COARSE.k), dtype=BF16)
    for block in padded.split(COARSE.k):
        total = COARSE.dot(*block.T, total)
    return total.to(BF16)


def test_k_goes_through_positions_and_then_channels_and_the_bias_follows_the_cast():
    shapes = (5, 3, 3, 3), (4, 3, 2, 2), (4,), (5, 4, 2, 2)
    x, w, bias, dy = (torch.randn(shape).to(BF16) for shape in shapes)
    inputs = [t.clone().requires_grad_() for t in (x, w)]
    with emulate(COARSE):
        y = F.conv2d(*inputs, bias)
        dx, dw = torch.autograd.grad(y, inputs, dy)
    kernel, pairs = list(product(range(2), repeat=2)), list(product(range(2), range(3)))
    for n, (i, j), o in product(range(2), kernel, range(4)):
        terms = [(x[n, c, i + r, j + s], w[o, c, r, s]) for r, s in kernel for c in range(3)]
        assert y[n, o, i, j] == chain(terms) + bias[o]
    for n, c in pairs:
        terms = [(dy[n, o, 1 - r, 1 - s], w[o, c, r, s]) for r, s in kernel for o in range(4)]
        assert dx[n, c, 1, 1] == chain(terms)
    for r, c in pairs:
        terms = [(dy[n, 0, i, j], x[n, c, i + r, j]) for n in range(5) for i, j in kernel]
        assert dw[0, c, r, 0] == chain(terms)


def test_layouts_modes_and_empty_batches_change_nothing():
    layer, x = nn.Conv2d(4, 4, 3), torch.randn(2, 4, 5, 5)
    with emulate(COARSE, strict=True), torch.autocast("cpu", BF16):
        plain, empty = layer(x), layer(x[:0])
        with torch.inference_mode():
            last = layer(x.contiguous(memory_format=torch.channels_last))
    assert last.equal(plain) and last.is_contiguous(memory_format=torch.channels_last)
    assert empty.shape == (0, 4, 3, 3)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_convolution_is_emulated():
    layer, (x, y) = nn.Conv2d(4, 4, 3, dtype=BF16), torch.randn(2, 1, 4, 5, 5).to(BF16)
    traced = torch.jit.trace(layer, x, check_trace=False)
    with emulate(COARSE, strict=True):
        assert traced(y).equal(layer(y))


def test_bad_shapes_get_pytorchs_own_errors():
    with emulate("A100"), pytest.raises(RuntimeError, match="to have 2 channels"):
        nn.Conv1d(2, 2, 3)(torch.ones(1, 3, 8))


def test_a_conv_net_first_differs_at_its_convolution():
    model = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 4, 3))
    comparison = compare_layers(model, torch.randn(1, 16, 6, 6), "A100", "H100")
    assert str(comparison).endswith("First difference: 1")
