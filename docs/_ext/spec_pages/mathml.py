"""Formulas as MathML, made at build time, so that the site needs no script and no network."""

import re
import shutil
from functools import cache
from html import escape
from importlib.metadata import distribution
from xml.etree import ElementTree

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

FONT = "ziamath/fonts/STIXTwoMath-Regular.ttf"
"""MathML is laid out by a font's own tables, and not every system has a font with them."""

_SPACING = (
    (r"<mo>(max|&#x0221E;)</mo>", r'<mi mathvariant="normal">\1</mi>'),
    (r'<mo stretchy="false">&#x0007C;', r'<mo stretchy="false" lspace="0" rspace="0">|'),
    (r"(&#x000(?:3D|28|2C);</mo>)<mo>(&#x02212;|&#x0002B;)", r'\1<mo form="prefix">\2'),
    (r"<mo>&#x0002F;", r'<mo lspace="0" rspace="0">/'),
    (r"<mi>:</mi>", r'<mo lspace="0.28em" rspace="0.28em">:</mo>'),
)
"""The converter leaves max, ∞, |, a unary sign and / spaced as binary operators, and : as none."""

_SCRIPTS = {
    "msup": "^",
    "msub": "_",
    "msubsup": "_^",
    "munder": "_",
    "munderover": "_^",
    "mfrac": "/",
}
_TYPED = {"−": "-", "·": "*", "⋅": "*", "×": " × ", ",": ", "}
_TYPED |= {sign: f" {sign} " for sign in ("mod", *"=≠<>≤≥∈∪←⊕:")}


def register(app: Sphinx) -> None:
    """Offer the renderer "mathml"."""
    app.add_html_math_renderer("mathml", (_visit, None), (_visit, None))
    app.connect("builder-inited", _copy_font)


def _visit(translator: HTML5Translator, node: nodes.math | nodes.math_block) -> None:
    latex = node.astext().strip()
    if isinstance(node, nodes.math_block):  # MathML never wraps, so its parts are set apart.
        parts = (formula(part.strip(), "block") for part in latex.split(r"\qquad"))
        markup = f'<div class="formula">{" ".join(parts)}</div>'
    else:
        markup = formula(latex)
    if "\\" in markup:
        logging.getLogger(__name__).warning("unknown LaTeX command in %s", latex, location=node)
    translator.body.append(markup)
    raise nodes.SkipNode


@cache
def formula(latex: str, display: str = "inline") -> str:
    """A formula as MathML. Its `alttext` is the same as plain text, and is what a reader copies."""
    markup = convert(latex, display=display)
    text = " ".join(_typed(ElementTree.fromstring(markup)).split())
    for pattern, replacement in _SPACING:
        markup = re.sub(pattern, replacement, markup)
    return markup.replace("<math ", f'<math alttext="{escape(text)}" ', 1)


def _typed(element: ElementTree.Element) -> str:
    """An element as one would type it on a line, so that a number in it reads back the same."""
    kind, parts = element.tag.partition("}")[2], [_typed(child) for child in element]
    if kind in _SCRIPTS:
        base, *scripts = parts
        if kind == "mfrac":
            return f"({_grouped(base)}/{_grouped(scripts[0])})"
        marked = (mark + _grouped(one) for mark, one in zip(_SCRIPTS[kind], scripts, strict=True))
        return base + "".join(marked) + " " * (base in ("∑", "max", "min", "log"))
    if kind == "msqrt":
        return f"sqrt({''.join(parts)})"
    text = element.text or ""
    if kind == "mspace":
        return " "
    return "".join(parts) or _TYPED.get(text, text)


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"-?\w+", text) else f"({text})"


def _copy_font(app: Sphinx) -> None:
    folder = app.outdir / "_static"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(str(distribution("ziamath").locate_file(FONT)), folder)
