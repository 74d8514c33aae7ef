"""The matrix, the health check, and requests that ask for nothing sensible."""

import html
import re
import time

import pytest
from fastapi.testclient import TestClient

from oddlane.bot.web.app import create_app
from oddlane.bot.web.from_markdown import blocks
from oddlane.bot.web.matrix import WIDTH
from tests.support import year
from tests.support.story import TOKEN
from tests.support.year import DAY

OUTCOMES = {"P": "pass", "F": "fail", "U": "unsupported"}


def store(bot, rows, releases=()):
    """A string of outcomes for each case, with a letter for each night. A space means that it wasn't run."""
    with bot.database.transaction() as session:
        for night, letters in enumerate(zip(*rows.values(), strict=True)):
            ran = [(case, letter) for case, letter in zip(rows, letters, strict=True) if letter != " "]
            results = {"cpu": [year.result(case, "cuda", OUTCOMES[letter]) for case, letter in ran]}
            release = releases[night] if releases else None
            year.store_run(bot, session, results, when=DAY * (20_000 + night), release=release)


def drawn(page):
    """Each row as its signs, with a change in brackets."""
    rows = re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', page.text, re.DOTALL)
    cell = r"<td[^>]*>(<a[^>]*>)?(.?)<"
    return {
        case: "".join(f"[{sign}]" if link else sign or " " for link, sign in re.findall(cell, cells))
        for case, cells in rows
    }


def test_a_change_is_marked_against_the_last_answer_and_goes_first(bot, web):
    store(bot, {"a/steady": "PPPP", "b/new": "  FF", "c/gap": "PUFF", "d/back": "FFPF", "e/late": "UUFF"})

    assert list(drawn(web.get("/matrix")).items()) == [
        ("c/gap", "✓·[✕]✕"),
        ("d/back", "✕✕[✓][✕]"),
        ("b/new", "  ✕✕"),
        ("e/late", "··✕✕"),
        ("a/steady", "✓✓✓✓"),
    ]


def test_releases_go_by_version_and_a_second_run_adds_to_its_column(bot, web):
    store(bot, {"nan/a": "FP ", "nan/b": " PP"}, releases=["3.10.0", "3.9.0", "3.10.0"])

    assert drawn(web.get("/matrix?series=release")) == {"nan/a": "✓[✕]", "nan/b": "✓✓"}


def test_a_change_at_the_edge_of_a_page_is_still_marked(bot, web):
    store(bot, {"nan/a": "PP" + "F" * WIDTH})

    newest = web.get("/matrix")
    older = web.get("/matrix" + html.unescape(re.search(r'href="([^"]*)">← Older', newest.text)[1]))

    assert drawn(newest) == {"nan/a": "[✕]" + "✕" * (WIDTH - 1)}
    assert drawn(older) == {"nan/a": "✓✓"}
    assert "Newer →" in older.text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 200) for path in ("/", "/matrix", "/login", "/matrix?project=%00&series=x&until=%27")),
        *((path, 404) for path in ("/jobs/1", "/jobs/x", "/jobs/²", f"/jobs/{'9' * 40}", "/a/b/", "/docs")),
    ],
)
def test_an_empty_server_answers_every_path_with_a_page(web, path, status):
    page = web.get(path)

    assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert page.headers["content-security-policy"].startswith("default-src 'none'")


def test_a_login_leads_nowhere_but_to_our_own_pages(web):
    answer = web.post("/login", data={"token": TOKEN, "back": "//example.invalid"}, follow_redirects=False)

    assert answer.headers["location"] == "./"
    assert "HttpOnly" in answer.headers["set-cookie"]


def test_a_secret_that_a_run_printed_is_hidden(bot, web):
    printed = year.result("nan/a", "cuda", "fail").model_copy(update={"detail": TOKEN, "output": TOKEN})
    with bot.database.transaction() as session:
        job = year.store_run(bot, session, {"cpu": [printed]}, when=time.time())

    for path in ("/matrix", f"/jobs/{job}", f"/jobs/{job}/log"):
        assert TOKEN not in web.get(path).text
        assert "***" in web.get(path).text


def test_a_private_fork_of_triton_is_not_taken_for_triton(tmp_path, monkeypatch):
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path, {"projects": {"triton": {"clone": "/srv/fork"}}})
    monkeypatch.setattr(year, "TRITON", bot.settings.project("triton"))
    store(bot, {"nan/a": "F"})
    web = TestClient(create_app(bot, lambda: None))

    assert (drawn(web.get("/matrix")), web.get("/jobs/1").status_code) == ({}, 404)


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
