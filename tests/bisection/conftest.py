import pytest

from tests.support.toy import Toy, serving

SUBJECT = 'import oddtoy\n\nassert oddtoy.answer() == 1, f"got {oddtoy.answer()}, want 1"\n'


@pytest.fixture
def index_url(tmp_path):
    with serving(tmp_path / "index") as url:
        yield url


@pytest.fixture
def toy(tmp_path, index_url):
    (tmp_path / "repro.py").write_text(SUBJECT)
    return Toy(tmp_path, index_url)


@pytest.fixture
def bisect(quick_oddlane, toy, tmp_path):
    """Bisects repro.py in the toy project."""

    def run(good, bad, *options, settings=None, subject="repro.py", json=True):
        (tmp_path / "oddlane.toml").write_text(settings or toy.table())
        ends = ("--good", good, "--bad", bad, "--project", toy.name, "--config", "oddlane.toml")
        words = (*filter(None, [subject]), *ends, *options, *["--json"] * json)
        return quick_oddlane("bisect", *words)

    return run
