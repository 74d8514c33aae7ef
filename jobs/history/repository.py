"""Read-only queries of a git history."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from oddlane.jobs.history.git import GitError, git


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    subject: str
    message: str


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path

    def raw(self, *arguments: str, feed: bytes = b"") -> bytes:
        return git(self.path, *arguments, feed=feed)

    def text(self, *arguments: str) -> str:
        return self.raw(*arguments).decode(errors="replace").strip()

    def refresh(self) -> None:
        """Brings the branches and tags up to date. The user's own repository always is."""

    def fetch(self, name: str) -> str | None:
        """The commit that a full id or a ref such as `refs/pull/7/head` names at the source, now."""
        return self.resolve(name)

    def resolve(self, revision: str) -> str | None:
        """The commit's full id, if this repository knows the revision."""
        try:
            return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def branch(self, name: str) -> str | None:
        """A branch's head. In a clone it may exist only under a remote, and there it is fresher."""
        remotes = self.text(
            "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", *_spellings(name)
        )
        return remotes.split()[0] if remotes else None

    def is_published(self, commit: str) -> bool:
        """Whether a branch or a tag contains the commit, and not only a pull request or a fork."""
        return bool(self.text("for-each-ref", "--count=1", f"--contains={commit}", "refs/heads", "refs/tags"))

    def commit(self, commit: str) -> Commit:
        fields = self.text("log", "-1", "--format=%H%x00%P%x00%s%x00%B", commit, "--").split("\0", 3)
        return Commit(fields[0], tuple(fields[1].split()), fields[2], fields[3])

    def committed(self, commit: str) -> datetime:
        return datetime.fromtimestamp(int(self.text("log", "-1", "--format=%ct", commit, "--")), UTC)

    def subjects(self, names: Sequence[str]) -> dict[str, tuple[str, str]]:
        """The full id and the subject of each abbreviated id that names one commit here."""
        asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
        rows = self.raw("cat-file", "--batch-check=%(objectname)", feed=asked).decode().splitlines()
        ids = {name: row for name, row in zip(names, rows, strict=True) if " " not in row}
        if not ids:
            return {}
        log = self.raw("log", "--no-walk", "--stdin", "--format=%H %s", feed="\n".join(ids.values()).encode())
        subjects = dict(row.partition(" ")[::2] for row in log.decode(errors="replace").split("\n"))
        return {name: (commit, subjects[commit]) for name, commit in ids.items()}

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return self.text("merge-base", one, other)
        except GitError:
            return None

    def mentions(self, commit: str, text: str, pathspec: str) -> bool:
        """Whether any of the commit's matching files contains the text."""
        try:
            self.raw("grep", "--quiet", "--fixed-strings", "-e", text, commit, "--", pathspec)
        except GitError:
            return False
        return True

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.merge_base(older, newer) == older

    def between(self, before: str, after: str) -> list[str]:
        """Every commit that `after` has and `before` lacks, merged branches too, oldest first."""
        return self.text("rev-list", "--topo-order", "--reverse", f"{before}..{after}", "--").split()

    def line(self, ancestor: str, descendant: str) -> list[str]:
        """One chain of parents that joins the two, ends included, oldest first. First parents go first."""
        rows = self.text("rev-list", "--ancestry-path", "--parents", f"{ancestor}..{descendant}", "--")
        parents = dict(row.split(" ", 1) for row in rows.splitlines()) | {ancestor: ""}
        chain = [descendant]
        while chain[-1] != ancestor:
            chain.append(next(filter(parents.__contains__, parents[chain[-1]].split())))
        return chain[::-1]

    def first_parents(self, commit: str, most: int) -> list[str]:
        """The commit, its first parent, and so on."""
        return self.text("rev-list", "--first-parent", f"--max-count={most}", commit, "--").split()

    def descendants(self, ancestor: str, descendant: str) -> list[str]:
        """Every commit on a path between the two, without `ancestor`, newest first."""
        return self.text(
            "rev-list", "--ancestry-path", "--topo-order", f"{ancestor}..{descendant}", "--"
        ).split()

    def changed_paths(self, before: str, after: str, pathspecs: Sequence[str] = ()) -> list[str]:
        names = self.raw(
            "diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after, "--", *pathspecs
        )
        return names.decode(errors="replace").split("\0")[:-1]

    def newest_touching(self, before: str, after: str, pathspecs: Sequence[str]) -> str | None:
        return self.text("rev-list", "--first-parent", "-1", f"{before}..{after}", "--", *pathspecs) or None

    def object_ids(self, commits: Sequence[str], path: str) -> list[str | None]:
        """What each commit holds at a path. Equal ids mean equal content."""
        asked = "".join(f"{commit}:{path}\n" for commit in commits).encode()
        rows = (
            self.raw("cat-file", "--batch-check=%(objectname)", "--buffer", feed=asked).decode().splitlines()
        )
        return [None if row.endswith(" missing") else row for row in rows]

    def read(self, commit: str, path: str) -> str | None:
        try:
            return self.raw("cat-file", "blob", f"{commit}:{path}").decode("utf-8-sig", errors="replace")
        except GitError:
            return None

    def reverts(self, before: str, after: str) -> dict[str, str]:
        """Maps each commit that is reverted in a range to the commit that says it reverts it."""
        wording = ("--grep=This reverts commit", "--grep=^Reverts ", '--grep=^Revert "')
        log = self.text("log", "-z", *wording, "--format=%H %B", f"{before}..{after}", "--")
        return {
            reverted: revert
            for revert, _, message in (entry.partition(" ") for entry in log.split("\0"))
            for reverted in re.findall(r"This reverts commit ([0-9a-f]{40,64})", message)
            or self._squashed_from(re.findall(r"(?m)^Reverts \S*#([0-9]+)", message), revert)
            or self._quoted_by(message, revert)
        }

    def titled(self, subject: str, revisions: str) -> list[str]:
        """Finds the commits with this title, newest first, ignoring a trailing pull request number."""
        title = _title(subject)
        found = self._mentioning([title], revisions) if title else {}
        return [commit for commit, its in found.items() if _title(its) == title]

    def cut_off(self) -> set[str]:
        """The commits whose parents a shallow clone lacks."""
        listed = Path(self.text("rev-parse", "--path-format=absolute", "--git-path", "shallow"))
        return set(listed.read_text().split()) if listed.exists() else set()

    def _quoted_by(self, message: str, revert: str) -> list[str]:
        """Finds what a revert undoes by the title that it quotes, which is often all that a squash keeps."""
        quoted = re.match(r'Revert "(.+)"', message)
        if quoted is None:
            return []
        numbers = re.findall(r"\(#([0-9]+)\)$", quoted[1])
        return self._squashed_from(numbers, revert) or self.titled(quoted[1], revert)[:1]

    def _squashed_from(self, pull_requests: Sequence[str], before: str) -> list[str]:
        """Finds these pull requests' squashed commits. GitHub's revert button names only the number."""
        endings = tuple(f"(#{number})" for number in pull_requests)
        found = self._mentioning(endings, before) if endings else {}
        return [commit for commit, subject in found.items() if subject.endswith(endings)]

    def _mentioning(self, texts: Sequence[str], revisions: str) -> dict[str, str]:
        """The subjects of the commits whose message holds any of the texts, newest first."""
        wording = [f"--grep={text}" for text in texts]
        rows = self.text("log", "--fixed-strings", *wording, "--format=%H %s", revisions, "--")
        return dict(row.partition(" ")[::2] for row in rows.split("\n") if row)


def _title(subject: str) -> str:
    return re.sub(r"( \(#[0-9]+\))+$", "", subject.strip())


def _spellings(branch: str) -> tuple[str, str]:
    # Brackets make each a glob, which matches whole names; a plain pattern would match `main/old` too.
    exact = f"{branch[:-1]}[{branch[-1]}]"
    return f"refs/heads/{exact}", f"refs/remotes/*/{exact}"
