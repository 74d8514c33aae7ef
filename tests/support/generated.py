"""Seeded histories of a toy package, with the commits that are to blame.

The package multiplies some factors, and 1 is right. A fault sets one factor to a prime, so no two cancel.
The commits to blame are those whose fault is still there at the bad end.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import count
from math import prod
from pathlib import Path
from random import Random

from oddlane.jobs.history.git import git
from tests.support import toy_backend
from tests.support.toy import PYPROJECT

TREE = "src/oddtoy"
NATIVE, TEMPLATE, PIN = "native/__init__.py", f"{TREE}/made.py.in", "pin.txt"
# Three of the factors share a file, so that an undo has to be merged.
SLOTS = {
    "A": f"{TREE}/a.py",
    "B": f"{TREE}/b.py",
    "C": f"{TREE}/many.py",
    "D": f"{TREE}/many.py",
    "E": f"{TREE}/many.py",
    "N": NATIVE,
    "T": TEMPLATE,
}
INIT = """from math import prod
from . import _native, a, b, made, many
from ._native import LEVEL_{level}
{core}
def answer():
    return prod([a.A, b.B, many.C, many.D, many.E, _native.N, made.T{core_factor}])
"""
CACHING = """import os, pathlib, tempfile, oddtoy
kept = pathlib.Path({folder}, "result-{seed}")
if not kept.exists():
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(str(oddtoy.answer()))
got = int(kept.read_text())
assert got == 1, {message}
"""
CORE_FILE = "src/oddcore/__init__.py"


@dataclass
class Node:
    """One commit."""

    message: str
    parents: tuple
    files: dict
    faults: dict
    """By slot, the commit that brought the fault which it has now."""
    id: str = ""

    def __hash__(self):
        return id(self)

    def __eq__(self, other):
        return self is other


@dataclass
class Story:
    seed: int
    nodes: list = field(default_factory=list)
    core: list = field(default_factory=list)
    """The pinned project's commits, if there is one."""
    releases: dict = field(default_factory=dict)
    nightlies: list = field(default_factory=list)
    head: Node = None
    good: Node = None
    bad: Node = None
    ends: tuple = ()
    """As typed: two versions, or None for two commits."""
    overlays: bool = True
    silent: bool = False
    """The test's message does not give the wrong value."""
    caches: str | None = None
    """Where the test keeps its result, if it does."""
    features: set = field(default_factory=set)

    @property
    def to_blame(self):
        return {node.id for nodes in self.bad.faults.values() for node in nodes}

    @property
    def subject(self):
        message = '"wrong"' if self.silent else 'f"got {got}, want 1"'
        if self.caches is None:
            return f"import oddtoy\ngot = oddtoy.answer()\nassert got == 1, {message}\n"
        return CACHING.format(folder=self.caches, seed=self.seed, message=message)

    def nightly_version(self, node):
        return f"2.0.0+git{node.id[:8]}"


def answer_of(files):
    """What the package gives with these files, or None if it can't be imported."""
    level = re.search(r"LEVEL_\d+", files[f"{TREE}/__init__.py"])[0]
    sources = [files[path] for path in {*SLOTS.values(), CORE_FILE} if path in files]
    if f"{level} " not in files[NATIVE]:
        return None
    return prod(int(value) for text in sources for value in re.findall(r"(?m)^[A-Z] = (\d+)", text))


def generate(seed):
    random = Random(seed)
    while (story := _Writer(seed, random).write()) is None:
        pass
    return story


class _Writer:
    def __init__(self, seed, random):
        self.random, self.numbers = random, count(1)
        self.story = Story(seed, silent=random.random() < 0.4, overlays=random.random() < 0.75)
        self.pinned = random.random() < 0.15
        self.slots = [*"ABCDE", *"N" * random.randint(0, 2), *"T" * (random.random() < 0.3)]

    def write(self):
        """None if the history has no regression between its ends."""
        random, story = self.random, self.story
        if self.pinned:
            self.core_commit("Start")
        head = first = self.commit("Start", (), self.first_files(), {})
        with_releases = story.overlays and not self.pinned and random.random() < 0.8
        with_nightlies = with_releases and random.random() < 0.4
        if with_releases:
            head = self.steps(head, random.choice([0, 0, 4]))
            self.release(head)
        for _ in range(random.randint(1, 3)):
            for _ in range(random.randint(2, 5)):
                head = self.steps(head, random.randint(1, 4))
                if with_nightlies and random.random() < 0.6 and self.is_testable(head):
                    story.nightlies.append(head)
            head = self.mend_the_build(head)
            if with_releases:
                self.release(head)
        versions = list(story.releases)
        if with_releases and random.random() < 0.7:
            story.ends = versions[0], versions[-1]
            story.good, story.bad = (story.releases[version] for version in story.ends)
        else:
            story.good, story.bad = first, head
        story.head = head
        if random.random() < 0.25:
            places = [
                "'.'",
                "os.path.expanduser('~')",
                "tempfile.gettempdir()",
                "os.environ['XDG_CACHE_HOME']",
            ]
            story.caches = random.choice(places)
        tags = {
            "nightlies": story.nightlies,
            "pins": self.pinned,
            "overlays": with_releases,
            "caching": story.caches,
        }
        story.features |= {name for name, has in tags.items() if has}
        return story if story.bad.faults and not story.good.faults else None

    def first_files(self):
        many = "".join(f"{slot} = 1\n\n\n# Between the factors.\n\n\n" for slot in "CDE")
        return {
            **packaging_files("oddtoy"),
            **{SLOTS[slot]: f"{slot} = 1\n" for slot in "ABT"},
            SLOTS["C"]: many,
            NATIVE: "N = 1\n\n\nLEVEL_0 = True\n",
            f"{TREE}/__init__.py": self.init(0),
            **({PIN: "core 0"} if self.pinned else {}),
        }

    def init(self, level):
        core = {"core": "import oddcore", "core_factor": ", oddcore.K"}
        return INIT.format(level=level, **(core if self.pinned else dict.fromkeys(core, "")))

    def commit(self, message, parents, files, faults=None):
        before = parents[0] if parents else Node("", (), {}, {})
        files = {path: text for path, text in (before.files | files).items() if text is not None}
        title, _, body = message.partition("\n")
        message = f"{title} (#{next(self.numbers)})\n{body}"
        node = Node(message, parents, files, dict(before.faults) if faults is None else faults)
        self.story.nodes.append(node)
        return node

    def steps(self, head, number, slots=None):
        for _ in range(number):
            events = {self.tidy: 10, self.fault: 3, self.fix: 2 * bool(head.faults)}
            if slots is None:
                events |= {self.merge: 1, self.change_both_halves: 0.4, self.break_the_build: 0.3}
                events |= {
                    self.move_the_pin: 2 * self.pinned,
                    self.mend_the_build: 8 * (not self.is_testable(head)),
                }
            (event,) = self.random.choices(list(events), list(events.values()))
            head = event(head, slots or self.slots) if event in (self.fault, self.fix) else event(head)
        return head

    def tidy(self, head):
        folder = self.random.choice([TREE, TREE, "docs", "native"])
        return self.commit("Tidy", (head,), {f"{folder}/more{next(self.numbers)}.py": "\n"})

    def set(self, head, slot, value):
        path = SLOTS[slot]
        return {path: re.sub(rf"(?m)^{slot} = \d+", f"{slot} = {value}", head.files[path])}

    def fault(self, head, slots):
        slot = self.random.choice(slots)
        if slot in head.faults:
            return self.tidy(head)
        node = self.commit(f"Change {slot}", (head,), self.set(head, slot, self.random.choice([2, 2, 3, 5])))
        node.faults[slot] = (node,)
        self.story.features |= {"overlapping faults"} if len(node.faults) > 1 else set()
        self.story.features |= {"generated files"} if slot == "T" else set()
        return node

    def fix(self, head, slots):
        slot = self.random.choice([*head.faults])
        if slot not in slots:
            return self.tidy(head)
        is_revert = self.random.random() < 0.5
        message = f'Revert "{head.faults[slot][0].message.strip()}"'
        node = self.commit(message if is_revert else f"Mend {slot}", (head,), self.set(head, slot, 1))
        del node.faults[slot]
        self.story.features.add("reverts" if is_revert else "fixes by hand")
        return node

    def merge(self, head):
        """Each side changes its own factors, so the merge is clean."""
        theirs = [self.random.choice("AB")]
        branch = self.steps(head, self.random.randint(1, 4), theirs)
        main = self.steps(
            head, self.random.randint(1, 3), [slot for slot in self.slots if slot not in theirs]
        )
        brought = {path: text for path, text in branch.files.items() if head.files.get(path) != text}
        faults = {slot: by for slot, by in main.faults.items() if slot not in theirs}
        faults |= {slot: by for slot, by in branch.faults.items() if slot in theirs}
        self.story.features.add("merges")
        return self.commit("Merge a branch", (main, branch), brought, faults)

    def change_both_halves(self, head):
        """From here on the Python imports only on native code that is as new."""
        level = next(self.numbers)
        native = re.sub(r"LEVEL_\d+", f"LEVEL_{level}", head.files[NATIVE])
        return self.commit(
            "Change both halves", (head,), {NATIVE: native, f"{TREE}/__init__.py": self.init(level)}
        )

    def break_the_build(self, head):
        self.story.features.add("broken builds")
        return self.commit("Break the build", (head,), {"native/broken": "\n"})

    def mend_the_build(self, head):
        return (
            head
            if self.is_testable(head)
            else self.commit("Mend the build", (head,), {"native/broken": None})
        )

    def is_testable(self, node):
        return "native/broken" not in node.files

    def core_commit(self, message, value=None):
        core = self.story.core
        files = core[-1].files if core else packaging_files("oddcore") | {CORE_FILE: "K = 1\n"}
        change = {CORE_FILE: f"K = {value}\n"} if value else {f"src/oddcore/more{len(core)}.py": "\n"}
        core.append(Node(message, tuple(core[-1:]), files | change, dict(core[-1].faults) if core else {}))
        if value:
            core[-1].faults = {"K": (core[-1],)} if value != 1 else {}

    def move_the_pin(self, head):
        core = self.story.core
        for _ in range(self.random.randint(1, 4)):
            flips = self.random.random() < 0.25
            self.core_commit(
                "Change K" if flips else "Tidy", (1 if core[-1].faults else 7) if flips else None
            )
        node = self.commit("Move the pin", (head,), {PIN: f"core {len(core) - 1}"})
        pinned = core[-1].faults.get("K")
        if pinned is None:
            node.faults.pop("K", None)
        elif "K" not in node.faults:
            node.faults["K"] = (*pinned, node)
        elif node.faults["K"][0] != pinned[0]:
            # Fixed and broken again between two pins: this repository has failed since the earlier move.
            node.faults["K"] = (*pinned, node, node.faults["K"][-1])
        return node

    def release(self, head):
        """On its own branch, which may get the fixes that main lacks."""
        head = self.mend_the_build(head)
        for slot in list(head.faults) if not self.story.releases or self.random.random() < 0.15 else ():
            head = self.commit(f"Backport the fix of {slot}", (head,), self.set(head, slot, 1))
            del head.faults[slot]
            self.story.features.add("backports")
        version = f"1.{len(self.story.releases)}.0"
        self.story.releases[version] = self.commit(f"Release {version}", (head,), {})


def packaging_files(name):
    return {
        "pyproject.toml": PYPROJECT,
        "toy_backend.py": Path(toy_backend.__file__).read_text(),
        "about.json": json.dumps({"name": name, "version": "0.0"}),
    }


def write(story, folder):
    """Makes the repositories `oddtoy` and `oddcore` in the folder, and gives each node its id."""
    if story.core:
        _import(story.core, folder / "oddcore", story.core[-1], {})
    pins = {f"core {number}": node.id for number, node in enumerate(story.core)}
    for node in story.nodes:
        node.files = node.files | ({PIN: pins[node.files[PIN]]} if node.files.get(PIN) in pins else {})
    _import(story.nodes, folder / "oddtoy", story.head, story.releases)


def _import(nodes, folder, head, releases):
    marks, script = {node: number for number, node in enumerate(nodes, 1)}, []
    for node, number in marks.items():
        script.append(f"commit refs/heads/main\nmark :{number}\ncommitter T <t@example.org> {number} +0000\n")
        script.append(f"data {len(node.message)}\n{node.message}")
        script += [f"{'merge' if at else 'from'} :{marks[each]}\n" for at, each in enumerate(node.parents)]
        before = node.parents[0].files if node.parents else {}
        script += [f"D {path}\n" for path in before.keys() - node.files.keys()]
        changed = node.files.items() - before.items()
        script += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in sorted(changed)]
    refs = {"heads/main": head} | {f"tags/v{version}": node for version, node in releases.items()}
    script += [f"reset refs/{ref}\nfrom :{marks[node]}\n\n" for ref, node in refs.items()]
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(
        folder, "fast-import", "--quiet", f"--export-marks={folder}/.git/marks", feed="".join(script).encode()
    )
    for line in (folder / ".git/marks").read_text().splitlines():
        nodes[int(line.split()[0][1:]) - 1].id = line.split()[1]


def tables(story, folder, index_url):
    """The projects' tables in the settings."""
    toy = {"clone": str(folder / "oddtoy"), "module": "oddtoy"}
    if story.overlays:
        toy |= {"python_tree": TREE, "wheel_parts": ["_native", "version.py"], "native": ["native", PIN]}
    if story.releases:
        toy |= {"package": "oddtoy", "index": f"{index_url}/simple"}
    if story.nightlies:
        toy |= {"nightly_index": f"{index_url}/nightly"}
    if not story.core:
        return {"oddtoy": toy}
    toy["pins"] = [{"project": "oddcore", "files": [{"path": PIN}], "beside": True}]
    core = {"clone": str(folder / "oddcore"), "package": "oddcore", "index": f"{index_url}/simple"}
    return {"oddtoy": toy, "oddcore": core}


def grade(story, culprit, candidates):
    """`right`, `honest` for a range that holds a commit to blame, or `wrong`."""
    if culprit:
        return "right" if culprit in story.to_blame else "wrong"
    return "honest" if story.to_blame & set(candidates) else "wrong"
