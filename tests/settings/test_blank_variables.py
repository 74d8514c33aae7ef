from contextlib import closing

import pytest
from fastapi import Request

from oddlane.bot.settings.load import load
from oddlane.bot.settings.model import Variables
from oddlane.bot.web.login import Logins
from oddlane.jobs.store.database import Database


@pytest.mark.parametrize("blank", ["", " ", "\t\r\n"])
def test_a_blank_variable_is_unset(monkeypatch, blank):
    for name in Variables.model_fields:
        monkeypatch.setenv(f"ODDLANE_{name.upper()}", blank)

    assert dict(load().variables) == {name: field.default for name, field in Variables.model_fields.items()}


def test_a_pages_token_of_one_space_signs_nobody_in(monkeypatch, tmp_path):
    monkeypatch.setenv("ODDLANE_PAGES_TOKEN", " ")
    request = Request({"type": "http", "headers": [(b"authorization", b"Bearer ")]})

    with closing(Database(f"sqlite:///{tmp_path}/oddlane.db")) as database:
        assert not Logins(load().variables.pages_token, database).is_signed_in(request)
