"""The data that finder.js filters: a row for each form, with every word that should find it."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from sphinx.application import Sphinx

from mmaspec.architectures import all_architectures
from mmaspec.architectures.definition import Architecture
from mmaspec.formats import _BY_NAME, UE4M3
from mmaspec.units.catalog import representatives
from mmaspec.units.describe import describe_shapes, folded_name
from mmaspec.units.gpu_names import BOARDS, BRANDS
from mmaspec.units.instruction import Instruction
from spec_pages import architectures, evidence, gpus, mathml, sass, units
from spec_pages.markup import listed

_PAGES = ("spec/instructions", "search")
_LAYOUTS = {
    "mma.sync wgmma": "mma-sync-and-wgmma",
    "mma.sp wgmma.sp": "mma-sp-and-wgmma-sp",
    "wmma": "wmma",
    "tcgen05.mma tcgen05.mma.sp": "tensor-memory",
    "v_mfma v_smfmac": "v-mfma-and-v-smfmac",
    "v_wmma v_swmmac": "v-wmma-and-v-swmmac",
}
_MARKDOWN = MarkdownIt()


def register(app: Sphinx) -> None:
    """Write the data as a script, which a browser loads from a local file too."""
    app.connect("builder-inited", _write)
    app.connect("html-page-context", _load)


def _write(app: Sphinx) -> None:
    folder = app.outdir / "_static"
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(_catalogue(), ensure_ascii=False, separators=(",", ":"))
    (folder / "catalogue.js").write_text(f"const CATALOGUE = {text};\n", encoding="utf-8")


def _load(app: Sphinx, page: str, *_: object) -> None:
    for script in ("catalogue.js", "finder.js") if page in _PAGES else ():
        app.add_js_file(script, loading_method="defer")


def _catalogue() -> dict[str, Any]:
    """Rows have much in common, so each field is an index into one list of values."""
    rows = [_row(arch, op) for arch in all_architectures() for op in representatives(arch.name)]
    values = dict.fromkeys(value for row in rows for value in row.values())
    indices = {value: index for index, value in enumerate(values)}
    return {
        "gpus": {
            name: arch.name
            for arch in all_architectures()
            for name in (arch.name, *arch.targets, *arch.products.split(", "))
        },
        "boardWords": f"{BRANDS}|{BOARDS}",
        "fields": list(rows[0]),
        "values": list(values),
        "rows": [[indices[value] for value in row.values()] for row in rows],
    }


def _row(arch: Architecture, op: Instruction) -> dict[str, Any]:
    types = units.operands([op]) + units.results(op) + f"; {op.sparsity} sparse" * bool(op.sparsity)
    rule, model = op.arithmetic, architectures.taken_for(arch) if arch.assumed else arch
    links = (
        f"[Theorems]({gpus.page(model.name)}#theorems)",
        f"[Layout](/spec/layouts.md#{_layout(op)})",
    )
    return {
        "arch": arch.name,
        "spelling": op.form.spelling,
        "folded": folded_name(op.form),
        "shapes": op.form.shapes,
        "sizes": describe_shapes(op.form),
        "sass": sass.names(op),
        "words": listed(_words(op), " "),
        "gpu": _html(gpus.link(arch.name)),
        "types": _html(types),
        "rule": _html(units.rule_title(rule)),
        "parameters": _html(units.show_parameters(rule)),
        "evidence": _html(evidence.backing(op.evidence)),
        "links": _html(" · ".join(links)),
    }


def _layout(op: Instruction) -> str:
    if op.family == "mma.sync" and op.blocks > 1:
        return "m8n8k4-with-f16-operands"
    return next(section for names, section in _LAYOUTS.items() if op.family in names.split())


def _words(op: Instruction) -> Iterator[str]:
    """Other names of its types, and the qualifiers that PTX allows but its name here leaves out."""
    operands, block = (op.a_format, op.b_format), op.arithmetic.scale_block
    yield from (name for name, format in _BY_NAME.items() if format in operands)
    for format in (one for one in operands if one.width <= 8):
        yield f"{'int' if format.integer else 'fp'}{format.width}"
        if op.scale_format == UE4M3:
            yield "nvfp4"
        elif block == 32:
            yield f"mxfp{format.width}"
    yield from (op.form.kind, "sparse sp" if op.sparsity else "dense")
    if op.scale_format:
        yield f"block_scale block{block} scale_vec::{op.dense.k // block}X"
    if op.family.startswith("tcgen05") and op.form.variant != "cta_group::2":
        yield "cta_group::1"
    if op.arithmetic.name == "fma-chain":
        yield "rn"


@cache
def _html(markdown: str) -> str:
    """A table's cell, with its links from the site's root."""
    html = _MARKDOWN.renderInline(re.sub(r"\(/(spec/.*?)\.md", r"(\1.html", markdown))
    return re.sub(r"\$(.*?)\$", lambda latex: mathml.formula(latex[1]), html)
