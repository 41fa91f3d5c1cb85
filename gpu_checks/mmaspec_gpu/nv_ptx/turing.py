"""Turing's kernels, by mmasim's suffixes."""

from mmaspec.nv_ptx import MMA
from mmaspec_gpu.mmasim_style import kernels

mma_kernels = kernels(MMA, "Turing")
