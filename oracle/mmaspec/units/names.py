"""Reading instruction names: PTX with its optional qualifiers, SASS, and AMD's."""

import re
from dataclasses import dataclass
from functools import cache

from mmaspec.architectures.definition import Form
from mmaspec.formats import F16, F64, FORMATS, UE4M3

_FAMILIES = {"mma": "mma.sync", "wmma": "wmma", "wgmma": "wgmma", "tcgen05": "tcgen05.mma"}
_SHAPE = re.compile(r"m(\d{1,9})n(\d{1,9})k(\d{1,9})")
_OPTIONAL = {
    "mma": {"sync", "aligned"},
    "wmma": {"mma", "sync", "aligned"},
    "wgmma": {"mma_async", "sync", "aligned"},
    "tcgen05": {"mma", "cta_group::1"},
}
_OPTIONAL_BESIDE = {"rn": {"f64"}, "block_scale": {"ue8m0", "ue4m3"}}


@dataclass(frozen=True)
class PtxName:
    """What a PTX name says, whatever the order of its qualifiers."""

    key: tuple[str, int, tuple[str, ...], frozenset[str]]
    """The family, k, the types in order, and the qualifiers that can't be left out."""
    shape: tuple[int, int]
    layout: tuple[str, ...]
    scale_block: int | None


def read_ptx(name: str) -> PtxName | None:
    """Take a PTX name apart, or return None if it has no family or no shape."""
    head, *words = name.strip().lower().split(".")
    shapes = [shape for word in words if (shape := _SHAPE.fullmatch(word))]
    if head not in _FAMILIES or len(shapes) != 1:
        return None
    words.remove(shapes[0].group())
    m, n, k = map(int, shapes[0].groups())
    types, layout, required, scale_block = [], [], set(), None
    for word in words:
        if word in FORMATS:
            types.append(word)
        elif word in ("row", "col"):
            layout.append(word)
        elif scales := re.fullmatch(r"scale_vec::([124])x", word):
            scale_block = k // int(scales.group(1))
        elif word in ("block16", "block32"):
            scale_block = int(word[-2:])
        elif word not in _OPTIONAL[head] and _OPTIONAL_BESIDE.get(word, set()).isdisjoint(words):
            required.add(word)
    key = (_FAMILIES[head], k, tuple(types), frozenset(required))
    return PtxName(key, (m, n), tuple(layout), scale_block)


@cache
def _own_name(spelling: str) -> PtxName | None:
    return read_ptx(spelling.format(m=0, n=0))


def matches_ptx(form: Form, name: PtxName) -> bool:
    """Whether a PTX name is that of one of the form's instructions."""
    own = _own_name(form.spelling)
    if own is None or own.key != name.key or name.shape not in form.shapes:
        return False
    any_layout = form.family == "wmma" or form.blocks > 1
    layout_fits = name.layout in ((), own.layout) or (any_layout and len(name.layout) == 2)
    return layout_fits and name.scale_block in (None, own.scale_block)


def matches_other(form: Form, name: str) -> tuple[int, int] | None:
    """The shape of the form's instruction that an AMD or SASS name means, if any."""
    if form.family == "v_mfma":
        same = _squeeze(form.spelling) == _squeeze(name)
        return form.shapes[0] if same else None
    wanted = name.strip().upper()
    return next((shape for shape in form.shapes if wanted in sass_names(form, *shape)), None)


def _squeeze(name: str) -> str:
    return name.strip().lower().replace("_", "")


def sass_names(form: Form, m: int, n: int) -> tuple[str, ...]:
    """The machine instruction's names, in capitals, where one of them says shape and types."""
    rule, k = form.arithmetic, form.k
    if form.family not in ("mma.sync", "wgmma") or rule.compiled:
        return ()
    a, b, c, d = (
        format.name.upper()
        for format in (rule.a_format, rule.b_format, rule.c_format, rule.d_format)
    )
    narrow = rule.a_format.width <= 8
    types = f"{d}.{a}.{b}" if narrow else d if rule.a_format == F16 else f"{d}.{a}"
    if form.family == "wgmma":
        return (f"{'Q' if narrow else 'H'}GMMA.{m}X{n}X{k}.{types}",)
    if rule.a_format == F64:
        return f"DMMA.{m}{n}{k}", f"DMMA.{m}X{n}X{k}"
    if rule.scale_format:
        scale = "UE4M3" if rule.scale_format == UE4M3 else "E8"
        vector = ".4X" if rule.scale_block == 16 else ""
        return (f"{'O' if k == 64 else 'Q'}MMA.SF.{m}{n}{k}.{types}.{scale}{vector}",)
    if form.blocks > 1:
        return (f"HMMA.884.{d}.{c}",)
    return (f"{'Q' if narrow else 'H'}MMA.{m}{n}{k}.{types}",)
