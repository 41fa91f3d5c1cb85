"""The contributors' page's rule, as a new file in a copy of the packages. Nothing else changes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mmaspec
import mmaspec_proofs

TESTS = Path(__file__).parent
PAGE = (TESTS.parent / "docs/contributing.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"<!-- file: (\S+) -->\n```python\n(.*?)```", PAGE, re.DOTALL))

START = """
from fractions import Fraction
import numpy as np, mmaspec, mmaspec_proofs
from command_line import mmaspec_command
lines = 'rule = "shortened-sum"', 'a_format = "f16"', "block_size = 4", "k = 8", "product_bits = 12"
open("unit.toml", "w").write("\\n".join(lines))
unit = mmaspec.load_unit("unit.toml")
"""

CHECKS = {
    "gemm by a generated kernel": """
from bit_rows import by_reference, mixed_sample
from kernel_checks import as_matrices, assert_same_bits, paths
from mmaspec.fast import paths as module
module.interpret = None
rows = mixed_sample(unit, 256, length=16)
D = mmaspec.gemm(*as_matrices(*rows), arch="unit.toml")
assert_same_bits(D[0].diagonal(), by_reference(unit, *rows))
assert paths(unit).generated.vectorised and not paths(unit).plans
""",
    "a file and a description": """
mmaspec.save_unit(unit, "again.toml")
assert mmaspec.load_unit("again.toml") == unit
words = "blocks of 4; products keep 12 fraction bits; terms keep 24; rounded to nearest even"
assert words in " ".join(mmaspec_command("list", "unit.toml").out.split())
open("wrong.toml", "w").write(open("unit.toml").read().replace("12", "-1"))
assert "product_bits must be from 0 to 8192" in mmaspec_command("list", "wrong.toml").err
""",
    "a labelled trace": """
x = 1 + 2**-10
trace = mmaspec.explain(unit, [0, 0, x, 0, 0, x], [0, 0, x, 0, 0, 4 * x], 2.0**-30)
changes = [(s.block, s.name, t.label, t.error) for s in trace.stages for t in s.terms if t.error]
assert changes == [
    (0, "shorten", "p2", -Fraction(1, 2**20)),
    (0, "align", "c", -Fraction(1, 2**30)),
    (1, "shorten", "p5", -Fraction(1, 2**18)),
], changes
assert trace.error == sum(change[-1] for change in changes)
volta = mmaspec.explain(mmaspec.default_instruction("V100", "f16"), [x], [x])
assert mmaspec.explain(unit, [x], [x]).parting(volta).stage == "shorten"
""",
    "neighbours and a suite": """
caught = {name for x in mmaspec.conformance_suite(unit) for name in x.extra.get("catches", ())}
assert {"product_bits=11", "product_bits=13", "fraction_bits=25", "rounding=up"} <= caught
assert {"block_size=2", "block_size=8", "flushed-operands", "descending-blocks"} <= caught
""",
    "distinguish": """
found = mmaspec_proofs.distinguish(unit, "V100")
assert found.verdict == "different" and len({x.expected() for x in found.vectors}) == 2
pair = (mmaspec.custom_unit(99, a_format="e4m3", block_size=2, product_bits=n) for n in (6, 7))
assert mmaspec_proofs.distinguish(*pair).verdict == "equivalent"
""",
    "nothing is claimed": """
from mmaspec_proofs.theorems import THEOREMS
found = mmaspec_proofs.prove(arch=unit)
assert [(x.theorem, x.verdict) for x in found] == [(name, "not stated") for name in THEOREMS]
ran = mmaspec_command("prove", "error-bound", "--arch", "unit.toml")
assert ran.code == 1 and "error-bound is not stated" in ran.err and not ran.out
assert mmaspec.accuracy(arch=unit, shape=(4, 4, 32)).rows[0].bound is None
""",
}


@pytest.fixture
def site(tmp_path):
    for package in (mmaspec, mmaspec_proofs):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package.__path__[0], tmp_path / package.__name__, ignore=ignored)
    (tmp_path / "mmaspec/arithmetic/shortened_sum.py").write_text(FILES["shortened_sum.py"])
    return tmp_path


def run_in(site, script):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(TESTS)])}
    command = [sys.executable, "-c", START + script]
    done = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("check", CHECKS)
def test_its_own_file_gives_it(check, site):
    run_in(site, CHECKS[check])


OWN_HINTS = """
def hints(proof, rule, x):
    open("used", "w")

STATED[ShortenedSum.name] = lambda rule: {"preconditions/stages": hints}
"""


def test_its_file_in_the_proofs_gives_it_verdicts(site):
    claims = site / "mmaspec_proofs/rules/shortened_sum.py"
    claims.write_text(FILES["shortened_claims.py"])
    found = "{x.theorem: x.verdict for x in mmaspec_proofs.prove(arch=unit)}"
    verdicts = {"definition": "proved", "preconditions": "proved", "correctly-rounded": "refuted"}
    every = "{(x.theorem, x.verdict) for x in mmaspec_proofs.prove(arch=unit)}"
    run_in(site, f"assert {every} == {set(verdicts.items())}")
    with claims.open("a") as file:
        file.write("from mmaspec_proofs.rules.stating import STATED" + OWN_HINTS)
    run_in(site, f"assert {found} == {{'preconditions': 'proved'}}")
    assert (site / "used").exists()
