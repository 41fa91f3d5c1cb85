"""python -m evidence CLONE: replay the hardware results in a clone of MATLAB-tensor-core.

They were captured by F. A. Khattak and M. Mikaitis. The exit status is 1 if a result differs, and
2 if the files can't be read.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import mmaspec
from evidence.matlab_tensor_core import RESULTS_IN_A_SET, CapturedSet, captured_sets


def replay(captured: CapturedSet, clone: Path) -> tuple[int, int]:
    """Print a set's line and its first mismatch. Returns the counts of matches and results."""
    op = captured.instruction
    a, b, c, d = captured.read(clone)
    ours, theirs = op.dot(a, b, c).astype(np.float32).view(np.uint32), d.view(np.uint32)
    wrong = np.flatnonzero(ours != theirs)
    print(f"{captured.gpu:<5} {len(d) - len(wrong):>5} of {len(d):<5} {op.name}", flush=True)
    for row in wrong[:1]:
        print(
            f"      result {row + 1} of {captured.paths(clone)[-1]} is {theirs[row]:#010x}, "
            f"and the specification gives {ours[row]:#010x}"
        )
    return len(d) - len(wrong), len(d)


def main(arguments: list[str] | None = None) -> int:
    """Replay every set that the folder has."""
    parser = argparse.ArgumentParser(prog="python -m evidence", description=__doc__)
    parser.add_argument("clone", type=lambda text: Path(text).expanduser(), metavar="CLONE")
    parser.add_argument("--whole", action="store_true", help="fail unless every result is there")
    options = parser.parse_args(arguments)
    sets = list(captured_sets())
    present = [one for one in sets if one.paths(options.clone)[-1].exists()]
    if not present:
        parser.error(f"{options.clone} has no results under model_validation/: is it the clone?")
    try:
        matched, total = np.sum([replay(one, options.clone) for one in present], axis=0)
    except (mmaspec.MmaspecError, OSError) as error:
        parser.error(str(error))
    print(f"{matched:,} of {total:,} results match, bit for bit, in {len(present)} sets.")
    if total != (whole := len(sets) * RESULTS_IN_A_SET):
        print(f"The pinned commit has {whole:,} results in {len(sets)} sets.", file=sys.stderr)
    return int(matched != total or (options.whole and total != whole))


if __name__ == "__main__":
    sys.exit(main())
