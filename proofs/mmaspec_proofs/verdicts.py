"""Settled verdicts between runs, so that a run of unchanged sources builds no formula.

A verdict is filed under a hash of every source file of the oracle and the proofs, the versions of
Python, NumPy and z3, and all the fields of its instance. An instance with any code or value that
those don't cover, such as a rule from another package, is not filed.
"""

import inspect
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import z3

import mmaspec
from mmaspec_proofs import answers
from mmaspec_proofs.checking import Result
from mmaspec_proofs.instances import Instance

MOST = 20_000
"""How many verdicts are kept: those of a few runs of the whole suite."""

_PACKAGES = Path(mmaspec.__file__).parent, Path(__file__).parent


def cache_file() -> Path:
    """Each line has a key, a checksum, and a result as JSON. The newest come last."""
    return answers.cache_file().with_name("verdicts.txt")


def _sources() -> str:
    digest = sha256(f"{sys.version} {np.__version__} {z3.get_full_version()}".encode())
    for package in _PACKAGES:
        for path in sorted(filter(Path.is_file, package.rglob("*.py"))):
            digest.update(bytes(path.relative_to(package)) + sha256(path.read_bytes()).digest())
    return digest.hexdigest()


_LOADED = _sources()
"""Once a file has been edited since, the code that runs is not the code on disk."""


class _Foreign(Exception):
    """Something that the sources' hash does not cover."""


@cache
def _name(code: Any) -> str:
    """The name of a class or a function that is written in one of the two packages."""
    try:
        folders = Path(inspect.getfile(code)).parents
    except (OSError, TypeError):
        raise _Foreign from None
    if not any(package in folders for package in _PACKAGES):
        raise _Foreign
    return f"{code.__module__}.{code.__qualname__}"


def _spelled_out(x: Any) -> Any:
    """All of a value, where its `repr` may give only a name."""
    kind: Any = type(x)
    if x is None or kind in (bool, int, float, str):
        return x
    if isinstance(x, Enum):
        return _name(kind), x.name
    if kind in (tuple, list, frozenset):
        items = list(map(_spelled_out, x))
        return sorted(items, key=repr) if kind is frozenset else items
    if is_dataclass(x):
        return _name(kind), [_spelled_out(getattr(x, field.name)) for field in fields(x)]
    raise _Foreign


def _key(one: Instance) -> str | None:
    try:
        parts = _LOADED, _name(one.claim.lemma.statement), _spelled_out(one)
    except _Foreign:
        return None
    return sha256(repr(parts).encode()).hexdigest()


def _line(key: str, text: str) -> str:
    return f"{key} {sha256(f'{key}{text}'.encode()).hexdigest()} {text}"


def _filed() -> dict[str, str]:
    """The JSON under each key, but not in a damaged line."""
    lines = ((line, line[:64], line[130:]) for line in answers.read_lines(cache_file()))
    return {key: text for line, key, text in lines if line == _line(key, text)}


def remembered(todo: Sequence[Instance]) -> dict[int, Result]:
    """The results that are on file, by the index of their instance."""
    filed, found = _filed() if _sources() == _LOADED else {}, {}
    for index, one in enumerate(todo if filed else ()):
        if text := filed.get(_key(one) or ""):
            found[index] = replace(one.blank, cached=True, **json.loads(text))
    return found


def remember(settled: Iterable[tuple[Instance, Result]]) -> None:
    """File those that are proved or refuted."""
    new = {
        key: json.dumps({name: getattr(result, name) for name in ("verdict", "witness", "note")})
        for one, result in settled
        if result.verdict in ("proved", "refuted") and (key := _key(one))
    }
    if new and _sources() == _LOADED:
        old = {key: text for key, text in _filed().items() if key not in new}
        lines = [_line(key, text) for key, text in (old | new).items()]
        answers.write_lines(cache_file(), lines[-MOST:])
