"""The exceptions that mmaspec raises for bad input."""

from collections.abc import Iterable


class MmaspecError(Exception):
    """The base of every error that mmaspec raises on purpose."""


class InputError(MmaspecError, ValueError):
    """A value, shape, name, parameter or file is not what was expected."""


class InputTypeError(MmaspecError, TypeError):
    """An argument has a type that could be read in two ways, or in none."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choices nearest to a wrong name."""
    import difflib

    spelled = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(wrong[:200].lower(), spelled, n=3, cutoff=0)
    return "Nearest: " + ", ".join(spelled[name] for name in nearest) + "."
