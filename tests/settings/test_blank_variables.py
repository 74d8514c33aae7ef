import pytest
from fastapi import Request

from oddlane.bot.settings.load import load
from oddlane.bot.settings.model import Variables
from oddlane.bot.web.access import Lock


@pytest.mark.parametrize("blank", ["", " ", "\t\r\n"])
def test_a_blank_variable_is_unset(monkeypatch, blank):
    for name in Variables.model_fields:
        monkeypatch.setenv(f"ODDLANE_{name.upper()}", blank)

    assert dict(load().variables) == {name: field.default for name, field in Variables.model_fields.items()}


def test_a_pages_token_of_one_space_signs_nobody_in(monkeypatch):
    monkeypatch.setenv("ODDLANE_PAGES_TOKEN", " ")
    request = Request({"type": "http", "headers": [(b"authorization", b"Bearer ")]})

    assert not Lock(load().variables.pages_token).admits(request)
