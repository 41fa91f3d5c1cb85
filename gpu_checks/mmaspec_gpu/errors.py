"""The exception for what goes wrong around a GPU."""

from mmaspec.errors import MmaspecError


class DeviceError(MmaspecError, RuntimeError):
    """A GPU, its driver or a compiler is missing or failed. It says nothing about arithmetic."""


def reason(error: Exception) -> str:
    """An exception's message. One that nobody foresaw has its type, too."""
    return str(error) if isinstance(error, MmaspecError) else f"{type(error).__name__}: {error}"


def install(extra: str) -> str:
    """How to get one of the package's extras. The package is on no index."""
    return f"pip install '.[{extra}]' in mmaspec's checkout"
