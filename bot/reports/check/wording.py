"""The sentences of a check's report, which the terminal, a comment, JSON and SARIF all share."""

from collections.abc import Sequence

from oddlane.bot.reports.text import count
from oddlane.jobs.check.result import Cell, Finding, Kind, Race, StrayElement, WrongElement

TITLES: dict[Kind, str] = {
    "undefined-lane": "What a launch wrote depends on lanes that a masked load left undefined.",
    "out-of-bounds-read": "A load leaves its tensor's storage, or leaves its view and changes the result.",
    "out-of-bounds-write": "A store or an atomic reaches outside its tensor's storage.",
    "race": "What a launch wrote depends on the order of its programs, or of one program's threads.",
    "uninitialized-read": "What a launch wrote depends on memory that nothing had written.",
    "unwritten-output": "torch read elements of a kernel's output that nothing had written.",
    "index-overflow": "A 32-bit product in an offset would wrap on a tensor that fits a GPU.",
}
ADVICE: dict[Kind, str] = {
    "undefined-lane": (
        "Give the load an `other` that can't change the result: 0 for a sum or a dot, -inf for a max, "
        "inf for a min. For a block pointer, give a `padding_option`. Or drop the lanes with `tl.where` "
        "before they are used."
    ),
    "out-of-bounds-read": "Keep the load inside its tensor: mask it, or pass a larger tensor.",
    "out-of-bounds-write": "Keep the write inside its tensor: mask it, or pass a larger tensor.",
    "race": (
        "Give each program cells of its own, and combine them afterwards. Or use an atomic, such as "
        "`tl.atomic_add`, on memory that was set before the launch."
    ),
    "uninitialized-read": (
        "Write those elements first, allocate with `torch.zeros`, or mask them out of the load. "
        "Multiplying by zero is not enough, since they may hold NaN."
    ),
    "unwritten-output": (
        "Store to every element, by widening the mask or the grid. Or allocate with `torch.zeros`, or have "
        "torch read only the part that is written."
    ),
    "index-overflow": (
        "Cast one factor to 64 bits before multiplying, as in `tl.program_id(0).to(tl.int64) * stride`. "
        "A cast of the product comes too late."
    ),
}
"""For each kind as a whole. `advice` is more exact where the finding allows."""
TESTS_NAMED = 3


def detail(finding: Finding) -> str:
    cell, wrong = finding.cell, finding.wrong
    if finding.stray:
        return _stray(finding.stray, writes=finding.kind == "out-of-bounds-write")
    if cell is None:
        return f"{TITLES[finding.kind]} {_wrong(wrong, 'in them')}".rstrip()
    if finding.race:
        return _race(finding.race, cell)
    said = {
        "race": f"Another thread of the same program loads `{cell.element}` after this store, with no "
        f"barrier between, and may get the old value. {_wrong(wrong, 'there')}",
        "uninitialized-read": f"It reads `{cell.element}`, which nothing wrote. {_wrong(wrong, 'there')}",
        "out-of-bounds-read": f"It reads `{cell.element}`, which is in that tensor's storage but in no view "
        f"that the kernel was given. {_wrong(wrong, 'there')}",
        "unwritten-output": f"It left {cell.count:,} of {count(cell.out_of, 'element')} unwritten, starting "
        f"at `{cell.element}`, and torch then read unwritten ones.",
        "index-overflow": f"This product has 32 bits, and wraps once `{cell.element}` has 2**31 elements.",
    }
    return said[finding.kind].rstrip()


def advice(finding: Finding) -> str:
    if finding.generated:
        return (
            "Inductor wrote this kernel. Report it to PyTorch with the generated file, and meanwhile keep "
            "the operation out of the graph with `torch.compiler.disable`, or silence the line with --ignore."
        )
    if finding.silence == "":
        return f"{_fix(finding)} Its `# oddlane: ignore` counts only with a reason after it."
    return _fix(finding)


def _fix(finding: Finding) -> str:
    if finding.stray:
        return _stray_fix(finding.stray, "write" if finding.kind == "out-of-bounds-write" else "load")
    if finding.kind == "out-of-bounds-read":
        return (
            "Keep the load inside the view, with a mask or the view's own strides. Or pass the whole tensor."
        )
    if finding.kind == "race" and not finding.race:
        return "Put `tl.debug_barrier()` between the store and the load, or keep the value in a variable."
    if finding.race and finding.race.other == "load":
        return "Write to another tensor than the one that is read, or do the two steps in two launches."
    if finding.kind == "uninitialized-read" and not finding.wrong:
        return "An atomic starts from what its cell holds. Allocate with `torch.zeros` or `torch.full`."
    return ADVICE[finding.kind]


def _stray_fix(stray: StrayElement, access: str) -> str:
    if stray.wrapped:
        return ADVICE["index-overflow"]
    larger = f"If `{stray.argument}` is too small, allocate more for it."
    if stray.bounds == "block pointer":
        return "Give it a `boundary_check` for each axis that the block may overhang."
    if stray.bounds == "boundary_check":
        return (
            "Its check goes by the shape given to `make_block_ptr`, and only on the axes that it lists. Make "
            f"those, the base and the strides agree with the tensor. {larger}"
        )
    if stray.offset < stray.first:
        return f"The offset is negative. Correct the index, or add a lower bound to the {access}'s own mask."
    if stray.bounds == "mask":
        return f"Its mask lets this element through. {larger} If not, correct the mask's bound or the offset."
    if (stray.last + 1) % max(
        stray.lanes, 1
    ) == 0:  # The tensor ends on a block boundary, so no mask is missing.
        return f"{larger} If not, the grid, a loop or an index goes too far."
    return f"Mask the {access}: the block overhangs the end of `{stray.argument}`."


def labelled_facts(finding: Finding) -> dict[str, str]:
    """Returns the labelled lines to show under a finding, without the empty ones."""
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


def _wrong(wrong: WrongElement | None, where: str) -> str:
    if wrong is None:
        return ""
    effect = {
        "value": f"`{wrong.element}` is {wrong.poisoned} instead of {wrong.clean}",
        "stray-write": "a write goes out of bounds",
        "endless-loop": "a loop does not end",
    }[wrong.effect]
    others = ", ".join(map(str, wrong.together_with))
    also = f" and in those of line {others}" if others else ""
    return f"With {wrong.poison} {where}{also}, {effect}."


def _race(race: Race, cell: Cell) -> str:
    writer, other = race.programs
    does = {"load": "loads it", "store": "stores to it too", "atomic": "updates it with an atomic"}[
        race.other
    ]
    return (
        f"Program {writer} writes `{cell.element}`, and program {other} {does}. "
        f"`{race.element}` is {race.values[0]} or {race.values[1]}, depending on their order."
    )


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
    cause = (
        f" A 32-bit product wrapped: the offset should be {stray.offset % 2**32}." if stray.wrapped else ""
    )
    storage = f"the storage, which holds offsets {stray.first} to {stray.last}"
    return f"{reach}, {where} of {storage}.{cause}{held_back}"


def tests_named(tests: Sequence[str]) -> str:
    more = len(tests) - TESTS_NAMED
    return ", ".join(tests[:TESTS_NAMED]) + (f" and {more} more" if more > 0 else "")
