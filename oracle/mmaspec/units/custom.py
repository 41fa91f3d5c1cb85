"""Custom units: a rule with a chip designer's own parameters."""

import math
import operator
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import MISSING
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from mmaspec.architectures.definition import Form
from mmaspec.architectures.evidence import Evidence
from mmaspec.arithmetic import RULES, AlignedSum, Arithmetic, Rounding
from mmaspec.arithmetic.parameters import Parameter, Role, parameters_of
from mmaspec.arithmetic.tailored_sum import TailoredSum
from mmaspec.errors import InputError, InputTypeError, MmaspecError, suggest
from mmaspec.formats import format_named
from mmaspec.units.instruction import Instruction
from mmaspec.values.decoding import decoded

MAX_FILE_BYTES = 1 << 16
_MOST_DOTS = 200
"""In one line. `tomllib` takes time and memory with the square of a dotted key's length."""
UNNAMED = "custom"

_SHAPE = dict.fromkeys("mnk", parameters_of(Arithmetic)["block_size"])
"""These are counts as a block's size is."""
OPTIONS = {
    key: one.default
    for key, one in parameters_of(TailoredSum).items()
    if key not in parameters_of(AlignedSum)
}
"""What rule 14 adds to rule 1's parameters, each with the value at which it changes nothing."""


def custom_unit(rule: str | int = "aligned-sum", **parameters: Any) -> Instruction:
    """Make a unit from a rule, given by name or by number, and its parameters.

    The unit goes wherever an architecture does. Every rule takes `name`, `a_format`, `b_format`
    (A's by default), `d_format` (f32), `c_format` (D's), `block_size`, and the shape `m` (16),
    `n` (8) and `k` (the block size). The guide to custom units lists each rule's own parameters.

    Rule 1 also takes `flush_operands`, `flush_c`, `flush_result`, `saturate` and `term_rounding`.
    A unit that uses any of them follows rule 14.
    """
    kind = _rule_named(rule)
    name = parameters.pop("name", UNNAMED)
    if not (isinstance(name, str) and name.strip() and all(map(_fits_a_line, name))):
        raise InputError(f"name must be a line of text, not {name!r}")
    declared = parameters_of(TailoredSum if kind is AlignedSum else kind) | _SHAPE
    for key in parameters:
        if key not in declared:
            raise InputError(f"rule {kind.name} has no parameter {key!r}. {suggest(key, declared)}")
    given = {key: _read(key, x, declared[key]) for key, x in parameters.items() if x is not None}
    m, n, k = given.pop("m", 16), given.pop("n", 8), given.pop("k", None)
    if kind in (AlignedSum, TailoredSum):
        given = {key: x for key, x in given.items() if key not in OPTIONS or x != OPTIONS[key]}
        kind = TailoredSum if given.keys() & OPTIONS else AlignedSum
    arithmetic = kind(**_with_defaults(kind, given))
    k = k or math.lcm(arithmetic.block_size, arithmetic.scale_block or 1)
    if fault := next(arithmetic.faults(k), None):
        raise InputError(fault)
    form = Form(family="custom", spelling=name, shapes=((m, n),), k=k, arithmetic=arithmetic)
    return Instruction("custom", form, m, n, Evidence(()))


def _fits_a_line(character: str) -> bool:
    """Python calls no space printable but ASCII's, nor the soft hyphen and the joiners."""
    spacing = unicodedata.category(character) == "Zs" or character in "\xad\u200b\u200c\u200d\u2060"
    return spacing or character.isprintable()


def _rule_named(rule: str | int) -> type[Arithmetic]:
    kinds = sorted((kind for kind in RULES.values() if not kind.compiled), key=lambda x: x.number)
    for kind in kinds:
        if str(rule).strip().lower().replace("_", "-") in (kind.name, str(kind.number)):
            return kind
    choices = ", ".join(f"{kind.name} ({kind.number})" for kind in kinds)
    raise InputError(f"unknown rule {rule!r}: a custom unit follows one of {choices}")


def _read(key: str, value: Any, declared: Parameter) -> Any:
    if declared.role is Role.FORMAT:
        return format_named(value)
    if declared.role is Role.ROUNDING:
        try:
            return Rounding(str(value).lower().replace("_", "-").replace(" ", "-"))
        except ValueError:
            raise InputError(f"{key} is one of {', '.join(Rounding)}, not {value!r}") from None
    if declared.role is Role.SWITCH:
        if not isinstance(value, bool | np.bool_):
            raise InputTypeError(f"{key} must be true or false, not {value!r}")
        return bool(value)
    try:
        number = operator.index(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError:
        raise InputTypeError(f"{key} must be an integer, not {value!r}") from None
    if (allowed := declared.values) and number not in allowed:
        raise InputError(f"{key} must be from {allowed[0]} to {allowed[-1]}, not {number}")
    return number


def _with_defaults(kind: type[Arithmetic], given: dict[str, Any]) -> dict[str, Any]:
    if "a_format" not in given:
        raise InputError("a custom unit needs a_format, such as 'f16'")
    absent = {key: one for key, one in parameters_of(kind).items() if key not in given}
    if missing := [key for key, one in absent.items() if one.default is MISSING]:
        raise InputError(f"rule {kind.name} needs {' and '.join(missing)}")
    values = {"scale_format": None} | given
    for key in sorted(absent, key=lambda key: key != "d_format"):  # C's format follows D's
        values[key] = absent[key].default_for(SimpleNamespace(**values))
    return values


def unit_parameters(unit: Instruction) -> dict[str, Any]:
    """The plain values from which `custom_unit` makes this arithmetic in this shape."""
    if not isinstance(unit, Instruction):
        raise InputTypeError(f"expected a unit or an instruction, not {unit!r}")
    rule = unit.arithmetic
    if RULES.get(rule.name) is not type(rule) or rule.compiled:
        raise InputError(f"{unit.name} does not follow a rule that a custom unit can have")
    if unit.sparsity:
        raise InputError(f"{unit.name} is sparse, which a custom unit can't be")
    values = {key: getattr(rule, key) for key in parameters_of(rule)}
    plain = {key: x if isinstance(x, int) else str(x) for key, x in values.items() if x is not None}
    return {"name": unit.name, "rule": rule.name, "m": unit.m, "n": unit.n, "k": unit.k} | plain


def unit_from_parameters(parameters: Mapping[str, Any]) -> Instruction:
    """A unit from a file's table of parameters, whose `version` is 1 where absent."""
    values = dict(parameters)
    if repr(version := values.pop("version", 1)) != "1":
        raise InputError(f"the unit has version {version!r}, and this mmaspec reads version 1")
    return custom_unit(**values)


def load_unit(path: str | PathLike[str]) -> Instruction:
    """Read a custom unit from a TOML file. Its name is the file's, unless it gives one."""
    if not isinstance(path, str | PathLike):
        raise InputTypeError(f"expected the path of a unit's file, not {path!r}")
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"a unit's file has at most {MAX_FILE_BYTES} bytes")
        text = decoded(data)
        if any(x.count(".") > _MOST_DOTS and x.lstrip()[0] != "#" for x in text.split("\n")):
            raise InputError(f"a line of a unit's file has at most {_MOST_DOTS} dots")
        return unit_from_parameters({"name": Path(path).stem} | tomllib.loads(text))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (MmaspecError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
