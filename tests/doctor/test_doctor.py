"""`oddlane doctor`, against real servers on loopback and the stand-in GitHub."""

import socket
import sqlite3
from contextlib import closing

import pytest

from oddlane.bot import doctor as doctor_package
from oddlane.bot.doctor import github as github_checks
from oddlane.bot.doctor import machine, services, sources
from oddlane.bot.settings.model import Settings, SettingsFile, Variables
from oddlane.jobs.store.database import Database
from tests.support.services import Redis


def by_name(ran):
    return {f"{each['check']} {each['about']}".strip(): each for each in ran.json["checks"]}


def broken(ran):
    return {name for name, each in by_name(ran).items() if each["state"] == "broken"}


def diagnosed(part, tables=None, **variables):
    """One part's checks, which spares a call of pip."""
    settings = Settings(Variables(**variables), SettingsFile.model_validate(tables or {}))
    return {f"{check.name} {check.about}".strip(): check.diagnose() for check in part.checks(settings)}


@pytest.fixture
def closed_port():
    """Ours, and nothing listens on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_what_nobody_configured_is_only_a_warning(doctor, tmp_path, closed_port):
    ran = doctor(PATH=tmp_path, PIP_INDEX_URL=f"http://127.0.0.1:{closed_port}")

    assert ran.status == 0, ran.out
    warned = [line.split("  ")[1] for line in ran.out.splitlines() if line.startswith("warning")]
    assert {"gpu", "sandbox", "tool git", "index triton"} <= set(warned)
    assert "→ Install the bubblewrap package." in ran.out
    assert "All that is configured works." in ran.out
    assert not (tmp_path / "home").exists()


def test_a_whole_bot_that_works(doctor, github, history, tmp_path):
    history.commit("Start", {"a": "1"})
    github.repository("acme/toy", private=True)
    settings = f'[projects.toy]\nrepository = "acme/toy"\nclone = "{history.path.as_uri()}"\n'
    with Redis() as redis:
        variables = github.variables(app_key_file=tmp_path / "key.pem")
        ran = doctor(settings, "--json", ODDLANE_BROKER_URL=redis.url, **variables)
        refused = diagnosed(services, home=tmp_path, broker_url=redis.url.replace(redis.password, "not-it"))

    found = by_name(ran)
    assert (ran.status, ran.json["schema"], ran.json["ok"]) == (0, 1, True), found
    for name in ("settings", "sandbox", "git toy", "redis", "database", "github acme/toy", "webhook"):
        assert found[name]["state"] == "ok"
    assert found["index triton"]["detail"] == "2 versions of triton, up to 3.1.0."
    assert found["github"]["detail"] == "The bot is oddlane[bot]."
    assert "ODDLANE_PAGES_TOKEN" in found["github acme/toy"]["detail"]
    assert [
        line for line in github.requests if not line.startswith("GET") and "access_tokens" not in line
    ] == []
    assert refused["redis"].state == "broken"


def test_every_broken_thing_is_named_with_its_remedy_and_no_secret(doctor, github, closed_port):
    place = f"127.0.0.1:{closed_port}"
    settings = f"""
        [projects.triton]
        repository = "acme/toy"
        clone = "http://bot:git-password@{place}/toy.git"
        package = "no-such-package"
        scripts = ["missing.py"]
        targets = ["CUDA"]
        [catalogue.tools]
        mlir-opt = "./no-such-tool"
        [runner]
        artefacts = "oddlane.toml/builds"
    """
    variables = github.variables() | {
        "ODDLANE_GITHUB_TOKEN": "ghp_" + "x" * 36,
        "ODDLANE_DATABASE_URL": f"postgresql://bot:database-password@{place}/oddlane",
        "CUDA_VISIBLE_DEVICES": "-1",
    }
    ran = doctor(settings, "--json", **variables)

    assert (ran.status, ran.json["ok"]) == (1, False)
    assert broken(ran) == {
        *("settings", "gpu", "tool mlir-opt", "git triton", "index triton"),
        *("database", "artefacts", "github", "github acme/toy"),
    }
    assert all(by_name(ran)[name]["mend"] for name in broken(ran))
    assert "Bad credentials" in by_name(ran)["github"]["detail"]
    assert not any(secret in ran.out + ran.err for secret in ("git-password", "database-password", "ghp_x"))


def test_settings_that_do_not_load_are_wrong_usage(doctor):
    ran = doctor("[retention]\nlog_day = 3\n", "--json")

    assert (ran.status, ran.out) == (2, "")
    assert "log_days" in ran.err


def test_a_host_that_never_answers_is_given_up_on(doctor, monkeypatch):
    monkeypatch.setattr(doctor_package, "TIMEOUT_SECONDS", 0.5)
    for part in (machine, sources):
        monkeypatch.setattr(part, "checks", lambda _: [])
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://bot@127.0.0.1:{mute.getsockname()[1]}/oddlane"
        ran = doctor("", "--json", ODDLANE_DATABASE_URL=url)

    assert by_name(ran)["database"]["detail"] == "There was no answer within 0.5 seconds."
    assert ran.status == 1


def test_a_sandbox_that_cannot_start_breaks_the_bot_alone(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    alone = diagnosed(machine, home=tmp_path)["sandbox"]
    for_the_bot = diagnosed(machine, {"nightly": {"cron": "0 3 * * *"}}, home=tmp_path)["sandbox"]

    assert (alone.state, for_the_bot.state) == ("warning", "broken")
    assert "No permissions to create new namespace" in for_the_bot.detail


@pytest.mark.parametrize(
    ("stored", "state", "said"), [("0001", "ok", "next start"), ("9999", "broken", "9999")]
)
def test_a_database_of_another_format_is_left_as_it_is(tmp_path, stored, state, said):
    file = tmp_path / "oddlane.db"
    Database(f"sqlite:///{file}").close()
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = ?", [stored])

        found = diagnosed(services, database_url=f"sqlite:///{file}")["database"]

        assert (found.state, said in found.detail) == (state, True)
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [(stored,)]


@pytest.mark.parametrize(
    ("app", "name", "said"),
    [
        (True, "acme/closed", "The GitHub App is not installed on acme/closed."),
        (True, "acme/toy", "The App lacks checks: write, the pull_request event."),
        (False, "acme/closed", "oddlane-account may not write there"),
        (False, "acme/typo", "acme/typo doesn't exist"),
    ],
)
def test_what_github_does_not_allow(github, tmp_path, monkeypatch, app, name, said):
    github.repository("acme/toy")
    github.repository("acme/closed", installed=False)
    fewer = {
        "permissions": {"checks": "read", "issues": "write", "pull_requests": "write"},
        "events": ["issue_comment"],
    }
    installation = github.shapes.installation
    monkeypatch.setattr(github.shapes, "installation", lambda *app: installation(*app) | fewer)
    for variable, value in github.variables(app_key_file=tmp_path / "key.pem" if app else None).items():
        monkeypatch.setenv(variable, value)

    found = diagnosed(github_checks, {"projects": {"toy": {"repository": name}}})[f"github {name}"]

    assert found.state == "broken"
    assert said in found.detail


def test_issues_must_be_on_only_where_findings_are_filed_and_a_new_name_is_shown(github, monkeypatch):
    github.repository("acme/fork", has_issues=False)
    github.rename(github.repository("acme/notes"), "acme/findings")
    for variable, value in github.variables().items():
        monkeypatch.setenv(variable, value)
    tables = {"projects": {"toy": {"repository": "acme/fork"}}}

    alone = diagnosed(github_checks, tables)["github acme/fork"]
    assert (alone.state, "Issues are off" in alone.detail) == ("broken", True)

    found = diagnosed(github_checks, tables | {"bot": {"findings_repository": "acme/notes"}})
    assert (found["github acme/fork"].state, found["github acme/notes"].state) == ("ok", "ok")
    assert "It is now called acme/findings" in found["github acme/notes"].detail
