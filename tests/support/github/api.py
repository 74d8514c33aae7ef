"""What each endpoint does. Routes are spelled as in GitHub's OpenAPI description."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from tests.support.github.faults import ApiError
from tests.support.github.shapes import stamp
from tests.support.github.world import Comment, Repository, new_id, now

ROUTES = {}
REPO = "/repos/{owner}/{repo}"
NOT_FOR_INTEGRATIONS = "Resource not accessible by integration"


@dataclass
class Call:
    login: str
    path: dict
    query: dict
    body: dict
    repository: Repository | None


def route(method, template):
    def add(function):
        ROUTES[method, template] = function
        return function

    return add


def one(things, matches):
    for thing in things:
        if matches(thing):
            return thing
    raise ApiError(404, "Not Found")


def issue_of(call):
    number = int(call.path.get("issue_number") or call.path["pull_number"])
    return one(call.repository.issues.values(), lambda issue: issue.number == number)


def comment_of(call):
    return one(call.repository.comments, lambda comment: comment.id == int(call.path["comment_id"]))


def since(call, things):
    start = call.query.get("since")
    return [thing for thing in things if not start or thing.updated_at >= datetime.fromisoformat(start)]


def body_of(call):
    if len(call.body["body"]) > 65536:
        raise ApiError(422, "Body is too long (maximum is 65536 characters)")
    return call.body["body"]


@route("GET", "/user")
def get_user(github, call):
    if call.login.endswith("[bot]"):
        raise ApiError(403, NOT_FOR_INTEGRATIONS)
    return 200, github.shapes.profile(call.login)


@route("GET", "/app")
def get_app(github, call):
    return 200, github.shapes.app(github.app_id, github.app_slug)


@route("GET", f"{REPO}/installation")
def get_installation(github, call):
    if not call.repository.installed:
        raise ApiError(404, "Not Found")
    return 200, github.shapes.installation(github.app_id, github.app_slug)


@route("POST", "/app/installations/{installation_id}/access_tokens")
def create_token(github, call):
    token, expiry = f"ghs_{secrets.token_hex(18)}", now() + github.token_life
    github.app_tokens[token] = expiry
    return 201, {"token": token, "expires_at": stamp(expiry)}


@route("GET", REPO)
def get_repository(github, call):
    shape = github.shapes.repository(call.repository.name, private=call.repository.private)
    grants = {"admin": False, "push": call.repository.installed, "pull": True}
    shape |= {"has_issues": call.repository.has_issues, "fork": call.repository.parent is not None}
    return 200, shape | {"network_count": 0, "subscribers_count": 0, "permissions": grants}


@route("GET", f"{REPO}/collaborators/{{username}}/permission")
def get_permission(github, call):
    level = "write" if call.path["username"] in call.repository.writers else "read"
    return 200, {"permission": level, "role_name": level, "user": None}


@route("GET", f"{REPO}/issues")
def list_issues(github, call):
    wanted = [
        issue
        for issue in reversed(call.repository.issues.values())
        if call.query.get("state", "open") in (issue.state, "all")
        and call.query.get("creator", issue.author) == issue.author
    ]
    return 200, [github.shapes.issue(issue) for issue in since(call, wanted)]


@route("POST", f"{REPO}/issues")
def create_issue(github, call):
    if not call.repository.has_issues:
        raise ApiError(410, "Issues are disabled for this repo")
    if len(call.body["title"]) > 256:
        raise ApiError(422, "Title is too long (maximum is 256 characters)")
    issue = call.repository.issue(call.body["title"], author=call.login, body=body_of(call), through_api=True)
    return 201, github.shapes.issue(issue)


@route("GET", f"{REPO}/issues/comments")
def list_all_comments(github, call):
    comments = sorted(since(call, call.repository.comments), key=lambda comment: comment.id)
    if call.query.get("sort") == "updated":
        comments.sort(key=lambda comment: comment.updated_at)
    if "sort" in call.query and call.query.get("direction") == "desc":
        comments.reverse()
    return 200, [github.shapes.comment(comment) for comment in comments]


@route("GET", f"{REPO}/issues/{{issue_number}}")
def get_issue(github, call):
    return 200, github.shapes.issue(issue_of(call))


@route("PATCH", f"{REPO}/issues/{{issue_number}}")
def edit_issue(github, call):
    issue = issue_of(call)
    issue.title, issue.body, issue.updated_at = call.body["title"], body_of(call), now()
    issue.state = call.body.get("state", issue.state)
    return 200, github.shapes.issue(issue)


@route("GET", f"{REPO}/issues/{{issue_number}}/comments")
def list_comments(github, call):
    return 200, [github.shapes.comment(comment) for comment in since(call, issue_of(call).comments)]


@route("POST", f"{REPO}/issues/{{issue_number}}/comments")
def create_comment(github, call):
    issue = issue_of(call)
    if issue.locked:
        raise ApiError(403, "Unable to create comment because issue is locked.")
    issue.comments.append(Comment(issue, call.login, body_of(call), through_api=True))
    issue.updated_at = now()
    return 201, github.shapes.comment(issue.comments[-1])


@route("PATCH", f"{REPO}/issues/comments/{{comment_id}}")
def edit_comment(github, call):
    comment, body = comment_of(call), body_of(call)
    comment.earlier_bodies.append(comment.body)
    comment.body, comment.edited_at = body, now()
    return 200, github.shapes.comment(comment)


@route("POST", f"{REPO}/issues/comments/{{comment_id}}/reactions")
def react(github, call):
    comment, reaction = comment_of(call), (call.login, call.body["content"])
    if reaction in comment.reactions:
        return 200, github.shapes.reaction(*reaction)
    comment.reactions.append(reaction)
    return 201, github.shapes.reaction(*reaction)


@route("GET", f"{REPO}/pulls")
def list_pull_requests(github, call):
    pulls = [issue for issue in call.repository.issues.values() if issue.pull and issue.state == "open"]
    pulls.sort(key=lambda issue: issue.updated_at, reverse=call.query.get("direction") == "desc")
    return 200, [github.shapes.pull_request(issue) for issue in pulls]


@route("GET", f"{REPO}/pulls/{{pull_number}}")
def get_pull_request(github, call):
    return 200, github.shapes.pull_request(one([issue_of(call)], lambda issue: issue.pull))


@route("GET", f"{REPO}/commits/{{commit_sha}}/pulls")
def list_pull_requests_of_commit(github, call):
    """A fork shares its parent's commits, so the worst is assumed: that it lists the parent's too."""
    network = filter(None, (call.repository.parent, call.repository))
    pulls = [issue for each in network for issue in each.issues.values() if issue.pull]
    commit = call.path["commit_sha"]
    return 200, [github.shapes.pull_request(issue) for issue in pulls if commit in issue.pull.brought]


@route("GET", f"{REPO}/git/commits/{{commit_sha}}")
def get_git_commit(github, call):
    commit = call.path["commit_sha"]
    return 200, github.shapes.git_commit(commit, call.repository.messages.get(commit, "A change"))


def check_run_shape(github, call, run):
    return github.shapes.check_run(call.repository, run, github.shapes.app(github.app_id, github.app_slug))


def write_check_run(github, call, run):
    if not call.login.endswith("[bot]"):
        raise ApiError(403, "You must authenticate via a GitHub App.")
    output = call.body.get("output", {})
    if len(output.get("summary", "").encode()) > 65535:
        raise ApiError(422, "Summary exceeds a maximum bytesize of 65535")
    run |= call.body
    run["annotations"] += output.get("annotations", [])
    return check_run_shape(github, call, run)


@route("POST", f"{REPO}/check-runs")
def create_check_run(github, call):
    run = {"id": new_id(), "status": "queued", "annotations": []}
    shape = write_check_run(github, call, run)
    call.repository.check_runs.append(run)
    return 201, shape


@route("PATCH", f"{REPO}/check-runs/{{check_run_id}}")
def edit_check_run(github, call):
    run = one(call.repository.check_runs, lambda run: run["id"] == int(call.path["check_run_id"]))
    return 200, write_check_run(github, call, run)


@route("GET", f"{REPO}/commits/{{ref}}/check-runs")
def list_check_runs(github, call):
    runs = [
        check_run_shape(github, call, run)
        for run in call.repository.check_runs
        if run["head_sha"] == call.path["ref"] and call.query.get("check_name", run["name"]) == run["name"]
    ]
    return 200, {"total_count": len(runs), "check_runs": runs}


@route("POST", f"{REPO}/statuses/{{sha}}")
def create_status(github, call):
    if len(call.body.get("description") or "") > 140:
        raise ApiError(422, "Description is too long (maximum is 140 characters)")
    call.repository.statuses.append(call.body | {"sha": call.path["sha"]})
    return 201, github.shapes.status(call.login, call.body)
