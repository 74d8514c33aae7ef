"""The front page, the lists of regressions and jobs, and a run's page."""

import html
import re
import time

from fastapi.testclient import TestClient

from oddlane.bot.handlers import outages
from oddlane.bot.web import paging
from oddlane.bot.web.app import create_app
from oddlane.jobs.projects import Project
from tests.support import year
from tests.support.story import TOKEN


def regressions(bot, *cases):
    with bot.database.transaction() as session:
        for case in cases:
            year.end_search(bot, session, year.begin_search(session, case, time.time()))


def test_every_regression_and_job_can_be_reached_by_links(bot, web, monkeypatch):
    monkeypatch.setattr(paging, "SIZE", 2)
    regressions(bot, *(f"nan/{letter}" for letter in "abcde"))

    for path in ("regressions", "jobs"):
        query, seen = "?", []
        while query:
            text = web.get(f"/{path}{html.unescape(query)}").text
            seen += re.findall(rf'href="./{path}/(\d+)"', text)
            query = "".join(re.findall(r'href="([^"]*)">Older', text))
        assert seen == list("54321")
    assert "No regression matches" in web.get("/regressions?q=nan%25b").text


def test_private_jobs_do_not_crowd_out_public_ones(bot, web, monkeypatch):
    monkeypatch.setattr(year, "PROBED", (year.CULPRIT,))
    regressions(bot, "nan/public")
    monkeypatch.setattr(year, "TRITON", Project(name="vault"))
    regressions(bot, *["nan/secret"] * 41)

    for path in ("/", "/jobs", "/regressions", "/cases"):
        text = web.get(path).text
        assert ("nan/public" in text, "secret" in text, "Older" in text) == (True, False, False), path


def test_a_new_server_says_what_to_type_and_then_what_stops_it(bot, web):
    assert "/oddlane run nan" in web.get("/").text
    assert "No runner is connected" in web.get("/").text
    regressions(bot, "nan/a")

    outages.at_start(bot, "triton", "nightly", ["The index can't be reached."])

    assert "/oddlane run nan" not in web.get("/").text
    assert "The index can&#39;t be reached." in web.get("/").text


def test_a_private_project_and_the_files_of_ones_own_cases_need_a_login(tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/a.py").write_text('"""Hush."""\nKIND = "habit"\nTARGETS = ["ptx"]\ndef check(): ...\n')
    tables = {"projects": {"vault": {"clone": "/srv/vault"}}, "catalogue": {"folders": [tmp_path / "vault"]}}
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path, tables, pages_token=TOKEN)
    outages.at_start(bot, "vault", "nightly", ["Hush."])
    web = TestClient(create_app(bot, lambda: None))

    for path in ("/", "/cases", "/cases/vault/a"):
        assert "Hush." not in web.get(path).text
        assert "Hush." in web.get(path, headers={"authorization": f"Bearer {TOKEN}"}).text
    assert web.get("/cases/vault/a").status_code == 404


def test_a_run_names_its_hardware_shows_every_failure_and_a_search_under_way(bot, web):
    failures = [year.result(f"nan/{number}", "inductor", "fail") for number in range(44)]
    with bot.database.transaction() as session:
        run = year.store_run(bot, session, {"H100": failures, "AVX2": failures}, when=time.time())
        search = year.begin_search(session, "nan/0", time.time())
        next_run = year.store_run(bot, session, {"H100": failures}, when=time.time() + 1)

    text = web.get(f"/jobs/{run}").text

    assert re.findall("<h2>On (.*)</h2>", text) == ["H100", "AVX2"]
    assert text.count('cases/nan/43"') == 2
    assert re.search('class="chip.*?>(.*?)<', text)[1] == "no new failure"
    assert f'jobs/{search}"' in text
    assert 'data-follow-seconds="2"' in text
    assert f'jobs/{next_run}"' not in text


def test_ones_own_script_needs_a_login_where_the_bot_writes_nowhere(tmp_path):
    tables = {"projects": {"triton": {"scripts": [tmp_path / "hush.py"]}}}
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path, tables, pages_token=TOKEN)
    regressions(bot, "hush.py")
    web = TestClient(create_app(bot, lambda: None))

    for path in ("/", "/jobs", "/regressions", "/cases"):
        assert "hush.py" not in web.get(path).text
        assert "hush.py" in web.get(path, headers={"authorization": f"Bearer {TOKEN}"}).text
