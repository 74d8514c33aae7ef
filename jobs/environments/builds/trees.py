"""Walks over what a build left behind. Links are never followed: a pull request may have made them."""

import mmap
import os
import shutil
from contextlib import suppress
from pathlib import Path


def remove_tree(folder: Path) -> None:
    """Deletes a folder, including the read-only folders that Bazel and Go leave."""
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not inner.is_symlink():
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def mentions(folder: Path, path: Path) -> bool:
    """Whether any file or link under `folder` holds the path."""
    return any(
        _holds(Path(parent, name), bytes(path))
        for parent, folders, files in os.walk(folder)
        for name in folders + files
    )


def _holds(file: Path, text: bytes) -> bool:
    if file.is_symlink():
        return text in bytes(file.readlink())
    if not file.is_file() or not file.stat().st_size:
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0
