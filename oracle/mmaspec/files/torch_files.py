"""Reading what `torch.save` wrote, through torch's `weights_only` loader, which runs no code."""

import importlib
import pickle
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, BinaryIO

from numpy.typing import NDArray

from mmaspec.errors import InputError
from mmaspec.files.numpy_files import zip_errors
from mmaspec.files.reading import MAX_ARRAY_BYTES, check_size
from mmaspec.values.tensors import is_tensor, tensor_to_array

_DEEPEST, _MOST_ENTRIES = 8, 1_000_000
_FOLDER = 0x10


def is_torch_archive(file: BinaryIO) -> bool:
    """Whether a zip file is one of torch's. It is left at its start."""
    try:
        return any(name.endswith("/data.pkl") for name in zipfile.ZipFile(file).namelist())
    except (zipfile.BadZipFile, RuntimeError, ValueError, OverflowError, OSError):
        return False
    finally:
        file.seek(0)


def torch_arrays(file: BinaryIO) -> dict[str, Callable[[], NDArray[Any]]]:
    """For each tensor, a function that gives it. Nested keys and indices are joined by dots."""
    _check_archive(file)
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise InputError(
            "it is from torch.save, and reading it needs PyTorch: "
            "install torch, or save the arrays as .npz or .safetensors"
        ) from None
    if torch.__version__ < "2.6":  # torch's own string compares as a version.
        raise InputError(
            f"reading a file from torch.save needs PyTorch 2.6, not {torch.__version__}"
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            "torch's weights_only loader refuses it, and mmaspec never unpickles anything else: "
            "save only tensors, alone or in a dict or a list, with torch.save's defaults"
        ) from None
    except Exception:  # A damaged file can raise anything.
        raise InputError("it is damaged, or is not a file of tensors from torch.save") from None
    arrays: dict[str, Callable[[], NDArray[Any]]] = {}
    for count, (key, value) in enumerate(_entries(saved, ())):
        if count > _MOST_ENTRIES:
            raise InputError(f"it is past the limit of {_MOST_ENTRIES:,} entries")
        if is_tensor(value):
            if key in arrays:
                raise InputError("two of its tensors have the same name")
            arrays[key] = partial(_array, value)
    return arrays


def _check_archive(file: BinaryIO) -> None:
    """torch's loader has no limit on size, and ignores the checksums."""
    archive = zipfile.ZipFile(file)
    size = sum(member.file_size for member in archive.infolist())
    check_size(size, MAX_ARRAY_BYTES, "a file from torch.save, which is read whole")
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("it is compressed in a way that torch.save does not use")
        if member.external_attr & _FOLDER and member.file_size:  # torch would read nothing of it
            raise InputError("the archive is damaged")
        with zip_errors(), archive.open(member) as data:
            while member.CRC and data.read(1 << 20):  # torch.save can be told to write none.
                pass
    file.seek(0)


def _entries(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    yield ".".join(path) or "tensor", value
    if isinstance(value, Mapping | list | tuple) and len(path) < _DEEPEST:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _entries(item, (*path, str(key)))


def _array(tensor: Any) -> NDArray[Any]:
    check_size(tensor.numel() * tensor.element_size(), MAX_ARRAY_BYTES, "an array")
    # Packed fp4 has its pairs along the dimension that is contiguous.
    packed = "x2" in str(tensor.dtype) and tensor.ndim > 1
    return tensor_to_array(tensor, "it", -2 if packed and tensor.stride(-1) != 1 else -1)
