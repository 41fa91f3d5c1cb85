"""Drive a device through the real bindings and a mock library, and print what happened as JSON.

It has a process to itself, as the bindings load their library only once.
"""

import ctypes
import json
import sys

import numpy as np

from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices import CudaDevice, HipDevice
from mmaspec_gpu.devices.device import Launch
from mmaspec_gpu.errors import DeviceError


def variable(name):
    return ctypes.c_int.in_dll(ctypes.CDLL(sys.argv[2]), name)


def attempt(failing_call=-1, index=1, entry="entry"):
    variable("calls").value, variable("failing_call").value = 0, failing_call
    try:
        device = {"cuda": CudaDevice, "hip": HipDevice}[sys.argv[1]](index)
        handle = device.load(Module(None, "", b"\x7fELF\0binary"), entry)
        inputs = np.arange(12, dtype=np.uint8).reshape(4, 3).T
        outcome = {"outputs": device.run(handle, Launch(128, inputs, 4, 100)).tolist()}
        outcome["info"] = vars(device.info)
    except DeviceError as error:
        outcome = {"error": str(error)}
    state = ("calls", "live_buffers", "current", "launched_blocks", "launched_threads")
    return outcome | {name: variable(name).value for name in state}


def use_memory():
    """What the simulation asks of a device."""
    device = {"cuda": CudaDevice, "hip": HipDevice}[sys.argv[1]](1)
    handle, copy = device.load(Module(None, "", b"\x7fELF\0binary"), "entry"), np.zeros(5, np.uint8)
    address, free = device.allocate(5)
    device.write(address, np.frombuffer(b"bytes", np.uint8))
    device.read(address, copy)
    words = [0, address, 2**40, *range(42)]
    variable("word_count").value = len(words)
    device.execute(handle, 3, 128, words)
    variable("word_count").value, held = 0, variable("live_buffers").value
    free()
    noted = (ctypes.c_int64 * len(words)).in_dll(ctypes.CDLL(sys.argv[2]), "words")
    state = [held, variable("live_buffers").value, variable("current").value]
    return {"copy": copy.tobytes().decode(), "sent": words, "noted": list(noted), "state": state}


attempt()  # The bindings may make calls of their own as they load.
memory = use_memory()
success = attempt()
failures = [attempt(call) for call in range(success["calls"])]
absent = {"device": attempt(index=2), "entry": attempt(entry="other")}
print(json.dumps({"success": success, "failures": failures, "absent": absent, "memory": memory}))
