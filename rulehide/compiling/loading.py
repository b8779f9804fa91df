"""Calls kernels as machine code once that exists, and as Python until then."""

import ctypes
import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from threading import Lock
from types import FunctionType, ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np
from llvmlite import binding as llvm

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InternalError
from rulehide.compiling import Fields
from rulehide.compiling.cache import Compiler, user_cache
from rulehide.compiling.objects import (
    INSTALLED,
    WORDS_PER_FIELD,
    array_words,
    object_name,
    read_object,
    target_machine,
)

POLL_SECONDS = 0.02

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_log = logging.getLogger(__name__)
_lock = Lock()
_modules: dict[ModuleType, "_MachineCode"] = {}


def call(kernel: Callable[Arguments, Returned], *args: Arguments.args, **_: Arguments.kwargs) -> Returned:
    """Machine code runs without the interpreter's lock, so threads truly run side by side."""
    entries = _machine_code(sys.modules[kernel.__module__]).entries()
    if kernel in entries:
        returned: Returned = entries[kernel](*args)
        return returned
    # Kernels reckon with infinities, of which machine code says nothing either.
    with np.errstate(all="ignore"):
        return kernel(*args, **_)


def is_compiled(module: ModuleType) -> bool:
    """If it is not, another process starts to compile it."""
    return bool(_machine_code(module).entries())


def wait_until_compiled(module: ModuleType, deadline: Deadline) -> bool:
    """False if there will be no machine code."""
    while not is_compiled(module) and not _machine_code(module).has_failed:
        deadline.check()
        time.sleep(POLL_SECONDS)
    return is_compiled(module)


def _machine_code(module: ModuleType) -> "_MachineCode":
    with _lock:
        if module not in _modules:
            _modules[module] = _MachineCode(module)
        return _modules[module]


class _MachineCode:
    def __init__(self, module: ModuleType) -> None:
        self._module = module
        self._entries: dict[Any, Callable[..., Any]] = {}
        self._compiler: Compiler | None = None
        self.has_failed = not _may_run_machine_code()

    def entries(self) -> dict[Any, Callable[..., Any]]:
        """Empty while there is no machine code."""
        with _lock:
            if not (self._entries or self.has_failed):
                try:
                    self._look()
                except Exception as error:
                    self.has_failed, name = True, self._module.__name__
                    _log.warning("%s could not be compiled, so searches will be slow. %s", name, error)
            return self._entries

    def _look(self) -> None:
        """Loads the object file if there is a sound one, and else sees that some process is compiling it."""
        if self._compiler and self._compiler.process.poll() is None:
            return
        name, last_words = object_name(self._module), self._compiler and self._compiler.last_words()
        # Whoever can write the installed file can write this source too.
        if code := read_object(INSTALLED / name, trusted=True) or read_object(user_cache().folder / name):
            self._load(code)
        elif last_words:
            raise RuntimeError(last_words)
        else:
            with suppress(BlockingIOError):
                self._compiler = Compiler(self._module)

    def _load(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        addresses = {
            entry: self._engine.get_function_address(entry.__name__) for entry in self._module.ENTRIES
        }
        if not all(addresses.values()):
            raise RuntimeError("Its object file lacks a kernel.")
        self._entries = {function: _entry(function, address) for function, address in addresses.items()}


@cache
def _may_run_machine_code() -> bool:
    """LLVM would load the code all the same, and the first call would crash."""
    try:
        llvm.check_jit_execution()
    except OSError:
        _log.warning("This process may not make memory executable, so searches run uncompiled, and slowly.")
        return False
    return True


def _entry(function: FunctionType, address: int) -> Callable[..., Any]:
    """Numba's convention: places for the result and for an exception, then each argument's words."""
    kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]
    words = sum(1 if isinstance(kind, type) else 5 + 2 * kind.__metadata__[1] for kind in kinds)
    native = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * (2 + words))(address)

    def entry(*args: Any) -> int:
        returned = (ctypes.c_int64 * 2)()
        flat = [ctypes.addressof(returned), ctypes.addressof(returned) + 8]
        for given, kind in zip(args, kinds, strict=True):
            if isinstance(given, Fields):
                flat.append(_address(given))
            else:
                flat += [int(given)] if isinstance(kind, type) else array_words(given, kind)
        if native(*flat) > 0:
            raise InternalError(f"The kernel {function.__name__} failed.")
        return int(returned[0])

    return entry


def _address(source: Any) -> int:
    """Of the table of its fields. The table lives as long as its source, which keeps the arrays alive."""
    if "_table" not in vars(source):
        table = np.zeros((len(fields(source)), WORDS_PER_FIELD), dtype=np.int64)
        for words, field in zip(table, fields(source), strict=True):
            value = getattr(source, field.name)
            if field.type is float:
                words.view(np.float64)[0] = value
            else:
                described = (value,) if field.type is int else array_words(value, field.type)
                words[: len(described)] = described
        vars(source)["_table"] = table.ctypes.data, table
    address: int = vars(source)["_table"][0]
    return address
