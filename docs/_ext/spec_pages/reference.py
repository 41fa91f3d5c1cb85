"""The references of the command and of the Python interface."""

import ast
import dataclasses
import importlib
import inspect
from collections.abc import Iterator
from typing import Any

import typer.main
from sphinx.application import Sphinx
from sphinx.ext.autodoc.mock import mock

from mmaspec_cli.commands import SUMMARIES
from mmaspec_cli.main import EXIT_CODES, build_app
from spec_pages.markup import plain, table


def commands() -> str:
    """A table of the subcommands, and then each one's help."""
    group: Any = typer.main.get_command(build_app())
    rows = [[f"[`{name}`](#mmaspec-{name})", summary] for name, summary in SUMMARIES.items()]
    sections = [part for name in SUMMARIES for part in _command(name, group.commands[name])]
    return "\n\n".join([table(["Command", "What it does"], rows), EXIT_CODES, *sections])


def _command(name: str, command: Any) -> Iterator[str]:
    context = command.context_class(command, info_name=f"mmaspec {name}")
    yield f"## mmaspec {name}"
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"```text\n{usage}\n```"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        verbatim = paragraph.startswith(("\b", "  "))
        yield (
            f"```text\n{paragraph.lstrip(chr(8) + chr(10))}\n```" if verbatim else plain(paragraph)
        )
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    rows = [[f"`{_without_type(flag)}`", plain(help)] for flag, help in records]
    yield table(["Argument", "Meaning"], rows, "options")


def _without_type(flag: str) -> str:
    """`--arch <str>` as `--arch ARCH`, and `FILE <list[str]>` as `FILE`."""
    name, typed, _ = flag.partition(" <")
    value = name.rpartition("--")[2].upper()
    return f"{name} {value}" if typed and name.startswith("-") else name


def module(name: str) -> str:
    """Every name in a module's `__all__`; then the classes that its functions' modules export."""
    with mock(["torch"]):  # the site is built without it
        public = importlib.import_module(name)
    members = {f"{name}.{key}": getattr(public, key) for key in public.__all__}
    members = {key: value for key, value in members.items() if callable(value)}
    ordered = sorted(members, key=lambda key: (inspect.isclass(members[key]), key))
    entries = [_entry(key, members[key]) for key in ordered]
    for home in dict.fromkeys(inspect.getmodule(members[key]) for key in ordered):
        for key in getattr(home, "__all__", ()):
            result = getattr(home, key)
            if home and inspect.isclass(result) and result not in members.values():
                entries.append(_entry(f"{home.__name__}.{key}", result))
    contents = ", ".join(f"{{py:obj}}`~{key}`" for key in ordered)
    return f"{contents}\n\n```{{eval-rst}}\n" + "\n\n".join(entries) + "\n```"


def _entry(path: str, value: Any) -> str:
    if not inspect.isclass(value):
        return f".. autofunction:: {path}"
    if issubclass(value, BaseException):
        return f".. autoexception:: {path}\n   :show-inheritance:"
    options = [":members:", ":undoc-members:", ":special-members: __call__"]
    options += [":inherited-members: tuple, str", ":exclude-members: form"]
    return "\n   ".join([f".. autoclass:: {path}", *options])


def shorten_signature(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, signature: str, returns: str
) -> tuple[str, str] | None:
    """Leave out the parameters' types, which are long unions, and a record's constructor."""
    if not signature:
        return None
    if dataclasses.is_dataclass(value):
        return "", ""
    (function,) = ast.parse(f"def _{signature.replace('~', '')}: ...").body
    assert isinstance(function, ast.FunctionDef)
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"({ast.unparse(function.args)})", returns
