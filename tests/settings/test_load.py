import pytest

from oddlane.bot.settings.load import load
from oddlane.jobs.errors import UsageError

CLEAN = '[projects.toy]\nrepository = "acme/toy"\nclone = "history"\nwatch = true\n'


@pytest.fixture
def loaded(tmp_path):
    def write_and_load(content):
        path = tmp_path / "oddlane.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return write_and_load


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("s.toy", "s.Toy"),
    ],
    ids=["byte-order-mark", "crlf", "spaces", "letter-case"],
)
def test_a_file_as_people_save_it(loaded, saved, tmp_path):
    settings = loaded(saved)

    assert settings.projects == loaded(CLEAN).projects
    assert settings.project(" TOY").clone == str(tmp_path / "history")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace("watch", "wacth"), "projects.toy.wacth is not a setting. Did you mean watch?"),
        ("[bot]\nwatch = true", "watch belongs under [projects.NAME]."),
        (CLEAN.replace("watch", "Watch"), "Did you mean watch?"),
        ("[nigthly]\n", "Did you mean nightly?"),
        ('[[projects.toy.pins]]\nproject = "a"\nfile = []\n', "Did you mean files?"),
        (CLEAN + 'like = "tritn"\n', "Did you mean triton?"),
        (CLEAN.replace("true", '"perhaps"'), "projects.toy.watch: Input should be a valid boolean"),
        (CLEAN + 'native = "lib"\n', "projects.toy.native: Input should be a list"),
        (CLEAN + 'oldest_release = "ancient"\n', "projects.toy.oldest_release"),
        (CLEAN + 'release_tag = "v{number}"\n', "projects.toy.release_tag"),
        (CLEAN + 'companions = [{releases = "3", requires = []}]\n', "projects.toy.companions.0.releases"),
        (CLEAN + "[projects.TOY]\n", "differ only in case"),
        ("[projects.toy\n", "not valid TOML"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 2_000_000, "at most 1 MiB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_wrong_is_named_with_its_file(loaded, content, said):
    with pytest.raises(UsageError, match=r"oddlane\.toml") as raised:
        loaded(content)

    assert said in str(raised.value)


def test_a_fork_starts_from_tritons_table(loaded):
    fork = loaded(
        '[projects.xpu]\nlike = "triton"\npackage = "triton-xpu"\nrepository = "acme/xpu"\n'
    ).project("xpu")

    assert (fork.package, fork.module, fork.python_tree) == ("triton-xpu", "triton", "python/triton")
    assert fork.clone == "https://github.com/acme/xpu.git"
