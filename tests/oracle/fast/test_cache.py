"""Kernels on disk: compiled once, shared between processes, and never mistaken for each other."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mmaspec

TESTS = Path(__file__).parents[2]

# It checks the named units against the oracle, and prints how many kernels it compiled.
SCRIPT = """
import json, sys
import mmaspec
from mmaspec.fast import compiling
from mmaspec.search.sampling import sample
from kernel_checks import as_matrices, assert_same_bits, edge_cases
from bit_rows import by_arrays, by_reference

texts, machine_code = [], compiling.machine_code
compiling.machine_code = lambda text, level: texts.append(text) or machine_code(text, level)
for path, arch in (word.split(":") for word in sys.argv[1:]):
    op = mmaspec.default_instruction(arch, "f16")
    if path == "generated":
        rows, expected = edge_cases(op)
        assert_same_bits(by_arrays(op, *rows), expected)
    else:
        rows = sample(op, 64, length=16)
        D = mmaspec.gemm(*as_matrices(*rows), arch=op)
        assert_same_bits(D[0].diagonal(), by_reference(op, *rows))
print(json.dumps({"compiled": len(texts), "package": mmaspec.__file__}))
"""


def new_process(*kernels, source=None, **variables):
    """How many kernels a new process compiled, to run these kernels rightly."""
    package = source or Path(mmaspec.__file__).parent.parent
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {key: str(value) for key, value in variables.items()}
    environment["PYTHONPATH"] = os.pathsep.join([str(package), str(TESTS)])
    command = [sys.executable, "-c", SCRIPT, *kernels]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert Path(report["package"]).is_relative_to(package)
    return report["compiled"]


def test_kernels_that_different_processes_compiled_run_side_by_side(tmp_path):
    volta, cdna1 = ["generated:Volta", "vector:Volta"], ["generated:CDNA1", "vector:CDNA1"]
    assert new_process(*volta, NUMBA_CACHE_DIR=tmp_path) > 0
    assert new_process(*cdna1, NUMBA_CACHE_DIR=tmp_path) > 0
    assert new_process(*volta, *cdna1, NUMBA_CACHE_DIR=tmp_path) == 0
    assert new_process(*cdna1, *volta, NUMBA_CACHE_DIR=tmp_path) == 0


DAMAGE = {
    "emptied": lambda own, other: b"",
    "cut short": lambda own, other: own[:100],
    "a zeroed block": lambda own, other: own[:512] + bytes(512) + own[1024:],
    "one bit": lambda own, other: own[:700] + bytes([own[700] ^ 1]) + own[701:],
    "another kernel's": lambda own, other: other,
}


VOLTA = "vector:Volta", "generated:Volta"


@pytest.fixture(scope="module")
def sound_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    assert new_process(*VOLTA, NUMBA_CACHE_DIR=folder) == 2
    return folder


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_never_run(damage, sound_cache, tmp_path):
    shutil.copytree(sound_cache, tmp_path, dirs_exist_ok=True)
    contents = {path: path.read_bytes() for path in tmp_path.rglob("kernel_*")}
    for (path, own), other in zip(contents.items(), reversed(contents.values()), strict=True):
        path.write_bytes(DAMAGE[damage](own, other))
    assert new_process(*VOLTA, NUMBA_CACHE_DIR=tmp_path) == 2
    assert {path: path.read_bytes() for path in contents} == contents


def test_a_changed_oracle_gets_a_new_kernel_and_a_changed_comment_does_not(tmp_path):
    source, cache = tmp_path / "site", tmp_path / "cache"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(mmaspec.__file__).parent, source / "mmaspec", ignore=ignored)
    rule = source / "mmaspec/arithmetic/aligned_sum.py"
    for edit, compiled in [("", 1), (" # a comment", 0), (" ^ 1", 1)]:
        line = "finite = make_zero_positive(rounded, self.d_format)"
        rule.write_text(re.sub(re.escape(line) + ".*", line + edit, rule.read_text()))
        assert new_process("generated:Volta", source=source, NUMBA_CACHE_DIR=cache) == compiled


@pytest.fixture
def read_only_source(tmp_path):
    """A copy of the package. Modes don't stop root, so a file also stands where caches would go."""
    source = tmp_path / "site"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(mmaspec.__file__).parent, source / "mmaspec", ignore=ignored)
    folders = [source, *(path for path in source.rglob("*") if path.is_dir())]
    for folder in folders:
        (folder / "__pycache__").touch()
        folder.chmod(0o555)
    yield source
    for folder in folders:
        folder.chmod(0o755)


def test_a_read_only_package_keeps_its_kernels_in_the_users_cache(read_only_source, tmp_path):
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home/.cache"}
    assert new_process("vector:CDNA2", source=read_only_source, **home) > 0
    assert list(home["HOME"].rglob("kernel_*")) and not list(read_only_source.rglob("kernel_*"))
    assert new_process("vector:CDNA2", source=read_only_source, **home) == 0


def test_with_nowhere_to_write_kernels_still_run(read_only_source, tmp_path):
    file = read_only_source / "__pycache__"
    assert new_process("vector:CDNA2", source=read_only_source, HOME=file, XDG_CACHE_HOME=file) > 0
    assert not list(tmp_path.rglob("kernel_*"))
