"""The stand-in as a test sees it: its credentials, what people do on it, and the deliveries that follow."""

import hashlib
import hmac
import http.client
import json
import secrets
import threading
import uuid
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from urllib.parse import urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github import description
from tests.support.github.faults import ApiError
from tests.support.github.server import Server
from tests.support.github.shapes import Shapes
from tests.support.github.world import Comment, Repository, now


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class Delivery:
    event: str
    payload: dict
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    def signed(self, secret):
        """The body and the headers, as GitHub sends them."""
        body = json.dumps(self.payload).encode()
        return body, {
            "content-type": "application/json",
            "x-github-event": self.event,
            "x-github-delivery": self.guid,
            "x-hub-signature-256": "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest(),
        }


class StandIn:
    app_id = 4242
    app_slug = "oddlane"

    def __init__(self, *, validate=True):
        self.validate = validate
        self.token = f"ghp_{secrets.token_hex(18)}"
        self.token_login = "oddlane-account"
        self.webhook_secret = secrets.token_hex(16)
        self.webhook_url = None
        """Where deliveries go. With none, or with nobody listening, they are lost, as GitHub's are."""
        self.token_life = timedelta(hours=1)
        self.largest_page = 100
        self.faults, self.requests, self.deliveries, self.complaints = [], [], [], []
        self.repositories, self.former_names, self.app_tokens = {}, {}, {}
        self.counted = 0
        """The requests that count against the rate limit: all but those answered 304."""
        self.held_writes = None
        """An Event. A POST takes effect, and is answered, only once it is set."""
        self.changed = threading.Condition()
        self._server = Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.shapes = Shapes(self.url)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.complaints, "\n".join(dict.fromkeys(self.complaints))

    def variables(self, *, app_key_file=None):
        """oddlane's environment: a token, or the App if there is a file to write its key to."""
        common = {"ODDLANE_GITHUB_API_URL": self.url, "ODDLANE_WEBHOOK_SECRET": self.webhook_secret}
        if app_key_file is None:
            return common | {"ODDLANE_GITHUB_TOKEN": self.token}
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        app_key_file.write_bytes(app_key().private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
        return common | {
            "ODDLANE_GITHUB_APP_ID": str(self.app_id),
            "ODDLANE_GITHUB_APP_KEY_FILE": str(app_key_file),
        }

    def login_of(self, authorization, *, as_app):
        secret = authorization.partition(" ")[2]
        if as_app:
            try:
                jwt.decode(secret, app_key().public_key(), ["RS256"], issuer=str(self.app_id))
            except jwt.InvalidTokenError:
                raise ApiError(401, "A JSON web token could not be decoded") from None
        elif secret == self.token:
            return self.token_login
        elif self.app_tokens.get(secret, now()) <= now():
            raise ApiError(401, "Bad credentials")
        return f"{self.app_slug}[bot]"

    def repository(self, name, *, writers=("maintainer",), **more):
        self.repositories[name.lower()] = Repository(name, set(writers), **more)
        return self.repositories[name.lower()]

    def rename(self, repository, name):
        self.former_names[repository.name.lower()] = self.repositories.pop(repository.name.lower())
        repository.name = name
        self.repositories[name.lower()] = repository

    def wait_for(self, condition, seconds=120):
        """Returns what `condition` gives, once a request has made that true."""
        with self.changed:
            found = self.changed.wait_for(condition, seconds)
        everything = [comment.body for each in self.repositories.values() for comment in each.comments]
        assert found, f"Still waiting after {seconds} s. The last comments: {everything[-5:]}"
        return found

    def comment(self, issue, body, *, by="maintainer", **more):
        comment = Comment(issue, by, body, **more)
        with self.changed:
            issue.comments.append(comment)
            issue.updated_at = now()
        self.announce_comment(comment, "created")
        return comment

    def edit(self, comment, body):
        changes = {"body": {"from": comment.body}}
        comment.body, comment.edited_at = body, now() + timedelta(seconds=1)
        self.announce_comment(comment, "edited", changes=changes)

    def announce_comment(self, comment, action, **more):
        issue = comment.issue
        shapes = {"issue": self.shapes.issue(issue), "comment": self.shapes.comment(comment)}
        self._announce("issue_comment", action, issue.repository, comment.author, shapes | more)

    def push(self, pull_request, head):
        before = pull_request.pull.head
        pull_request.pull.head = head
        pull_request.pull.pushed_at = pull_request.updated_at = now()
        self.announce_pull_request(pull_request, "synchronize", before=before, after=head)

    def close(self, pull_request):
        pull_request.state, pull_request.updated_at = "closed", now()
        self.announce_pull_request(pull_request, "closed")

    def set_draft(self, pull_request, draft):
        pull_request.pull.draft, pull_request.updated_at = draft, now()
        self.announce_pull_request(pull_request, "converted_to_draft" if draft else "ready_for_review")

    def announce_merge_group(self, issue, head, base, action="checks_requested"):
        shapes = {"merge_group": self.shapes.merge_group(issue, head, base)}
        self._announce("merge_group", action, issue.repository, "maintainer", shapes)

    def announce_pull_request(self, issue, action="opened", **more):
        shapes = {"number": issue.number, "pull_request": self.shapes.pull_request(issue)}
        self._announce("pull_request", action, issue.repository, issue.author, shapes | more)

    def _announce(self, event, action, repository, sender, shapes):
        home = self.shapes.repository(repository.name, private=repository.private)
        payload = {"action": action, "repository": home, "sender": self.shapes.user(sender)} | shapes
        if self.validate:
            self.complaints += [f"{event}: {each}" for each in description.against_delivery(event, payload)]
        self.deliveries.append(Delivery(event, payload))
        if self.webhook_url:
            self.deliver(self.deliveries[-1])

    def deliver(self, delivery):
        """Sends a delivery, again if it was sent before. Returns the status, or None if it was lost."""
        url = urlsplit(self.webhook_url)
        connection = http.client.HTTPConnection(url.netloc, timeout=10)
        try:
            connection.request("POST", url.path, *delivery.signed(self.webhook_secret))
            return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return None
        finally:
            connection.close()
