from contextlib import nullcontext
from functools import cache

import pytest
from threadpoolctl import threadpool_limits

from mmaspec_gpu import calls, devices
from mmaspec_gpu.checks import orchestration
from mmaspec_gpu.compilers import nvidia

_ask_once = cache(nvidia.run_tool)


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """The products here are small, and BLAS's other threads would only spin."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(autouse=True)
def remembered_versions(monkeypatch):
    """Each ptxas is asked for its version and its targets once, and not in every test."""
    monkeypatch.setattr(nvidia, "run_tool", lambda command: _ask_once(tuple(command)))


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    """Put a stand-in where the GPU would be. Captures land in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def plug(stand_in, *, isolated=False):
        monkeypatch.setattr(devices, "open_device", stand_in)
        monkeypatch.setattr(calls, "open_device", stand_in)
        if not isolated:
            monkeypatch.setattr(
                orchestration, "IsolatedDevice", lambda opener: nullcontext(opener())
            )

    return plug
