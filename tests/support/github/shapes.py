"""The world as GitHub's JSON, with every field that its description requires."""

import zlib

from tests.support.github.world import new_id, now

LONG_AGO = "2020-01-01T00:00:00Z"
USER_LINKS = (
    "avatar html followers following gists starred subscriptions organizations repos events received_events"
)
REPOSITORY_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git_commits git_refs git_tags git hooks issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers
    subscription svn tags teams trees clone"""
REPOSITORY_COUNTS = (
    "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
)
REPOSITORY_FLAGS = (
    "archived disabled has_downloads has_issues has_pages has_projects has_wiki has_discussions"
)
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket", "total_count")


def stamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


class Shapes:
    def __init__(self, url):
        self.url = url

    def _node(self, number, path, links=""):
        url = f"{self.url}/{path}"
        named = {f"{link}_url": f"{url}/{link}" for link in links.split()}
        return {"id": number, "node_id": f"N_{number}", "url": url, "html_url": url} | named

    def user(self, login):
        return self._node(zlib.crc32(login.encode()), f"users/{login}", USER_LINKS) | {
            "login": login,
            "type": "Bot" if login.endswith("[bot]") else "User",
            "gravatar_id": "",
            "site_admin": False,
        }

    def profile(self, login):
        unset = dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
        counts = dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
        return self.user(login) | unset | counts | {"created_at": LONG_AGO, "updated_at": LONG_AGO}

    def app(self, app_id, slug):
        app = self._node(app_id, f"apps/{slug}", "external") | {
            "slug": slug,
            "name": slug,
            "description": None,
        }
        return app | {"owner": self.user("acme"), **self._grants()}

    def installation(self, app_id, slug):
        installation = self._node(1, "app/installations/1", "access_tokens repositories") | self._grants()
        return installation | {
            **dict.fromkeys(("account", "single_file_name", "suspended_by", "suspended_at")),
            "app_id": app_id,
            "app_slug": slug,
            "target_id": 1,
            "target_type": "Organization",
            "repository_selection": "selected",
        }

    def _grants(self):
        return {
            "permissions": {
                "checks": "write",
                "issues": "write",
                "pull_requests": "write",
                "metadata": "read",
            },
            "events": ["issue_comment", "pull_request"],
            "created_at": LONG_AGO,
            "updated_at": LONG_AGO,
        }

    def repository(self, name, *, private=False, fork=False, pushed_at=None):
        return self._node(zlib.crc32(name.encode()), f"repos/{name}", REPOSITORY_LINKS) | {
            **dict.fromkeys(REPOSITORY_COUNTS.split(), 0),
            **dict.fromkeys(REPOSITORY_FLAGS.split(), False),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            "name": name.split("/")[1],
            "full_name": name,
            "owner": self.user(name.split("/")[0]),
            "private": private,
            "visibility": "private" if private else "public",
            "fork": fork,
            "topics": [],
            "default_branch": "main",
            "created_at": LONG_AGO,
            "updated_at": LONG_AGO,
            "pushed_at": stamp(pushed_at) if pushed_at else LONG_AGO,
        }

    def _written(self, thing):
        return {
            "user": self.user(thing.author),
            "body": thing.body,
            "created_at": stamp(thing.created_at),
            "updated_at": stamp(thing.updated_at),
            # Everyone is a member, so that a bot which trusted this field would let anyone in.
            "author_association": "MEMBER",
            "reactions": dict.fromkeys(REACTIONS, 0) | {"url": self.url},
        }

    def _thread(self, issue):
        return self._written(issue) | {
            **dict.fromkeys(("assignee", "closed_at", "milestone", "active_lock_reason")),
            "assignees": [],
            "labels": [],
            "number": issue.number,
            "title": issue.title,
            "state": issue.state,
            "locked": issue.locked,
            "comments": len(issue.comments),
        }

    def issue(self, issue):
        path = f"repos/{issue.repository.name}/issues/{issue.number}"
        shape = self._node(issue.id, path, "comments events labels repository") | self._thread(issue)
        if issue.pull:
            shape["pull_request"] = dict.fromkeys(("url", "html_url", "diff_url", "patch_url"), shape["url"])
        return shape

    def comment(self, comment):
        issues = f"repos/{comment.issue.repository.name}/issues"
        page = f"{comment.issue.repository.name}/{'pull' if comment.issue.pull else 'issues'}"
        shape = self._node(comment.id, f"{issues}/comments/{comment.id}") | self._written(comment)
        return shape | {
            "issue_url": f"{self.url}/{issues}/{comment.issue.number}",
            "html_url": f"{self.url}/{page}/{comment.issue.number}#issuecomment-{comment.id}",
            "performed_via_github_app": None,
        }

    def pull_request(self, issue):
        pull, home = issue.pull, issue.repository
        source = f"{issue.author}/{home.name.split('/')[1]}" if pull.fork else home.name
        links = "comments commits statuses issue review_comments review_comment"
        shape = self._node(issue.id, f"repos/{home.name}/pulls/{issue.number}", f"{links} diff patch")
        return shape | {
            **self._thread(issue),
            **dict.fromkeys(("merge_commit_sha", "auto_merge", "mergeable", "merged_by")),
            **dict.fromkeys(("additions", "deletions", "commits"), 1),
            "merged": bool(pull.brought),
            "merged_at": stamp(issue.updated_at) if pull.brought else None,
            "maintainer_can_modify": False,
            "draft": pull.draft,
            "_links": {link: {"href": shape["url"]} for link in [*links.split(), "self", "html"]},
            "head": self._branch(source, "topic", pull.head, fork=pull.fork, pushed_at=pull.pushed_at),
            "base": self._branch(home.name, pull.base_ref, pull.base, private=home.private),
            "changed_files": 1,
            "review_comments": 0,
            "mergeable_state": "unknown",
            "requested_reviewers": [],
            "requested_teams": [],
        }

    def _branch(self, repository, ref, sha, **more):
        shape = self.repository(repository, **more)
        return {"label": ref, "ref": ref, "sha": sha, "repo": shape, "user": shape["owner"]}

    def merge_group(self, issue, head, base):
        people = {role: {"name": "A", "email": "a@example.org"} for role in ("author", "committer")}
        return {
            "head_sha": head,
            "head_ref": f"refs/heads/gh-readonly-queue/main/pr-{issue.number}-{base}",
            "base_sha": base,
            "base_ref": "refs/heads/main",
            "head_commit": {"id": head, "tree_id": head, "message": "Merge", "timestamp": LONG_AGO} | people,
        }

    def git_commit(self, sha, message):
        person = {"name": "A", "email": "a@example.org", "date": LONG_AGO}
        unsigned = dict.fromkeys(("signature", "payload", "verified_at"))
        return self._node(1, f"commits/{sha}") | {
            "sha": sha,
            "message": message,
            "author": person,
            "committer": person,
            "tree": {"sha": sha, "url": self.url},
            "parents": [],
            "verification": unsigned | {"verified": False, "reason": "unsigned"},
        }

    def reaction(self, login, content):
        return self._node(new_id(), "reactions") | {
            "user": self.user(login),
            "content": content,
            "created_at": stamp(now()),
        }

    def check_run(self, repository, run, app):
        shape = self._node(run["id"], f"repos/{repository.name}/check-runs/{run['id']}")
        output = run.get("output", {})
        return shape | {
            **{key: run.get(key) for key in ("name", "head_sha", "status", "conclusion", "external_id")},
            **dict.fromkeys(("details_url", "started_at", "completed_at")),
            "check_suite": {"id": 1},
            "app": app,
            "pull_requests": [],
            "output": {key: output.get(key) for key in ("title", "summary", "text")}
            | {"annotations_count": len(run["annotations"]), "annotations_url": shape["url"]},
        }

    def status(self, login, status):
        return self._node(new_id(), "statuses") | {
            **{
                key: status.get(key)
                for key in ("state", "description", "target_url", "context", "avatar_url")
            },
            "creator": self.user(login),
            "created_at": stamp(now()),
            "updated_at": stamp(now()),
        }
