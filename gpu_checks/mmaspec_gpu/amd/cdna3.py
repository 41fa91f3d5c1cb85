"""CDNA3's kernels, by mmasim's suffixes."""

from mmaspec.amd import MFMA
from mmaspec_gpu.mmasim_style import kernels

mfma_kernels = kernels(MFMA, "CDNA3")
