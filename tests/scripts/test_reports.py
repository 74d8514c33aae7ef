"""Notebooks and issues, in the shapes that people post them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from oddlane.bot.scripts.files import holds_only_tests, script_in
from oddlane.bot.scripts.issue import script_in_issue
from oddlane.jobs.errors import UsageError
from tests.support.reports import notebook


def printed(path):
    ran = subprocess.run([sys.executable, "-c", script_in(path)], capture_output=True, text=True, cwd="/")
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.splitlines()


def test_a_notebook_prints_what_jupyter_would_show(tmp_path):
    (tmp_path / "beside.py").write_text("SIZE = 7\n")
    cells = [
        "!pip install -q 'triton \\\n  torch\n%matplotlib inline\n%env ODD = on\nimport os, beside",
        "%%bash\nexit 1",
        "from __future__ import annotations\nfiles = !ls\nos.getcwd?\nif True:\n    !echo don't",
        '%%time\nir = """\n%0 = arith.addi\n!tt.ptr"""\nrest = (beside.SIZE\n% 4\n!= 0)\nir.split(), rest',
        "%time é = os.environ['ODD']\n%timeit -n 1 -r1 print(é)\né;",
        "",
        "display(1)\né = 2; é  # shown",
    ]
    (path := tmp_path / "Repro.IPYNB").write_text(notebook(*cells), encoding="utf-8-sig")

    assert printed(path) == ["(['%0', '=', 'arith.addi', '!tt.ptr'], True)", "on", "1", "2"]


ISSUE = """\
### Describe the bug

> ```python
> raise SystemExit("quoted")
> ```

```sh
pip install triton
```

1. Define it:
   ```Python
   !pip install triton
   import sys
   def line():
       return sys._getframe(1).f_lineno
   ```

<details><summary>Then</summary>

~~~py
print(line())
~~~

</details>

```python
tensor([1., nan])
```
```python
AssertionError: mismatch
```
```python
Traceback (most recent call last):
  File "repro.py", line 1, in <module>
    import triton
```
```pycon
>>> for n in (1, 2):
...     total = n
...
>>> total + 1
4
```
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_issue_runs_its_code_and_not_its_logs_and_keeps_its_line_numbers(tmp_path, newline):
    (path := tmp_path / "issue.md").write_text(ISSUE, encoding="utf-8-sig", newline=newline)

    assert printed(path) == [str(ISSUE.splitlines().index("print(line())") + 1), "3"]


def test_a_block_that_github_hides_is_left_out():
    shown, hidden = (f"```python\nimport {name}\n```\n\n" for name in ("shown", "hidden"))
    assert script_in_issue(f"<!-- a template -->\n\n{shown}<div><!--\n\n{hidden}").split() == [
        "import",
        "shown",
    ]


@pytest.mark.parametrize(
    ("rest", "only_tests"),
    [
        ("test_kernel[(1,)](x)", False),
        ("def main():\n    print(test_kernel(1))\nmain()", False),
        ("SIZES = range(3)\ndef test_it():\n    test_kernel[(1,)](x)", True),
    ],
)
def test_a_function_that_the_script_uses_is_no_pytest_test(rest, only_tests):
    assert holds_only_tests(f"def test_kernel(x): pass\n{rest}") == only_tests


def test_unmarked_blocks_count_if_they_import_something(tmp_path):
    (path := tmp_path / "issue.md").write_text("```\nimport math\nprint(math.inf)\n```\n```\nnan\n```\n")

    assert printed(path) == ["inf"]


def test_a_slip_in_the_program_is_left_for_its_run_to_report(tmp_path):
    (path := tmp_path / "issue.md").write_text("```python\nimport math\nprint(math.inf\n```\n")

    assert "print(math.inf" in script_in(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", b"It is slow.\n```\nnan\n```", "has no fenced block of Python"),
        ("a.md", "```python\nx = 1\n```".encode("utf-16"), "is not UTF-8"),
        ("a.md", b"```python\ndef test_it():\n    assert 0\n```", "only defines pytest tests"),
        ("a.ipynb", notebook("%%bash\nls").encode(), "has no code cell"),
        ("a.ipynb", notebook("1", language="julia").encode(), "in julia, not in Python"),
        *(
            ("a.ipynb", content, "can't be read as a notebook")
            for content in (b"", b"<html>", b"[]", b"{}", json.dumps({"nbformat": 4, "cells": 3}).encode())
        ),
    ],
)
def test_a_file_with_nothing_to_run_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(UsageError, match=message):
        script_in(tmp_path / name)


def test_a_missing_file_is_named():
    with pytest.raises(UsageError, match=r"nowhere\.md can't be read: No such file"):
        script_in(Path("nowhere.md"))
