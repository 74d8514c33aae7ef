"""Signing in and out."""

from fastapi.testclient import TestClient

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
