"""Compiling a kernel's text with LLVM: once, and kept on disk wherever that is possible.

A kernel is filed under a hash of its whole text and of the processor, so no source file's name or
age comes into it. Its file starts with a checksum, and is compiled again if that doesn't match.
"""

import ctypes
import os
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm
from numpy.typing import NDArray

from mmaspec.fast.writing import Kernel

_CHECKSUM_BYTES = 32
_PASSES = ("sroa", "simplify_cfg", "loop_rotate")
_lock = threading.Lock()


def compiled(kernel: Kernel, level: int = 2) -> Callable[..., None]:
    """A kernel as a function of ints and arrays. It runs without the interpreter's lock.

    `level` is how hard LLVM tries to choose the best machine code, from 0 to 2.
    """
    with _lock:
        function = _load(kernel.text(), level)

    def call(*arguments: int | NDArray[Any]) -> None:
        words: list[int] = []
        for x in arguments:
            words += (x,) if isinstance(x, int) else (x.ctypes.data, *x.shape, *x.strides)
        function(struct.pack(f"{len(words)}q", *words))

    return call


@cache
def _processor() -> dict[str, Any]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}


def _machine(level: int = 2) -> Any:
    options = _processor() | {"opt": level, "jit": True}
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


_functions: dict[str, Any] = {}


def _load(text: str, level: int) -> Any:
    how = llvm.llvm_version_info, llvm.get_process_triple(), _processor(), _PASSES, level
    name = "kernel_" + sha256(f"{how}{text}".encode()).hexdigest()[:32]
    if name not in _functions:
        binary = stored(name, lambda: machine_code(text.replace("@kernel", f"@{name}"), level))
        _engine().add_object_file(llvm.ObjectFileRef.from_data(binary))
        _engine().finalize_object()
        address = _engine().get_function_address(name)
        _functions[name] = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(address)
    return _functions[name]


def machine_code(text: str, level: int) -> bytes:
    """The object file of a module, for this processor."""
    machine, module = _machine(level), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    for name in _PASSES:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return bytes(machine.emit_object(module))


def stored(name: str, build: Callable[[], bytes]) -> bytes:
    """A binary, built only if it is not on disk. A damaged file or a full disk costs no more."""
    path = folder / name if (folder := _folder()) else None
    with suppress(OSError):
        content = path.read_bytes() if path else b""
        checksum, binary = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum == sha256(name.encode() + binary).digest():
            return binary
    binary = build()
    if path:
        with suppress(OSError):
            path.write_bytes(sha256(name.encode() + binary).digest() + binary)
    return binary


def user_cache() -> str:
    """The folder in which this user's programs keep their caches."""
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def _folder() -> Path | None:
    """The first cache folder that can be written."""
    beside = Path(__file__).parent / "__pycache__"
    for parent in (os.environ.get("NUMBA_CACHE_DIR"), beside, user_cache()):
        with suppress(OSError):
            if parent:
                (folder := Path(parent, "mmaspec")).mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
    return None
