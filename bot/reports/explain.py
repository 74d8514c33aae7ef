"""An explanation as text, Markdown or JSON."""

from collections.abc import Iterator
from typing import Any

from oddlane.bot.reports.bisection.pages import MarkdownPage, Page, TerminalPage
from oddlane.bot.reports.text import count
from oddlane.jobs.explain.result import Basis, Explanation, Layer, NoteKind, Role, Switch, SwitchKind

LAYERS: dict[Layer, str] = {
    "eager": "eager PyTorch, or the script itself",
    "dynamo": "Dynamo",
    "aot-autograd": "AOTAutograd",
    "inductor": "Inductor",
    "triton-frontend": "Triton's front end",
    "triton-passes": "Triton's passes",
    "llvm": "LLVM",
    "ptxas": "ptxas",
}
BY_BACK_ENDS: dict[Layer, str] = {
    "dynamo": "It passes with torch.compile off, and fails under Dynamo alone.",
    "aot-autograd": "It passes under Dynamo alone, and fails with AOTAutograd and its decompositions.",
    "inductor": "It passes under Dynamo and AOTAutograd, and fails only with Inductor.",
}
BASES: dict[Basis, str] = {
    "none": "With fewer stages of the compiler it fails in another way, which says nothing of this failure.",
    "switch": "That is the layer of the first switch below.",
    "interpreter": "It fails in Triton's interpreter, where no pass runs. So the fault is in the front "
    "end, the interpreter or the script itself.",
    "launch": "Triton raises the error before it compiles anything. The script may be using it wrongly.",
    "no-compiler": "It fails in the same way with nothing compiled.",
    "elimination": "That is by elimination: it passes in the interpreter, and no switch of LLVM or ptxas "
    "helps. A race or a stray access in the kernel would look the same, and oddlane check finds those.",
}
ACTIONS: dict[SwitchKind, str] = {
    "pass": "the pass {} off",
    "lowering": "ATen's kernel in place of the lowering of {}",
    "decomposition": "the decomposition of {} off",
    "fusion": "less fusion, by {}",
    "option": "the option {} changed",
    "default": "{} as in the good release",
    "tool": "the good release's {}",
}
ROLES: dict[Role, str] = {
    "stops-here": "It fails in this pass, though an earlier one may have fed it wrong IR.",
    "lead": "This is a lead, and no proof that the fault lies there.",
    "may-only-expose": "This may only expose a fault that lies elsewhere.",
}
NO_CANDIDATE = "There is no switch to try."
HEADINGS = {
    "flaky": "It fails only now and then, so no switch can be trusted",
    "passes": "It does not fail, so there is nothing to explain",
    "unable": "It could not run",
}
NOTES: dict[NoteKind, str] = {
    "by-output": "It exits 0, but its output differs from the good release's. Passing means matching that.",
    "good-fails": "It does not pass on the good release either.",
    "budget": "The time ran out before every switch was tried.",
    "unwatched": "It behaves differently while the compilers are being traced, so no switch was tried.",
    "emulated": "It was written for CUDA, and ran on the CPU with its kernels in Triton's interpreter.",
    "not-run": "Its kernels were compiled, but their values came from Triton's interpreter. Wrong values "
    "from compiled code show only on a GPU.",
    "more-switches": "Further switches made it pass once, and were not confirmed.",
}


def terminal(explanation: Explanation) -> str:
    return "\n\n".join(_whole(TerminalPage(), explanation))


def markdown(explanation: Explanation) -> str:
    return "\n\n".join(_whole(MarkdownPage(), explanation))


def summary(explanation: Explanation) -> str:
    """Markdown to add to another report: the layer and the best switch. Empty if there is no switch."""
    if not explanation.switches:
        return ""
    page = MarkdownPage()
    return "\n\n".join([f"{_layer(explanation)}.", *_switch(page, explanation.switches[0], with_ir=False)])


def document(explanation: Explanation) -> dict[str, Any]:
    return explanation.model_dump(mode="json")


def findings(page: Page, explanation: Explanation) -> Iterator[str]:
    """The reason for the layer, the switches and the notes."""
    if explanation.verdict in ("switch", "no-switch") and "unwatched" not in explanation.notes:
        yield page.paragraph(_basis(page, explanation))
    for place, switch in enumerate(explanation.switches):
        yield from _switch(page, switch, with_ir=place == 0, folded=place > 0)
    if explanation.verdict == "no-switch":
        tried = explanation.tried
        yield page.paragraph(
            f"No switch makes it pass, of {count(tried, 'candidate')}." if tried else NO_CANDIDATE
        )
    if explanation.verdict == "flaky":
        yield page.paragraph("Make it fail every time: seed its inputs, or repeat it in a loop.")
    if explanation.notes:
        yield page.paragraph(" ".join(NOTES[note] for note in explanation.notes))


def heading(explanation: Explanation) -> str:
    return HEADINGS.get(explanation.verdict) or _layer(explanation)


def environment(explanation: Explanation) -> str:
    facts = [f"{name} {value}" for name, value in explanation.environment.items()]
    return ", ".join([f"target {explanation.target}", *facts])


def _whole(page: Page, explanation: Explanation) -> Iterator[str]:
    yield page.heading(heading(explanation))
    if explanation.failure:
        title = "Why" if explanation.verdict == "unable" else "What goes wrong"
        yield page.block(title, explanation.failure, "diff" if "by-output" in explanation.notes else "text")
    yield from findings(page, explanation)
    if explanation.environment:
        yield page.paragraph(
            page.prose(f"Environment: {environment(explanation)}. {count(explanation.runs, 'run')}.")
        )


def _layer(explanation: Explanation) -> str:
    if explanation.basis == "interpreter":
        return "It goes wrong before any of Triton's passes"
    layer = LAYERS.get(explanation.layer)
    return f"It goes wrong in {layer}" if layer else "The layer can't be told"


def _basis(page: Page, explanation: Explanation) -> str:
    stopped = explanation.stopped_in and f"The compiler stops in {page.code(explanation.stopped_in)}."
    reason = (
        BY_BACK_ENDS[explanation.layer] if explanation.basis == "back-ends" else BASES.get(explanation.basis)
    )
    return " ".join(filter(None, [reason, stopped]))


def _switch(page: Page, switch: Switch, *, with_ir: bool, folded: bool = False) -> Iterator[str]:
    action = ACTIONS[switch.kind].format(page.code(switch.name))
    yield page.paragraph(f"It {'also ' * folded}passes with {action}. {ROLES[switch.role]}")
    title = (
        "Its workaround" if folded else "A workaround, which has been run. Paste it after the first imports"
    )
    yield page.block(title, switch.workaround, "python", folded=folded)
    if with_ir and switch.ir_difference:
        yield page.block("The difference in the IR", switch.ir_difference, "diff", folded=True)
