"""A reduction, as text for a terminal and as Markdown for a comment."""

from pathlib import Path

from oddlane.bot.reports import markdown as inert
from oddlane.bot.reports.text import count, printable
from oddlane.jobs.reduce.result import Reduction

LONGEST_IN_A_COMMENT = 30_000
LONGEST_AT_A_TERMINAL = 60
PASSES = {
    "good": "It still passes at the good end.",
    "eager": "It still passes without `torch.compile`.",
    "interpreter": "It still passes in Triton's interpreter.",
}
CAPTURED = {
    "launch": "It began as one launch of the subject, with its inputs.",
    "graph": "It began as one compiled graph of the subject, with its inputs.",
}
STOPPED = {
    "time": "The time ran out, so this is the best so far.",
    "interrupt": "It was stopped, so this is the best so far.",
}


def terminal(reduction: Reduction, file: Path) -> str:
    if reduction.verdict != "reduced":
        return printable(reduction.detail)
    script = [reduction.script.rstrip()] * (reduction.lines <= LONGEST_AT_A_TERMINAL)
    said = [f"{_headline(reduction)} It is in {file}.", *remarks(reduction), *reduction.notes]
    return printable("\n\n".join([*script, reduction.detail, "\n".join(said)]))


def markdown(reduction: Reduction) -> str:
    if reduction.verdict == "passes":
        return "The script does not fail, so there is nothing to reduce."
    if reduction.verdict == "unable":
        return f"The script could not be reduced.\n\n{inert.block(reduction.detail)}"
    fits = len(reduction.script) <= LONGEST_IN_A_COMMENT
    return "\n\n".join(
        [
            _headline(reduction),
            inert.block(reduction.script, "python", LONGEST_IN_A_COMMENT)
            if fits
            else "It is too long for a comment. `oddlane reduce` writes it to a file.",
            "It fails with:",
            inert.block(reduction.detail),
            " ".join([*remarks(reduction), *map(inert.prose, reduction.notes)]),
        ]
    ).rstrip()


def _headline(reduction: Reduction) -> str:
    effort = f"{count(reduction.runs, 'run')} and {reduction.seconds:.0f} s"
    return f"Reduced from {count(reduction.original_lines, 'line')} to {reduction.lines:,}, in {effort}."


def remarks(reduction: Reduction) -> list[str]:
    interpreted = reduction.target == "interpreter" and "triton" in reduction.script
    remarks = [
        reduction.stopped and STOPPED[reduction.stopped],
        reduction.captured and CAPTURED[reduction.captured],
        reduction.reference and PASSES[reduction.reference],
        reduction.checked and "`oddlane check` finds nothing in its kernels.",
        interpreted and "TRITON_INTERPRET" not in reduction.script and how_to_interpret(reduction.script),
    ]
    return [each for each in remarks if isinstance(each, str)]


def how_to_interpret(script: str) -> str:
    device = " With no GPU, put its tensors on the CPU first." if "cuda" in script else ""
    return f"Run it with `TRITON_INTERPRET=1`.{device}"
