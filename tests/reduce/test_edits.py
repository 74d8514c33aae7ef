"""The edits that need no reference must keep a script's meaning. Nothing here starts a process but ruff."""

import ast
import textwrap

import pytest

from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.merging import merged, neighbours
from oddlane.jobs.reduce.rewrites import rewrites
from oddlane.jobs.reduce.slicing import Slice

# Each ends by passing its result to `check`. The names in capitals are of no use to that.
PROGRAMS = {
    "a change through an alias": """
        rows = [[1], [2]]
        JUNK = [3]
        first = rows[0]
        first.append(5)
        JUNK.append(4)
        check(rows)
    """,
    "a function that writes to its argument": """
        def fill(out, JUNK, value=2):
            JUNK[0] = 7
            out[0] = value
        def main():
            out, JUNK = [0], [0]
            fill(out, JUNK)
            check(out)
        if __name__ == "__main__":
            main()
    """,
    "a copy that is taken before a change": """
        def bump(items):
            items[0] += 1
            return items[0]
        items = [1]
        before = items[0]
        after = bump(items)
        check((after, bump(items), before))
    """,
    "a value from before a break": """
        for step in range(3):
            last = step
            if step == 1:
                break
            last = -1
            JUNK = step * 2
        check(last)
    """,
    "a global": """
        total = 0
        def add(amount):
            global total
            total += amount
        add(2)
        add(3)
        check(total)
    """,
    "names that an inlined function would hide": """
        scale = 3
        def scaled(x):
            x = x * scale
            y = x + 1
            return y
        def main():
            x, y, scale = len("ab"), len("abc"), len("abcd")
            check((scaled(y), x, y, scale, x, scale))
        main()
    """,
    "a swap": """
        a, b = len("a"), len("ab")
        a, b = b, a
        check((a, b))
    """,
    "a check that is caught": """
        def verify(x):
            assert x > 1
        failed = []
        for x in (1, 2):
            try:
                verify(x)
            except AssertionError:
                failed.append(x)
        check(failed)
    """,
    "a value from the first turn of a loop": """
        for step in range(3):
            value = [step]
            if step == 0:
                first = value
        check(first)
    """,
    "a function that is called after a copy is taken": """
        def bump(items):
            items[0] += 1
            return items[0]
        items = [1]
        check((items[0], bump(items)))
    """,
    "a function that may not be called": """
        def bump(items):
            items[0] += 1
            return True
        items = [1]
        if len(items) == 1 or bump(items):
            check(items)
    """,
    "a call of a variable, whose value is unused": """
        out = [0]
        for fill in (lambda items: items.append(1), lambda items: items.append(2)):
            status = fill(out)
        check(out)
    """,
    "objects": """
        from dataclasses import dataclass
        @dataclass
        class Settings:
            width: int = 4
            JUNK: int = 9
        class Model:
            def __init__(self, settings):
                self.rows = [settings.width]
                self.JUNK = []
            @property
            def last(self):
                return self.rows[-1]
            def grow(self, width):
                self.rows.append(self.last + width)
            def JUNK_TOO(self):
                return 0
        settings = Settings(width=5)
        model = Model(settings)
        model.grow(1)
        model.grow(2)
        check(model.rows)
    """,
}
KERNELS = """
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def both(x_ptr, out_ptr, spare_ptr):
        lanes = tl.arange(0, 4)
        x = tl.load(x_ptr + lanes)
        place = lanes + out_ptr
        tl.store(place, x)
        tl.store(spare_ptr + lanes, tl.exp(x))

    x, whole, spare, other = torch.ones(4), torch.zeros(8), torch.zeros(4), torch.zeros(4)
    half = whole[4:]
    both[(1,)](x, half, spare)
    both[(1,)](x, other, spare)
    check(whole)
"""


def tidied(script):
    tree = syntax.parse(textwrap.dedent(script))
    checks = {syntax.number(s) for s in syntax.statements(tree) if syntax.heading(s).startswith("check(")}
    while True:
        if dead := Slice(tree, checks, cautious=True).dead:
            tree = syntax.replace(tree, dict.fromkeys(dead, ()))
        elif edit := next((each for each in rewrites(tree) if each.exact), None):
            tree = edit.applied_to(tree)
        else:
            return syntax.render(tree)


def result_of(script):
    seen = []
    exec(textwrap.dedent(script), {"check": seen.append, "__name__": "__main__"})
    assert seen
    return seen


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_result_stays_and_the_rest_goes(name):
    small = tidied(PROGRAMS[name])
    assert result_of(small) == result_of(PROGRAMS[name]), small
    assert "JUNK" not in small
    assert "class" not in small


def test_only_the_launch_and_the_store_that_reach_the_check_stay():
    small = tidied(KERNELS)
    assert small.count("both[(1,)](") == small.count("tl.store(") == 1, small
    assert "whole[4:]" in small
    assert "spare" not in small


def test_a_reading_of_torchs_state_stays_where_it_is_taken():
    script = "before = torch.cuda.memory_allocated()\nwork()\ncheck(torch.cuda.memory_allocated() - before)"
    assert tidied(f"import torch\n{script}").endswith(f"{script}\n")


def test_tuples_get_no_needless_brackets():
    script = "def swap(a, b):\n    a, b = b, a\n    return a, b\n\n\nshape = (1, 2)\nkernel[(1,)](shape)\n"
    assert syntax.render(syntax.parse(script)) == script


def test_a_comment_that_silences_a_finding_stays():
    comment = "# oddlane: ignore the padding is read on purpose"
    small = tidied(KERNELS.replace("tl.store(place, x)", f"tl.store(place, x)  {comment}"))
    assert [line for line in small.splitlines() if "tl.store(" in line and line.endswith(comment)]


def test_modules_are_merged_without_mixing_their_names(tmp_path):
    (tmp_path / "layers").mkdir()
    (tmp_path / "layers" / "sizes.py").write_text("WIDTH = 3\n")
    (tmp_path / "layers" / "wide.py").write_text(
        "from .sizes import WIDTH\ndef apply(x):\n    return x * WIDTH\n"
        "if __name__ == '__main__':\n    raise SystemExit\n"
    )
    (tmp_path / "tools.py").write_text("scale = 10\ndef apply(x):\n    return x + scale\n")
    script = "import tools\nfrom layers.wide import apply\nscale = 2\ncheck((tools.apply(1), apply(scale)))"

    whole = merged(syntax.parse(script), tmp_path)

    assert neighbours(ast.parse(script), tmp_path) == ["layers", "tools"]
    assert neighbours(whole, tmp_path) == []
    assert result_of(syntax.render(whole)) == [(11, 6)]
