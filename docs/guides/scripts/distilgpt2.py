"""distilgpt2 under two architectures, layer by layer. Usage: python distilgpt2.py PLOT.png

It needs `pip install transformers`, and downloads the model.
"""

import sys

import torch
from matplotlib.figure import Figure
from transformers import AutoModelForCausalLM, AutoTokenizer  # type: ignore[import-not-found, unused-ignore]

from mmaspec.torch import LayerComparison, compare_layers

MODEL = "distilbert/distilgpt2"
PROMPT = (
    "The same model, with the same weights and the same prompt, gave slightly different numbers "
    "when we moved it from one GPU to another. After a week of searching, we found that the cause"
)
ARCHITECTURES = "A100", "H100"


def compare(dtype: torch.dtype) -> LayerComparison:
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype).eval()
    inputs = AutoTokenizer.from_pretrained(MODEL)(PROMPT, return_tensors="pt")
    return compare_layers(model, {**inputs, "use_cache": False}, *ARCHITECTURES, strict=True)


def main(path: str) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    shares, sizes = figure.subplots(2, sharex=True)
    for label, dtype in ("bf16", torch.bfloat16), ("f16", torch.float16):
        comparison = compare(dtype)
        print(label, comparison.emulations[0], comparison, sep="\n", end="\n\n")
        layers = comparison.layers
        shares.plot([100 * x.differing / x.elements for x in layers], marker=".", label=label)
        sizes.semilogy([x.relative or float("nan") for x in layers], marker=".")
    starts = {i: x.name.split(".")[2] for i, x in enumerate(layers) if x.name.endswith(".ln_1")}
    sizes.set_xticks(list(starts), [f"block {number}" for number in starts.values()], ha="left")
    sizes.set(xlabel="modules, in the order in which they finish", ylabel="relative difference")
    shares.set(title=f"distilgpt2: {' against '.join(ARCHITECTURES)}", ylabel="% that differ")
    shares.legend()
    for axes in shares, sizes:
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:] or ["distilgpt2.png"])
