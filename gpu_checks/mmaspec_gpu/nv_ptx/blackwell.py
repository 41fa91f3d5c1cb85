"""Blackwell's kernels, by mmasim's suffixes."""

from mmaspec.nv_ptx import MMA, TCGen05MMA, TCGen05MMABlockScale
from mmaspec_gpu.mmasim_style import kernels

mma_kernels = kernels(MMA, "Blackwell")
tcgen05mma_kernels = kernels(TCGen05MMA, "Blackwell")
tcgen05mma_block_scale_kernels = kernels(TCGen05MMABlockScale, "Blackwell")
