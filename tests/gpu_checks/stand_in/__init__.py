"""A stand-in for a GPU. It interprets a kernel's source on the packed bytes.

It shares no layout with the code under test: its own follow the vendors' documents. Its arithmetic
is mmaspec's generated kernels, so it tests the harness, and is no evidence about any hardware.
"""

import os
import re
import time
from dataclasses import dataclass

import numpy as np

from gpu_checks.stand_in import hip
from gpu_checks.stand_in.matrix_unit import TensorCoreMachine
from mmaspec import instruction
from mmaspec.fast.generated import generated
from mmaspec.units.catalog import architecture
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
    """swapped-rows, unswizzled, unwritten, error, crash or hang."""
    faulty: str = ""
    """The fault strikes kernels whose name holds this."""
    cuda_major: int = 13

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

        def multiply(op, A, B, C, *scales):
            if fault == "swapped-rows":
                A = A[:, np.arange(op.m) ^ 1]
            unit = self.arithmetic(op) if self.arithmetic else op
            return generated(unit.arithmetic, unit.k)(A, B, C, *scales)

        if "__builtin" in body:
            hip.run(body, self.arch, launch, outputs, multiply)
        else:
            machine = TensorCoreMachine(body, launch, outputs)
            machine.arch, machine.multiply = self.arch, multiply
            machine.swizzles = fault != "unswizzled"
            machine.run()
        return outputs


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
