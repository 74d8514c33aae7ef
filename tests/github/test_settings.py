"""The bot's keys in the settings file, as people write them."""

import pytest

from oddlane.bot.handlers.bot import check_settings
from oddlane.bot.settings.load import load
from oddlane.jobs.errors import UsageError


@pytest.fixture
def read(tmp_path):
    def settings(text):
        (tmp_path / "oddlane.toml").write_text(text)
        loaded = load(tmp_path / "oddlane.toml")
        check_settings(loaded)
        return loaded.file

    return settings


@pytest.mark.parametrize(
    "typed", ["acme/toy", " acme/toy ", "https://github.com/acme/toy/", "git@github.com:acme/toy.git"]
)
def test_a_repository_however_it_is_pasted(read, typed):
    assert read(f'[projects.toy]\nrepository = "{typed}"').projects["toy"].repository == "acme/toy"


@pytest.mark.parametrize("typed", ['"pytest tests"', '"python -m pytest tests"', '["-m", "pytest", "tests"]'])
def test_the_check_command_however_it_is_run(read, typed):
    assert read(f"[projects.toy]\ncheck = {typed}").projects["toy"].check == ("-m", "pytest", "tests")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[projects.toy]\nrepository = "toy"', "acme/toy"),
        ("[projects.triton]\ncomment_on_culprits = true", "needs `repository`"),
        ('[projects.toy]\ncases = ["nna"]', "Did you mean nan"),
        ('[projects.toy]\ntargets = "cude"', "Did you mean cuda"),
        ('[projects.toy]\nscripts = ["gone.py"]', "gone.py does not exist"),
        ('[nightly]\ncron = "3am"', "cron schedule"),
        ('[nightly]\ncron = "0 3 31 2 *"', "cron schedule"),
        ('[nightly]\ntimezone = "Europe/Pariss"', "Did you mean Europe/Paris"),
        ('[nightly]\nprojects = ["trition"]', "Did you mean triton"),
        ('[bot]\npublic_url = "oddlane.example.org"', "must be an address"),
    ],
)
def test_a_wrong_value_is_named_at_the_start(read, text, said):
    with pytest.raises(UsageError, match=said):
        read(text)
