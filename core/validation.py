"""Turning what users wrote into checked values, or into one readable line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from keyplan.core.errors import InputError
from keyplan.core.setup import ROBOT_NAME

Model = TypeVar("Model", bound=BaseModel)
SHOWN_ERRORS = 4
MAX_TEXT_BYTES = 1 << 20


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """One line from pydantic's or FastAPI's `error.errors()`. It names fields, and never repeats their values."""
    lines = [": ".join(filter(None, [_place(error["loc"]), _cause(error)])) for error in errors]
    more = [f"and {len(lines) - SHOWN_ERRORS} more"] if len(lines) > SHOWN_ERRORS else []
    return "; ".join(lines[:SHOWN_ERRORS] + more)


def _place(location: Iterable[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else "." + re.sub(r"[^\w -]", "?", part[:32]) for part in location)
    return "".join(parts).removeprefix(".")


def _cause(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return "is not a known key; check its spelling and its place"
        case "missing":
            return "is missing"
        case "union_tag_invalid":
            return f"{context['discriminator']} must be one of {context['expected_tags']}"
        case "union_tag_not_found":
            return f"{context['discriminator']} is missing"
        case "string_pattern_mismatch" if context["pattern"] == ROBOT_NAME:
            return "should be 1 to 64 ASCII letters, digits, dots, dashes or underscores"
        case "model_type" | "model_attributes_type":
            return "should be an object of keys and values"
    return str(error["msg"]).removeprefix("Value error, ").replace("Input should", "should")


def validate(model: type[Model], value: object, what: str, code: str) -> Model:
    """`value` as a `model`, or an InputError that speaks of `what`."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise InputError(code, f"{what} is not valid: {explain(error.errors())}.") from None


def parse_json(data: bytes | str, what: str, code: str) -> Any:
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(code, f"{what} is over 1 MiB; check that it is the right file.", 413)
    try:
        return json.loads(
            data if isinstance(data, bytes) else data.removeprefix("\ufeff"), object_pairs_hook=_once_each
        )
    except KeyError as error:
        raise InputError(code, f"{what} gives {_place(error.args)} twice; remove one.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            code,
            f"{what} is not JSON: {error.msg} at line {error.lineno}, column {error.colno}. "
            "JSON takes straight double quotes and decimal points, and no comments, code fences or trailing commas.",
        ) from None
    except (ValueError, RecursionError):
        raise InputError(code, f"{what} cannot be read as JSON; save it as UTF-8 text.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise KeyError(key)
    return dict(pairs)
