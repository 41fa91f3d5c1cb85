"""Calls made through the real cuda-bindings and hip-python, to mock libraries."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution, version
from pathlib import Path

import pytest

from mmaspec_gpu import DeviceError
from mmaspec_gpu.compilers import amd
from mmaspec_gpu.devices import cuda

MOCKS = Path(__file__).with_name("mock_drivers")
LIBRARIES = {"cuda": "libcuda.so.1", "hip": "libamdhip64.so", "hiprtc": "libhiprtc.so"}


@pytest.fixture(scope="module")
def mocks(tmp_path_factory):
    """The environment in which the bindings find the mock libraries."""
    if not (compiler := shutil.which("gcc")):
        pytest.skip("the mock libraries need gcc")
    folder = tmp_path_factory.mktemp("mock") / "lib"
    folder.mkdir()
    headers = distribution("nvidia-cuda-runtime-cu12").locate_file("nvidia/cuda_runtime/include")
    for name, library in LIBRARIES.items():
        options = ["-shared", "-fPIC", "-Werror", f"-I{headers}", f"-Wl,-soname,{library}"]
        subprocess.run(
            [compiler, *options, MOCKS / f"{name}.c", "-o", folder / library], check=True
        )
    return {"LD_LIBRARY_PATH": str(folder), "ROCM_PATH": str(folder.parent)}


@pytest.fixture(scope="module", params=["cuda", "hip"])
def driven(request, mocks):
    vendor, environment = request.param, os.environ | mocks
    library = Path(mocks["LD_LIBRARY_PATH"], LIBRARIES[vendor])
    command = [sys.executable, MOCKS / "drive.py", vendor, library]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed) | {"vendor": vendor}


def test_a_launch_gets_its_inputs_and_poisoned_outputs(driven):
    success = driven["success"]
    assert success["outputs"] == [[100, 103, 106, 109], [101, 104, 107, 110], [102, 105, 108, 111]]
    assert (success["launched_blocks"], success["launched_threads"]) == (3, 128)


def test_memory_outlives_a_call_and_a_kernel_takes_many_words(driven):
    memory = driven["memory"]
    assert (memory["copy"], memory["noted"]) == ("bytes", memory["sent"])
    assert memory["state"] == [1, 0, 0]  # held, then freed; and the caller's device is back


def test_the_device_is_described(driven):
    info = driven["success"]["info"]
    expected = {"cuda": ("sm_103", "CUDA 12.0", 12), "hip": ("gfx942", "HIP 6.3.42134", None)}
    described = info["target"], info["driver"].split(" (")[0], info["cuda_major"]
    assert (info["name"], described) == ("Mock GPU", expected[driven["vendor"]])


def test_every_return_code_is_checked(driven):
    assert len(driven["failures"]) > 15
    for failure in driven["failures"]:
        assert failure["error"].split(".")[0].endswith(("ERROR_OUT_OF_MEMORY", "ErrorOutOfMemory"))


def test_an_error_on_a_driver_that_is_older_than_the_bindings_names_the_way_out(driven):
    newer = driven["vendor"] == "cuda" and not version("cuda-bindings").startswith("12.")
    for failure in driven["failures"]:  # The mock is a driver for CUDA 12.0.
        assert ("pip install '.[cuda12]'" in failure["error"]) == newer


def test_the_extras_the_error_and_the_guide_agree_about_drivers():
    """NVIDIA's pages for cuda-bindings give 525.60.13 for release 12, and 580.65.06 for 13."""
    root = Path(__file__).parents[2]
    extras = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert "cuda-bindings<13" in extras["optional-dependencies"]["cuda12"]
    assert cuda._advice(13, 13) == cuda._advice(12, 13) == cuda._advice(12, 12) == ""
    assert "12 needs driver 525" in cuda._advice(12, 11)
    assert "13 needs driver 580" in cuda._advice(13, 12) == cuda._advice(13, None)
    guide = (root / "docs/guides/check-a-gpu.md").read_text()
    assert re.findall(r"\| `(cuda\d*)`.*Driver (\d+)", guide) == [
        ("cuda", "580"),
        ("cuda12", "525"),
    ]


def test_memory_is_freed_and_the_callers_device_restored_whatever_fails(driven):
    for outcome in (driven["success"], *driven["failures"]):
        assert (outcome["live_buffers"], outcome["current"]) == (0, 0)


def test_what_is_absent_is_named(driven):
    assert driven["absent"]["device"]["error"] == "there is no device 2: the driver sees 2"
    assert "ModuleGetFunction" in driven["absent"]["entry"]["error"]


def test_where_rocm_is_installed_its_hiprtc_compiles(mocks, monkeypatch):
    for name, value in mocks.items():
        monkeypatch.setenv(name, value)
    (compiler,) = amd.find()
    assert compiler.version == "hiprtc of HIP 6.3"
    options, source = compiler.compile("void kernel() {}", "gfx942").split(b"\0")
    assert source == b"void kernel() {}" and b"--offload-arch=gfx942" in options.split()
    with pytest.raises(DeviceError, match="unknown type name 'nonsense'"):
        compiler.compile("nonsense", "gfx942")
