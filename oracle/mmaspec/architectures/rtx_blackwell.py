"""RTX Blackwell: Blackwell's arithmetic, all of it through mma.sync."""

from mmaspec.architectures import ptx
from mmaspec.architectures.blackwell import FP4_CORE, NARROW_CORE
from mmaspec.architectures.definition import Architecture
from mmaspec.architectures.hopper import warp_level_with
from mmaspec.architectures.ptx import mma

ARCHITECTURE = Architecture(
    name="RTX Blackwell",
    vendor="NVIDIA",
    generation=7,
    targets=("sm_120a", "sm_120"),
    products="RTX 5050, RTX 5060, RTX 5070, RTX 5080, RTX 5090, RTX PRO 500, RTX PRO 1000, "
    "RTX PRO 2000, RTX PRO 3000, RTX PRO 4000, RTX PRO 4500, RTX PRO 5000, RTX PRO 6000",
    forms=(
        *warp_level_with(fp8=NARROW_CORE),
        *mma("m16n8k32", ptx.F8F6F4_TYPES, NARROW_CORE, kind="f8f6f4"),
        *mma("m16n8k32", ptx.MXF8F6F4_TYPES, NARROW_CORE, kind="mxf8f6f4"),
        *mma("m16n8k64", ptx.MXF4_TYPES, FP4_CORE, kind="mxf4"),
        *mma("m16n8k64", ptx.MXF4NVF4_TYPES, FP4_CORE, kind="mxf4nvf4"),
    ),
)
