"""Whatever GitHub does, a post ends up there once, with its latest words."""

import logging
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from oddlane.bot.github import client, outbox
from oddlane.bot.github.client import GitHub
from oddlane.bot.github.posts import Annotation, Check, Comment, Issue, Reaction
from oddlane.bot.github.secrets import DiscreetFormatter, Secrets
from oddlane.bot.settings.model import Variables
from oddlane.jobs.errors import UsageError
from oddlane.jobs.store.database import Database
from tests.support.github import Fault, StandIn
from tests.support.github.scene import words

COMMIT = "c" * 40


def variables_from(environment):
    return Variables(**{name.removeprefix("ODDLANE_").lower(): value for name, value in environment.items()})


class Desk:
    """One repository with one issue, and a courier that writes there."""

    def __init__(self, github, folder, *, app=False, **more):
        self.repository = github.repositories.get("acme/toy") or github.repository("acme/toy")
        self.thread = self.repository.issues.get(1) or self.repository.issue()
        self.database = Database(f"sqlite:///{folder}/oddlane.db")
        variables = variables_from(github.variables(app_key_file=folder / "key.pem" if app else None) | more)
        self.sender = outbox.Sender(self.database, GitHub(variables), Secrets(variables))

    def post(self, post, key="one"):
        with self.database.transaction() as session:
            outbox.put(session, key, post)
        self.sender.deliver()

    def say(self, body, key="one", **more):
        self.post(Comment(repository="acme/toy", number=1, marker={"job": 1}, body=body, **more), key)

    def retry_refused(self):
        outbox.retry_refused(self.database)
        self.sender.deliver()

    @property
    def refused(self):
        with self.database.reading() as session:
            return outbox.refused(session)

    @property
    def said(self):
        return [reply.body.split("\n\n", 1)[1] for reply in self.thread.replies]


@pytest.fixture
def desk(github, tmp_path):
    return Desk(github, tmp_path)


@pytest.fixture
def app_desk(github, tmp_path):
    return Desk(github, tmp_path, app=True)


def an_issue(body="A finding", **more):
    return Issue(repository="acme/toy", marker={"finding": 1}, title="Title " * 100, body=body, **more)


def on_the_culprit(body="A finding", number=41, **more):
    place = {"repository": "acme/toy", "number": number, "commit": COMMIT}
    return Comment(**place, marker={"finding": 1}, body=body, otherwise=an_issue(body), **more)


def a_check(conclusion, annotations=0, summary="Summary"):
    notes = tuple(Annotation(path="k.py", line=n + 1, title="t", message="m") for n in range(annotations))
    named = {"repository": "acme/toy", "commit": COMMIT, "name": "oddlane"}
    return Check(**named, conclusion=conclusion, title="Title " * 100, summary=summary, annotations=notes)


def test_one_comment_is_edited_in_place_and_the_same_words_cost_nothing(github, desk):
    desk.say("Working")
    desk.say("Done")
    before = len(github.requests)
    desk.say("Done")
    assert desk.said == ["Done"]
    assert desk.thread.replies[0].body.startswith("<!-- oddlane job=1 -->\n")
    assert len(github.requests) == before


def test_progress_waits_its_turn_and_the_answer_does_not(desk, later):
    for step in range(20):
        desk.say(f"Step {step}", progress=True)
    assert desk.said == ["Step 0"]
    later(outbox.PROGRESS_STEP_SECONDS)
    desk.sender.deliver()
    assert desk.said == ["Step 19"]
    desk.say("Done")
    assert desk.said == ["Done"]
    assert len(desk.thread.replies[0].earlier_bodies) == 2


@pytest.mark.parametrize("after_the_work", [False, True])
@pytest.mark.parametrize("app", [False, True])
def test_a_502_never_doubles_a_comment_even_on_a_later_page(github, tmp_path, later, app, after_the_work):
    desk = Desk(github, tmp_path, app=app)
    github.largest_page = 2
    for _ in range(5):
        github.comment(desk.thread, "Me too")
    github.faults.append(Fault.bad_gateway("POST .*/comments$", after_the_work=after_the_work))
    desk.say("Working")
    later(5)
    desk.say("Done")
    assert desk.said == ["Done"]


def test_a_502_never_doubles_an_issue(github, desk, later):
    github.faults.append(Fault.bad_gateway("POST .*/issues$", after_the_work=True))
    desk.post(an_issue())
    later(5)
    desk.post(an_issue("Fixed"))
    (issue,) = desk.repository.filed
    assert issue.body.endswith("Fixed")


def test_a_copy_of_our_comment_by_someone_else_is_left_alone(github, desk):
    words = Comment(repository="acme/toy", number=1, marker={"job": 1}, body="Copied").text("one")
    copy = github.comment(desk.thread, words, by="reporter")
    desk.say("Ours")
    assert (copy.body, desk.said) == (words, ["Ours"])


def test_a_new_database_finds_its_own_comment_and_no_other(github, desk, tmp_path):
    github.token_login = "github-actions[bot]"
    desk.say("First run", key="pull-request")
    (tmp_path / "second").mkdir()
    again = Desk(github, tmp_path / "second")
    again.say("Another command, also job 1", key="command")
    again.say("Second run", key="pull-request")
    assert desk.said == ["Second run", "Another command, also job 1"]


def test_a_deleted_comment_comes_back_only_with_the_answer(desk, later):
    desk.say("Working", progress=True)
    desk.thread.replies[0].delete()
    later(60)
    desk.say("Still working", progress=True)
    assert desk.said == []
    desk.say("Done")
    assert desk.said == ["Done"]
    desk.thread.replies[0].delete()
    desk.say("Since fixed", only_to_correct=True)
    assert desk.said == []


def test_a_locked_thread_is_asked_once_and_holds_up_nothing(github, desk, later):
    desk.thread.locked = True
    desk.say("Hello")
    desk.post(an_issue(), key="two")
    later(1000)
    desk.sender.deliver()
    assert github.requests.count("POST /repos/acme/toy/issues/1/comments") == 1
    assert len(desk.repository.filed) == 1


def test_what_a_locked_thread_refuses_can_become_an_issue_and_stays_one(desk):
    desk.thread.locked = True
    desk.say("A finding", otherwise=an_issue())
    desk.thread.locked = False
    desk.say("Fixed", otherwise=an_issue("Fixed"))
    assert [issue.body.split()[-1] for issue in desk.repository.filed] == ["Fixed"]
    assert desk.said == []


def test_an_issue_is_edited_closed_and_reopened(desk):
    desk.post(an_issue("Down"))
    (issue,) = desk.repository.filed
    desk.post(an_issue("Up", closed=True))
    assert (issue.state, words(issue)) == ("closed", "Up")
    desk.post(an_issue("Down again"))
    assert (desk.repository.filed, issue.state, words(issue)) == ([issue], "open", "Down again")


def test_an_issue_that_a_person_closed_is_edited_but_stays_closed(desk):
    desk.post(an_issue())
    (issue,) = desk.repository.filed
    issue.state = "closed"
    desk.post(an_issue("One more case"))
    assert (issue.state, words(issue)) == ("closed", "One more case")


def test_a_deleted_issue_comes_back_with_news_but_not_to_be_closed(desk):
    for body in ("Down", "Still down"):
        desk.post(an_issue(body))
        (issue,) = desk.repository.filed
        assert words(issue) == body
        del desk.repository.issues[issue.number]
    desk.post(an_issue("Up", closed=True))
    assert (desk.repository.filed, desk.refused) == ([], {})


@pytest.mark.parametrize("status", [403, 404, 410, 422])
def test_a_refused_finding_waits_and_then_goes_where_it_belongs(github, desk, status):
    culprit = desk.repository.merged(41, COMMIT)
    github.faults.append(Fault.refusal(status))
    desk.post(on_the_culprit())
    desk.say("A reply, which is of no use later", key="reply")
    desk.retry_refused()
    assert [(key, str(status) in why) for key, why in desk.refused.items()] == [("one", True)]
    github.faults.clear()
    desk.retry_refused()
    assert [words(reply) for reply in culprit.replies] == ["A finding"]
    assert (desk.repository.filed, desk.said, desk.refused) == ([], [], {})


def test_a_finding_waits_until_issues_are_switched_on(desk):
    desk.repository.has_issues = False
    desk.post(an_issue())
    assert "Issues are disabled" in desk.refused["one"]
    desk.repository.has_issues = True
    desk.retry_refused()
    assert len(desk.repository.filed) == 1


def test_a_finding_that_a_dry_run_printed_is_posted_when_the_dry_run_is_over(desk):
    printed, for_real = [], desk.sender
    desk.sender = replace(for_real, instead=printed.append)
    desk.post(an_issue(), key="finding")
    desk.say("A reply")
    desk.retry_refused()
    assert (len(printed), desk.repository.filed) == (2, [])
    for_real.deliver()
    assert (len(desk.repository.filed), desk.said) == (1, [])


def test_a_refused_edit_waits_and_makes_no_second_post(github, desk):
    culprit = desk.repository.merged(41, COMMIT)
    desk.post(on_the_culprit())
    github.faults.append(Fault.refusal(403, "^PATCH", times=1))
    desk.post(on_the_culprit("Fixed", only_to_correct=True))
    desk.retry_refused()
    assert ([words(reply) for reply in culprit.replies], desk.repository.filed) == (["Fixed"], [])


def test_a_fork_does_not_comment_on_its_own_pull_request_with_upstreams_number(github, desk):
    desk.repository.parent = github.repository("upstream/toy")
    desk.repository.parent.merged(41, COMMIT)
    namesake = desk.repository.merged(41, "d" * 40)
    desk.post(on_the_culprit())
    assert (namesake.replies, len(desk.repository.filed)) == ([], 1)
    merge_of_upstream = desk.repository.merged(50, COMMIT)
    desk.post(on_the_culprit(), key="two")
    assert (namesake.replies, len(merge_of_upstream.replies)) == ([], 1)


@pytest.mark.parametrize(("home", "comments"), [("acme/toy", 1), ("upstream/toy", 0)])
def test_a_pull_request_that_a_bot_landed_is_known_by_its_whole_address(desk, home, comments):
    message = f"Fuse more (#41)\n\nPull Request resolved: https://github.com/{home}/pull/41"
    pull = desk.repository.landed_by_bot(41, COMMIT, message)
    desk.post(on_the_culprit(landed_by_bot=True))
    assert (len(pull.replies), len(desk.repository.filed)) == (comments, 1 - comments)


@pytest.mark.parametrize("app", [False, True])
def test_after_a_rename_every_kind_of_write_arrives(github, tmp_path, app):
    desk = Desk(github, tmp_path, app=app)
    culprit, asked = desk.repository.merged(41, COMMIT), github.comment(desk.thread, "/oddlane run")
    desk.say("Working")
    desk.post(an_issue(), key="issue")
    github.rename(desk.repository, "acme/renamed")
    desk.say("Done")
    desk.post(an_issue("Fixed", closed=True), key="issue")
    desk.post(an_issue("Another"), key="another")
    desk.post(on_the_culprit(), key="finding")
    desk.post(Reaction(repository="acme/toy", number=1, comment_id=asked.id, content="eyes"), key="eyes")
    desk.post(a_check("failure"), key="check")
    assert (desk.said, len(culprit.replies), len(asked.reactions)) == (["Done"], 1, 1)
    assert [issue.state for issue in desk.repository.filed] == ["closed", "open"]
    assert len(desk.repository.check_runs + desk.repository.statuses) == 1


def test_a_redirect_out_of_the_api_is_not_followed_and_loses_nothing(github, desk, later):
    with StandIn() as elsewhere:
        location = f"{elsewhere.url}/repos/acme/toy/issues/1/comments"
        github.faults.append(Fault("^POST", 307, headers={"location": location}))
        desk.say("Hello")
    assert (elsewhere.requests, desk.said) == ([], [])
    later(2)
    desk.sender.deliver()
    assert desk.said == ["Hello"]


def test_an_apps_token_finds_its_own_posts_without_knowing_its_name(github, desk, tmp_path):
    github.token_login = "acme-ci[bot]"
    (tmp_path / "second").mkdir()
    for run, body in ((desk, "First run"), (Desk(github, tmp_path / "second"), "Second run")):
        run.say(body)
        run.post(an_issue(body), key="issue")
    assert desk.said == [words(issue) for issue in desk.repository.filed] == ["Second run"]


def test_a_post_that_takes_effect_after_our_time_limit_is_not_made_twice(github, desk, later, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 1)
    slow = github.held_writes = threading.Event()
    desk.say("Working")
    github.held_writes = None
    later(5)
    desk.say("Done")
    assert desk.said == []
    slow.set()
    github.wait_for(lambda: desk.said)
    later(5)
    desk.sender.deliver()
    assert desk.said == ["Done"]


def test_a_post_that_got_no_answer_and_never_shows_is_made_again(github, desk, later):
    github.faults.append(Fault("^POST", 504))
    desk.say("Hello")
    later(outbox.LATE_ANSWER_SECONDS)
    desk.sender.deliver()
    assert desk.said == ["Hello"]


@pytest.mark.parametrize(
    "fault",
    [Fault.bad_gateway, Fault.secondary_rate_limit, lambda on: Fault(on, 504), lambda _: Fault("$^", 0)],
)
def test_a_wait_that_began_while_the_clock_was_a_day_ahead_does_not_last_that_day(github, desk, later, fault):
    github.faults.append(fault("^POST"))
    later(24 * 3600)
    desk.say("Step 1", progress=True)
    later(-24 * 3600)
    desk.say("Step 2", progress=True)
    assert desk.said == ["Step 2"]


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (lambda: Fault.primary_rate_limit(seconds=1800), 1800),
        (lambda: Fault.secondary_rate_limit("POST", seconds=600), 600),
        (lambda: Fault.secondary_rate_limit("POST", seconds=600, status=429), 600),
        (lambda: Fault.secondary_rate_limit("POST"), 60),
        (Fault.submitted_too_quickly, 60),
    ],
)
def test_a_rate_limit_silences_every_process_until_its_time(github, desk, tmp_path, later, fault, seconds):
    github.faults.append(fault())
    desk.say("One")
    asked = len(github.requests)
    other_process = Desk(github, tmp_path)
    later(seconds / 2)
    other_process.say("Two", key="two")
    assert len(github.requests) == asked
    later(seconds / 2 + 2)
    other_process.sender.deliver()
    assert desk.said == ["One", "Two"]


def test_an_app_token_is_kept_and_is_renewed_before_it_expires(github, app_desk, tmp_path):
    app_desk.say("One")
    app_desk.say("Two")
    assert len(github.app_tokens) == 1
    github.token_life = timedelta(seconds=15)
    restarted = Desk(github, tmp_path, app=True)
    restarted.say("Three")
    restarted.say("Four")
    assert len(github.app_tokens) == 3
    assert app_desk.said == ["Four"]


def test_an_app_token_that_dies_early_is_replaced(github, app_desk, later):
    app_desk.say("One")
    github.app_tokens.clear()
    app_desk.say("Two")
    later(2)
    app_desk.sender.deliver()
    assert app_desk.said == ["Two"]


def test_a_reply_goes_before_the_checks_that_were_waiting(github, desk):
    with desk.database.transaction() as session:
        for number in range(3):
            outbox.put(session, f"check-{number}", a_check(None))
    desk.say("Hello")
    assert next(line for line in github.requests if line.startswith("POST")).endswith("/comments")
    assert len(desk.repository.statuses) == 3


def test_a_reaction_sent_twice_is_one(github, desk, later):
    asked = github.comment(desk.thread, "/oddlane run")
    github.faults.append(Fault.bad_gateway("reactions", after_the_work=True))
    desk.post(Reaction(repository="acme/toy", number=1, comment_id=asked.id, content="eyes"))
    later(5)
    desk.sender.deliver()
    assert asked.reactions == [("oddlane-account", "eyes")]


def test_a_check_run_takes_each_annotation_once_within_githubs_limits(github, app_desk, later):
    app_desk.post(a_check(None))
    github.faults.append(Fault.bad_gateway("PATCH", after_the_work=True))
    app_desk.post(a_check("failure", annotations=120, summary="\u2260" * 40_000))
    later(5)
    app_desk.sender.deliver()
    (run,) = app_desk.repository.check_runs
    assert (run["status"], run["conclusion"]) == ("completed", "failure")
    assert [note["start_line"] for note in run["annotations"]] == list(range(1, 121))


def test_under_a_token_a_check_is_a_commit_status(desk):
    desk.post(a_check(None))
    desk.post(a_check("neutral"))
    assert [status["state"] for status in desk.repository.statuses] == ["pending", "error"]
    assert desk.repository.check_runs == []


def test_a_comment_past_the_size_limit_is_cut(desk):
    desk.say("word " * 30_000)
    assert len(desk.thread.replies[0].body) == 65_536


def test_no_secret_reaches_a_comment_or_a_log(github, tmp_path):
    desk = Desk(github, tmp_path, ODDLANE_BROKER_URL="redis://:s3cret%2Fword@127.0.0.1/0")
    secrets = [
        github.token,
        github.webhook_secret,
        "s3cret/word",
        "ghs_" + "x" * 36,
        "https://me:pw@127.0.0.1/x",
    ]
    desk.say(" ".join(secrets))
    hidden = "*** *** *** *** https://***@127.0.0.1/x"
    assert desk.said == [hidden]
    record = logging.makeLogRecord({"msg": "%s", "args": (" ".join(secrets),)})
    assert DiscreetFormatter(desk.sender.secrets, "%(message)s").format(record) == hidden


@pytest.mark.parametrize(("key", "complaint"), [(None, "can't be read"), ("", "PEM"), ("not a key", "PEM")])
def test_a_wrong_key_file_is_named_at_the_start(github, tmp_path, key, complaint):
    variables = variables_from(github.variables(app_key_file=tmp_path / "key.pem"))
    (tmp_path / "key.pem").unlink()
    if key is not None:
        (tmp_path / "key.pem").write_text(key)
    with pytest.raises(UsageError, match=complaint):
        GitHub(variables)
