"""Reading instruction names: PTX with its optional qualifiers, SASS, and AMD's."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from mmaspec.architectures.definition import Form
from mmaspec.formats import F16, F64, FORMATS, INTEGER_FORMATS, UE4M3

_FAMILIES = {"mma": "mma.sync", "wmma": "wmma", "wgmma": "wgmma", "tcgen05": "tcgen05.mma"}
_SHAPE = re.compile(r"m(\d{1,9})n(\d{1,9})k(\d{1,9})")
_OPTIONAL = {
    "mma": {"sync", "aligned"},
    "wmma": {"mma", "sync", "aligned"},
    "wgmma": {"mma_async", "sync", "aligned"},
    "tcgen05": {"mma", "cta_group::1"},
}
_AMD_MODIFIERS = r"(cbsz|abid|blgp|op_sel|op_sel_hi|neg|neg_lo|neg_hi|index_key):|clamp$"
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
    present, sparse = set(words), any(word.startswith("sp") for word in words)
    for word in words:
        if word in FORMATS or word in INTEGER_FORMATS:
            types.append(word)
        elif word in ("row", "col"):
            layout.append(word)
        elif scales := re.fullmatch(r"scale_vec::([124])x", word):
            scale_block = k // int(scales.group(1)) >> sparse
        elif word in ("block16", "block32"):
            scale_block = int(word[-2:])
        elif word not in _OPTIONAL[head] and _OPTIONAL_BESIDE.get(word, set()).isdisjoint(present):
            required.add(word)
    key = (_FAMILIES[head], k, tuple(types), frozenset(required))
    return PtxName(key, (m, n), tuple(layout), scale_block)


@cache
def _own_name(spelling: str) -> PtxName | None:
    return read_ptx(spelling.format(m=0, n=0))


def key_of(form: Form) -> object:
    """What `read_ptx` or `read_amd` makes of every name of the form's instructions."""
    own = _own_name(form.spelling)
    return own.key if own else read_amd(form.spelling)


def matches_ptx(form: Form, name: PtxName) -> bool:
    """Whether a PTX name is that of one of the form's instructions."""
    own = _own_name(form.spelling)
    if own is None or own.key != name.key or name.shape not in form.shapes:
        return False
    any_layout = form.family == "wmma" or form.blocks > 1
    layout_fits = name.layout in ((), own.layout) or (any_layout and len(name.layout) == 2)
    return layout_fits and name.scale_block in (None, own.scale_block)


def read_amd(name: str) -> tuple[str, frozenset[str]]:
    """An AMD name's mnemonic, and the modifiers that are not at their defaults."""
    text = re.sub(r" ?([:,\[]) ?| (?=\])", r"\1", " ".join(name.lower().split()))
    mnemonic, *modifiers = re.sub(r"(\[[01],[01])\]", r"\1,0]", text).split(" ")
    defaults = {"cbsz:0", "abid:0", "blgp:0", "neg_lo:[0,0,0]"}
    return mnemonic.replace("_", ""), frozenset(modifiers) - defaults


def matches_sass(form: Form, name: str) -> tuple[int, int] | None:
    """The shape of the form's instruction that a SASS name means, if any."""
    wanted = name.strip().upper()
    return next((shape for shape in form.shapes if wanted in sass_names(form, *shape)), None)


def refusal(name: str, exists: Callable[[str], bool]) -> str | None:
    """Why a real instruction, which is not among an architecture's, is not modelled."""
    ptx, (mnemonic, modifiers) = read_ptx(name), read_amd(name)
    if ptx is None:
        if mnemonic.startswith("vdot2"):
            return "it is no matrix instruction. On RDNA it is a custom unit with k = 2"
        if all(re.match(_AMD_MODIFIERS, word) for word in modifiers) and exists(mnemonic):
            return (
                "these modifiers either move or negate operands, and change no arithmetic, or are "
                "not this instruction's. Name it without them: see the page on modifiers"
            )
        return None
    family, _, types, qualifiers = ptx.key
    if family == "wmma" and "s32" in types:
        return "wmma's integer forms are left out. Use the mma.sync form of the same types"
    words = {word.partition("::")[0] for word in qualifiers}
    if family == "mma.sync" and words >= {"sp", "kind"}:
        return "the forms of mma.sp that have a kind:: are left out"
    return None


def sass_names(form: Form, m: int, n: int) -> tuple[str, ...]:
    """The machine instruction's names, in capitals, where one of them says shape and types."""
    rule, k = form.arithmetic, form.k
    if form.family not in ("mma.sync", "mma.sp", "wgmma", "wgmma.sp") or rule.compiled:
        return ()
    a, b, c, d = (
        format.name.upper()
        for format in (rule.a_format, rule.b_format, rule.c_format, rule.d_format)
    )
    sparse, saturates = "SP." * bool(form.sparsity), ".SAT" * ("satfinite" in form.spelling)
    shape, warpgroup = f"{sparse}{m}{n}{k}", f"GMMA.{sparse}{m}X{n}X{k}"
    if rule.integer and form.family.startswith("wgmma"):
        return (f"B{warpgroup}.AND.POPC" if a == "B1" else f"I{warpgroup}.{a}.{b}{saturates}",)
    if rule.integer:  # The other shapes and types are built from these on some architectures.
        return (f"IMMA.{shape}.{a}.{b}{saturates}",) * ((m, rule.a_format.width) == (16, 8))
    narrow = rule.a_format.width <= 8
    types = f"{d}.{a}.{b}" if narrow else d if rule.a_format == F16 else f"{d}.{a}"
    if form.family.startswith("wgmma"):
        return (f"{'Q' if narrow else 'H'}{warpgroup}.{types}",)
    if rule.a_format == F64:
        direction = "".join(re.findall(r"\.r[zmp]\b", form.spelling)).upper()
        return f"DMMA.{shape}{direction}", f"DMMA.{m}X{n}X{k}{direction}"
    if rule.scale_format:
        scale = "UE4M3" if rule.scale_format == UE4M3 else "E8"
        vector = ".4X" if rule.scale_block == 16 else ""
        return (f"{'O' if k == 64 else 'Q'}MMA.SF.{m}{n}{k}.{types}.{scale}{vector}",)
    if form.blocks > 1:
        return (f"HMMA.884.{d}.{c}",)
    return (f"{'Q' if narrow else 'H'}MMA.{shape}.{types}",)
