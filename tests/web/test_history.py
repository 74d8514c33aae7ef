"""The matrix, and a case's history."""

import html
import re

from fastapi.testclient import TestClient

from oddlane.bot.web import history
from oddlane.bot.web.app import create_app
from oddlane.bot.web.history import WIDTH
from tests.support import year
from tests.support.year import DAY

OUTCOMES = {"P": "pass", "F": "fail", "U": "unsupported", "E": "error"}
FIRST_NIGHT = DAY * 20_000


def store(bot, rows, releases=(), targets=("cuda",)):
    """A string of outcomes for each case, with a letter for each night. A space means that it wasn't run."""
    with bot.database.transaction() as session:
        for night, letters in enumerate(zip(*rows.values(), strict=True)):
            ran = [(case, letter) for case, letter in zip(rows, letters, strict=True) if letter != " "]
            results = [year.result(case, each, OUTCOMES[letter]) for case, letter in ran for each in targets]
            release = releases[night] if releases else None
            year.store_run(bot, session, {"cpu": results}, when=FIRST_NIGHT + DAY * night, release=release)


def drawn(page):
    """Each row as its signs, with a change in brackets."""
    rows = re.findall(r'<th scope="row">(?:<a.*?>)?(.*?)<(.*?)</tr>', page.text, re.DOTALL)
    cell = r"<td([^>]*)>(?:<a[^>]*>)?(.?)<"
    return {
        case: "".join(
            f"[{sign}]" if "changed" in kind else sign or " " for kind, sign in re.findall(cell, cells)
        )
        for case, cells in rows
    }


def link(page, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{text}<', page.text)[1])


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

    page = web.get("/matrix?series=release&until=nonsense")

    assert drawn(page) == {"nan/a": "✓[✕]", "nan/b": "✓✓"}
    job, _, result = link(page, "✕").partition("#")
    assert f'id="{result}"' in web.get(job).text


def test_a_change_at_the_edge_of_a_page_is_still_marked(bot, web):
    store(bot, {"nan/a": "PP" + "F" * WIDTH})

    newest = web.get("/matrix")
    older = web.get("/matrix" + link(newest, "← Older"))

    assert drawn(newest) == {"nan/a": "[✕]" + "✕" * (WIDTH - 1)}
    assert drawn(older) == {"nan/a": "✓✓"}
    assert "Newer →" in older.text


def test_a_private_fork_of_triton_is_not_taken_for_triton(tmp_path, monkeypatch):
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path, {"projects": {"triton": {"clone": "/srv/fork"}}})
    monkeypatch.setattr(year, "TRITON", bot.settings.project("triton"))
    store(bot, {"nan/a": "F"})
    web = TestClient(create_app(bot, lambda: None))

    assert (drawn(web.get("/matrix")), web.get("/jobs/1").status_code) == ({}, 404)


def test_a_change_is_marked_though_the_nights_before_its_page_could_not_run(bot, web, monkeypatch):
    monkeypatch.setattr(history, "WIDTH", 2)
    store(bot, {"nan/a": "PEUEFF", "nan/b": "PPP FF"})

    assert drawn(web.get("/matrix")) == {"nan/a": "[✕]✕", "nan/b": "[✕]✕"}


def test_a_case_that_gives_no_answer_is_not_listed_as_without_failure(bot, web):
    store(bot, {"a/always": "EE", "b/lately": "PE", "c/never": "UU", "d/once": "EP"})

    groups = re.findall(r'<tbody id="(.*?)">(.*?)</tbody>', web.get("/matrix").text, re.DOTALL)

    listed = {name: re.findall(r"cases/(.)/", rows) for name, rows in groups}
    assert listed == {"error": ["a", "b"], "unsupported": ["c"], "steady": ["d"]}


def test_another_target_keeps_the_place(bot, web):
    store(bot, {"nan/a": "PFP"}, targets=("cuda", "ptx"))

    other = web.get("/matrix" + link(web.get("/matrix?until=2024-10-05"), "ptx"))

    assert drawn(other) == {"nan/a": "✓[✕]"}


def test_a_drift_and_a_rise_do_not_look_like_a_fix_and_are_given_as_text(bot, web):
    habit = year.result("nan/a", "ptx", "pass").model_copy(update={"kind": "habit"})
    with bot.database.transaction() as session:
        for night, (answer, registers) in enumerate([("zeros", 32), ("nans", 32), ("nans", 40)]):
            result = habit.model_copy(update={"answer": answer, "figures": {"registers": registers}})
            year.store_run(bot, session, {"cpu": [result]}, when=FIRST_NIGHT + DAY * night)

    for path in ("/matrix", "/cases/nan/a"):
        page = web.get(path)
        assert list(drawn(page).values()) == ["✓[~][↑]"]
        assert re.findall("<p>(.*)\n", page.text) == ["registers from 32 to 40", "zeros became nans"]


def test_a_change_links_to_the_regression_of_its_time_and_place(bot, web):
    store(bot, {"nan/a": "PFPPF", "nan/b": "PPPPF"}, targets=("cuda", "ptx"))
    with bot.database.transaction() as session:
        for night in (0.5, 4):
            search = year.begin_search(session, "nan/a", FIRST_NIGHT + DAY * night)
            year.end_search(bot, session, search, hardware="cpu")

    def linked(path):
        changes = re.findall(
            r'<span class="chip (?:regressed|fixed)">(.*?)</li>', web.get(path).text, re.DOTALL
        )
        return ["".join(re.findall(r"regressions/(\d+)", change)) for change in changes]

    assert linked("/matrix") == ["2", "", "1", "1"]
    assert linked("/cases/nan/a") == ["2", "1", "1", "", "", ""]
