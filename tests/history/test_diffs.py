import pytest

from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.diffs import apply, changed_files, later_edits
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Diff


def lines(*words):
    return {"file": "".join(f"{word}\n" for word in words)}


def undo(history, commit):
    repository = Repository(history.path)
    apply(repository, changed_files(repository, Diff(start=commit, end=f"{commit}^")), history.path)


def test_an_undo_keeps_later_changes_elsewhere_and_wins_on_its_own_lines(history):
    history.commit("Start", lines(*"abcdefg") | {"gone": "1"})
    suspect = history.commit("Suspect", lines(*"aBcdefg") | {"gone": None, "new": "1"})
    history.commit("Later", lines(*"a2cdefG"))

    undo(history, suspect)

    assert (history.path / "file").read_text() == lines(*"abcdefG")["file"]
    assert sorted(path.name for path in history.path.glob("[!.]*")) == ["file", "gone"]


def test_an_undo_does_not_write_through_a_link(history, tmp_path):
    history.commit("Start", {"folder/file": "old"})
    suspect = history.commit("Suspect", {"folder/file": None})
    (history.path / "folder").rmdir()
    (history.path / "folder").symlink_to(tmp_path)

    with pytest.raises(UnusableRevisionError):
        undo(history, suspect)
    assert not (tmp_path / "file").exists()


@pytest.mark.parametrize(
    ("versions", "edits"),
    [
        (["aBc", "xyaBc", "xyaBC", "xyaBzC", "xya2zC", "a2zC", "a3zC"], [4, 6]),
        (["aBc", "abc", "aBc"], [1, 2]),
        (["ac", "xac", "xabc"], [2]),
        (["aBc", "ac", "acd"], [1]),
    ],
    ids=["moved, then rewritten twice", "reverted and landed again", "a deletion put back", "deleted"],
)
def test_only_commits_that_touch_a_suspects_lines_are_later_edits(history, versions, edits):
    chain = [history.commit("Step", lines(*version)) for version in ["abc", *versions]]

    found = later_edits(Repository(history.path), Diff(start=chain[0], end=chain[1]), chain[-1])

    assert [edit.end for edit in found] == [chain[1 + number] for number in edits]


def test_edits_inside_a_merged_branch_count_and_the_merge_does_not(history):
    start, suspect = history.commit("Start", lines(*"abc")), history.commit("Suspect", lines(*"aBc"))
    history.switch("topic", "main")
    edits = [history.commit("Edit", lines(*version)) for version in ("abc", "a2c")]
    history.switch("main")
    history.commit("Elsewhere", {"other": "\n"})
    merge = history.merge("topic", "Merge it")

    found = later_edits(Repository(history.path), Diff(start=start, end=suspect), merge)

    assert [edit.end for edit in found] == edits
