"""The decorators for compiled code, which frees the interpreter's lock.

A kernel or an entry allocates nothing and is plain enough for numba to compile it for a CPU or for CUDA.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_INNER = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: F) -> F:
    """For a function that Python calls. Its machine code is cached."""
    return cast(F, numba.njit(**_OPTIONS, cache=True, no_cfunc_wrapper=True)(function))


def entry(function: F) -> F:
    """For what `Device.launch` runs. Its first two arguments are this worker's number, and how many there are."""
    return cast(F, numba.njit(**_OPTIONS, cache=True, no_cfunc_wrapper=True, _nrt=False)(function))


def kernel(function: F) -> F:
    """For what only compiled code calls. Inlined, with no reference counts, its arrays cost nothing to pass."""
    return cast(F, numba.njit(**_OPTIONS, **_INNER, forceinline=True)(function))
