"""No command writes over a file that it reads.

A command's `output` or `plot` is what it writes. Any other FILE is read, as is a .toml ARCH.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any

from mmaspec.errors import InputError

_OUTPUTS = "output", "plot"
_PICKED = re.compile(r"(.*?\.(?:npz|safetensors|pth?)(?:\.gz)?):(.+)", re.IGNORECASE | re.DOTALL)


def path_and_key(argument: str) -> tuple[str, str | None]:
    """The path and the array's name in file.npz:name."""
    picked = _PICKED.fullmatch(argument)
    return (picked[1], picked[2]) if picked and not os.path.exists(argument) else (argument, None)


def sparing_inputs(
    command: Callable[..., None], metavars: Mapping[str, str | None]
) -> Callable[..., None]:
    """The command, which first refuses an output that is one of its inputs, by any name."""

    @wraps(command)
    def checked(**arguments: Any) -> None:
        for output in filter(None, map(arguments.get, _OUTPUTS)):
            for path in _inputs(arguments, metavars) if os.path.isfile(output) else ():
                if os.path.exists(path) and os.path.samefile(path, output):
                    raise InputError(
                        f"can't write {output}: that would replace the input {path}. "
                        "Give the output another name"
                    )
        command(**arguments)

    return checked


def _inputs(arguments: Mapping[str, Any], metavars: Mapping[str, str | None]) -> Iterator[str]:
    for name, given in arguments.items():
        values = given if isinstance(given, list | tuple) else [given] * (given is not None)
        for text in map(str, () if name in _OUTPUTS else values):
            if metavars[name] == "FILE":
                yield path_and_key(text)[0]
            elif metavars[name] == "ARCH" and text.lower().endswith(".toml"):
                yield text
