"""`POST /webhook`, with GitHub's own sample deliveries."""

import hashlib
import hmac
import json
from urllib.parse import urlencode

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from oddlane.bot.github.tables import EventRow
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.settings.model import Settings, SettingsFile, Variables
from oddlane.bot.web.app import create_app
from oddlane.bot.web.webhook import LARGEST_DELIVERY
from oddlane.jobs.store.database import Database
from tests.support.github.description import published

SECRET = "It's a Secret to Everybody"


def samples(event, action=None):
    (found,) = (each["examples"] for each in published("deliveries") if each["name"] == event)
    return [each for each in found if action in (None, each.get("action"))]


def a_command():
    sample = samples("issue_comment", "created")[0]
    return sample | {"comment": sample["comment"] | {"body": "/oddlane help \N{SNOWMAN}"}}


def signature(body, secret=SECRET):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


class Hook:
    def __init__(self, folder, secret=SECRET):
        tables = SettingsFile(
            projects={"hello": {"repository": "codertocat/hello-world", "clone": str(folder)}}
        )
        settings = Settings(Variables(home=folder, webhook_secret=secret), tables)
        self.database, self.wakes = Database(settings.database_url), []
        self.client = TestClient(create_app(Bot(settings, self.database), lambda: self.wakes.append(True)))

    def post(self, body, event="issue_comment", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"x-github-event": event, "x-hub-signature-256": signature(body)} | headers
        given = {name: value for name, value in headers.items() if value is not None}
        return self.client.post("/webhook", content=body, headers=given).status_code

    @property
    def stored(self):
        with self.database.reading() as session:
            return session.scalars(select(EventRow.event)).all()


@pytest.fixture
def hook(tmp_path):
    hook = Hook(tmp_path)
    with hook.client:
        yield hook


def test_every_published_sample_is_accepted_and_only_pushes_are_kept(hook):
    statuses = [
        hook.post(each, event["name"]) for event in published("deliveries") for each in event["examples"]
    ]
    assert len(statuses) > 300
    assert set(statuses) == {200, 202}
    drafts = {"ready_for_review", "converted_to_draft"}
    assert {each["action"] for each in hook.stored} == {
        "opened",
        "reopened",
        "synchronize",
        "closed",
        *drafts,
    }


def test_a_command_is_stored_once_however_it_is_sent(hook):
    as_a_form = urlencode({"payload": json.dumps(a_command())}).encode()
    assert [hook.post(as_a_form), hook.post(a_command())] == [202, 200]
    assert [(event["author"], event["body"]) for event in hook.stored] == [("Codertocat", "/oddlane help ☃")]
    assert len(hook.wakes) == 1


def test_the_signature_in_githubs_documentation_is_right(hook):
    documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert hook.post(b"Hello, World!", **{"x-hub-signature-256": documented}) == 400  # Signed, but no JSON.


@pytest.mark.parametrize("given", [None, "", "sha256=", b"sha256=\xe9", signature(b"another body")])
def test_a_wrong_signature_is_refused(hook, given):
    assert hook.post(a_command(), **{"x-hub-signature-256": given}) == 401
    assert hook.stored == []


def test_with_no_secret_everything_is_refused(tmp_path):
    body = json.dumps(a_command()).encode()
    assert Hook(tmp_path, secret=None).post(body, **{"x-hub-signature-256": signature(body, "")}) == 403


@pytest.mark.parametrize("body", [b"", b"\xff", b"[" * 100_000, b"[]", b"null", b"{}", b"payload="], ids=len)
def test_a_signed_body_that_is_no_delivery_is_a_bad_request(hook, body):
    assert hook.post(body) == 400


def test_a_body_past_githubs_limit_is_refused(hook):
    assert hook.post(b" " * (LARGEST_DELIVERY + 1)) == 413
