"""Running exported models: C through a compiler, and SystemVerilog through Icarus Verilog."""

import shutil
import subprocess

import numpy as np
import pytest

import mmaspec

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Werror"]
SANITISED = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]

_MAIN = """
#include <stdio.h>
static uint64_t in[4096];
static int next(size_t count) { return fread(in, sizeof *in, count, stdin) == count; }
int main(void) {
    while (next(1)) {
        uint64_t d = 0;
        switch (in[0]) {%s}
        fwrite(&d, sizeof d, 1, stdout);
    }
    return 0;
}
"""


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


def run(*command, folder, **options):
    return subprocess.run(command, cwd=folder, capture_output=True, **options)


def _rows(op):
    rows = {"a": (op.a_format.storage_bits, op.k), "b": (op.b_format.storage_bits, op.k)}
    if op.scale_format:
        rows |= dict.fromkeys(("scale_a", "scale_b"), (8, op.k // op.scale_block))
    return rows | ({"selected": (8, op.k // 2)} if op.sparsity else {})


def _case(number, op):
    lines = [f"case {number}: {{"]
    for name, (bits, length) in _rows(op).items():
        lines.append(f"uint{bits}_t {name}[{length}]; next({length});")
        lines.append(f"for (int i = 0; i < {length}; i++) {name}[i] = (uint{bits}_t)in[i];")
    first, second, *others = _rows(op)
    arguments = ", ".join([first, second, f"(uint{op.c_format.storage_bits}_t)in[0]", *others])
    return "\n".join([*lines, f"next(1); d = dot{number}({arguments}); break; }}"])


def numbers_of(vector):
    """A vector's operands, as `in_c` takes them."""
    op, x = vector.op, vector
    if not op.sparsity:
        x = vector.operands()
    places = [column % op.sparsity.group for column in vector.selected] if op.sparsity else []
    return [*x.a, *x.b, *x.scale_a, *x.scale_b, *places, x.c]


def in_c(folder, inputs, compiler=("gcc", "-std=c99")):
    """Each instruction's results, by its exported C, for its rows of operands with c last."""
    headers = [mmaspec.export(op, "c", name=f"dot{number}") for number, op in enumerate(inputs)]
    cases = "\n".join(map(_case, range(len(inputs)), inputs))
    (folder / "main.c").write_text("".join(headers) + _MAIN % cases)
    built = run(*compiler, *WARNINGS, *SANITISED, "main.c", folder=folder, text=True)
    assert built.returncode == 0 and not built.stderr, built.stderr[:3000]
    tables = [np.array(rows, np.uint64) for rows in inputs.values()]
    data = b"".join(np.insert(x, 0, number, axis=1).tobytes() for number, x in enumerate(tables))
    done = run("./a.out", folder=folder, input=data)
    assert done.returncode == 0, done.stderr
    results = np.split(np.frombuffer(done.stdout, np.uint64), np.cumsum([len(x) for x in tables]))
    return dict(zip(inputs, (part.tolist() for part in results), strict=False))


def simulated(folder, *files):
    """The outcome of a bench and the modules that it tests."""
    built = run("iverilog", "-g2012", "-Wall", *files, folder=folder, text=True)
    assert built.returncode == 0 and not built.stderr, built.stderr[:3000]
    return run("vvp", "-n", "a.out", folder=folder, text=True)
