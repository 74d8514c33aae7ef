"""A check's report for a terminal, for a comment, and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text

from oddlane.bot.reports.check.summary import (
    is_clean,
    not_looked_for,
    problems,
    scope,
    summary,
    unchecked_line,
)
from oddlane.bot.reports.check.wording import advice, detail, labelled_facts
from oddlane.bot.reports.markdown import block, code, folded, prose
from oddlane.bot.reports.text import capped, count, printable
from oddlane.jobs.check.result import KINDS, CheckResult, Finding

FINDINGS_IN_A_COMMENT = 10
MOST_OF_A_KIND, SHOWN_OF_MANY = 20, 3
LINES_IN_A_LIST = 15


def terminal(result: CheckResult, in_full: Callable[[Finding], bool] = lambda _: True) -> Text:
    shown, rest = _shown_and_rest(result.findings)
    parts = list(map(terminal_finding, filter(in_full, shown)))
    if brief := [_heading(finding) for finding in shown if not in_full(finding)]:
        parts.append(Text(printable("\n".join(brief))))
    for title, lines in (_by_file(rest) | _lists(result)).items():
        parts.append(
            Text.assemble((f"{title}\n", "bold"), _indented("\n".join(capped(lines, LINES_IN_A_LIST))))
        )
    if rest:
        parts.append(Text("--json and --sarif list every finding. --save-baseline accepts them for now."))
    if said := problems(result):
        parts.append(Text(printable("\n".join(said)), "yellow"))
    colour = "red" if result.findings else "green" if is_clean(result) else "yellow"
    where = f" {printable(' '.join(scope(result)))}".rstrip()
    return Text("\n\n").join([*parts, Text.assemble((summary(result), f"bold {colour}"), (where, "dim"))])


def markdown(result: CheckResult) -> str:
    head = f"**{summary(result)}** {prose(' '.join(scope(result)), 1000)}".rstrip()
    shown, rest = _shown_and_rest(result.findings)
    parts = [head, *map(prose, problems(result)), *map(_markdown_finding, shown[:FINDINGS_IN_A_COMMENT])]
    others = [_heading(finding) for finding in shown[FINDINGS_IN_A_COMMENT:]]
    for title, lines in ({"More findings": others} | _by_file(rest) | _lists(result)).items():
        if lines:
            parts.append(
                folded(title, "\n".join(f"- {code(line)}" for line in capped(lines, LINES_IN_A_LIST)))
            )
    if result.program_status and result.output.strip():
        parts.append(folded("The end of the program's output", block(result.output)))
    return "\n\n".join(parts)


def document(result: CheckResult) -> dict[str, Any]:
    return {
        "launches": result.launches + result.skipped,
        "skipped": result.skipped,
        "unchecked": [entry.model_dump(mode="json") for entry in result.unchecked],
        "findings": [_json_finding(finding) for finding in result.findings],
        "known": [_json_finding(finding) for finding in result.known],
        "silenced": [_json_finding(finding) for finding in result.silenced],
        "not_looked_for": not_looked_for(result),
        "emulated": result.emulated,
        "interrupted": result.interrupted,
        "program_status": result.program_status,
        "problem": result.problem,
        "environment": result.environment,
        "summary": " ".join([summary(result), *problems(result), *scope(result)]),
    }


def _shown_and_rest(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Splits the findings into those shown and those only counted. A frequent kind shows only a few."""
    totals = Counter(finding.kind for finding in findings)
    seen: Counter[str] = Counter()
    shown, rest = list[Finding](), list[Finding]()
    for finding in findings:
        seen[finding.kind] += 1
        hidden = totals[finding.kind] > MOST_OF_A_KIND and seen[finding.kind] > SHOWN_OF_MANY
        (rest if hidden else shown).append(finding)
    return shown, rest


def _by_file(findings: Sequence[Finding]) -> dict[str, list[str]]:
    lists = {}
    for kind in KINDS:
        files = Counter(
            "Inductor's kernels" if each.generated else each.file for each in findings if each.kind == kind
        )
        if files:
            lines = [f"{file}: {count(number, 'finding')}" for file, number in files.most_common()]
            lists[f"{files.total():,} more of the kind {kind}"] = lines
    return lists


def _notes(finding: Finding) -> dict[str, str]:
    notes = {
        each.role[:1].upper() + each.role[1:]: f"{each.file}:{each.line}: {' '.join(each.source.split())}"
        for each in finding.related
    }
    return (
        notes
        | labelled_facts(finding)
        | ({"Fingerprint": finding.fingerprint} if finding.fingerprint else {})
    )


def _json_finding(finding: Finding) -> dict[str, Any]:
    return finding.model_dump(mode="json") | {"detail": detail(finding), "advice": advice(finding)}


def _heading(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}: {finding.kind} in {finding.kernel}"


def _lists(result: CheckResult) -> dict[str, list[str]]:
    lists = {
        "Silenced": [f"{_heading(finding)}: {finding.silence}" for finding in result.silenced],
        "Unchecked": [unchecked_line(entry) for entry in result.unchecked],
    }
    return {title: lines for title, lines in lists.items() if lines}


def terminal_finding(finding: Finding) -> Text:
    notes = [f"{label}: {text}" for label, text in _notes(finding).items()]
    return Text.assemble(
        (printable(_heading(finding)) + "\n", "bold red"),
        (_indented(_indented(finding.source)) + "\n", "cyan"),
        _indented("\n".join([detail(finding), *notes, f"To fix it: {advice(finding)}"])),
    )


def _markdown_finding(finding: Finding) -> str:
    place = code(f"{finding.file}:{finding.line}")
    notes = [f"- {label}: {code(text, 500)}" for label, text in _notes(finding).items()]
    return "\n\n".join(
        [
            f"#### {finding.kind} in {code(finding.kernel)}, {place}",
            block(finding.source, "python", 600),
            prose(detail(finding), 500),
            "\n".join([*notes, f"- To fix it: {advice(finding)}"]),
        ]
    )


def _indented(text: str) -> str:
    return textwrap.indent(printable(text), "  ")
