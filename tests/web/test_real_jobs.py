"""The pages and the metrics after the real bot has worked in a public and a private repository."""

import re
import time
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from oddlane.bot.handlers import visibility
from oddlane.bot.settings.model import Settings
from oddlane.bot.web.app import create_app
from oddlane.bot.web.login import LOGIN_SECONDS
from tests.support.github import Fault
from tests.support.story import TOKEN, story

BEARER = {"authorization": f"Bearer {TOKEN}"}
PATHS = [
    *("/", "/matrix", "/matrix?project=vault", "/metrics", "/jobs", "/cases", "/cases/a.py"),
    *("/regressions", "/regressions?q=speed", *(f"/regressions/{number}" for number in range(1, 5))),
    *(f"/jobs/{number}{end}" for number in range(1, 10) for end in ("", "/log")),
]


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    with story(tmp_path_factory.mktemp("story")) as told:
        yield told


def client(bot, **more):
    return TestClient(create_app(bot, lambda: None), **more)


def everything(web):
    """Without the links to the login, which repeat the address that was asked for."""
    return re.sub(r'login\?back=[^"]*', "", "".join(web.get(path).text for path in PATHS))


def with_settings(bot, variables=None, /, **tables):
    old = bot.settings
    return replace(
        bot, settings=Settings(old.variables.model_copy(update=variables), old.file.model_copy(update=tables))
    )


def test_the_comment_links_to_a_page_with_the_report_the_probes_and_the_logs(told):
    web = client(told.scene.bot)
    (path,) = re.findall(r"\(https://oddlane.example.org(/.*?)\)", told.reply.body)

    page, log = web.get(path).text, web.get(f"{path}/log").text

    assert "Speed up a (#41)" in page
    assert re.findall(r'<li class="probe (.*?)"', page) == ["pass", "fail culprit"]
    assert f"--bad {told.culprit}" in page
    assert "checking &lt;script&gt;" in page
    assert "checking <script>" in log
    assert "\x1b" not in page + log


def test_the_front_page_and_the_matrix_show_what_the_nights_found(told):
    web = client(told.scene.bot)

    assert f"a.py broke in sums commit {told.culprit[:10]}" in web.get("/").text
    assert re.findall(r'<th scope="row"><a.*?>(.*?)<', web.get("/matrix").text) == ["a.py", "b.py"]


def test_nothing_private_is_shown_without_the_token(told):
    bot = told.scene.bot
    stranger, for_the_owner = client(bot), everything(client(bot, headers=BEARER))

    assert "vault" not in everything(stranger)
    for private in ("vault_case.py broke in vault", "vault says no", "acme/vault#", "exit(125)  # vault"):
        assert private in for_the_owner
    hidden, absent = (stranger.get(f"/jobs/{number}") for number in (told.private_job, 777))
    assert hidden.status_code == 404
    assert re.sub(rf"(jobs/|jobs%2F){told.private_job}", r"\g<1>777", hidden.text) == absent.text
    assert stranger.get("/cases/vault_case.py").status_code == 404
    assert "vault says no" in client(bot, headers=BEARER).get("/cases/vault_case.py").text
    assert "vault_case" not in stranger.get("/regressions?q=vault&project=vault").text


def test_a_repository_that_turns_private_or_is_not_heard_of_is_hidden(told, monkeypatch):
    scene, web = told.scene, client(told.scene.bot)

    def is_shown():
        visibility.ask_github(scene.bot)
        return "sums" in everything(web)

    with monkeypatch.context() as patch:
        patch.setattr(scene.repository, "private", True)
        assert not is_shown()
    assert is_shown()

    monkeypatch.setattr(scene.github, "faults", [Fault.bad_gateway("GET /repos", times=99)])
    assert is_shown()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + visibility.TRUSTED_SECONDS)
    assert not is_shown()


def test_findings_that_go_to_a_private_repository_are_private(told):
    bot = told.scene.bot
    table = bot.settings.file.bot.model_copy(update={"findings_repository": "acme/vault"})

    assert "a.py" not in client(with_settings(bot, bot=table)).get("/").text


def test_a_project_that_was_pointed_elsewhere_does_not_uncover_its_past(told):
    bot = told.scene.bot
    tables = bot.settings.file.projects
    moved = tables | {"vault": tables["vault"].model_copy(update={"repository": "acme/sums"})}

    web = client(with_settings(bot, projects=moved))
    shown = everything(web) + web.get("/cases/vault_case.py").text

    # Its name and its script's name are now those of a public project.
    assert "vault" not in re.sub(r'class="strong">vault<|vault_case\.py', "", shown)
    assert "Not tested yet" in shown


def test_a_login_lasts_until_it_expires_or_the_token_goes(told, monkeypatch):
    bot, path = told.scene.bot, f"jobs/{told.private_job}"
    web = client(bot)

    assert web.post("/login", data={"token": "é", "back": path}).status_code == 403
    assert web.post("/login", data={"token": "x" * 5000}).status_code == 413
    assert web.post("/login", data={"token": f" {TOKEN}\n", "back": path}).url.path == f"/{path}"
    assert web.get(path).status_code == 200
    assert TOKEN not in str(web.cookies)

    without_token = client(with_settings(bot, {"pages_token": None}), cookies=web.cookies)
    assert without_token.get(path).status_code == 404
    assert without_token.post("/login", data={"token": ""}).status_code == 403
    now = time.time
    cookie = {"cookie": f"oddlane={web.cookies['oddlane']}"}
    monkeypatch.setattr(time, "time", lambda: now() + LOGIN_SECONDS + 1)
    assert client(bot).get(path, headers=cookie).status_code == 404


def test_the_metrics_count_what_was_done(told):
    def metrics(**headers):
        families = text_string_to_metric_families(
            client(told.scene.bot).get("/metrics", headers=headers).text
        )
        return {
            (each.name, *each.labels.values()): each.value for family in families for each in family.samples
        }

    found, public = metrics(**BEARER), metrics()

    assert all(name.startswith("oddlane_") for name, *_ in found)
    assert found["oddlane_verdicts_total", "bisection", "found"] == 3
    assert found["oddlane_verdicts_total", "bisection", "unable"] == 1
    assert public["oddlane_verdicts_total", "bisection", "found"] == 2
    assert ("oddlane_verdicts_total", "bisection", "unable") not in public
    assert public[("oddlane_findings_open",)] == found[("oddlane_findings_open",)] - 1
    assert found["oddlane_verdicts_total", "catalogue", "fail"] == 2
    assert found["oddlane_builds_total", "made"] >= 2
    assert found["oddlane_builds_total", "failed"] == 0
    assert found[("oddlane_findings_open",)] >= 1
    assert 4000 < found[("oddlane_github_rate_remaining",)] < 5000
    assert found["oddlane_queue_slots", "cpu"] == 1
