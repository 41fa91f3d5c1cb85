"""A unit's arithmetic as source for other tools, printed from the oracle's own graph."""

import re

from mmaspec.errors import InputError, InputTypeError, suggest
from mmaspec.exporting.c import c_header
from mmaspec.exporting.reserved import is_taken
from mmaspec.exporting.smt2 import smt2_functions
from mmaspec.exporting.systemverilog import verilog_modules
from mmaspec.exporting.tracing import trace
from mmaspec.units.catalog import ArchLike, as_unit

__all__ = ["export"]

LANGUAGES = {"c": c_header, "systemverilog": verilog_modules, "smt2": smt2_functions}
_OTHER_NAMES = {"sv": "systemverilog", "verilog": "systemverilog", "smt-lib": "smt2", "h": "c"}


def export(op: ArchLike, language: str, *, name: str = "dot") -> str:
    """One dot product of an instruction or a custom unit, as source text.

    The language is "c" (a C99 header), "systemverilog" (a combinational module) or "smt2" (a
    function on bit-vectors). `name` is that of the function or module, and starts every other name.
    """
    if (unit := as_unit(op)) is None:
        raise InputTypeError(
            f"export takes an instruction or a unit, not {op!r}: "
            "mmaspec.default_instruction(arch, type) chooses an instruction"
        )
    key = str(language).strip().lower()
    if (printer := LANGUAGES.get(_OTHER_NAMES.get(key, key))) is None:
        raise InputError(f"unknown language {language!r}. {suggest(key, LANGUAGES)}")
    check_name(name)
    return printer(unit, trace(unit, name))


def check_name(name: object) -> None:
    """A function's or a module's name must be a plain word in all three languages."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name)):
        raise InputError(f"a name is a letter, and then letters, digits or _, not {name!r}")
    if is_taken(name):
        raise InputError(f"{name!r} is a reserved word in C, C++, SystemVerilog or SMT-LIB")
