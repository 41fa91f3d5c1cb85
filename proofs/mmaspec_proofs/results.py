"""The saved results of a real run of every theorem, which the specification shows.

``python -m mmaspec_proofs.results`` runs them all and saves the results beside this file:
a line of JSON that describes the run, and then one for each result.
"""

import ast
import json
import sys
import time
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import z3

from mmaspec.files.atomic import atomic_write
from mmaspec_proofs.checking import Result
from mmaspec_proofs.runner import prove

SAVED = Path(__file__).with_name("results.jsonl")

_SOURCES = {
    "mmaspec": "formats arithmetic architectures backends.symbolic backends.smtlib values.exact "
    "units.instruction units.catalog units.defaults backends.lanes fast.vector "
    "workloads.recurrence",
    "mmaspec_proofs": "solver formulas lemmas encoding hunting checking instances rules theorems",
}
"""The modules and packages on which a verdict depends."""


@dataclass(frozen=True)
class SavedRun:
    """A run's results. They are `stale` if the oracle or the proofs have changed since."""

    stale: bool
    solver: str
    seconds: float
    results: list[Result]


def sources_hash() -> str:
    """A hash of their code. Comments, docstrings and layout are no part of it."""
    digest = sha256()
    for name in (f"{root}.{name}" for root, names in _SOURCES.items() for name in names.split()):
        spec = find_spec(name)
        if not (spec and spec.origin):
            raise ModuleNotFoundError(f"{name} has moved: the saved run must name it", name=name)
        origin = Path(spec.origin)
        for path in sorted(origin.parent.rglob("*.py")) if origin.stem == "__init__" else [origin]:
            digest.update(f"{name} {path.name} {code_of(ast.parse(path.read_bytes()))}".encode())
    return digest.hexdigest()


def code_of(node: object) -> str:
    """A syntax tree without its docstrings, and without the empty fields that Pythons differ in."""
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return ""
        case ast.Constant(value=value):
            return repr(value)
        case ast.AST():
            fields = ((name, code_of(value or [])) for name, value in ast.iter_fields(node))
            return f"{type(node).__name__}({' '.join(f'{n}={code}' for n, code in fields if code)})"
        case list():
            return ",".join(filter(None, map(code_of, node)))
    return repr(node)


def save(results: list[Result], sources: str, seconds: float, path: Path = SAVED) -> None:
    """Write results, with the hash that the sources had when the run began.

    An instance's own time is left out, so that a line changes only when its verdict does.
    """
    header = {"version": 2, "sources": sources, "solver": f"z3 {z3.get_version_string()}"}
    records = [{k: v for k, v in asdict(one).items() if v and k != "seconds"} for one in results]
    with atomic_write(path) as file:
        for record in [header | {"seconds": round(seconds)}, *records]:
            file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")


def load(path: Path = SAVED) -> SavedRun | None:
    """The saved run, if there is one."""
    if not path.exists():
        return None
    run, *records = map(json.loads, path.read_bytes().splitlines())
    results = [Result(**one | {"architectures": tuple(one["architectures"])}) for one in records]
    return SavedRun(run["sources"] != sources_hash(), run["solver"], run["seconds"], results)


def main() -> None:
    """Run every theorem and save the results. The exit status is 1 if any is not as expected."""
    sources, start = sources_hash(), time.perf_counter()
    results = prove(jobs=None)
    save(results, sources, time.perf_counter() - start)
    unexpected = [result for result in results if not result.as_expected]
    print(*unexpected, f"saved {len(results)} results, {len(unexpected)} unexpected", sep="\n")
    sys.exit(bool(unexpected))


if __name__ == "__main__":
    main()
