"""Names a finding in a way that survives moved lines, comments, formatting and installation."""

import ast
import hashlib
import re
from pathlib import Path

from .sites import functions_in, text_of


def fingerprint(kind: str, file: str, line: int, operations: str | None = None) -> str:
    """As `race:row_sum:3fa29c1b77d0`: the kind, the function around the line, and a hash of its module and
    statement. Inductor's files have random names, so its kernels give their `operations` instead."""
    around = [node for node in functions_in(text_of(file)) if _holds(node, line)]
    function, statement = (around[-1].name, _statement(around[-1], line)) if around else ("", f"line {line}")
    module = _module(Path(file)) if operations is None else operations
    hashed = hashlib.sha256(f"{module}\n{statement}".encode()).hexdigest()[:12]
    return f"{kind}:{unnumbered(function)}:{hashed}"


def unnumbered(kernel: str) -> str:
    """Drops the sequence number from the name of one of Inductor's kernels."""
    return re.sub(r"^(triton_.*)_\d+$", r"\1", kernel)


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _statement(function: ast.FunctionDef, line: int) -> str:
    """Returns a statement's code, and how many statements above it have the same code."""
    statements = [node for node in ast.walk(function) if isinstance(node, ast.stmt)]
    own = [node for node in statements if _holds(node, line)][-1]
    above = sum(node.lineno < own.lineno and _code(node) == _code(own) for node in statements)
    return f"{_code(own)} {above}"


def _code(statement: ast.stmt) -> str:
    # Of a loop, only its heading. Python's releases differ in where they put brackets.
    return re.sub(r"[\s()]", "", ast.unparse(statement).partition("\n")[0])


def _module(file: Path) -> str:
    """Returns a file's dotted module name, which is the same in a checkout and once installed."""
    names = [file.stem]
    for folder in file.parents:
        if not (folder / "__init__.py").is_file():
            break
        names.insert(0, folder.name)
    return ".".join(names)
