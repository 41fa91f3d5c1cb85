"""Compiled kernels that equal the oracle bit for bit, and the scheduling of work on them.

`generated` is the oracle's own graph, printed as LLVM, and takes every input of every rule.
`vector` is an optional accelerator, written by hand in the host's floats: what it doubts, the
generated kernel does again. `paths` chooses between them.
"""
