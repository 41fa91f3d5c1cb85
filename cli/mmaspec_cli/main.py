"""The entry point: it finds the subcommand, and turns errors into exit codes."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from mmaspec_cli.commands import SUMMARIES

EXIT_CODES = "Exit status: 0 success, 1 a mismatch or an unsettled question, 2 bad input or no GPU."


def _print_version(asked: bool) -> None:
    if asked:
        import mmaspec

        print(f"mmaspec {mmaspec.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The bits that a GPU's matrix unit returns for D = A·B + C."""


def build_app(loaded: Sequence[str] = tuple(SUMMARIES)) -> typer.Typer:
    """The application. Subcommands that aren't loaded appear in --help, and cost no import."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        epilog=EXIT_CODES,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    for name, summary in SUMMARIES.items():
        module = f"mmaspec_cli.commands.{name}"
        command = importlib.import_module(module).command if name in loaded else lambda: None
        app.command(name, short_help=summary)(command)
    return app


class _Assumptions(logging.Handler):
    """Says once, of each assumption that a chosen instruction rests on, that it is one."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._said:
            self._said.add(text)
            print(f"note: {text}. mmaspec check settles that on a GPU.", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. It always ends by raising SystemExit."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    subcommand = [word for word in arguments if not word.startswith("-")][:1]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    assumptions = logging.getLogger("mmaspec.assumed")
    assumptions.handlers, assumptions.propagate = [_Assumptions()], False
    assumptions.setLevel(logging.INFO)
    try:
        build_app(subcommand)(arguments, prog_name="mmaspec")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as error:
        from mmaspec import MmaspecError

        if not isinstance(error, MmaspecError | OSError | MemoryError):
            raise
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
