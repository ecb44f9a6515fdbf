"""The decorators for compiled inner loops. They free the interpreter's lock and cache their machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def compiled(function: F) -> F:
    return cast(F, numba.njit(**_OPTIONS)(function))


def kernel(function: F) -> F:
    """For a function that allocates nothing. Inlined, with no reference counts, its arrays cost nothing to pass."""
    return cast(F, numba.njit(**_OPTIONS, _nrt=False, forceinline=True)(function))
