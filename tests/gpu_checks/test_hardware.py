"""The check itself, where there is a GPU."""

import pytest

from command_line import mmaspec_command
from mmaspec_gpu import DeviceError
from mmaspec_gpu.checks.selection import architecture_of
from mmaspec_gpu.devices import open_device

pytestmark = pytest.mark.gpu


@pytest.fixture
def arch():
    try:
        target = open_device(0).info.target
    except DeviceError as error:
        pytest.skip(str(error))
    return architecture_of(target) or pytest.skip(f"{target} is not modelled")


def test_the_gpu_obeys_the_specification(arch, tmp_path):
    outcome = mmaspec_command("check", "-o", tmp_path / "capture.jsonl")
    assert outcome.code == 0, outcome.out
    assert mmaspec_command("verify", tmp_path / "capture.jsonl").code == 0


def test_its_swizzles_agree(arch, tmp_path):
    if not {"wgmma", "tcgen05.mma"} & {form.family for form in arch.forms}:
        pytest.skip(f"{arch.name} has no matrix instruction that reads shared memory")
    outcome = mmaspec_command("check", "--swizzle", "-o", tmp_path / "capture.jsonl")
    assert outcome.code == 0, outcome.out
