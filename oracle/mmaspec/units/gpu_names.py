"""Reading a GPU's name, as drivers, compilers and people write it."""

import re
from functools import cache, lru_cache

from mmaspec.architectures import all_architectures
from mmaspec.architectures.definition import Architecture
from mmaspec.errors import InputError, InputTypeError, suggest

Capability = tuple[int, int]
"""NVIDIA's compute capability, as `torch.cuda.get_device_capability` gives it."""

BRANDS = r"nvidia|amd|geforce|tesla|instinct|radeon( ai)?( pro)?|jetson|agx|grid"
_CHIP = r" *((rtx|gtx|rx|mi|sm|gfx|[cr]dna|pro|quadro|[abhlt]|g[bh]) +)*\S*"
BOARDS = (
    r"(sxm|hbm)\d?e?|pcie|nvl|dgxs|fhhl|oam|vf|hf|ac|3e|\d+ ?gb?|\d+[abcq]|pg\d+ \d+|mig .*|ls|ti"
    r"|super|d( v2)?|xtx?|gre|[sm]|sff|nano|nx|generation|laptop|mobile|gpu|graphics|with|max q"
    r"|design|(server|workstation) edition|blackwell|dual slot"
    r"|(engineering reference )?developer kit"
)
_GLUED_BOARDS = r"(?<=\d)(sxm\d?|pcie|nvl|\d\dgb|hbm\de?|ti|super|xtx?|gre|(?<=\d{4})[dsm])+$"

_NOT_MODELLED = {
    r"gtx16\d\d|(quadro)?t(400|[56]00|550|1[02]00|2000)": "is a Turing chip with no tensor cores",
    r"gtx?\d+|mx(?!570)\d+|(quadro)?(g?p|[km])\d+|(gtx)?titan(xp?|z)?|pascal|maxwell|kepler|sm[2-6]\d"
    r"|nano|tx[12]": "has no tensor cores",
    r"rx[56]\d{3}|rx[45]\d0|w[56]\d00x?|v[56]20|mi(25|50|60)|(rx)?vega.*|vii|rdna[12]?"
    r"|6[168]0m?|gfx(\d0[0-7c]|10[1-3]\w)": "has no matrix instructions",
    r"(sm|gfx)\d\w*|xavier|(vera)?rubin.*|v?r[123]00|mi[4-9]\d\dx?|[cr]dna[5-9]|gaudi.*"
    r"|tpu.*|arc[ab].*|applem\d.*|trainium.*"
    r"|intel.*|ascend.*|mx570.*|cmp.*": "has an arithmetic that is not known here",
    r"rtx[3-6]000": "needs its whole name, such as Quadro RTX 6000, RTX A6000 or RTX 6000 Ada",
    r"graphics": "needs the name of its product, or its target, such as gfx1103",
}


@lru_cache(maxsize=1024)
def _squeeze(name: str) -> str:
    """Drop case, spacing, brands, and the words that name a board and not its chip."""
    name = re.sub(r":(sramecc|xnack)[+-]|\((tm|r|nvgpu)\)|[™®]", "", name.lower())
    name = re.sub(rf"\b({BRANDS})\b", "", re.sub(r"[\s_-]+", " ", name))
    if target := re.fullmatch(
        r"(?:sm|compute|cc)? ?(\d\d?)\.(\d)|compute ?(\d+[af]?)", name.strip()
    ):
        name = "sm" + "".join(target.groups(""))
    chip, *_, board = re.split(f"^({_CHIP})", name, maxsplit=1)[1:]
    board = re.sub(rf" ({BOARDS})(?= |$)", "", " ".join(["", *board.split()]))
    name = re.sub(_GLUED_BOARDS, "", (chip + board).replace(" ", ""))
    name = re.sub(r"^([ahv]100)(dx?|x|l|xm)$", r"\1", name)  # as virtual GPUs are named
    return re.sub(r"^(sm1\d\d)f$", r"\1", name)


@cache
def _by_name() -> dict[str, Architecture]:
    return {
        name: arch
        for arch in all_architectures()
        for name in (arch.name, *arch.targets, *arch.products.split(", "))
    }


@cache
def _by_key() -> dict[str, Architecture]:
    return {_squeeze(name): arch for name, arch in _by_name().items()}


def is_capability(name: object) -> bool:
    """Whether this is a pair such as (9, 0), which names one GPU and is no list of them."""
    return isinstance(name, tuple) and [type(part) for part in name] == [int, int]


def architecture(name: str | Capability) -> Architecture:
    """The architecture that a name such as Hopper, H100, sm_90a or (9, 0) means."""
    if is_capability(name):
        name = f"sm_{name[0]}{name[1]}"
    if not isinstance(name, str):
        raise InputTypeError(f"an architecture is named by a string such as 'H100', not {name!r}")
    if name in _by_name():
        return _by_name()[name]
    keys = [_squeeze(part) for part in " ".join(name.split())[:200].split("/")]  # MI250X/MI250
    found = {_by_key().get(key) for key in keys}
    if len(found) == 1 and (arch := found.pop()):
        return arch
    reasons = (why for pattern, why in _NOT_MODELLED.items() if re.fullmatch(pattern, keys[0]))
    reason = next(reasons, None)
    raise InputError(
        f"{name!r} is not an architecture that mmaspec models, and it never takes a neighbour "
        f"in its place. {f'That GPU {reason}.' if reason else suggest(name, _by_name())} "
        f"Modelled: {', '.join(arch.name for arch in all_architectures())}."
    )
