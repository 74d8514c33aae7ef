"""Guesses which commits of a range are the likeliest cause. A guess orders the probes, and decides nothing.

A commit starts with a weight by its size. A clue that is trusted by some share moves that share of the weight
to the commits that it points at, so it counts for much if they are few. Clues of different kinds multiply.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from oddlane.jobs.bisect.clues import Clue, Sources
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.data import Data
from oddlane.jobs.environments.builds.checkout import empty_tree
from oddlane.jobs.environments.native import NEVER_BUILT
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Run
from oddlane.jobs.projects import Project

EVEN_SHARE = 1 / 8
"""Spread over all commits alike, so that the worst guess costs three halvings."""
TRUST_IN_FILES, TRUST_IN_OPERATIONS, TRUST_IN_NATIVE, TRUST_IN_PINS = 0.8, 0.5, 0.6, 0.05
INCLUDED_SHARE = 0.3
"""Of the trust in some files, this much goes to what they include."""
OFF_TOPIC = 0.25
"""The weight that a commit keeps if its title names a part that does not run."""
IN_ANY_SCRIPT = frozenset(
    {
        "triton",
        "torch",
        "language",
        "jit",
        "constexpr",
        "program",
        "arange",
        "cdiv",
        "load",
        "store",
        "tensor",
    }
    | {"assert", "testing", "zeros", "full", "float", "int", "make", "range", "cuda", "device"}
)
COMPILED_AS = {
    "dot": {"matmul", "mma", "wgmma", "mfma", "wmma"},
    "descriptor": {"tma", "tdm"},
    **{name: {"reduce", "reduction"} for name in ("sum", "max", "min", "argmax", "argmin", "sort", "flip")},
    **{name: {"scan"} for name in ("cumsum", "cumprod")},
}
"""The compiler's words for an operation, where they differ from the language's."""
OPTIONAL_PARTS = frozenset(
    {"amd", "nvidia", "proton", "gluon", "instrument", "consan", "fpsan", "gsan", "unittest"}
)
"""A file with such a word in its path runs only if the target or the test calls for it."""
PARTS_OF_TARGET = {"cuda": {"nvidia"}, "ptx": {"nvidia"}, "amdgcn": {"amd"}, "interpreter": set()}
REASONS_KEPT = 3


@dataclass(frozen=True)
class Clues:
    hints: tuple[str, ...] = ()
    message: str = ""
    words: tuple[str, ...] = ()
    target: str | None = None

    @classmethod
    def of(cls, request: Request, failure: Run) -> "Clues":
        return cls(request.hints, f"{failure.detail}\n{failure.output}", request.words, request.target)


class Rank(Data):
    weight: float
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class _Commit:
    subject: str
    lines: dict[str, int]
    """How many it changes in each source file."""


Pointed = dict[str, tuple[float, str]]
"""The commits that a clue points at, each with its part of the clue and the reason."""


def rank(repository: Repository, project: Project, commits: Sequence[str], clues: Clues) -> dict[str, Rank]:
    """Weighs `commits`, which are oldest first. The weights add up to 1."""
    suspects = _Suspects(repository, project, commits, clues)
    prior = {commit: part for commit, (part, _) in _either([(1, suspects.by_size)]).items()}
    weights = dict(prior)
    factors: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for trust, pointed in suspects.by_clues():
        for commit in prior if pointed else ():
            part, reason = pointed.get(commit, (0, ""))
            factor = 1 - trust + trust * part / prior[commit]
            weights[commit] *= factor
            factors[commit].append((factor, reason))
    even, whole = (EVEN_SHARE if weights else 1) / len(commits), sum(weights.values()) or 1
    return {
        commit: Rank(
            weight=even + (1 - EVEN_SHARE) * weights.get(commit, 0) / whole, reasons=_reasons(factors[commit])
        )
        for commit in commits
    }


class _Suspects:
    """A range's commits, and the source files that can affect the test."""

    def __init__(
        self, repository: Repository, project: Project, commits: Sequence[str], clues: Clues
    ) -> None:
        self.project, self.clues = project, clues
        self.unused = OPTIONAL_PARTS - PARTS_OF_TARGET.get(clues.target or "", {"amd", "nvidia"})
        self.unused -= _words(" ".join((*clues.words, *clues.hints)))
        paths = (*project.native, *filter(None, [project.python_tree])) if project.native else ()
        nothing = empty_tree(repository)
        self.changes = _changes(repository, commits, paths)
        touched = {path for each in self.changes.values() for path in each.lines}
        self.files = {
            path
            for path in (*repository.changed_paths(nothing, commits[-1], paths), *touched)
            if not NEVER_BUILT.fullmatch(path) and self.unused.isdisjoint(_words(path))
        }
        self.sources = Sources(repository, project, commits[-1], self.files)
        self.files |= self.sources.pins()
        ends = (commits[0], commits[-1]) if project.native else ()
        self.native = {
            path for end in ends for path in repository.changed_paths(nothing, end, project.native)
        }

    @cached_property
    def by_size(self) -> Pointed:
        return self._changing(self.files, "")

    def by_clues(self) -> Iterator[tuple[float, Pointed]]:
        """Gives each kind of clue with the trust in it."""
        sources, clues = self.sources, self.clues
        named = [*sources.hinted(clues.hints), *sources.in_message(clues.message)]
        included = [each for clue in named for each in sources.used_by(clue)]
        first, second = (_either([(1, self._following(clue)) for clue in each]) for each in (named, included))
        yield TRUST_IN_FILES, _either([(1 - INCLUDED_SHARE, first), (INCLUDED_SHARE, second)])
        yield TRUST_IN_OPERATIONS, _either([(1, each) for each in self._mentioning()])
        yield TRUST_IN_PINS, _either([(1, self._changing(sources.pins(), "changes the pin in {}"))])
        yield TRUST_IN_NATIVE, _either([(1, self._changing(self.files & self.native, "changes native code"))])

    def _following(self, clue: Clue) -> Pointed:
        pointed = self._changing(clue.files, "changes {}")
        return {commit: (part, f"{reason}, {clue.source}") for commit, (part, reason) in pointed.items()}

    def _changing(self, files: Set[str], reason: str) -> Pointed:
        """`reason` may have a place for the name of the file that changes most."""
        pointed = {}
        for commit, change in self.changes.items():
            if lines := {path: count for path, count in change.lines.items() if path in files}:
                largest = PurePosixPath(max(lines, key=lines.__getitem__)).name
                share = 1 if self.unused.isdisjoint(_words(change.subject)) else OFF_TOPIC
                pointed[commit] = share * _size(sum(lines.values())), reason.format(largest)
        return pointed

    def _mentioning(self) -> Iterator[Pointed]:
        """Finds the commits whose title or files name each operation or source file that the test uses."""
        names = {path: _words(PurePosixPath(path).stem) for path in self.files}
        known = _words(" ".join(self.sources.operations())).union(COMPILED_AS, *names.values())
        titles = {commit: _words(each.subject) for commit, each in self.changes.items()}
        for word in sorted(_words(" ".join(self.clues.words)) & known - IN_ANY_SCRIPT):
            alike, reason = {word, *COMPILED_AS.get(word, ())}, f"is about `{word}`, which the test uses"
            titled = {
                commit: (part, reason) for commit, (part, _) in self.by_size.items() if alike & titles[commit]
            }
            yield self._changing({path for path, its in names.items() if alike & its}, reason) | titled


def _either(clues: Sequence[tuple[float, Pointed]]) -> Pointed:
    """Joins clues of which only one need be right, each with its share. The parts then add up to 1."""
    parts: dict[str, list[tuple[float, str]]] = defaultdict(list)
    whole = sum(share for share, pointed in clues if pointed)
    for share, pointed in clues:
        total = sum(part for part, _ in pointed.values())
        for commit, (part, reason) in pointed.items():
            parts[commit].append((share / whole * part / total, reason))
    return {commit: (sum(part for part, _ in its), max(its)[1]) for commit, its in parts.items()}


def _changes(repository: Repository, commits: Sequence[str], paths: Sequence[str]) -> dict[str, _Commit]:
    options = ("--stdin", "-r", "-z", "--numstat", "--no-renames", "--diff-merges=first-parent")
    feed = "".join(f"{commit}\n" for commit in commits).encode()
    log = repository.raw("diff-tree", *options, "--format=%x00%x00%H %s", "--", *paths, feed=feed)
    changes: dict[str, _Commit] = {}
    for entry in re.split("\0{2,}", log.decode(errors="replace"))[1:]:
        heading, *rows = entry.split("\0")
        counts = (re.match(r"\s*(\d+|-)\t(\d+|-)\t(.+)", row, re.DOTALL) for row in rows)
        lines = {
            each[3]: sum(int(count) for count in each.groups()[:2] if count != "-") for each in counts if each
        }
        changes[heading.partition(" ")[0]] = _Commit(heading.partition(" ")[2], lines)
    return changes


def _size(lines: int) -> float:
    """A larger change is likelier to hold a fault, but far from in proportion."""
    return math.cbrt(2 + lines)


def _reasons(parts: Sequence[tuple[float, str]]) -> tuple[str, ...]:
    reasons = dict.fromkeys(reason for _, reason in sorted(parts, reverse=True) if reason)
    return (*reasons,)[:REASONS_KEPT]


def _words(text: str) -> set[str]:
    """Splits prose, and names in camel case or snake case, into words."""
    return {each.lower() for each in re.findall(r"[A-Z]{3,}(?![a-uw-z])|[A-Z][a-z]{2,}|[a-z]{3,}", text)}
