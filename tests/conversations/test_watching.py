"""What happens on GitHub, with nobody asking, as commits land on a watched branch."""

import pytest
from sqlalchemy import select

from oddlane.bot.handlers import regressions as stored
from oddlane.bot.state.tables import BaselineRow
from tests.support.github.scene import marker, words
from tests.support.monitoring import land, outage, regressions, revert


def built(scene):
    return {job.spec.variants[0].sources[0].commit for job in scene.jobs() if job.spec.kind == "catalogue"}


def test_nothing_is_watched_until_the_settings_say_so(scene):
    scene.start(scripts="a")
    scene.watch()
    assert scene.jobs() == []


@pytest.mark.slow
def test_cases_that_flip_together_share_a_search_and_a_comment_and_others_get_their_own(scene, watch):
    watch("abc")
    first, _ = land(scene, 41, a=2, c=2)
    second, _ = land(scene, 42, b=2)
    scene.watch()

    (together,), (alone,) = first.replies, second.replies
    assert [name in together.body for name in ("a.py", "b.py", "c.py")] == [True, False, True]
    assert [name in alone.body for name in ("a.py", "b.py", "c.py")] == [False, True, False]
    assert together.earlier_bodies == []
    assert [job.spec.kind for job in scene.jobs()].count("bisection") == 2


def test_the_comment_says_when_it_is_fixed_even_after_a_restart(scene, watch):
    sums = scene.sums
    sums.set("A known failure", b=2)
    watch("ab", paths=["*.py"])
    pull, culprit = land(scene, 41, a=2, b=1)
    sums.tidy()
    scene.watch()
    (comment,) = pull.replies
    assert words(comment).startswith(f"### `a.py` broke in sums commit [`{culprit[:10]}`]")

    fix = sums.set("Mend a (#42)", a=1)
    watch("ab", paths=["*.py"])
    scene.watch()

    assert scene.repository.comments == [comment]
    assert words(comment).startswith(f"**Fixed by sums `{fix[:10]}`.")
    assert marker(comment)["since"] == "fixed"
    assert len(built(scene)) == 3


@pytest.mark.slow
def test_one_comment_follows_a_force_push_and_takes_back_a_blame_that_a_revert_disproves(scene, watch):
    sums = scene.sums
    watch()
    pull, _ = land(scene, 41, a=2)
    scene.watch()

    sums.git("reset", "--hard", sums.first)
    scene.watch()
    (comment,) = pull.replies
    assert words(comment).startswith("**A force push took the commit off the branch")

    _, rewritten = land(scene, 41, a=4)
    scene.watch()
    assert pull.replies == [comment]
    assert words(comment).startswith(f"### `a.py` broke in sums commit [`{rewritten[:10]}`]")

    in_vain = revert(sums, rewritten, a=3)
    scene.watch()
    assert pull.replies == [comment]
    assert words(comment).startswith(
        f"**Blame withdrawn: it still fails after the revert in sums `{in_vain[:10]}`."
    )
    assert "<summary>The original report</summary>" in comment.body
    (what_is_left,) = regressions(scene.repository)
    assert "Still possible, 2 commits" in what_is_left.body


def test_the_second_of_two_culprits_is_found_when_the_first_is_reverted(scene, watch):
    (scene.folder / "a.py").write_text("import sums\nassert sums.a == sums.b == 1\n")
    watch()
    first, blamed = land(scene, 41, a=2)
    second, hidden = land(scene, 42, b=2)
    scene.watch()
    assert (len(first.replies), second.replies) == (1, [])

    revert(scene.sums, blamed, a=1)
    scene.watch()
    assert marker(first.replies[0])["since"] == "withdrawn"
    assert regressions(scene.repository) == second.replies
    assert words(second.replies[0]).startswith(f"### `a.py` broke in sums commit [`{hidden[:10]}`]")


def test_an_edited_script_is_run_at_the_last_good_revision(scene, watch):
    watch("ab")
    pull, _ = land(scene, 41, a=2)
    (scene.folder / "a.py").write_text("import sums\nassert sums.a == 1, 'reworded'\n")
    (scene.folder / "b.py").write_text("import sums\nassert sums.b == 7, 'never true'\n")
    scene.watch()

    assert regressions(scene.repository) == pull.replies
    assert "reworded" in pull.replies[0].body
    assert "b.py" not in pull.replies[0].body
    searches = len(scene.jobs())
    scene.sums.tidy()
    scene.watch()
    assert len(scene.jobs()) == searches + 1


def test_new_hardware_neither_hides_a_break_nor_leaves_an_old_one_open(scene, watch):
    watch("ab")
    old, _ = land(scene, 41, a=2)
    scene.watch()
    with scene.bot.database.transaction() as session:
        # As if all that had been seen on a machine that is gone now.
        row = session.scalars(select(BaselineRow)).one()
        stored.move(session, "sums", row.hardware, "an old CPU")
        row.hardware, row.baseline = "an old CPU", row.baseline | {"environment": {"cpu": "an old CPU"}}

    new, _ = land(scene, 42, a=1, b=2)
    scene.watch()
    assert marker(old.replies[0])["since"] == "fixed"
    assert regressions(scene.repository) == new.replies != []


@pytest.mark.parametrize("hiding", [lambda sums: sums.set("Fix a", a=1), lambda sums: sums.tidy("broken")])
def test_a_force_push_that_drops_a_later_commit_does_not_make_the_break_the_baseline(scene, watch, hiding):
    watch()
    pull, culprit = land(scene, 41, a=2)
    hiding(scene.sums)
    scene.watch()
    assert pull.replies == []

    scene.sums.git("reset", "--hard", culprit)
    scene.watch()
    assert regressions(scene.repository) == pull.replies != []


def test_what_a_dry_run_found_is_posted_when_the_dry_run_is_over(scene, watch):
    watch(tables={"bot": {"dry_run": True}})
    pull, _ = land(scene, 41, a=2)
    scene.watch()
    assert pull.replies == []

    watch()
    assert regressions(scene.repository) == pull.replies != []


def test_upstream_is_not_written_to_and_a_broken_build_only_widens_the_range(scene, github, watch):
    sums, upstream = scene.sums, scene.repository.merged(41, scene.sums.first)
    ours = github.repository("us/watchtower")
    tables = {"bot": {"findings_repository": "us/watchtower"}}
    watch(repository=None, web="https://github.com/acme/sums", comment_on_culprits=False, tables=tables)
    culprit = sums.set("Speed up a, thanks @someone (#41)", a=2)
    sums.tidy("broken")
    scene.watch()
    assert (regressions(ours), outage(ours).state) == ([], "open")
    assert str(scene.folder) not in outage(ours).body

    sums.commit("Mend the build", {"broken": None})
    scene.watch()

    (issue,) = regressions(ours)
    assert outage(ours).state == "closed"
    assert issue.title == f"a.py broke in sums commit {culprit[:10]}"
    assert "(https://redirect.github.com/acme/sums/pull/41)" in issue.body
    assert "https://github.com" not in issue.body

    undone = revert(sums, culprit, a=1)
    scene.watch()
    assert (len(ours.filed), issue.state) == (2, "closed")
    assert issue.title.startswith("[reverted] a.py broke")
    assert words(issue).startswith(f"**Reverted in sums `{undone[:10]}`, and it passes again.**")
    assert upstream.comments == []


@pytest.mark.slow
def test_the_blame_is_withdrawn_when_the_culprit_itself_passes_later(scene, watch):
    sums = scene.sums
    (scene.folder / "a.py").write_text("import os, sums\nassert sums.a == 1 or 'CALM' in os.environ\n")
    watch()
    pull, blamed = land(scene, 41, a=2)
    scene.watch()

    sums.tidy()
    watch(tables={"runner.variables": {"CALM": "1"}})

    (comment,) = pull.replies
    assert words(comment).startswith(f"**Blame withdrawn: it no longer fails at sums `{blamed[:10]}`")
    assert marker(comment)["since"] == "withdrawn"
