"""The specification holds no float and needs no library, and nothing needs torch."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mmaspec

PACKAGE = Path(mmaspec.__file__).parent
SPECIFICATION = sorted([*PACKAGE.glob("arithmetic/*.py"), *PACKAGE.glob("architectures/*.py")])
FLOATING = {"float", "complex", "pow", "math", "cmath", "fractions", "decimal", "statistics"}


def offences(source):
    """Whatever could make a float, and any import from outside the standard library."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=float() | complex()) | ast.Div() | ast.Pow():
                yield ast.dump(node)
            case ast.Name(id=name) if name in FLOATING:
                yield name
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    root = (getattr(node, "module", None) or alias.name).partition(".")[0]
                    if root in FLOATING or root not in {*sys.stdlib_module_names, "mmaspec"}:
                        yield root


def test_the_specification_has_no_floats_and_only_the_standard_library():
    assert len(SPECIFICATION) > 20
    for path in [*SPECIFICATION, PACKAGE / "formats.py"]:
        assert not list(offences(path.read_text(encoding="utf-8"))), path


@pytest.mark.parametrize(
    "source", ["x = 0.5", "x /= 2", "2 ** -e", "float(x)", "import math", "from numpy import add"]
)
def test_that_check_can_fail(source):
    assert list(offences(source))


WITHOUT_TORCH = """
import sys
sys.modules["numba"] = sys.modules["torch"] = sys.modules["mmasim"] = None

import numpy as np
import mmaspec
assert not {"llvmlite", "ml_dtypes", "z3", "matplotlib"} & set(sys.modules)

op = mmaspec.instruction("A100", "mma.m16n8k16.f32.f16.f16.f32")
A, B, C = mmaspec.round_to(np.ones((16, 16)), "f16"), np.ones((16, 8)), np.ones((16, 8))
mma = mmaspec.nv_ptx.MMA("Ampere", "m16n8k16.f32.f16.f16.f32")
assert (mma.a_type, mma.d_type) == (np.float16, np.float32)
for D in op(A, B, C), mma(A, B, C), mmaspec.gemm(A, B, C, arch="A100", type="f16"):
    assert (D == 17).all()
assert mmaspec.amd.MFMA("CDNA3", "f32_16x16x16_f16").dpa(A[0], A[0], 0) == 16

from mmaspec_cli.main import main
main(["compare"])
"""


def test_everything_works_without_torch():
    run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, timeout=600)
    assert run.returncode == 0, run.stderr.decode()
    assert b"-0.875" in run.stdout
