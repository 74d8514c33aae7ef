"""Reports in the forms that people post."""

from nbformat import v4, writes


def notebook(*cells, language="python"):
    kernel = {"name": language, "display_name": language, "language": language}
    cells = [v4.new_markdown_cell("raise SystemExit(1)"), *map(v4.new_code_cell, cells)]
    return writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))
