"""Computes a failure's signature, which is equal when a test fails again in the same way.

A signature is the failing test, the exception's type, the test's failing lines and the message with its
values blanked.
It is read from printed text, so that cases, scripts, pytest and shell commands are all treated alike.
"""

import re
from dataclasses import dataclass
from pathlib import Path

LONGEST_MESSAGE = 4000
COMPLAINTS_KEPT = 4

COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
FRAME = re.compile(r'^  File "(?P<file>[^"\n]+)", line \d+.*\n(?:    (?P<code>.*)\n)?', re.MULTILINE)
TRACEBACK = re.compile(
    r'^(?P<frames>(?:  File "[^"\n]+", line \d+.*\n(?:  (?!File ").*\n)*)+)'
    r"(?P<type>[A-Za-z_][\w.<>]*)(?:: ?|$)",
    re.MULTILINE,
)
PYTEST_FAILURE = re.compile(r"^(?:>(?P<code>.*)\n(?:[^E\n].*\n|\n){0,30})?E   +(?P<message>.*)", re.MULTILINE)
PYTEST_TYPE = re.compile(r"(?P<type>[\w.]+(?:Error|Exception|Warning|Failed)|Failed):? ?")
# The heading that pytest or unittest puts above a failure, with the test's parameters in it.
TEST_HEADING = re.compile(r"^(?:_+ ([^_ \n].*) _+|={20,}\n(?:FAIL|ERROR): (.+))$", re.MULTILINE)
NODE_ID = re.compile(r"(::[Tt]est\S*)")
# Where a test runner's own report goes on after an exception's message.
REPORT_GOES_ON = re.compile(r"^(?:[=_!-]{5,}|Exception ignored |nanobind: leaked )", re.MULTILINE)
# What Triton and Dynamo put before the reason: an excerpt of the kernel, and the name of the back end.
PREAMBLE = re.compile(r"\Aat \d+:\d+:\n(?:.*\n)*? *\^(?:\n|\Z)|\Abackend='\w+' raised:\n")
CHAINED = "The above exception was the direct cause"
LIBRARY = re.compile(r"^<|/(?:site|dist)-packages/|/lib/python\d|/bin/[^/.]+$|/_oddlane/")
COMPLAINT = re.compile(
    r"error|fail|assert|fatal|abort|panic|expect|mismatch|wrong|not found|no such|cannot|can't", re.IGNORECASE
)

# In order: each may leave a `#` for the later ones to gather up.
VALUES = [
    (re.compile(pattern, re.IGNORECASE), blank)
    for pattern, blank in [
        (r"(?<![\w/])(?:~|\.{1,2})?(?:/[\w.+@=%-]+)+/?", "#"),  # paths
        (
            r"\b0x[0-9a-f]+\b|\b(?=[a-z]*\d)[0-9a-f]{7,}\b|\btmp\w{6,}",
            "#",
        ),  # addresses, hashes, temporary names
        (r"\b(?:tmp|buf|arg|gw)\d\w*|\b(?:triton|cpp)_\w+_\d+\b", "#"),  # names that tools number
        (r"[-+]?(?<!\w)(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?: ?(?:[mnuµ]?s|secs?|seconds?)\b)?(?:x\d+)*", "#"),
        (r"[-+]?\b(?:nan|inf|infinity|true|false)\b", "#"),
        (
            r",\s*(?:dtype|device|grad_fn|size|shape)=(?:\([^()]*\)|[^,()]+)",
            "",
        ),  # the tail of a tensor's repr
        (r"\b(?:tensor|array|torch\.Size|np\.\w+#?)(?=\()", ""),
        (r"\.\.\.", "#"),
    ]
]
RUN_OF_VALUES = re.compile(r"[-+]#|#(?:[\s,.:]{0,40}#)+|[\[({][\s,#']*[\])}]")


@dataclass(frozen=True)
class Raised:
    """The last exception in some output."""

    type: str
    lines: tuple[str, ...]
    """The code of the test's own frames, outermost first."""
    message: str
    test: str = ""

    def __str__(self) -> str:
        said = f"{self.type}: {self.message}" if self.message else self.type
        return f"{self.test}: {said}" if self.test else said

    @property
    def signature(self) -> str:
        first_line = blanked(PREAMBLE.sub("", self.message)).strip().partition("\n")[0]
        return " | ".join([*filter(None, [self.test]), self.type, *self.lines, first_line])


def last_exception(output: str, test_file: Path | None = None) -> Raised | None:
    output = COLOUR.sub("", output).replace("\r\n", "\n")
    if tracebacks := list(TRACEBACK.finditer(output)):
        last = tracebacks[-1]
        message = _message(output, last)
        if PREAMBLE.fullmatch(message):  # In a kernel that another calls, the reason is with the cause.
            reasons = (PREAMBLE.sub("", _message(output, each)) for each in tracebacks[::-1])
            message = f"{message}\n{next(filter(None, reasons), '')}".strip()
        lines = _own_lines(last["frames"], test_file)
        return Raised(last["type"].rpartition(".")[2], lines, message, _test_above(output, last.start()))
    if failure := PYTEST_FAILURE.search(output):
        named = PYTEST_TYPE.match(failure["message"])
        kind = named["type"].rpartition(".")[2] if named else "AssertionError"
        message = failure["message"][named.end() if named else 0 :][:LONGEST_MESSAGE]
        lines = (failure["code"].strip(),) if failure["code"] else ()
        return Raised(kind, lines, message, _test_above(output, failure.start()))
    return None


def complaints(output: str) -> list[str]:
    """Picks from output with no exception the last lines that look like errors, or else the last line."""
    lines = [line.strip()[:LONGEST_MESSAGE] for line in COLOUR.sub("", output).splitlines() if line.strip()]
    complaining = {blanked(line): line for line in lines if COMPLAINT.search(line)}
    return list(complaining.values())[-COMPLAINTS_KEPT:] or lines[-1:]


def blanked(message: str) -> str:
    """Replaces every value, and every list or tensor of values, with one `#`. Names stay whole."""
    parts = NODE_ID.split(message)
    return "".join(part if at % 2 else _without_values(part) for at, part in enumerate(parts))


def _without_values(message: str) -> str:
    for pattern, blank in VALUES:
        message = pattern.sub(blank, message)
    while (shorter := RUN_OF_VALUES.sub("#", message)) != message:
        message = shorter
    return re.sub(r"[ \t]+", " ", message)


def _message(output: str, traceback: re.Match[str]) -> str:
    return REPORT_GOES_ON.split(output[traceback.end() :][:LONGEST_MESSAGE])[0].partition(CHAINED)[0].strip()


def _test_above(output: str, position: int) -> str:
    return "".join((TEST_HEADING.findall(output, 0, position) or [()])[-1])


def _own_lines(frames: str, test_file: Path | None) -> tuple[str, ...]:
    """Gives the test file's lines in a traceback. A library's lines change between revisions."""
    found = [(frame["file"], (frame["code"] or "").strip()) for frame in FRAME.finditer(frames)]
    if test_file:
        own = [file for file, _ in found if Path(file).name == test_file.name]
    else:
        own = [file for file, _ in found if not LIBRARY.search(file)]
    return tuple(dict.fromkeys(code for file, code in found if file in own[:1]))
