"""The entry point: it finds the subcommand, and turns errors into exit codes."""

import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Annotated, get_type_hints

import typer

from mmaspec_cli import streams
from mmaspec_cli.commands import SUMMARIES

EXIT_CODES = (
    "Exit status: 0 success, 1 a mismatch or an unsettled question, 2 bad input or no GPU, "
    "141 a closed pipe."
)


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
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        epilog=EXIT_CODES,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    for name, summary in SUMMARIES.items():
        command = _load(name) if name in loaded else lambda: None
        app.command(name, short_help=summary)(command)
    return app


def _load(name: str) -> Callable[..., None]:
    from mmaspec_cli.completion import add_completions
    from mmaspec_cli.overwriting import sparing_inputs

    command = importlib.import_module(f"mmaspec_cli.commands.{name}").command
    hints = get_type_hints(command, include_extras=True)
    parameters = {key: hint.__metadata__[0] for key, hint in hints.items() if key != "return"}
    add_completions(parameters)
    return sparing_inputs(command, {key: info.metavar for key, info in parameters.items()})


def _subcommand(arguments: Sequence[str]) -> list[str]:
    """Its name, if one is given. A shell that asks for completions passes the words otherwise."""
    if "_MMASPEC_COMPLETE" in os.environ:
        typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        arguments = typed.split()[1:]
    return [word for word in arguments if not word.startswith("-")][:1]


class _Assumptions(logging.Handler):
    """Gathers the assumptions that the chosen instructions rest on, to say them in one line."""

    def __init__(self) -> None:
        super().__init__()
        self._archs: dict[object, dict[str, None]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        arch, guess = record.args or ()
        self._archs.setdefault(guess, {})[str(arch)] = None

    def say(self) -> None:
        if parts := [f"on {', '.join(archs)} {guess}" for guess, archs in self._archs.items()]:
            text = "; ".join(parts)
            print(f"note: {text}. mmaspec check settles that on a GPU.", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. It always ends by raising SystemExit."""
    if arguments is None:
        _collect_less()
    streams.prepare()
    try:
        status = _status(sys.argv[1:] if arguments is None else list(arguments))
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    except OSError:  # Not even the error could be written.
        status = 2
    streams.drop_unwritable()
    sys.exit(status)


def _collect_less() -> None:
    """Looking for garbage among what the imports make would take a third of a short command."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _status(arguments: Sequence[str]) -> int | str | None:
    logger, assumptions = logging.getLogger("mmaspec.assumed"), _Assumptions()
    logger.handlers, logger.propagate = [assumptions], False
    logger.setLevel(logging.INFO)
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except Exception as error:
        from mmaspec import MmaspecError

        expected = isinstance(error, MmaspecError | OSError | MemoryError)
        if isinstance(error, BrokenPipeError) or not expected:
            raise
        assumptions.say()
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    assumptions.say()
    return status


def _run(arguments: Sequence[str]) -> int | str | None:
    try:
        with ExitStack() as stack:
            if os.environ.get("_MMASPEC_COMPLETE") == "complete_bash":
                from mmaspec_cli.completion import whole_words

                stack.enter_context(whole_words())
            build_app(_subcommand(arguments))(arguments, prog_name="mmaspec")
    except SystemExit as end:
        # typer and rich both answer a closed pipe with the status 1, which here is a mismatch.
        if isinstance(end.__context__, BrokenPipeError):
            raise end.__context__ from None
        return end.code
    return 0
