"""What the programs in `programs/` owe, read from their `# finds: KIND` comments."""

import re
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
TWINS = ("undefined_lanes.py", "out_of_bounds.py", "views.py", "races.py", "unwritten_memory.py")
LARGE = "overflow.py"
"""Twins for `--large`."""
MARK = re.compile(r"# (?:finds: ([\w-]+)|(related))(, in the interpreter)?")


def owed(file, interpreted=True):
    """{test function: {(kind or "related", line)}} for the faulty twins."""
    tests, marks, own = {}, set(), None
    for number, line in enumerate((PROGRAMS / file).read_text().splitlines(), 1):
        if test := re.match(r"def (test_\w+)", line):
            own = tests[test[1]] = marks
            marks = set()
        elif line.startswith(("def ", "@")):
            own = None
        for kind, related, only_there in MARK.findall(line):
            if interpreted or not only_there:
                (marks if own is None else own).add((kind or related, number))
    return tests


def findings_by_test(report):
    found = {}
    for finding in report["findings"]:
        related = {each["line"] for each in finding["related"]} - {finding["line"]}
        for test in finding["tests"]:
            found.setdefault(test, set()).add((finding["kind"], finding["line"]))
            found[test] |= {("related", line) for line in related}
    return found


def mistakes(report, passed, interpreted=True):
    """Each test whose findings are not those owed, with what was found and what was owed."""
    wrong = {}
    for test, got in ({test: set() for test in passed} | findings_by_test(report)).items():
        file, function = re.match(r"(.*?)::(\w+)", test).groups()
        want = owed(Path(file).name, interpreted)[function] if "faulty" in test else set()
        if got != want:
            wrong[test] = {"found": sorted(got), "owed": sorted(want)}
    return wrong


def passed(output):
    """From the output of `pytest -rp`."""
    return re.findall(r"^PASSED (.+)", output, re.MULTILINE)
