"""Writing a unit's file. `units.custom` reads it, since a path may stand for an architecture."""

import json
from os import PathLike

from mmaspec.errors import InputError
from mmaspec.files.atomic import atomic_write, names_gzip
from mmaspec.units.custom import UNNAMED, unit_parameters
from mmaspec.units.instruction import Instruction


def save_unit(unit: Instruction, path: str | PathLike[str]) -> None:
    """Write a unit's TOML file. Given a built-in instruction, it writes a copy to start from."""
    if names_gzip(path):
        raise InputError(f"can't write {path}: a unit's file is never gzipped")
    values = {"version": 1} | unit_parameters(unit)
    if unit.name == UNNAMED:
        del values["name"]  # It then takes its file's name.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()]
    with atomic_write(path) as file:
        file.write("".join(lines).encode())
