"""Finds the source files that a hint, or a compiler's own message, points at."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from oddlane.jobs.history.git import GitError
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project

MOST_MENTIONS = 8
"""Words that more files than this contain point at none of them."""
SHORTEST_PART = 5

NATIVE_FILE = re.compile(r"(?<![\w./+-])([\w./+-]+\.(?:cpp|cc|c|cu|h|hpp|td))(?=[:(\"])")
PYTHON_FRAME = re.compile(r'File "([^"\n]+\.py)"')
FAILED_PASS = re.compile(r"while executing \[?`(\w+)`")
PASS_MAKER = re.compile(r"create(\w+?)(?:Pass)?\b")
WORDING = re.compile(r"(?i)error: (?:'[\w.]+' op )?([a-z][a-z ,-]{15,80})")


@dataclass(frozen=True)
class Clue:
    files: frozenset[str]
    source: str
    """Completes "It changes FILE, ..."."""


@dataclass(frozen=True)
class Sources:
    """A project's source files at one commit."""

    repository: Repository
    project: Project
    commit: str
    files: Collection[str]

    def hinted(self, hints: Sequence[str]) -> list[Clue]:
        return _found(
            Clue(self._bound_as(hint) or self._named(hint), f"for the hint {hint}") for hint in hints
        )

    def in_message(self, message: str) -> list[Clue]:
        """Finds the files that an error points at. A Python frame counts only if no native file does."""
        said = "which the failure points at"
        native = [
            *map(self._at, NATIVE_FILE.findall(message)[:3]),
            *map(self._named, FAILED_PASS.findall(message)[:1]),
            *(self._containing(words.strip()) for words in WORDING.findall(message)[:2]),
            *(self.pins(pin.project) for pin in self.project.pins if _blames(message, pin.project)),
        ]
        files = native if any(native) else map(self._at, PYTHON_FRAME.findall(message)[-1:])
        return _found(Clue(each, said) for each in files)

    def used_by(self, clue: Clue) -> list[Clue]:
        """Each header that a pass includes, with its source. The pass may only expose a fault of theirs."""
        headers = {
            f"/{'/'.join(header.split('/')[-2:])}": PurePosixPath(path).name
            for path in sorted(clue.files)[:MOST_MENTIONS]
            for header in re.findall(
                r'(?m)^#include "(.+?)\.h"', self.repository.read(self.commit, path) or ""
            )
        }
        stems = {path: path.rpartition(".")[0] for path in self.files if path not in clue.files}
        return _found(
            Clue(
                frozenset(path for path, stem in stems.items() if stem.endswith(header)), f"which {user} uses"
            )
            for header, user in headers.items()
        )

    def operations(self) -> set[str]:
        """The names of the functions that a kernel can call."""
        found = self._grep("-h", "-e", "^def ", paths=[f"{self.project.python_tree}/language"])
        return set(re.findall(r"(?m)^def ([a-z]\w*)", found))

    def pins(self, name: str | None = None) -> frozenset[str]:
        pins = (pin for pin in self.project.pins if name in (None, pin.project))
        return frozenset(file.path for pin in pins for file in pin.files)

    @cached_property
    def _parts(self) -> dict[str, set[str]]:
        """The files under each name of a file or a folder."""
        parts: dict[str, set[str]] = {}
        for path in self.files:
            for part in PurePosixPath(path).with_suffix("").parts:
                parts.setdefault(_squashed(part), set()).add(path)
        return parts

    def _bound_as(self, name: str) -> frozenset[str]:
        """Finds a pass by its name in Python: `add_triton_licm` makes LoopInvariantCodeMotion."""
        if not re.fullmatch(r"\w{1,100}", name):
            return frozenset()
        lines = self._grep("-h", "-A3", "--fixed-strings", "-e", f'"add_{name}"', paths=["*.cc"])
        makers = (PASS_MAKER.search(each) for each in lines.split(f'"add_{name}"')[1:])
        return frozenset().union(*(self._named(maker[1]) for maker in makers if maker))

    def _named(self, name: str) -> frozenset[str]:
        """Finds files by a pass's name: `TritonGPUFuseNestedLoops` names FuseNestedLoops.cpp."""
        if found := self.pins(name.lower()) or self._at(name):
            return found
        whole = _squashed(name)
        wanted = re.sub(r"^triton(gpu)?", "", whole)
        endings = [each for each in self._parts if whole.endswith(each) and 2 * len(each) >= len(whole) > 0]
        parts = [each for each in self._parts if len(wanted) >= SHORTEST_PART and wanted in each]
        parts += sorted(endings, key=len)[-1:]
        return frozenset().union(*(self._parts[each] for each in parts)) or self._containing(name)

    def _at(self, path: str) -> frozenset[str]:
        """The files whose paths end most like this one, which comes from another machine."""
        parts = path.split("/")
        for start in range(max(1, len(parts) - 1)):
            ending = f"/{'/'.join(parts[start:])}"
            if found := frozenset(each for each in self.files if f"/{each}".endswith(ending)):
                return found
        return frozenset()

    def _containing(self, text: str) -> frozenset[str]:
        if len(text) < SHORTEST_PART or not text.isprintable():
            return frozenset()
        listed = self._grep("-lz", "--fixed-strings", "-e", text)
        found = frozenset(
            path for each in listed.split("\0") if (path := each.partition(":")[2]) in self.files
        )
        return found if len(found) <= MOST_MENTIONS else frozenset()

    def _grep(self, *options: str, paths: Sequence[str] = ()) -> str:
        try:
            return self.repository.text("grep", "-I", *options, self.commit, "--", *paths)
        except GitError:  # Nothing matches.
            return ""


def _blames(message: str, tool: str) -> bool:
    """Such as `ptxas fatal`, `LLVM ERROR`, or an assertion in one of the tool's own files."""
    name = re.escape(tool)
    return bool(
        re.search(rf"(?i)\b{name}\W{{1,3}}(?:error|fatal|failed)|\b{name}[/-]\S*\.(?:h|cpp):", message)
    )


def _found(clues: Iterator[Clue]) -> list[Clue]:
    return [clue for clue in dict.fromkeys(clues) if clue.files]


def _squashed(name: str) -> str:
    """Leaves out the vendor too, whose AccelerateAMDMatmul.cpp holds `accelerate_matmul`."""
    return re.sub(r"[\W_]|amd|nvidia", "", name.lower())
