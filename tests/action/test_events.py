"""Each event, as a conversation in which every turn is a job of its own."""

import re
import signal
import subprocess
from datetime import timedelta

import pytest

from oddlane.bot.actions import adapting
from oddlane.bot.actions.workflow import Workflow
from oddlane.bot.handlers import one_shot
from oddlane.bot.settings.load import load
from tests.support.github import Fault
from tests.support.github.scene import fenced, marker, script_for, words

# It fails, and so shows in the reply, if it can see the token anywhere that a job keeps one.
LOOKS_AROUND = """
import os, pathlib, sums
seen = repr(dict(os.environ)) + "".join(p.read_text() for p in pathlib.Path("/proc").glob("*/environ"))
assert "ghp_" not in seen and "GITHUB_" not in seen, "the job's variables are in sight"
assert not pathlib.Path({home!r}, "data").exists(), "the kept state is in sight"
assert sums.a == 1, "::error::a is wrong"
"""


def test_a_comment_gets_one_reply_that_is_also_the_summary(actions, github):
    culprit = actions.sums.set("Speed up a (#41)", a=2)
    actions.settings()
    issue = actions.repository.issue()
    asked = github.comment(
        issue, f"/oddlane bisect --good {actions.sums.first} --bad main" + fenced(script_for("a"))
    )

    # A broker that the machine happens to name is not used.
    run = actions.run(ODDLANE_BROKER_URL="no broker")

    (reply,) = issue.replies
    assert (run.status, marker(reply)["verdict"]) == (0, "found")
    assert culprit[:10] in reply.body
    assert f"{github.url}/acme/sums/actions/runs/1" in reply.body
    assert run.summary.strip() == words(reply).strip()
    assert asked.reactions == [("github-actions[bot]", "eyes")]


def test_with_no_settings_it_answers_and_a_rerun_adds_no_reply(actions, github):
    issue = actions.repository.issue()
    github.comment(issue, "/oddlane help")
    assert [actions.run().status, actions.run().status] == [0, 0]
    (reply,) = issue.replies
    assert "/oddlane bisect" in reply.body

    github.comment(issue, "/oddlane run nan", by="visitor")
    assert "write permission" in actions.run().summary

    github.comment(issue, "/oddlane cancel")
    assert "workflow run" in actions.run().summary

    github.comment(issue, "Thanks, oddlane")
    assert "asks nothing" in actions.run().summary
    assert len(issue.replies) == 3

    actions.pull_request(actions.sums.tidy)
    run = actions.run()
    assert (run.status, actions.repository.statuses) == (0, [])
    assert 'repository = "acme/sums"' in run.summary


def test_where_no_project_lives_a_comment_is_about_upstream_triton():
    triton = adapting.answering_in(load(), "acme/notes").project("triton")
    assert triton == load().project("triton")


def test_a_pull_request_fails_its_job_and_the_next_push_corrects_the_same_comment(actions):
    actions.settings(scripts="a")
    pull = actions.pull_request(lambda: actions.sums.set("Speed up a", a=2))

    broken = actions.run()
    assert (broken.status, actions.repository.statuses[-1]["state"]) == (1, "failure")
    assert "1 new failure" in broken.summary

    actions.push(pull, lambda: actions.sums.set("Speed up b instead", a=1, b=2))
    mended = actions.run()
    assert (mended.status, actions.repository.statuses[-1]["state"]) == (0, "success")
    (comment,) = pull.replies
    assert "No difference" in comment.body


def test_a_merge_group_gets_its_status_and_a_draft_none(actions, github):
    actions.settings(scripts="a")
    pull = actions.pull_request(lambda: actions.sums.tidy("broken"), draft=True)
    assert (actions.run().status, actions.repository.statuses) == (0, [])

    github.announce_merge_group(pull, pull.pull.head, pull.pull.base)
    assert (actions.run().status, actions.repository.statuses[-1]["state"]) == (1, "failure")


def test_with_an_apps_token_a_rerun_adds_no_reply(actions, github):
    github.token_login = "acme-ci[bot]"
    issue = actions.repository.issue()
    github.comment(issue, "/oddlane help")
    assert [actions.run().status, actions.run().status, len(issue.replies)] == [0, 0, 1]


def test_with_a_token_that_cannot_write_the_result_is_in_the_summary(actions):
    actions.settings(scripts="a")
    actions.pull_request(actions.sums.tidy)
    actions.repository.installed = False

    run = actions.run()

    assert run.status == 3
    assert re.search(r"Not posted.*403.*`statuses`.*No difference", run.summary, re.DOTALL)


@pytest.mark.parametrize("status", [403, 502])
def test_an_event_that_github_will_not_let_it_handle_is_no_pass(actions, github, monkeypatch, status):
    monkeypatch.setattr(one_shot.finish, "__defaults__", (0,))
    actions.settings(scripts="a")
    actions.pull_request(actions.sums.tidy)
    github.faults.append(Fault("GET .*/pulls/", status, times=99))

    run = actions.run()

    assert run.status == 3
    assert re.search(f"Not handled.*{status}", run.summary)


def test_a_fork_runs_only_when_asked_and_sees_neither_the_token_nor_the_state(actions, github):
    settings = actions.settings(scripts="a")
    (actions.folder / "a.py").write_text(LOOKS_AROUND.format(home=str(actions.folder / "home")))
    assert actions.run("schedule").status == 0
    state = actions.folder / "home" / "data" / "oddlane.db"
    kept, ours = state.read_bytes(), settings.read_text()

    pull = actions.pull_request(lambda: actions.sums.set("Speed up a", a=2), fork=True)
    settings.write_text("The fork's own settings are not even read.")
    github.requests.clear()
    unasked = actions.run()
    assert (unasked.status, github.requests) == (0, [])
    assert "Not tested" in unasked.summary

    settings.write_text(ours)
    pull.pull.pushed_at -= timedelta(minutes=1)
    github.comment(pull, "/oddlane run")
    asked = actions.run()
    assert "1 new failure" in asked.summary
    assert actions.repository.statuses[-1]["state"] == "failure"
    assert state.read_bytes() == kept
    password = re.match(r"::stop-commands::(\w+)\n", asked.log)[1]
    assert asked.log.index("::error::a is wrong") < asked.log.index(f"\n::{password}::\n")

    github.push(pull, actions.sums.propose(pull.number, actions.sums.tidy))
    github.deliveries.pop()
    assert "head moved" in actions.run().summary


def test_nights_remember_each_other_and_finish_each_others_searches(actions):
    # A project that lives elsewhere: its findings come to the repository of the workflow.
    settings = actions.settings(scripts="ab", repository=None)
    first = actions.run("schedule")
    assert first.status == 0
    assert "sets the baseline" in first.summary

    of_a = actions.sums.set("Speed up a", a=2)
    with actions.oddlane.start("action", "--config", settings, **actions.job("schedule")) as process:
        # Jobs 1 and 2 ran the cases on the two nights, and this is the search.
        next(line for line in process.stderr if "job=3" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, actions.repository.filed) == (130, [])

    of_b = actions.sums.set("Speed up b", b=2)
    third = actions.run("workflow_dispatch")
    assert third.status == 1
    for issue, culprit in zip(actions.repository.filed, (of_a, of_b), strict=True):
        assert culprit[:10] in issue.title
        assert words(issue) in third.summary


def test_a_cancelled_run_says_so_in_its_reply(actions, github):
    actions.sums.tidy()
    settings, issue = actions.settings(), actions.repository.issue()
    slow = fenced("import time\ntime.sleep(600)")
    github.comment(issue, f"/oddlane bisect --good {actions.sums.first} --bad main{slow}")

    with actions.oddlane.start("action", "--config", settings, **actions.job()) as process:
        github.wait_for(lambda: issue.replies)
        process.send_signal(signal.SIGINT)
        process.communicate()

    assert (process.returncode, marker(issue.replies[0])["verdict"]) == (130, "cancelled")


def test_git_sends_the_token_to_the_jobs_own_repository_and_nowhere_else(actions, github, monkeypatch):
    for name, value in actions.job("schedule").items():
        monkeypatch.setenv(name, value)
    own, workflow = f"{github.url}/Acme/sums.git", Workflow.current()
    settings = adapting.for_the_job(load(actions.settings(clone=own)), workflow)
    for name, value in adapting.git_variables(settings, workflow).items():
        monkeypatch.setenv(name, value)

    def header_for(url):
        asked = ["git", "config", "--get-urlmatch", "http.extraHeader", url]
        return subprocess.run(asked, capture_output=True, text=True, cwd=actions.folder).stdout

    assert header_for(own).startswith("Authorization: Basic ")
    assert header_for(f"{github.url}/acme/other.git") == ""


@pytest.mark.parametrize(
    ("variables", "read"),
    [
        ({"GITHUB_EVENT_NAME": ""}, "runs inside a GitHub Actions job"),
        ({"GITHUB_EVENT_NAME": "push"}, "does not handle the event 'push'"),
        ({"GITHUB_EVENT_NAME": "pull_request"}, "what GitHub sends for pull_request"),
        ({"GITHUB_EVENT_NAME": "issue_comment"}, "what GitHub sends for issue_comment"),
        ({"GITHUB_EVENT_NAME": "issue_comment", "GITHUB_EVENT_PATH": "nowhere"}, "No such file"),
        ({"GITHUB_TOKEN": ""}, "has no token"),
    ],
)
def test_a_job_that_is_set_up_wrongly_is_told_why(actions, variables, read):
    run = actions.run("schedule", **variables)
    assert run.status == 2
    assert read in run.log


def test_a_misspelt_setting_is_named_in_the_summary(actions):
    actions.settings(wacth=True)
    run = actions.run("schedule")
    assert run.status == 2
    assert re.search(r"oddlane\.toml: projects\.sums\.wacth is not a setting.*watch", run.summary)
