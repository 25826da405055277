"""The Python side of gpuarray's DLPack exchange: capsules, and the protocol's methods.

Addresses come and go as hexadecimal text, since R has no 64-bit integers.
"""

from __future__ import annotations

import ctypes
from typing import Any

LEGACY = b"dltensor"
VERSIONED = b"dltensor_versioned"

# A capsule keeps only a pointer to its name, so the names live here.
USED = {LEGACY: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}

# Where each form has its deleter, and where the legacy one has its device.
DELETER_OFFSETS = {LEGACY: 56, VERSIONED: 16}
DEVICE_OFFSET = 8

Callback = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


def _python_function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


# Capsules are passed by address, because their destructor must not revive them.
_named = (ctypes.c_void_p, ctypes.c_char_p)
_is_valid = _python_function("PyCapsule_IsValid", ctypes.c_int, *_named)
_get_pointer = _python_function("PyCapsule_GetPointer", ctypes.c_void_p, *_named)
_set_name = _python_function("PyCapsule_SetName", ctypes.c_int, *_named)
_new_capsule = _python_function("PyCapsule_New", ctypes.py_object, *_named, Callback)


def _unused_name(capsule_address: int) -> bytes | None:
    return next((name for name in USED if _is_valid(capsule_address, name)), None)


def _delete(address: int, name: bytes) -> None:
    Callback(ctypes.c_void_p.from_address(address + DELETER_OFFSETS[name]).value)(address)


# ---- Into R ----


def device_of(source: Any) -> tuple[int, int] | None:
    """The DLPack device of an object that follows the protocol."""
    if not hasattr(source, "__dlpack__"):
        return None
    kind, number = source.__dlpack_device__()
    return int(kind), int(number)


def _capsule_of(source: Any, stream: str | None) -> Any:
    if hasattr(source, "__dlpack__"):
        # Given our stream, the producer makes it wait for the work that writes the tensor.
        ordering = {} if stream is None else {"stream": int(stream, 16)}
        try:
            return source.__dlpack__(max_version=(1, 0), **ordering)
        except TypeError:
            return source.__dlpack__(**ordering)
    # cuDF's data frames have this in place of the protocol.
    return source.to_dlpack() if hasattr(source, "to_dlpack") else source


def take(source: Any, stream: str | None) -> tuple[str, str] | None:
    """The address and form of the source's tensor, which the caller must now delete."""
    capsule = _capsule_of(source, stream)
    name = _unused_name(id(capsule))
    if name is None:
        return None
    address = _get_pointer(id(capsule), name)
    _set_name(id(capsule), USED[name])
    return f"{address:x}", name.decode()


# ---- Out of R ----


@Callback
def _delete_if_unused(capsule_address: int) -> None:
    name = _unused_name(capsule_address)
    if name is not None:
        _delete(_get_pointer(capsule_address, name), name)


class Tensor:
    """A finished copy of a GPUArray, which one consumer may take."""

    def __init__(self, legacy: str, versioned: str) -> None:
        self._addresses = {LEGACY: int(legacy, 16), VERSIONED: int(versioned, 16)}
        device = (ctypes.c_int32 * 2).from_address(self._addresses[LEGACY] + DEVICE_OFFSET)
        self._device = (device[0], device[1])

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # Nothing is pending, so any stream may read it; and it is the consumer's alone already.
        if not self._addresses:
            raise BufferError("this tensor was taken already; call gpu_to_dlpack() again")
        if dl_device is not None and tuple(dl_device) != self._device:
            raise BufferError("the tensor is on another device; move it with gpu_array() first")
        name = VERSIONED if max_version is not None and max_version[0] >= 1 else LEGACY
        address = self._addresses[name]
        self._addresses = {}
        return _new_capsule(address, name, _delete_if_unused)

    def __del__(self) -> None:
        if self._addresses:
            _delete(self._addresses[LEGACY], LEGACY)
