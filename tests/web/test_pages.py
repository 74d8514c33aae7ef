"""The health check, the metrics, and requests that ask for nothing sensible."""

import re
import time

import pytest

from oddlane.bot.web.from_markdown import blocks
from tests.support import year
from tests.support.story import TOKEN
from tests.support.year import DAY


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 200) for path in ("/", "/matrix", "/login", "/matrix?project=%00&series=x&until=%27")),
        *((path, 200) for path in ("/cases?q=%00", "/jobs?page=²", "/regressions?q=%00&page=999999999")),
        *((path, 404) for path in ("/regressions/1", "/regressions/x", "/cases/", "/cases/nan/%00")),
        *((path, 404) for path in ("/jobs/1", "/jobs/x", "/jobs/²", f"/jobs/{'9' * 40}", "/a/b/", "/docs")),
    ],
)
def test_an_empty_server_answers_every_path_with_a_page(web, path, status):
    page = web.get(path)

    assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert page.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize("back", ["//example.invalid", "jobs/../../elsewhere"])
def test_a_login_leads_nowhere_but_to_our_own_pages(web, back):
    answer = web.post("/login", data={"token": TOKEN, "back": back}, follow_redirects=False)

    assert answer.headers["location"] == "./"
    assert "HttpOnly" in answer.headers["set-cookie"]


def test_a_secret_that_a_run_printed_is_hidden(bot, web):
    printed = year.result("nan/a", "cuda", "fail").model_copy(update={"detail": TOKEN, "output": TOKEN})
    with bot.database.transaction() as session:
        job = year.store_run(bot, session, {"cpu": [printed]}, when=time.time())

    for path in ("/matrix", "/cases/nan/a", f"/jobs/{job}", f"/jobs/{job}/log"):
        assert TOKEN not in web.get(path).text
        assert "***" in web.get(path).text


def test_the_only_html_in_a_report_is_its_folds():
    markdown = "<details><summary>More</summary>\n\n<img src=x> ![a](b)\n\n<script>1</script>\n\n</details>"

    assert set(re.findall(r"<(\w+)", blocks(markdown))) == {"details", "summary", "p", "a"}


def test_the_metrics_give_the_depth_and_the_age_of_a_queue(bot, web):
    with bot.database.transaction() as session:
        year.begin_search(session, "nan/a", time.time() - DAY)

    found = dict(line.rsplit(" ", 1) for line in web.get("/metrics").text.splitlines())

    assert found['oddlane_queue_depth{queue="gpu"}'] == found['oddlane_jobs{state="running"}'] == "1.0"
    assert float(found['oddlane_queue_age_seconds{queue="gpu"}']) >= DAY
    assert found['oddlane_queue_age_seconds{queue="cpu"}'] == "0.0"
    assert "oddlane_github_rate_remaining" not in found


def test_health_follows_the_database_and_does_not_say_where_it_is(bot, web, tmp_path):
    assert web.get("/healthz").json() == {"status": "ok"}

    bot.database.close()
    (tmp_path / "oddlane.db").write_text("This is not a database." * 100)

    for path in ("/healthz", "/metrics", "/"):
        assert web.get(path).status_code == 503
        assert str(tmp_path) not in web.get(path).text
