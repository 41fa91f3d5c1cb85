"""Starting up.

The least CPU time of a fresh process, as a multiple of that of `python -c "import numpy"`. A first
product is 64³ on Hopper bf16, given as bit patterns, and includes every import. Arrays of
`ml_dtypes` add that package's own import.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.figures import Figure
from benchmarks.timing import Call, best_times

PRODUCT = (
    "import mmaspec, numpy; x = numpy.full((64, 64), 0x3F80, 'u2');"
    "mmaspec.gemm(x, x, arch='H100', type='bf16')"
)


def python(*arguments: str, **variables: str) -> Call:
    """A call that runs a fresh Python."""
    # Idle BLAS threads spin, which would flatter every ratio to NumPy.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | variables
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, env=environment, check=True, capture_output=True)


def children_seconds() -> float:
    """The CPU time of the processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run() -> Iterator[Figure]:
    """The figures."""
    with tempfile.TemporaryDirectory() as cache:
        product = python("-c", PRODUCT, NUMBA_CACHE_DIR=cache)
        (cold,) = best_times(product, rounds=1, clock=children_seconds)
        numpy, imported, helped, warm = best_times(
            python("-c", "import numpy"),
            python("-c", "import mmaspec"),
            python("-m", "mmaspec_cli", "--help"),
            product,
            clock=children_seconds,
        )
    for name, seconds, target in [
        ("`import mmaspec`", imported, 3),
        ("`mmaspec --help`", helped, 3),
        ("A first product that compiles its kernels", cold, None),
        ("A first product in any later process", warm, 4),
    ]:
        detail = f"{1000 * seconds:.0f} ms against {1000 * numpy:.0f}"
        yield Figure(name, seconds / numpy, at_most=target, detail=detail)
