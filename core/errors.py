"""The errors that reach users. Each has a code for programs and a detail that names the cause and the remedy."""

from typing import Literal

FailureCode = Literal[
    "not_understood",
    "object_not_found",
    "no_suitable_tool",
    "part_not_found",
    "no_compliant_grasp",
    "missing_extra",
    "unreachable",
    "no_progress",
    "push_limit",
    "vlm_unavailable",
    "vlm_invalid",
    "cancelled",
    "internal",
]


class KeyplanError(Exception):
    """Anything that is reported to a user as a message and not as a traceback."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InputError(KeyplanError):
    """Input that is refused before any work starts; `status` is the HTTP status that says so."""

    def __init__(self, code: str, detail: str, status: int = 422) -> None:
        super().__init__(code, detail)
        self.status = status


class PlanError(KeyplanError):
    """An accepted plan or step that ends without a push."""

    def __init__(self, code: FailureCode, detail: str) -> None:
        super().__init__(code, detail)
