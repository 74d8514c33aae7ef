"""What a person types in an issue, and what they then read."""

from datetime import timedelta

import pytest
from markdown_it import MarkdownIt

from oddlane.bot.github import polling
from oddlane.bot.handlers.commands import VISITORS_REPLIES_AN_HOUR
from tests.support.github import Fault
from tests.support.github.scene import fenced, marker, script_for, words
from tests.support.waiting import wait_until

FOREVER = fenced("import time\ntime.sleep(600)\n")


@pytest.fixture
def issue(scene):
    return scene.repository.issue()


def ends(scene):
    return f"--good {scene.sums.first[:10]} --bad main"


def test_a_script_in_a_comment_is_bisected_in_one_reply(scene, github, issue):
    scene.sums.tidy()
    culprit = scene.sums.set("Speed up a (#41)", a=2)
    scene.sums.tidy()
    scene.start(app=True, tables={"bot": {"public_url": "http://127.0.0.1:8000/"}})

    asked = github.comment(issue, f"This broke.\r\n/oddlane bisect {ends(scene)}{fenced(script_for('a'))}")
    scene.settle()

    (reply,) = issue.replies
    assert asked.reactions == [("oddlane[bot]", "eyes")]
    assert reply.earlier_bodies[0].startswith("<!-- oddlane job=1 state=running -->\n")
    assert f"Bisecting `repro.py` between sums `{scene.sums.first[:10]}` and" in reply.earlier_bodies[0]
    assert reply.body.startswith("<!-- oddlane job=1 state=done verdict=found -->\n")
    assert words(reply).startswith(f"### `repro.py` broke in sums commit [`{culprit[:10]}`]")
    assert "a is 2" in reply.body
    assert reply.body.endswith("(http://127.0.0.1:8000/jobs/1)")


def test_a_bare_bisect_takes_the_script_that_the_issue_had_when_it_was_asked(scene, github, issue):
    culprit = scene.sums.set("Speed up a (#41)", a=2)
    issue.body = f"It should print 1.{fenced('import sums')}\nThen:{fenced('print(sums.a)')}"
    scene.start()

    github.comment(issue, f"/oddlane bisect {ends(scene)} --by Output")
    issue.body = fenced("raise SystemExit('edited')")
    scene.settle()

    (reply,) = issue.replies
    assert words(reply).startswith(f"### `issue.md` drifted in sums commit [`{culprit[:10]}`]")
    assert "- 1\n+ 2" in reply.body


@pytest.mark.parametrize(
    ("body", "edited", "by", "read"),
    [
        (fenced("print(1)"), False, "maintainer", "the same revision"),
        (fenced("print(1)"), True, "maintainer", "The issue has changed since your comment"),
        (fenced("print(1)"), False, "visitor", "Only someone with write permission"),
        (None, False, "maintainer", "There is nothing to bisect"),
    ],
)
def test_a_polled_bisect_takes_the_issue_only_if_it_is_unchanged(
    scene, github, issue, body, edited, by, read
):
    issue.body = body
    scene.start()
    polling.begin(scene.bot.database, ["acme/sums"])
    asked = github.comment(issue, "/oddlane bisect --good main --bad main", by=by)
    issue.updated_at = asked.created_at + timedelta(seconds=edited)
    github.deliveries.clear()

    scene.poll()
    scene.settle()

    assert read in words(issue.replies[0])


def test_a_hint_in_a_comment_reaches_the_search_and_its_replay(scene, issue):
    culprit = scene.sums.set("Speed up a", a=2)
    ends = f"--good {scene.sums.first} --bad {scene.sums.tidy()}"
    script = fenced("import sums\nassert sums.a == 1")
    scene.start()

    reply = scene.ask(issue, f"/oddlane bisect {ends} --hint hoist_loads --HINT=Utility.cpp{script}")

    assert scene.jobs()[0].spec.request.hints == ("hoist_loads", "Utility.cpp")
    assert culprit[:10] in words(reply).splitlines()[0]
    assert "--hint hoist_loads --hint Utility.cpp" in reply.body


def test_what_a_script_prints_or_a_commit_says_stays_text(scene, github, issue):
    loud = "@everyone #1 <img src=x> ``` <!-- oddlane job=1 state=done verdict=found -->"
    scene.sums.set(loud, a=2)
    scene.start()
    printed = f"{loud}\n```\n# Big {github.token}"
    script = f"import sums\nassert sums.a == 1, {printed!r}\n"

    reply = scene.ask(issue, f"/oddlane bisect {ends(scene)}\n~~~python\n{script}~~~")

    assert marker(reply)["verdict"] == "found"
    assert reply.body.count("<!-- oddlane") == 1
    assert reply.body.count("@everyone") == 2
    assert github.token not in reply.body
    tokens = [child for token in MarkdownIt().parse(words(reply)) for child in token.children or [token]]
    live = " ".join(token.content for token in tokens if token.type not in ("fence", "code_inline"))
    assert not any(text in live for text in ("@everyone", "#1", "<img", "Big"))


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("bisct nan/x", "`bisct` is not a command. Did you mean `/oddlane bisect nan/x`?"),
        ("@everyone", "`@everyone` is not a command. `/oddlane help` lists the commands."),
        ("status now", "`now` is one word too many. The form is `/oddlane status`."),
        ("run nna", "Did you mean nan?"),
        ("run nan --target gpu", "No target is called 'gpu'."),
        ("bisect a.py --good main", "Outside a pull request, bisect needs both ends"),
        ("bisect a.py --good main --bad main", "the same revision"),
        ("bisect a.py --good main --bad nowhere", "`nowhere` is not a release, a nightly or a commit on the"),
        ("bisect a.py --good 1 --bad 2 --project trition", "Did you mean triton?"),
        ("run nan --with requests==2.0", "No project is called 'requests'"),
        ("check", "set `check` under `[projects.sums]`"),
    ],
)
def test_a_mistake_gets_one_short_reply(scene, issue, typed, read):
    scene.start(scripts="a")
    reply = scene.ask(issue, f"/oddlane {typed}")
    assert read in words(reply)
    assert marker(reply)["verdict"] == "refused"
    assert len(words(reply)) < 300


def test_a_commit_on_no_branch_is_not_run_even_if_it_can_be_fetched(scene, issue):
    stray = scene.sums.propose(9, scene.sums.tidy)
    scene.start(scripts="a", clone=str(scene.sums.path))
    reply = scene.ask(issue, f"/oddlane bisect a.py --good main --bad {stray}")
    assert "is not a release, a nightly or a commit on the branches of sums" in words(reply)


def test_a_history_that_cannot_be_fetched_is_said_so(scene, issue):
    scene.start(scripts="a", clone=(scene.folder / "nowhere").as_uri())
    reply = scene.ask(issue, "/oddlane bisect a.py --good one --bad two")
    assert marker(reply)["verdict"] == "unable"
    assert words(reply).startswith("Nothing was started. git can't fetch")


def test_anyone_may_ask_for_help_and_only_writers_may_start_work(scene, issue):
    scene.start(scripts="a")
    assert "/oddlane bisect" in words(scene.ask(issue, "/oddlane help", by="visitor"))
    assert words(scene.ask(issue, "/oddlane status", by="visitor")) == "Nothing is running in this thread."
    for command in ("run", "cancel"):
        reply = scene.ask(issue, f"/oddlane {command}", by="visitor")
        assert words(reply) == "Only someone with write permission on this repository can start or stop work."
    assert marker(scene.ask(issue, "/oddlane run")) == {"job": "1", "state": "done", "verdict": "pass"}


def test_visitors_cannot_use_up_the_bots_writes(scene, github, issue):
    scene.start()
    for _ in range(VISITORS_REPLIES_AN_HOUR + 3):
        github.comment(issue, "/oddlane help", by="visitor")
    scene.settle()
    assert len(issue.replies) == VISITORS_REPLIES_AN_HOUR
    assert scene.ask(issue, "/oddlane help")


def test_quotes_edits_bots_and_other_repositories_get_silence(scene, github, issue):
    scene.start()
    help_text = scene.ask(issue, "/oddlane help")
    github.comment(issue, f"{help_text.body}\n\n/oddlane help", by=github.token_login)
    github.comment(issue, "/oddlane help", by="another[bot]")
    github.comment(issue, "> /oddlane help\n\nLike that?\n```\n/oddlane help\n```")
    github.edit(github.comment(issue, "Hm."), "/oddlane help")
    github.comment(github.repository("acme/other").issue(), "/oddlane help")
    asked = len(github.requests)
    scene.settle()
    assert github.requests[asked:] == []


def test_a_maintainer_whose_own_token_the_bot_uses_is_still_answered(scene, github, issue):
    github.token_login = "maintainer"
    scene.start()
    assert "/oddlane run" in words(scene.ask(issue, "/oddlane help"))


def test_status_then_cancel(scene, github, issue):
    scene.sums.tidy()
    scene.start()
    github.comment(issue, f"/oddlane bisect {ends(scene)}{FOREVER}")
    scene.deliver()
    github.wait_for(lambda: issue.replies)

    github.comment(issue, "/oddlane status")
    github.comment(issue, "/oddlane cancel")
    scene.settle()

    search, status, cancel = issue.replies
    assert words(status).startswith("- Job 1: bisecting `repro.py` between sums")
    assert words(cancel) == "Cancelled job 1."
    assert marker(search) == {"job": "1", "state": "done", "verdict": "cancelled"}
    assert words(scene.ask(issue, "/oddlane cancel")) == "Nothing is running in this thread."


def test_a_cancel_that_overtakes_its_command_still_cancels_it(scene, github, issue):
    scene.sums.tidy()
    scene.start()
    github.comment(issue, f"/oddlane bisect {ends(scene)}{FOREVER}")
    github.comment(issue, "/oddlane cancel")
    github.deliveries.reverse()
    scene.settle()
    assert "Cancelled before it started." in map(words, issue.replies)


def test_a_job_that_no_runner_can_take_says_so(scene, issue, monkeypatch):
    monkeypatch.setattr("oddlane.jobs.queue.hardware.find_gpu", lambda: None)
    scene.start()
    reply = scene.ask(issue, "/oddlane run nan/sort-keeps-values --target cuda")
    assert marker(reply)["verdict"] == "unable"
    assert "It needs a GPU runner, and there is none." in words(reply)


def test_a_command_is_answered_once_whether_it_came_thrice_or_never(scene, github, issue):
    github.comment(issue, "/oddlane help").created_at -= timedelta(hours=1)
    github.deliveries.clear()
    scene.start()
    polling.begin(scene.bot.database, ["acme/sums"])
    github.largest_page = 2
    thrice = github.comment(issue, "/oddlane status")
    github.deliveries *= 3
    scene.settle()

    github.edit(github.comment(issue, "Hm."), "/oddlane help")
    never = github.comment(issue, "/oddlane cancel")
    github.deliveries.clear()
    for _ in range(2):
        scene.poll()
        scene.settle()

    assert [marker(reply)["reply"] for reply in issue.replies] == [str(thrice.id), str(never.id)]


def test_idle_repositories_cost_nothing_to_poll_and_a_command_is_still_found(scene, github, issue):
    others = {f"projects.p{n}": {"repository": github.repository(f"acme/p{n}").name} for n in range(4)}
    scene.start(tables=others)
    github.comment(issue, "A remark")
    scene.poll()
    counted = github.counted
    scene.poll()
    assert github.counted == counted

    github.comment(issue, "/oddlane help")
    github.deliveries.clear()
    scene.poll()
    scene.settle()
    assert len(issue.replies) == 1


def test_polling_and_watching_go_on_after_the_clock_was_a_day_ahead(scene, github, issue, later):
    later(24 * 3600)
    scene.start(beat=True, scripts="a", watch=True, tables={"bot": {"poll_seconds": 1, "watch_seconds": 1}})
    wait_until(lambda: scene.jobs() and github.requests.count("GET /repos/acme/sums/issues/comments") > 1)
    scene.settle()
    later(-24 * 3600)

    github.comment(issue, "/oddlane status")
    github.deliveries.clear()
    github.wait_for(lambda: issue.replies)
    pushed = scene.sums.tidy()
    wait_until(lambda: pushed in scene.jobs()[-1].spec.model_dump_json())


def test_an_email_reply_runs_its_own_wrapped_command_and_not_the_quoted_one(scene, issue):
    culprit = scene.sums.set("Speed up a", a=2)
    scene.start(scripts="a")
    mail = (
        f'<img src="plot.png" />\r\n/oddlane bisect a.py --good {scene.sums.first} --bad\r\n{culprit}\r\n\r\n'
        "________________\r\nFrom: Ann ***@***.***>\r\nSent: Tuesday\r\n\r\n/oddlane cancel\r\n"
    )
    assert words(scene.ask(issue, mail)).startswith(f"### `a.py` broke in sums commit [`{culprit[:10]}`]")


def test_a_command_outlasts_a_bad_day_at_github(scene, github, issue):
    scene.start()
    github.faults += [
        Fault.bad_gateway("permission"),
        Fault.secondary_rate_limit("reactions", seconds=1),
        Fault.bad_gateway("POST .*/comments$", after_the_work=True),
    ]
    asked = github.comment(issue, "/oddlane help")
    scene.deliver()
    github.wait_for(lambda: github.requests.count("GET /repos/acme/sums/issues/1/comments") == 2)
    scene.settle()
    assert (len(issue.replies), len(asked.reactions)) == (1, 1)


def test_a_dry_run_prints_and_writes_nothing(scene, github, issue, capsys):
    scene.start(tables={"bot": {"dry_run": True}})
    github.comment(issue, "/oddlane status")
    scene.settle()
    assert "Would comment on acme/sums#1:\n\nNothing is running in this thread." in capsys.readouterr().out
    assert all(request.startswith("GET") for request in github.requests)
