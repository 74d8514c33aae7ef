"""The sentences of a check's report, which the terminal, a comment, JSON and SARIF all share."""

from collections.abc import Sequence

from oddlane.bot.reports.text import count
from oddlane.jobs.check.result import Finding, Kind, StrayElement, WrongElement

TITLES: dict[Kind, str] = {
    "undefined-lane": "What a launch wrote depends on lanes that a masked load left undefined.",
    "out-of-bounds-read": "A load reaches outside its tensor's storage.",
    "out-of-bounds-write": "A store or an atomic reaches outside its tensor's storage.",
}
ADVICE: dict[Kind, str] = {
    "undefined-lane": (
        "Give the load an `other` that can't change the result: 0 for a sum or a dot, -inf for a max, "
        "inf for a min. For a block pointer, give a `padding_option`. Or drop the lanes with `tl.where` "
        "before they are used."
    ),
    "out-of-bounds-read": "Mask the load, or tighten its mask. A block pointer needs a `boundary_check`.",
    "out-of-bounds-write": "Mask the write, or tighten its mask. A block pointer needs a `boundary_check`.",
}
TESTS_NAMED = 3


def detail(finding: Finding) -> str:
    if finding.wrong:
        return _wrong(finding.wrong)
    assert finding.stray
    return _stray(finding.stray, writes=finding.kind == "out-of-bounds-write")


def advice(finding: Finding) -> str:
    if finding.generated:
        return (
            "Inductor wrote this kernel. Report it to PyTorch with the generated file, and meanwhile keep "
            "the operation out of the graph with `torch.compiler.disable`, or silence the line with --ignore."
        )
    if finding.silence == "":
        return f"{ADVICE[finding.kind]} Its `# oddlane: ignore` counts only with a reason after it."
    return ADVICE[finding.kind]


def particulars(finding: Finding) -> dict[str, str]:
    """Labelled lines under a finding, leaving out those with nothing to say."""
    arguments = ", ".join(f"{name}={value}" for name, value in finding.arguments.items())
    made = finding.generated
    place = f" in {made.function}, {made.file}:{made.line}" if made and made.file else ""
    lines = {
        "Operation": f"{made.operations}{place}" if made else "",
        "Launch": f"grid {finding.grid}; {arguments}",
        "Also in": ", ".join(finding.other_kernels),
        "Test": tests_named(finding.tests),
    }
    return {label: text for label, text in lines.items() if text}


def _wrong(wrong: WrongElement) -> str:
    effect = {
        "value": f"`{wrong.element}` is {wrong.poisoned} instead of {wrong.clean}",
        "stray-write": "a write goes out of bounds",
        "endless-loop": "a loop does not end",
    }[wrong.effect]
    others = ", ".join(map(str, wrong.together_with))
    also = f" and in those of line {others}" if others else ""
    return f"{TITLES['undefined-lane']} With {wrong.poison} in them{also}, {effect}."


def _stray(stray: StrayElement, writes: bool) -> str:
    address = f"{stray.argument} {'-' if stray.offset < 0 else '+'} {abs(stray.offset)}"
    reach = f"It {'writes' if writes else 'reads'} `{address}`"
    if stray.last < stray.first:
        return f"{reach}, but that tensor is empty."
    if stray.offset < stray.first:
        where = f"{count(stray.first - stray.offset, 'element')} before the start"
    else:
        where = f"{count(max(stray.offset - stray.last, 1), 'element')} past the end"
    held_back = " The write was held back." if writes else ""
    return f"{reach}, {where} of the storage, which holds offsets {stray.first} to {stray.last}.{held_back}"


def tests_named(tests: Sequence[str]) -> str:
    more = len(tests) - TESTS_NAMED
    return ", ".join(tests[:TESTS_NAMED]) + (f" and {more} more" if more > 0 else "")
