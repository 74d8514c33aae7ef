"""A few days in the life of the real bot, which leave rows in every table.

`acme/sums` is public and `acme/vault` is private. Everything about the second has "vault" in its name.
"""

import sys
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from oddlane.bot.handlers import one_shot, visibility
from tests.support.github import StandIn
from tests.support.github.scene import BUILD, Scene, fenced, marker

TOKEN = "the-pages-token"
TALKATIVE = """\
import sums
print("\\x1b[31mchecking\\x1b[0m <script>document.title = 'taken'</script>")
assert sums.a == 1, f"a is {sums.a}"
"""


@dataclass
class Story:
    scene: Scene
    culprit: str
    reply: object
    """To a bisection in the public repository."""
    public_job: int
    private_job: int


@contextmanager
def story(folder):
    with StandIn(validate=False) as github, pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIRTUAL_ENV", sys.prefix)
        patch.setenv("ODDLANE_PAGES_TOKEN", TOKEN)
        scene = Scene(github, folder, patch)
        try:
            yield _play(scene)
        finally:
            scene.stop()


def _play(scene):
    sums, vault = scene.sums, scene.github.repository("acme/vault", private=True)
    (scene.folder / "vault_case.py").write_text("import sums\nassert sums.a == 1, 'vault says no'\n")
    private = {"repository": "acme/vault", "clone": sums.path.as_uri(), "build": BUILD, "cases": []}
    tables = {
        "projects.vault": private | {"scripts": ["vault_case.py"]},
        "bot": {"public_url": "https://oddlane.example.org"},
    }
    scene.start(scripts="ab", tables=tables)
    visibility.ask_github(scene.bot)

    def night():
        one_shot.nightly_run(scene.bot, scene.service, lambda _: None)
        scene.settle()

    night()
    culprit = sums.set("Speed up a (#41)", a=2)
    night()
    ends = f"--good {sums.first} --bad {culprit}"
    reply = scene.ask(scene.repository.issue(), f"/oddlane bisect {ends}{fenced(TALKATIVE)}")
    # About the public project, but asked in private.
    hidden = scene.ask(
        vault.issue(), f"/oddlane bisect --project sums {ends}{fenced('exit(125)  # vault' + chr(10))}"
    )
    return Story(scene, culprit, reply, int(marker(reply)["job"]), int(marker(hidden)["job"]))
