"""Writes the files that users keep."""

from pathlib import Path


def replace_text(path: Path, text: str) -> None:
    """Replaces a file atomically, so that a full disk can't destroy its old content."""
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
