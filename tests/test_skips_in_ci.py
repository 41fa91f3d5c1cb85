"""The suite's own guard: in CI, a test may skip only for a GPU or the reference data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest
from shared_data import needs_shared

@needs_shared
def test_of_the_data():
    pytest.skip("the data is there")

def test_that_skips():
    pytest.skip("no reason")

@pytest.mark.gpu
def test_on_a_gpu():
    pytest.skip("no GPU")
"""


@pytest.mark.parametrize(
    ("ci", "beside", "status", "counts"),
    [
        ("", "shared", 0, ["4 skipped"]),
        ("true", "shared", 1, ["2 failed, 1 skipped", "1 error"]),
        ("true", "no data", 1, ["1 failed, 2 skipped", "1 error"]),
    ],
)
def test_a_skip_fails_the_run_in_ci_alone(tmp_path, ci, beside, status, counts):
    (tmp_path / beside).mkdir()
    tests = tmp_path / "checkout" / "tests"
    tests.mkdir(parents=True)
    for name in ("conftest.py", "shared_data.py"):
        shutil.copy(Path(__file__).parent / name, tests)
    (tests / "test_some.py").write_text(TESTS)
    (tests / "test_module.py").write_text("import pytest\npytest.importorskip('absent')\n")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors"],
        cwd=tests,
        env=os.environ | {"CI": ci, "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status
    assert all(count in run.stdout.splitlines()[-1] for count in counts), run.stdout
