"""NVIDIA's instructions on a GPU, named and called as in mmasim_kernels."""
