"""The report's parts, in the order in which they are read."""

import difflib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oddlane.bot.reports.bisection.naming import how_it_ran, name_of, replay, short, tally
from oddlane.bot.reports.bisection.notes import check_sentence, sentence
from oddlane.bot.reports.bisection.pages import MarkdownPage, Page, TerminalPage
from oddlane.bot.reports.text import count
from oddlane.jobs.bisect.figures import shown
from oddlane.jobs.bisect.oracle import NEW_OUTPUT
from oddlane.jobs.bisect.request import OF_THE_COMPILER, Request
from oddlane.jobs.bisect.result import Candidate, Change, Measurement, NamedCommit, Note, Result, Sample

SHOWN_CHANGES = 6
SHOWN_CANDIDATES = 20
SHOWN_SUSPECTS = 10
VERBS = {"regressed": "broke", "fixed": "was fixed", "drifted": "drifted"}
FIGURE_VERBS = {"regressed": "got worse", "fixed": "got better", "drifted": "changed"}
NO_CHANGE = {
    "no-change": "No change: {} behaves alike at both ends",
    "flaky": "No commit is to blame: {} fails now and then at both ends alike",
    "unable": "Can't tell where {} changed",
}
EMULATED = (
    "The script was written for CUDA, and there is no GPU here, so it ran on the CPU with its kernels in "
    "Triton's interpreter."
)
ONLY_COMPILED = "There is no GPU here. Its kernels were compiled for the target, and that code was not run."
NOT_COMPILED = "A fault of the GPU compiler would not show; --target ptx shows its crashes and its IR."
COMPILED = "Each launch was compiled for the target too, but that code was not run."


def markdown(request: Request, result: Result, options: Sequence[str] = ()) -> str:
    return "\n\n".join(_Report(MarkdownPage(), request, result).parts(options))


def terminal(request: Request, result: Result, options: Sequence[str] = ()) -> str:
    return "\n\n".join(_Report(TerminalPage(), request, result).parts(options))


def summary(request: Request, result: Result, change: Change) -> str:
    """Markdown for an issue: where one change came in, without the evidence."""
    return "\n\n".join(_Report(MarkdownPage(), request, result).summary(change))


def headline(request: Request, change: Change, page: Page | None = None) -> str:
    """One change in one line, as plain text unless a page is given."""
    page = page or TerminalPage()
    verb = (FIGURE_VERBS if change.measurement or request.figure else VERBS)[change.direction]
    start = f"{page.code(name_of(request.test))} {verb}"
    if culprit := change.culprit:
        web = _web(request, culprit.project)
        commit = page.link(short(culprit.commit), web and f"{web}/commit/{culprit.commit}")
        return f"{start} in {page.prose(culprit.project)} commit {commit}"
    step = change.path[-1]
    before, after = (page.code(short(each)) for each in step.names)
    if change.candidates:
        return f"{start} between {page.prose(step.project)} {before} and {after}"
    return f"{start} in {page.prose(step.project)} {after}"


def is_emulated(result: Result) -> bool:
    return any(end.example.emulated for end in result.ends)


def ir_difference(change: Change) -> str:
    """Empty unless both sides compiled, and to different text."""
    before, after = change.before.example.ir, change.after.example.ir
    names = short(change.before.revision), short(change.after.revision)
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), *names, n=2, lineterm="")
    return "\n".join(lines) if before and after else ""


@dataclass(frozen=True)
class _Report:
    page: Page
    request: Request
    result: Result

    def parts(self, options: Sequence[str]) -> Iterator[str]:
        page, result = self.page, self.result
        test = page.code(name_of(self.request.test))
        first = [note for note in result.notes if note.kind in ("good-fails", "swapped")]
        notes = [note for note in result.notes if note not in first]
        yield from self._notes(first)
        if result.verdict in NO_CHANGE:
            yield page.heading(NO_CHANGE[result.verdict].format(test))
            yield from self._notes(notes)
            yield from self._ends()
        elif len(result.changes) > 1:
            yield page.heading(f"{test} changed {len(result.changes)} times")
        for change in result.changes[:SHOWN_CHANGES]:
            yield from self._change(change)
        if unshown := result.changes[SHOWN_CHANGES:]:
            lines = "\n".join(headline(self.request, change) for change in unshown)
            yield page.block(f"And {len(unshown)} more", lines)
        if result.verdict not in NO_CHANGE:
            yield from self._notes(notes)
        compiled = any(end.example.compiled for end in result.ends)
        if compiled and self.request.by in OF_THE_COMPILER:
            yield page.paragraph(ONLY_COMPILED)
        elif is_emulated(result):
            yield page.paragraph(f"{EMULATED} {COMPILED if compiled else NOT_COMPILED}")
        yield from self._environment()
        yield page.block("To replay it", replay(self.request, options), "sh")

    def summary(self, change: Change) -> Iterator[str]:
        yield f"{headline(self.request, change, self.page)}."
        yield from self._commit(change)
        yield from self._hunks(change)
        yield from self._candidates(change)

    def _change(self, change: Change) -> Iterator[str]:
        page = self.page
        yield page.heading(headline(self.request, change, page))
        yield from self._commit(change)
        yield from self._what_changed(change)
        yield page.table(("", "revision", "run as", "result"), self._sides(change))
        yield page.paragraph(self._path(change))
        if change.culprit and change.culprit.checks:
            yield page.items("Checks", [check_sentence(page, check) for check in change.culprit.checks])
        yield from self._hunks(change)
        yield from self._notes(change.notes)
        yield from self._candidates(change)
        if difference := ir_difference(change):
            yield page.block("The difference in the IR", difference, "diff", folded=True)

    def _commit(self, change: Change) -> Iterator[str]:
        page = self.page
        if culprit := change.culprit:
            yield page.paragraph(self._title(culprit.project, culprit))
        for lead in (each for each in change.suspects if each.why == "lead"):
            title = self._title(change.path[-1].project, lead)
            yield page.paragraph(
                f"A lead, which could not be confirmed: {page.code(short(lead.commit))}, {title}"
            )

    def _hunks(self, change: Change) -> Iterator[str]:
        if change.hunks:
            text = "\n".join(f"--- {each.path}:{each.line}\n{each.text}" for each in change.hunks)
            yield self.page.block("The change comes from this part of the commit", text, "diff")

    def _what_changed(self, change: Change) -> Iterator[str]:
        page, failing = self.page, change.failing
        if change.measurement:
            yield page.paragraph(page.prose(_size(change.measurement)))
            if kernels := _by_kernel(change, change.measurement):
                yield page.block("That is the sum over its kernels. These differ", kernels)
            return
        if failing.example.signature == NEW_OUTPUT:
            yield page.paragraph(
                "It passes at both ends, but prints differently. Either output may be the right one."
            )
            yield page.block("The change in its output", _said(failing), "diff")
            return
        if change.direction == "drifted":
            yield page.paragraph(
                "This is drift: nothing that is documented broke, but code may depend on it."
            )
        yield page.block("What went wrong" if failing is change.before else "What goes wrong", _said(failing))

    def _title(self, project: str, commit: NamedCommit) -> str:
        page, web, number = self.page, _web(self.request, project), commit.pull_request
        source = f", from pull request {page.link(f'#{number}', web and f'{web}/pull/{number}')}"
        return f"{page.code(commit.subject or '(no subject)')}{source if number else ''}"

    def _sides(self, change: Change) -> list[Sequence[str]]:
        names, sides = ("before", "after"), [change.before, change.after]
        if change.culprit and change.culprit.commit == change.after.revision:
            names = ("parent", "fix" if change.direction == "fixed" else "culprit")
            if change.culprit.evidence == "patch":  # What ran is a wheel, and not either commit.
                names = ("without it", "with it")
                sides = [
                    each.model_copy(update={"revision": each.variant.sources[0].revision}) for each in sides
                ]
        return [self._row(name, side, change.failing) for name, side in zip(names, sides, strict=True)]

    def _row(self, name: str, sample: Sample, failing: Sample | None = None) -> Sequence[str]:
        return (
            name,
            self.page.code(short(sample.revision)),
            self.page.prose(how_it_ran(sample.variant)),
            tally(sample, failing),
        )

    def _path(self, change: Change) -> str:
        page, request, steps = self.page, self.request, []
        names = [step.names if change.candidates else (step.before, step.after) for step in change.path]
        for step, (before, after), above in zip(change.path, names, [None, *names], strict=False):
            if (before, after) != above:
                ends = f"{page.code(short(before))} → {page.code(short(after))}"
                steps.append(f"{page.prose(step.project)} {step.level} {ends}")
        # Rounded down, so that it never claims certainty.
        percent = math.floor(min(change.confidence, 0.999) * 1000) / 10
        confidence = f"Confidence that these runs are no flake: {percent:g}%."
        if {*names[-1]} == {request.good.revision, request.bad.revision}:
            return confidence
        return f"Narrowed by {', then '.join(steps)}. {confidence}"

    def _candidates(self, change: Change) -> Iterator[str]:
        left, step = change.candidates, change.path[-1]
        if not left or (left == (step.after,) and step.level != "commit"):
            return
        title = f"Still possible, {count(len(left), 'commit' if step.level == 'commit' else 'version')}"
        if change.until:
            yield self.page.paragraph(
                f"It first shows by {self.page.code(short(step.after))}. A fix and a new fault after that "
                "are not ruled out, so the list goes on to the bad end."
            )
        named = {each.commit: each for each in change.suspects}
        if len(left) <= SHOWN_CANDIDATES:
            in_order = dict.fromkeys((*named, *left))
            lines = [_line(named[each]) if each in named else short(each) for each in in_order]
            yield self.page.block(title, "\n".join(lines), folded=len(left) > 5)
        else:
            ends = dict.fromkeys(filter(None, (step.after, change.until)))
            yield self.page.block(
                title, "\n".join(f"git log {short(step.before)}..{short(end)}" for end in ends)
            )
            if likeliest := [each for each in change.suspects if each.reasons][:SHOWN_SUSPECTS]:
                title = "The likeliest, going only by what they change"
                yield self.page.block(title, "\n".join(map(_line, likeliest)))

    def _ends(self) -> Iterator[str]:
        if ends := self.result.ends:
            yield self.page.table(
                ("", "revision", "run as", "result"), [self._row("end", end) for end in ends]
            )
        for said, end in {_said(end): end for end in ends if end.example.outcome != "pass"}.items():
            yield self.page.block(f"At {short(end.revision)}", said)
        if self.result.verdict == "no-change" and all(end.failures for end in ends):
            yield self.page.paragraph("It fails at --good too. Fix the test, or give an end where it passes.")
        elif self.result.verdict == "no-change" and not self.request.find_all:
            yield self.page.paragraph(
                "It may have changed and changed back in between: --all looks for that."
            )

    def _notes(self, notes: Sequence[Note]) -> Iterator[str]:
        if notes:
            yield self.page.paragraph(" ".join(sentence(self.page, note) for note in dict.fromkeys(notes)))

    def _environment(self) -> Iterator[str]:
        samples = [*(change.after for change in self.result.changes), *self.result.ends[::-1]]
        if (sample := next((each for each in samples if each.environment), None)) is None:
            return
        varied = {source.project.module for source in sample.variant.sources[:1]}
        facts = [f"{name} {value}" for name, value in sample.environment.items() if name not in varied]
        text = f"Environment: target {self.request.target}, {', '.join(facts)}."
        if sample.companions:
            text += f" Installed over the base: {', '.join(sample.companions)}."
        yield self.page.paragraph(self.page.prose(text))


def _size(seen: Measurement) -> str:
    before, after = (shown(value, seen.unit) for value in (seen.before, seen.after))
    middle, low, high = (
        f"{value / abs(seen.before):+.1%}" if seen.before else f"{value:+.4g}"
        for value in (seen.difference, *seen.interval)
    )
    interval = f", with a 99.9% interval of {low} to {high}" if low != high else ""
    return f"{seen.name} went from {before} to {after}: {middle}{interval}."


def _by_kernel(change: Change, seen: Measurement) -> str:
    """Empty unless there are several."""
    before, after = (side.example.figures for side in (change.before, change.after))
    kernels = [name for name in {**before, **after} if name != seen.name]
    lines = (
        f"{name.removeprefix(f'{seen.name} of ')}: {old} → {new}"
        for name in kernels
        for old, new in [
            (shown(side[name], seen.unit) if name in side else "none" for side in (before, after))
        ]
        if old != new
    )
    return "\n".join(lines) if len(kernels) > 1 else ""


def _line(commit: Candidate) -> str:
    number = f"#{commit.pull_request}"
    said = commit.pull_request is None or number in commit.subject
    why = f"\n    It {'; '.join(commit.reasons)}." if commit.reasons else ""
    return f"{short(commit.commit)} {commit.subject}{'' if said else f' ({number})'}{why}"


def _web(request: Request, project: str) -> str | None:
    return request.pinned.get(project, request.project).web


def _said(sample: Sample) -> str:
    return sample.example.detail or sample.example.output[-1000:] or "It printed nothing."
