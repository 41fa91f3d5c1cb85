"""A stand-in for a GPU. It interprets a kernel's source on the packed bytes.

It shares no layout with the code under test: its own follow the vendors' documents. Its arithmetic
is mmaspec's generated kernels, so it tests the harness, and is no evidence about any hardware.
"""

import os
import re
import time
from dataclasses import dataclass

import numpy as np

from gpu_checks.stand_in import hip, machine
from gpu_checks.stand_in.matrix_unit import TensorCoreMachine
from mmaspec import instruction
from mmaspec.arithmetic.sparsity import Indices
from mmaspec.fast.generated import generated
from mmaspec.units.catalog import architecture
from mmaspec.values.arrays import to_bits, to_values
from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices.device import Device, DeviceInfo
from mmaspec_gpu.errors import DeviceError
from mmaspec_gpu.kernels import generate
from mmaspec_gpu.kernels.program import ONCE
from mmaspec_gpu.runner import Runner


@dataclass
class StandIn(Device):
    arch: str
    target: str = ""
    arithmetic: object = None
    """A function from an instruction to the unit that computes in its place."""
    fault: str = ""
    """swapped-rows, unswizzled, unwritten, error, crash or hang; or, in a sparse instruction,
    first-columns, sorted-indices or reads-unselected."""
    faulty: str = ""
    """The fault strikes kernels whose name holds this."""
    cuda_major: int = 13
    exact: bool = False
    """Whether it computes in float64, which compiles nothing and suits only small integers."""

    def __post_init__(self):
        self.kernels = []
        self.info = DeviceInfo(
            name=f"stand-in for {self.arch}",
            target=self.target or re.sub(r"^(sm_\d+)a$", r"\1", architecture(self.arch).targets[0]),
            driver="none",
            origin="stand-in",
            cuda_major=self.cuda_major,
        )

    def __call__(self, index=0):
        """It is its own opener."""
        return self

    def load(self, module, entry):
        body = re.search(rf"\b{entry}\(.*?^}}$", module.source, re.DOTALL | re.MULTILINE)[0]
        self.kernels.append((body, self.fault if self.faulty in entry else ""))
        return len(self.kernels) - 1

    def run(self, handle, launch):
        body, fault = self.kernels[handle]
        outputs = np.full((len(launch.inputs), launch.output_size), launch.poison, np.uint8)
        if fault == "crash":
            os._exit(134)
        if fault == "hang":
            time.sleep(600)
        if fault == "error":
            raise DeviceError("an illegal instruction")
        if fault == "unwritten":
            return outputs

        def multiply(op, A, B, C, *scales, indices=None):
            if fault == "swapped-rows":
                A = A[:, np.arange(op.m) ^ 1]
            columns = selected_columns(op, indices, fault) if op.sparsity else None
            if self.exact:
                return exactly(op, columns, A, B, C, *scales)
            unit = (self.arithmetic(op) if self.arithmetic else op).dense
            product = generated(unit.arithmetic, unit.k)
            if not op.sparsity:
                return product(A, B, C, *scales)
            # Each row is a product of its own, with the rows of B that it selects.
            chosen = B[np.arange(len(B))[:, None, None], columns].reshape(-1, unit.k, op.n)
            if scales:
                scales = scales[0].reshape(len(chosen), 1, -1), scales[1].repeat(op.m, 0)
            D = product(A.reshape(-1, 1, unit.k), chosen, C.reshape(-1, 1, op.n), *scales)
            D = D.reshape(C.shape)
            if fault == "reads-unselected":
                spoilt = np.isnan(to_values(B, op.b_format)).any(1, keepdims=True)
                D = np.where(spoilt, D.dtype.type(op.d_format.all_ones), D)
            return D

        if "__builtin" in body:
            hip.run(body, self.arch, launch, outputs, multiply)
        else:
            unit = {"arch": self.arch, "multiply": multiply, "swizzles": fault != "unswizzled"}
            machine.run(TensorCoreMachine, body, launch, outputs, **unit)
        return outputs


def selected_columns(op, indices, fault):
    """The column of each stored value. A pair of indices that is not allowed fails an assertion."""
    pairs = indices.astype(int).reshape(*indices.shape[:2], -1, 2)
    first, second = np.moveaxis(pairs, -1, 0)
    allowed = {Indices.ASCENDING: first < second, Indices.DISTINCT: first != second}
    assert np.all(allowed.get(op.sparsity.indices, True)), "undefined indices"
    if fault == "sorted-indices":
        pairs = np.sort(pairs)
    if fault == "first-columns":
        pairs = np.broadcast_to([0, 1], pairs.shape)
    group = np.arange(pairs.shape[2])[:, None]
    if op.a_format.name == "tf32":
        assert np.isin(first + 4 * second, (0x4, 0xE)).all(), "undefined indices"
        columns = 2 * group + pairs[..., :1] // 2
    elif 4 * pairs.shape[2] == op.k:
        columns = 4 * group + pairs
    else:
        columns = 8 * group + 2 * pairs.repeat(2, -1) + [0, 1, 0, 1]
    return columns.reshape(*indices.shape[:2], -1)


def exactly(op, columns, A, B, C, *scales):
    formats = op.a_format, op.b_format, op.c_format, op.scale_format, op.scale_format
    A, B, C, *scales = map(to_values, (A, B, C, *scales), formats)
    if op.sparsity:
        places = np.arange(len(A) * op.m).reshape(-1, op.m, 1) * op.k + columns
        A = np.bincount(places.ravel(), A.ravel(), len(A) * op.m * op.k).reshape(-1, op.m, op.k)
    if scales:
        A, B = A * scales[0].repeat(op.scale_block, 2), B * scales[1].repeat(op.scale_block, 1)
    D = (A[..., None] != B[:, None]).sum(2) + C if ".xor" in op.name else A @ B + C
    return to_bits(D, op.d_format, "D")


@dataclass
class ArithmeticOf:
    """Another architecture's instruction of the same name."""

    arch: str

    def __call__(self, op):
        return instruction(self.arch, op.name)


def uncompiled_runner(op, schedule=ONCE, edit=lambda source: source, **options):
    """A runner on a stand-in, which needs only the source."""
    program = generate(op, schedule)
    return Runner(StandIn(op.arch, **options), program, Module(None, edit(program.source), b""))
