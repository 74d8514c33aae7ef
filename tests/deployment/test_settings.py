"""The examples in config/ load, and the reference leaves nothing out."""

import json
import re
import typing
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from pydantic import BaseModel

from oddlane.bot.doctor.github import APP_EVENTS, APP_WRITES
from oddlane.bot.handlers.bot import check_settings
from oddlane.bot.settings.load import load
from oddlane.bot.settings.model import SettingsFile, Variables
from oddlane.bot.settings.projects import ProjectTable

CONFIG = Path(__file__).parents[2] / "config"


def keys_of(kind):
    """Every key of a table, and of the tables in it."""
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return {key for inner in typing.get_args(kind) for key in keys_of(inner)}
    # A project's name is its table's.
    fields = {
        name: field for name, field in kind.model_fields.items() if (kind, name) != (ProjectTable, "name")
    }
    return {*fields, *(key for field in fields.values() for key in keys_of(field.annotation))}


@pytest.fixture(scope="module")
def sections(root):
    text = (root / "docs" / "settings.md").read_text()
    return dict(section.split("\n", 1) for section in text.split("\n## ")[1:])


def listed(section):
    """The names in the first column of its tables."""
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


@pytest.mark.parametrize("table", SettingsFile.model_fields)
def test_the_reference_lists_exactly_the_keys_of_each_table(sections, table):
    (section,) = (text for heading, text in sections.items() if heading.startswith(f"`[{table}"))
    assert listed(section) == keys_of(SettingsFile.model_fields[table].annotation)


def test_the_reference_lists_exactly_the_variables(sections):
    assert listed(sections["Variables"]) == {f"ODDLANE_{name.upper()}" for name in Variables.model_fields}


@pytest.mark.parametrize("example", sorted(CONFIG.rglob("*.toml")), ids=lambda path: path.name)
def test_an_example_loads_as_it_is_and_with_every_key_switched_on(example, tmp_path):
    check_settings(load(example))
    everything = tmp_path / example.name
    (tmp_path / "cases").mkdir()
    everything.write_text(re.sub(r"^# (?=\w+ = )", "", example.read_text(), flags=re.MULTILINE))
    check_settings(load(everything))


def test_the_fork_keeps_tritons_layout_under_its_own_name():
    fork = load(CONFIG / "examples" / "triton-fork.toml").project("acme")
    assert (fork.package, fork.module, fork.python_tree) == ("triton-acme", "triton", "python/triton")
    assert (fork.index, fork.clone) == (
        "https://wheels.example.org/simple",
        "https://github.com/acme/triton.git",
    )


def test_the_apps_manifest_and_its_link_ask_for_what_doctor_requires_and_no_more(root):
    manifest = json.loads((CONFIG / "app-manifest.json").read_text())
    rights = dict.fromkeys(APP_WRITES, "write") | {"metadata": "read"}
    assert (manifest["default_permissions"], tuple(manifest["default_events"])) == (rights, APP_EVENTS)
    link = parse_qs(re.search(r"apps/new\?(.*?)\)", (root / "docs" / "deploying.md").read_text())[1])
    assert {name: value for name, (value, *_) in link.items() if value in ("read", "write")} == rights
    assert tuple(link["events[]"]) == APP_EVENTS
