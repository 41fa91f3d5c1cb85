"""The suite's own guard: in CI, only a test marked gpu may skip."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest

def test_that_skips():
    pytest.skip("no reason")

@pytest.mark.gpu
def test_on_a_gpu():
    pytest.skip("no GPU")
"""


@pytest.mark.parametrize(
    ("ci", "status", "counts"),
    [("", 0, ["3 skipped"]), ("true", 1, ["1 failed, 1 skipped", "1 error"])],
)
def test_a_skip_fails_the_run_in_ci_alone(tmp_path, ci, status, counts):
    shutil.copy(Path(__file__).parent / "conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent')\n")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status
    assert all(count in run.stdout.splitlines()[-1] for count in counts), run.stdout
