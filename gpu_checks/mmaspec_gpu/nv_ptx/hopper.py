"""Hopper's kernels, by mmasim's suffixes."""

from mmaspec.nv_ptx import MMA, WGMMA
from mmaspec_gpu.mmasim_style import kernels

mma_kernels = kernels(MMA, "Hopper")
wgmma_kernels = kernels(WGMMA, "Hopper")
