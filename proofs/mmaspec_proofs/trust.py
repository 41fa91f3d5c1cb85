"""What must be trusted to believe a verdict, and how many lines that is."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from mmaspec_proofs.lemmas import Lemma
from mmaspec_proofs.theorems import THEOREMS


class Trusted(NamedTuple):
    """One part of the trusted base."""

    name: str
    modules: list[str]
    lines: int
    """Of code: blank lines, comments, docstrings and imports aside."""
    role: str


_CORE = {
    "The symbolic integer": (
        "mmaspec.backends.symbolic",
        "The oracle's own source runs on it. It gives each expression an interval, and simplifies "
        "what the intervals decide. It is tested against `int`, operator by operator.",
    ),
    "The translation to SMT-LIB": (
        "mmaspec.backends.smtlib mmaspec_proofs.solver",
        "Whatever it hides from the solver becomes an unknown, which can only make a proof harder.",
    ),
    "The lemma checker": (
        "mmaspec_proofs.formulas mmaspec_proofs.lemmas",
        "A statement is recorded once. It is used only after it is proved for all arguments in "
        "range, and the solver checks every step that composes lemmas. Hints are not trusted.",
    ),
    "The verdicts": (
        "mmaspec_proofs.checking mmaspec_proofs.instances mmaspec_proofs.runner",
        "They pair each claim with its arithmetics, and report what came of it. A cached "
        "verdict also rests on the cache's files, and on the code that keeps them.",
    ),
}
_DISTINGUISH = (
    "pairs queries merging sweeping witnesses distinction",
    'Only for its "equivalent", "inseparable" and `--fewest`: they build the queries, and replace '
    "one value by another once z3 has proved the two equal. A witness needs none of this.",
)
_PROPERTIES = [f"mmaspec_proofs.properties{name}" for name in ("", ".stating", ".values")]


def trusted_base() -> list[Trusted]:
    """Every part, beyond Python and z3."""
    parts = [_whole(name, modules.split(), role) for name, (modules, role) in _CORE.items()]
    used = _run_by_statements()
    counted = {module for part in parts for module in part.modules}
    ours = sorted(x for x in used if x.startswith("mmaspec_proofs") and x not in counted)
    lines = sum(len(set(_code_lines(module, used[module]))) for module in ours)
    role = (
        "Every function of the proofs that a claim's formal statement, or its choice of unknowns, "
        "names. Where a statement calls a stage of the oracle, that stage is among its words."
    )
    modules = [f"mmaspec_proofs.distinguishing.{name}" for name in _DISTINGUISH[0].split()]
    return [
        *parts,
        Trusted("The statements", ours, lines, role),
        _whole("`distinguish`", modules, _DISTINGUISH[1]),
        _whole("`check_property`", _PROPERTIES, "Only for a user's property: what its words mean."),
    ]


def _whole(name: str, modules: list[str], role: str) -> Trusted:
    return Trusted(name, modules, sum(len(set(_code_lines(x))) for x in modules), role)


def _run_by_statements() -> dict[str, set[int]]:
    """The first line of each function that the statements can reach by name, by module."""
    claims = [claim for theorem in THEOREMS.values() for claim in theorem.claims]
    waiting: list[Any] = [x for claim in claims for x in (claim.lemma, claim.inputs)]
    used: dict[str, set[int]] = {}
    seen = set()
    while waiting:
        if id(x := waiting.pop()) not in seen:
            seen.add(id(x))
            waiting += _named_by(x)
            if inspect.isfunction(x) and not hasattr(x, "registry"):
                used.setdefault(x.__globals__["__name__"], set()).add(x.__code__.co_firstlineno)
    return used


def _named_by(x: Any) -> list[Any]:
    """A lemma leads to its statement, and not to its hints."""
    if isinstance(x, Lemma | property):
        return [x.statement if isinstance(x, Lemma) else x.fget]
    if isinstance(x, dict | list | tuple):
        return list(x.values() if isinstance(x, dict) else x)
    if not getattr(x, "__module__", "").startswith("mmaspec_proofs"):
        return []
    if hasattr(x, "registry"):  # A function for which each rule may register its own.
        return list(x.registry.values())
    if not inspect.isfunction(x):
        return list(vars(x).values()) if isinstance(x, type) else [type(x)]
    codes, names = [x.__code__], set[str]()
    for code in codes:
        names.update(code.co_names)
        codes += filter(inspect.iscode, code.co_consts)
    found = [x.__globals__[name] for name in names if name in x.__globals__]
    members = [
        vars(m)[name] for m in filter(inspect.ismodule, found) for name in names & {*vars(m)}
    ]
    return [*found, *members, *(cell.cell_contents for cell in x.__closure__ or ())]


def _code_lines(module: str, starts: Iterable[int] | None = None) -> Iterator[int]:
    """The lines of a module that hold code; or only those of the functions that start there."""
    text = Path(find_spec(module).origin).read_text(encoding="utf-8")  # type: ignore[union-attr, arg-type]
    lines, nodes = text.splitlines(), list(ast.walk(ast.parse(text)))
    prose = [x for x in nodes if isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant)]
    imports = [x for x in nodes if isinstance(x, ast.Import | ast.ImportFrom)]
    skipped = {line for node in (*prose, *imports) for line in _span(node)}
    functions = (x for x in nodes if isinstance(x, ast.FunctionDef | ast.Lambda))
    spans = [range(1, len(lines) + 1)] if starts is None else map(_span, functions)
    for span in spans:
        if starts is None or span.start in starts:
            yield from (n for n in span if n not in skipped and lines[n - 1].strip()[:1] not in "#")


def _span(node: Any) -> range:
    decorators = [one.lineno for one in getattr(node, "decorator_list", ())]
    return range(min([node.lineno, *decorators]), node.end_lineno + 1)
