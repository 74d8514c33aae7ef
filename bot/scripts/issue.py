"""The Python blocks of an issue's Markdown as one script."""

import ast
import builtins
import re
import textwrap
from collections.abc import Iterable

from markdown_it.token import Token

from oddlane.bot.commands.reading import PYTHON, fences, language_of
from oddlane.bot.scripts.cells import parsed, showing_values, without_magics

IMPORT = re.compile(r"^\s*(?:>>> )?(?:import \w|from [\w.]+ import )", re.MULTILINE)
PROMPTS = (">>> ", "... ")


def script_in_issue(markdown: str) -> str:
    """Empty if it has no code. Each line keeps its number, so errors and findings point into the Markdown."""
    blocks = fences(markdown)
    marked = [block for block in blocks if language_of(block) in (*PYTHON, "pycon", "ipython")]
    unmarked = [block for block in blocks if not language_of(block) and IMPORT.search(block.content)]
    return _joined(marked) or _joined(unmarked)


def _joined(blocks: Iterable[Token]) -> str:
    script, defined = "", set(dir(builtins))
    for block in blocks:
        code = _plain(block.content)
        tree = parsed(code)
        if isinstance(tree, SyntaxError):
            # A traceback is left out. A program with a slip in it is kept, so that its run reports the slip.
            is_code = bool(IMPORT.search(code)) and "Traceback (most recent call last)" not in code
        else:
            is_code = not _is_output(tree, defined)
            defined |= _names_bound(tree)
        if is_code and block.map:
            script += "\n" * (block.map[0] + 1 - script.count("\n")) + code
    return script


def _plain(block: str) -> str:
    code = textwrap.dedent(block.replace("\u00a0", " "))
    if not code.lstrip().startswith(PROMPTS[0]):
        return without_magics(code)
    typed = "\n".join(line[4:] if line.startswith(PROMPTS) else "" for line in code.split("\n"))
    return showing_values(typed, only_last=False)


def _is_output(tree: ast.Module, defined: set[str]) -> bool:
    """People mark output as Python too, and `tensor([nan])` and `KeyError: 3` both parse."""
    if all(isinstance(node, ast.AnnAssign) and node.value is None for node in tree.body):
        return True
    if not all(isinstance(node, ast.Expr | ast.AnnAssign) for node in tree.body) or "*" in defined:
        return False
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return not used <= defined | _names_bound(tree)


def _names_bound(tree: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
    return names
