"""Every released name, parameter and flag is still there, and in its place."""

import dataclasses
import inspect
import json
import pkgutil

import pytest
import typer.main

from mmaspec_cli.main import build_app
from shared_data import SHARED, needs_shared

pytestmark = needs_shared

PATH = SHARED / "released" / "interface.json"
RELEASED = json.loads(PATH.read_text()) if PATH.exists() else {}
COMMANDS = [name for name in RELEASED if " " in name]


def lost_parameters(function, released):
    """Each is "PLACE:NAME" if it could be passed by position, else "NAME"."""
    parameters = inspect.signature(function).parameters
    kept = {name for name, x in parameters.items() if x.kind is not x.POSITIONAL_ONLY}
    kept |= {
        f"{place}:{name}"
        for place, (name, x) in enumerate(parameters.items())
        if x.kind in (x.POSITIONAL_OR_KEYWORD, x.VAR_POSITIONAL)
    }
    known = {name.rpartition(":")[2] for name in released}
    demanded = [
        f"{name} is newly required"
        for name, x in parameters.items()
        if name not in known and x.default is x.empty and "VAR" not in x.kind.name
    ]
    return [name for name in released if name not in kept] + demanded


def lost_members(kind, released):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return sorted(set(released) - set(dir(kind)) - {field.name for field in fields})


@pytest.mark.parametrize("name", [name for name in RELEASED if name not in COMMANDS])
def test_a_python_name(name):
    if name.startswith("mmaspec.torch"):
        pytest.importorskip("torch")
    found = pkgutil.resolve_name(name)
    assert not (lost_members if inspect.isclass(found) else lost_parameters)(found, RELEASED[name])


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_flags(name):
    group = typer.main.get_command(build_app())
    command = group.commands[name.split()[1]]
    context = command.context_class(command, **group.context_settings)
    flags = {flag for parameter in command.get_params(context) for flag in parameter.opts}
    assert set(RELEASED[name]) <= flags


def test_a_moved_renamed_or_added_parameter_is_noticed():
    def changed(b, a, *, needed, renamed=0): ...

    lost = lost_parameters(changed, ["0:a", "1:b", "option"])
    assert lost == ["0:a", "1:b", "option", "needed is newly required"]
    assert lost_members(int, ["real", "gone"]) == ["gone"]
