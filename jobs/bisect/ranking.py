"""Guesses which commits of a range are the likeliest cause. A guess orders the probes, and decides nothing.

Each kind of clue has a share of the weight, which it spreads over the commits that it points at. So a clue
that points at few commits counts for much, and one that points at half of them for little.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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
HINTS, MESSAGE, USED_BY_THOSE, WORDS, NATIVE, SOURCE, PINS = 12, 12, 3, 5, 4, 2, 0.5
"""How the rest is shared between the kinds of clue that there are."""
COMMON_WORD = 0.2
"""A word that more than this fraction of the commits mention is no clue."""
IN_EVERY_KERNEL = frozenset({"triton", "language", "jit", "constexpr", "program", "load", "store", "tensor"})
OPTIONAL_PARTS = frozenset({"amd", "nvidia", "proton", "gluon"})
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
"""The commits that one clue points at, each with its part in the clue's share and the reason."""


def rank(repository: Repository, project: Project, commits: Sequence[str], clues: Clues) -> dict[str, Rank]:
    """Weighs `commits`, which are oldest first. The weights add up to 1."""
    kinds = [
        (share, found)
        for share, pointed in _kinds(repository, project, commits, clues)
        if (found := [*filter(None, pointed)])
    ]
    whole = sum(share for share, _ in kinds) / (1 - EVEN_SHARE)
    parts: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for share, found in kinds:
        for pointed in found:
            total = sum(part for part, _ in pointed.values()) * len(found) * whole
            for commit, (part, reason) in pointed.items():
                parts[commit].append((share * part / total, reason))
    even = (EVEN_SHARE if kinds else 1) / len(commits)
    return {
        commit: Rank(weight=even + sum(part for part, _ in parts[commit]), reasons=_reasons(parts[commit]))
        for commit in commits
    }


def _kinds(
    repository: Repository, project: Project, commits: Sequence[str], clues: Clues
) -> Iterator[tuple[float, list[Pointed]]]:
    unused = OPTIONAL_PARTS - PARTS_OF_TARGET.get(clues.target or "", {"amd", "nvidia"})
    unused -= _words(" ".join((*clues.words, *clues.hints)))
    paths = (*project.native, *filter(None, [project.python_tree])) if project.native else ()
    nothing = empty_tree(repository)
    changes = _changes(repository, commits, paths)
    touched = {path for each in changes.values() for path in each.lines}
    files = {
        path
        for path in (*repository.changed_paths(nothing, commits[-1], paths), *touched)
        if not NEVER_BUILT.fullmatch(path) and unused.isdisjoint(_words(path))
    }
    sources = Sources(repository, project, commits[-1], files)
    files |= sources.pins()

    def changing(wanted: frozenset[str] | set[str], reason: Callable[[str], str]) -> Pointed:
        pointed = {}
        for commit, change in changes.items():
            if lines := {path: count for path, count in change.lines.items() if path in wanted}:
                largest = PurePosixPath(max(lines, key=lines.__getitem__)).name
                pointed[commit] = _size(sum(lines.values())), reason(largest)
        return pointed

    def following(clue: Clue) -> Pointed:
        return changing(clue.files, lambda name: f"changes {name}, {clue.source}")

    hinted, said = sources.hinted(clues.hints), sources.in_message(clues.message)
    yield HINTS, [*map(following, hinted)]
    yield MESSAGE, [*map(following, said)]
    yield USED_BY_THOSE, [following(sources.used_by(clue)) for clue in (*hinted, *said)]
    yield WORDS, [*_mentioning(changes, files, clues.words)]
    yield PINS, [changing(sources.pins(), lambda name: f"changes the pin in {name}")]
    if project.native:
        ends = (repository.changed_paths(nothing, commits[end], project.native) for end in (0, -1))
        yield NATIVE, [changing(files & set().union(*ends), lambda _: "changes native code")]
        yield SOURCE, [changing(files, lambda _: "")]


def _mentioning(changes: Mapping[str, _Commit], files: set[str], words: Sequence[str]) -> Iterator[Pointed]:
    """Finds the commits that mention each word of the test which names a source file, such as `scan`."""
    names = {path: _words(PurePosixPath(path).stem) for path in files}
    mentions = {
        commit: _words(change.subject).union(*(names[path] for path in paths))
        for commit, change in changes.items()
        if (paths := files.intersection(change.lines))
    }
    telling = _words(" ".join(words)) - IN_EVERY_KERNEL
    for word in sorted(telling & set().union(*names.values())):
        found = [commit for commit, its in mentions.items() if word in its]
        if len(found) <= COMMON_WORD * len(mentions):
            yield dict.fromkeys(found, (1.0, f"is about `{word}`, which the test uses"))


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
    return math.log(2 + lines)


def _reasons(parts: Sequence[tuple[float, str]]) -> tuple[str, ...]:
    reasons = dict.fromkeys(reason for _, reason in sorted(parts, reverse=True) if reason)
    return (*reasons,)[:REASONS_KEPT]


def _words(text: str) -> set[str]:
    """Splits prose, and names in camel case or snake case, into words."""
    return {each.lower() for each in re.findall(r"[A-Z]{3,}(?![a-z])|[A-Z][a-z]{2,}|[a-z]{3,}", text)}
