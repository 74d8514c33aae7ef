"""Checks the bot's credentials, and what they allow in each repository, without writing to GitHub."""

from collections.abc import Iterator
from functools import partial

from oddlane.bot.doctor.check import Check, FixableError
from oddlane.bot.github.client import ACTIONS_LOGIN, NO_CREDENTIALS, GitHub
from oddlane.bot.github.errors import GoneError, RefusedError
from oddlane.bot.handlers.visibility import repositories
from oddlane.bot.reports import doctor as wording
from oddlane.bot.settings.model import Settings, Variables
from oddlane.jobs.errors import UnableError

APP_WRITES = ("checks", "issues", "pull_requests")
APP_EVENTS = ("issue_comment", "pull_request")


def checks(settings: Settings) -> Iterator[Check]:
    variables, names = settings.variables, repositories(settings)
    given = variables.github_token or variables.github_app_id or variables.github_app_key_file
    if not (names or given):
        return
    # In a fleet only the control workers have credentials.
    yield Check("github", partial(_credentials, variables), needed=bool(given) or not variables.broker_url)
    answering = {(table.repository or "").lower() for table in settings.file.projects.values()}
    filing = _issue_repositories(settings)
    for name in names if given else ():
        attempt = partial(_repository, variables, name, name.lower() in answering, name.lower() in filing)
        yield Check("github", attempt, True, name)
    if any(answering):
        yield Check("webhook", partial(_webhook, settings), needed=False)


def _issue_repositories(settings: Settings) -> set[str]:
    """Returns the repositories where each project's issues are filed by preference, in lower case."""
    shared, tables = settings.file.bot.findings_repository, settings.file.projects.values()
    names = [shared, *(table.findings_repository or shared or table.repository for table in tables)]
    return {name.lower() for name in names if name}


def _credentials(variables: Variables) -> str:
    github = GitHub(variables)
    if not github.has_credentials:
        raise UnableError(NO_CREDENTIALS)
    return wording.SIGNED_IN.format(github.login)


def _repository(variables: Variables, name: str, answers_there: bool, files_there: bool) -> str:
    github = GitHub(variables)
    if github.is_app:
        _installation(github, name, answers_there)
    try:
        with github.repository(name) as remote:
            private, grants = remote.private, remote.raw_data.get("permissions", {})
            has_issues, archived, current = remote.has_issues, remote.archived, remote.raw_data["full_name"]
            scopes = str(remote.raw_headers.get("x-oauth-scopes", ""))
    except GoneError:
        raise FixableError(wording.NOT_VISIBLE.format(name), wording.LET_IT_SEE) from None
    # An App's token, a job's included, is not a collaborator, and GitHub shows it no role.
    is_person = not github.is_app and github.login != ACTIONS_LOGIN
    if is_person and not grants.get("push"):
        raise FixableError(wording.READS_ONLY.format(github.login), wording.GIVE_WRITE_ROLE)
    enough = {"repo"} if private else {"repo", "public_repo"}
    if is_person and scopes and not enough & set(scopes.replace(",", " ").split()):
        raise FixableError(wording.SCOPES.format(scopes), wording.GIVE_SCOPE)
    if archived:
        raise FixableError(wording.ARCHIVED.format(name), wording.UNARCHIVE)
    if files_there and not has_issues:
        raise FixableError(wording.ISSUES_OFF.format(name), wording.TURN_ISSUES_ON)
    hidden = private and variables.pages_token is None
    found = wording.repository(private=private, hidden=hidden, proven=github.is_app or bool(scopes))
    return found if current.lower() == name.lower() else f"{found} {wording.RENAMED.format(current)}"


def _installation(github: GitHub, name: str, answers_there: bool) -> None:
    try:
        stored = github.installation(name).raw_data
    except RefusedError as error:
        raise FixableError(str(error), wording.INSTALL_THE_APP) from None
    if stored.get("suspended_at"):
        raise FixableError(wording.SUSPENDED, wording.UNSUSPEND)
    writes, events = (APP_WRITES, APP_EVENTS) if answers_there else (("issues",), ())
    lacking = [f"{each}: write" for each in writes if stored["permissions"].get(each) != "write"]
    lacking += [f"the {each} event" for each in events if each not in stored["events"]]
    if lacking:
        raise FixableError(wording.APP_LACKS.format(", ".join(lacking)), wording.GRANT_TO_THE_APP)


def _webhook(settings: Settings) -> str:
    if settings.variables.webhook_secret is None:
        raise UnableError(wording.NO_WEBHOOK_SECRET.format(settings.file.bot.poll_seconds))
    return wording.HAS_WEBHOOK_SECRET
