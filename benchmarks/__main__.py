"""python -m benchmarks [PART ...]: measure, and print the figures as Markdown.

It exits with 1 if any figure misses its target.
"""

import argparse
import importlib
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np  # noqa: F401 (its BLAS must be loaded before it can be limited)
from threadpoolctl import threadpool_info, threadpool_limits  # type: ignore[import-untyped]

PARTS = (
    "kernels",
    "inputs",
    "shapes",
    "orders",
    "against_mmasim",
    "simulation",
    "scaling",
    "startup",
    "distinguishing",
    "bulk_vectors",
    "large_inputs",
    "properties",
    "finding",
    "characterising",
    "mutation",
)
"""Each is a module. Its docstring has its title and its method, and its `run` yields figures."""


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    vectors = [name for name in ("avx512f", "avx2", "asimd") if f" {name} " in text][:1]
    hardware = [model[1] if model else platform.machine(), *map(str.upper, vectors)]
    libraries = [f"{name} {version(name)}" for name in ("llvmlite", "numpy")]
    libraries += [f"{pool['internal_api']} {pool['version']}" for pool in threadpool_info()]
    return (
        f"Measured on {', '.join(hardware)}, {os.cpu_count()} CPUs, "
        f"with Python {platform.python_version()}, {', '.join(libraries)}."
    )


def _print_part(name: str) -> bool:
    """Print a part's section. Returns whether it met every target."""
    part = importlib.import_module(f"benchmarks.{name}")
    title, _, method = (part.__doc__ or name).partition("\n\n")
    print(f"\n### {title.rstrip('.')}\n\n{method.strip()}\n")
    print("| What | Measured | Target | Detail |\n|---|--:|---|---|", flush=True)
    met = True
    for figure in part.run():
        print(f"| {' | '.join(figure.cells())} |", flush=True)
        met &= figure.met
    return met


def main() -> int:
    """Run the parts that are named, or all of them."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or PARTS
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"no part is called {unknown[0]}: choose from {', '.join(PARTS)}")
    print(_machine())
    with threadpool_limits(1):
        missed = [name for name in names if not _print_part(name)]
    if missed:
        print(f"Targets were missed in: {', '.join(missed)}", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
