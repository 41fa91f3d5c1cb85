"""RTX Blackwell's kernels, by mmasim's suffixes."""

from mmaspec.nv_ptx import MMA, MMABlockScale
from mmaspec_gpu.mmasim_style import kernels

mma_kernels = kernels(MMA, "RTX Blackwell")
mma_block_scale_kernels = kernels(MMABlockScale, "RTX Blackwell")
unavailable_mma_block_scale_kernels: dict[str, str] = {}
"""Always empty: a kernel that needs a newer compiler says so when it is called."""
