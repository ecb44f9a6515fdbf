"""Finds the goal language's statements among the prose, fences and comments of a reply."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator

from keyplan.core.errors import PlanError

MAX_CHARACTERS = 50_000
MAX_STATEMENT = 4_000

_PLAIN = str.maketrans({"\u2212": "-", "\u2013": "-", "\u201c": '"', "\u201d": '"', "\u00a0": " ", "\r": "\n", "$": ""})
_ASIDE = re.compile(r"<think>.*?(?:</think>|\Z)|\"\"\".*?\"\"\"|'''.*?'''", re.DOTALL)
_FENCE = re.compile(r"```(.*?)(?:```|\Z)", re.DOTALL)
_COMMENT = re.compile(r"(?:#|//).*")
_LABEL = re.compile(r"\b([po])(?:\\?_)?\{?(\d+)\}?(?!\w)", re.IGNORECASE)
_BULLET = re.compile(r"^(?:[-*>\u2022]|\d+[.)])\s+")
_CONTROL = re.compile(r"(?:if|elif|else|for|while|try|with)\b.*:")
_WHOLE = re.compile(r"(?:[po]\d+\s*,\s*)*[po]\d+(?:\[\w*\]|\.\w+)?\s*[-+]?=|[A-Za-z_][\w.]*\((?!s\))")
_DONE = re.compile(r"""(?:^(?:return\s+)?["']?(?i:done)|[.:!]\s+["']?Done)[.!]?["']?\.?$""")


class SpecificationError(PlanError):
    """Text that is not a valid goal for its scene. `outside` marks a sound goal that lies off the table."""

    def __init__(self, detail: str, outside: bool = False) -> None:
        super().__init__("unreachable" if outside else "vlm_invalid", detail)


def find_statements(text: str, forms: Collection[str]) -> list[tuple[str, ast.stmt]]:
    """Each statement with its text; none for `Done.`. Where fences hold an answer, only they count."""
    if len(text) > MAX_CHARACTERS:
        raise SpecificationError(f"It is over {MAX_CHARACTERS} characters long.")
    text = _LABEL.sub(lambda label: label[1].lower() + label[2], _ASIDE.sub("", text.translate(_PLAIN)))
    fenced, whole = _lines("\n".join(_FENCE.findall(text))), _lines(text)
    for lines in (fenced, whole):
        if sources := list(_sources(lines, forms)):
            return [(source, node) for source in sources for node in _syntax(source)]
    if any(_DONE.search(line) for line in whole):
        return []
    raise SpecificationError("It holds no statement of the goal language, and does not say `Done.`")


def _lines(text: str) -> list[str]:
    lines = (_COMMENT.sub("", line).replace("**", "").strip() for line in text.split("\n"))
    return [_BULLET.sub("", line).strip("` ") for line in lines]


def _sources(lines: list[str], forms: Collection[str]) -> Iterator[str]:
    """Lines that are statements, joined while a bracket is open, and statements that stand inside a sentence."""
    embedded = re.compile(rf"\bp\d+\s*=\s*(?:[po]\d|C\b|[\[(])|\b(?:{'|'.join(forms)})\(")
    remaining = iter(lines)
    for line in remaining:
        if _CONTROL.match(line) and (line.endswith(":") or embedded.search(line)) and _is_python(line):
            raise SpecificationError(f"`{line[:80]}`: conditions and loops are not allowed; write each statement out.")
        while not line.startswith("def ") and (start := _WHOLE.match(line) or embedded.search(line)):
            line = line[start.start() :]
            while _depth(line) > 0 and len(line) <= MAX_STATEMENT and (more := next(remaining, None)) is not None:
                line = f"{line} {more}"
            end = _statement_end(line)
            yield line[:end].strip()
            line = line[end:].lstrip("`.,; ")


def _is_python(header: str) -> bool:
    try:
        _syntax(header + " pass" if header.endswith(":") and not header.startswith("el") else header)
    except SpecificationError:
        return header.startswith(("else:", "elif ", "try:"))
    return True


def _depth(text: str) -> int:
    return sum(map(text.count, "([")) - sum(map(text.count, ")]"))


def _statement_end(line: str) -> int:
    """Where the statement that starts a line gives way to punctuation, or to prose after its last bracket."""
    for stop in re.finditer(r"[`;]|[.,](?= |$)|(?<=[\])]) +(?=\(?[A-Za-z]{2})", line[: MAX_STATEMENT + 1]):
        before = line[: stop.start()]
        if _depth(before) == 0 and ("=" in before or "(" in before):
            if re.match(r" +(?:if|for|or|plus|minus|times)\b", line[stop.start() :]):
                break
            return stop.start()
    return len(line)


def _syntax(source: str) -> list[ast.stmt]:
    if len(source) > MAX_STATEMENT:
        raise SpecificationError(f"`{source[:80]}...` is over {MAX_STATEMENT} characters long.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        problem = "is cut off before its closing bracket" if _depth(source) > 0 else "is not a valid statement"
        raise SpecificationError(f"`{source[:200]}` {problem}.") from None
