"""Turns code that was written for an interactive prompt into plain Python, line for line."""

import ast
import re
import warnings

MOST_MAGICS = 200
"""In one cell, which is parsed again for each."""
MAGIC = re.compile(r"(?P<indent>\s*)(?:(?:[\w, ]+=\s*)?[%!].*|\?.*|[\w.]+\?\??\s*|(?:pip|conda) install .*)")
TIMED = re.compile(r"\s*%time(?:it)?\s+(?:-[nrp]\s*\d+\s+|-[oqtc]\s+)*(?P<statement>.+)")
VARIABLE = re.compile(r"\s*%(?:set_)?env\s+(?P<name>\w+)(?:\s*=\s*|\s+)(?P<value>.*?)\s*")


def parsed(code: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))


def without_magics(code: str) -> str:
    """Replaces only the lines that Python rejects, since `%` also starts lines of MLIR in a string."""
    lines = code.split("\n")
    for _ in range(MOST_MAGICS):
        if not isinstance(error := parsed("\n".join(lines)), SyntaxError):
            break
        at = (error.lineno or 0) - 1
        if not (0 <= at < len(lines) and (magic := MAGIC.fullmatch(lines[at]))):
            break
        last = at
        while lines[last].endswith("\\") and last + 1 < len(lines):
            last += 1
        lines[at : last + 1] = [magic["indent"] + _in_python(lines[at]), *[""] * (last - at)]
    return "\n".join(lines)


def showing_values(code: str, *, only_last: bool) -> str:
    """Prints the values of top-level expressions, as a prompt does. A notebook shows only a cell's last."""
    if isinstance(tree := parsed(code), SyntaxError):
        return code
    lines = code.encode().split(b"\n")  # The tree's columns count bytes.
    for node in reversed(tree.body[-1:] if only_last else tree.body):
        first, last, end = node.lineno - 1, (node.end_lineno or 0) - 1, node.end_col_offset
        if isinstance(node, ast.Expr) and not lines[last][end:].lstrip().startswith(b";"):
            lines[last] = lines[last][:end] + b"))" + lines[last][end:]
            start = node.col_offset
            lines[first] = lines[first][:start] + b'__import__("sys").displayhook((' + lines[first][start:]
    return b"\n".join(lines).decode()


def _in_python(magic: str) -> str:
    if timed := TIMED.fullmatch(magic):
        return timed["statement"]
    if variable := VARIABLE.fullmatch(magic):
        return f'__import__("os").environ[{variable["name"]!r}] = {variable["value"]!r}'
    return "pass"
