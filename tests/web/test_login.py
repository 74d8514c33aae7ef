"""Signing in and out."""

import pytest
from fastapi.testclient import TestClient

from oddlane.bot.web import login
from oddlane.bot.web.app import create_app
from tests.support.story import TOKEN


def test_signing_out_ends_that_login_on_every_server_and_no_other(bot, web):
    other = TestClient(create_app(bot, lambda: None))
    for each in (web, other):
        each.post("/login", data={"token": TOKEN})
    copied = TestClient(create_app(bot, lambda: None), cookies=dict(web.cookies))
    assert "Sign out" in copied.get("/").text

    web.post("/logout")

    assert "Sign out" not in copied.get("/").text
    assert "Sign out" in other.get("/").text


def in_the_form(web, token):
    return web.post("/login", data={"token": token})


def as_a_bearer(web, token):
    return web.get("/", headers={"authorization": f"Bearer {token}"})


@pytest.mark.parametrize("offer", [in_the_form, as_a_bearer])
def test_an_address_that_guesses_is_refused_for_a_while(web, offer, monkeypatch):
    assert 429 not in {offer(web, f"guess {number}").status_code for number in range(login.GUESSES)}

    assert {each(web, TOKEN).status_code for each in (in_the_form, as_a_bearer)} == {429}
    assert web.get("/").status_code == 200
    assert "Sign out" in offer(TestClient(web.app, client=("127.0.0.2", 1)), TOKEN).text
    monkeypatch.setattr(login, "GUESS_SECONDS", 0)
    assert "Sign out" in offer(web, TOKEN).text
