"""The user's settings, fitted to one Actions job."""

import base64
import os
from pathlib import Path

from pydantic import SecretStr

from oddlane.bot.actions import summary as report
from oddlane.bot.actions.workflow import Workflow
from oddlane.bot.settings.model import Settings
from oddlane.bot.settings.projects import ProjectTable
from oddlane.jobs.errors import UsageError
from oddlane.jobs.projects import TRITON


def for_the_job(settings: Settings, workflow: Workflow) -> Settings:
    """Adapts the settings: there is no broker, and the defaults are the job's token and repository."""
    given, file = settings.variables, settings.file
    implied = {"github_token": workflow.token, "github_api_url": workflow.api_url}
    unset = {name: value for name, value in implied.items() if value and name not in given.model_fields_set}
    variables = given.model_copy(update=unset | {"broker_url": None})
    if not (variables.github_token or variables.github_app_id):
        raise UsageError(report.NO_TOKEN)
    repository = file.bot.findings_repository or workflow.repository
    table = file.bot.model_copy(update={"findings_repository": repository})
    return Settings(variables, file.model_copy(update={"bot": table}))


def answering_in(settings: Settings, repository: str) -> Settings:
    """Makes comments in a repository with no project refer to Triton, as on the command line."""
    tables = settings.file.projects
    if any((table.repository or "").lower() == repository.lower() for table in tables.values()):
        return settings
    table, triton = tables.get(TRITON.name, ProjectTable()), settings.project(TRITON.name)
    keys = {"repository": repository, "clone": triton.clone, "web": triton.web, "pull_requests": False}
    projects = tables | {TRITON.name: table.model_copy(update=keys)}
    return Settings(settings.variables, settings.file.model_copy(update={"projects": projects}))


def with_temporary_database(settings: Settings, folder: Path) -> Settings:
    database = SecretStr(f"sqlite:///{folder / 'oddlane.db'}")
    return Settings(settings.variables.model_copy(update={"database_url": database}), settings.file)


def git_variables(settings: Settings, workflow: Workflow) -> dict[str, str]:
    """Variables that let git fetch the job's own repository without writing the token to a file."""
    token, own = settings.variables.github_token, f"{workflow.server_url}/{workflow.repository}".lower()
    clones = {project.clone or "" for project in settings.projects.values()}
    urls = [url for url in clones if url.lower().removesuffix(".git") == own]
    if not (token and urls):
        return {}
    login = base64.b64encode(f"x-access-token:{token.get_secret_value()}".encode()).decode()
    taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(taken + len(urls))}
    for number, url in enumerate(urls, taken):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"http.{url}.extraHeader"
        variables[f"GIT_CONFIG_VALUE_{number}"] = f"Authorization: Basic {login}"
    return variables
