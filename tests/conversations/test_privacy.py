"""Nothing private is posted in a public place, unless the settings name that place for that project."""

import pytest

from oddlane.bot.handlers import visibility
from oddlane.bot.handlers.redaction import Redactor
from oddlane.bot.settings.load import load
from tests.support.github.scene import BUILD, Stage, fenced


@pytest.mark.parametrize(
    ("keys", "shared", "filed_in"),
    [
        ({}, None, None),
        ({"repository": "acme/vault"}, "acme/sums", "acme/vault"),
        ({"repository": "acme/vault", "findings_repository": "acme/sums"}, None, "acme/sums"),
    ],
)
def test_a_private_project_is_reported_only_where_its_settings_say(scene, github, keys, shared, filed_in):
    places = [scene.repository, github.repository("acme/vault", private=True)]
    (scene.folder / "secret.py").write_text("import sums\nassert sums.a == 1, 'the secret'\n")
    vault = {"clone": scene.sums.path.as_uri(), "build": BUILD, "cases": [], "scripts": ["secret.py"]}
    scene.start(
        tables={"projects.vault": vault | {"watch": True} | keys, "bot": {"findings_repository": shared}}
    )
    visibility.ask_github(scene.bot)
    scene.watch()
    scene.sums.set("A secret plan", a=2)
    scene.watch()

    assert [job.spec.kind for job in scene.jobs()][-1] == "bisection"
    assert [place.name for place in places if place.filed] == ([filed_in] if filed_in else [])


@pytest.mark.parametrize("keys", [{"repository": "acme/vault"}, {}])
def test_a_comment_in_public_cannot_name_a_private_project(scene, github, keys):
    private = github.repository("acme/vault", private=True)
    vault = {"clone": scene.sums.path.as_uri(), "build": BUILD, "cases": []}
    other = {"repository": "acme/vault", "cases": []}
    scene.start(tables={"projects.vault": vault | keys, "projects.other": other})
    script = fenced("import sums\nexit(open(sums.__file__).read())")

    for verb in ("explain", "reduce", "bisect --good main --bad main"):
        reply = scene.ask(scene.repository.issue(), f"/oddlane {verb} --project vault{script}")
        assert "is not known to be public" in reply.body
    assert scene.jobs() == []
    allowed = scene.ask(private.issue(), f"/oddlane bisect --good main --bad main --project vault{script}")
    assert "the same revision" in allowed.body


def test_paths_are_shortened_and_what_only_looks_like_one_is_not(github, tmp_path):
    stage = Stage(github, tmp_path / "our secrets")
    hide = Redactor(load(stage.settings(scripts="a"))).hide
    assert hide(f"--repo '{stage.sums.path}' {stage.folder}/a.py") == "--repo '…/sums' …/a.py"
    assert hide('File "/home/ann/venv/lib/site-packages/triton/jit.py"') == 'File "…/triton/jit.py"'
    assert hide("cc -I/srv/ann/include file:///srv/git/x") == "cc -I…/include …/x"
    kept = "/oddlane run nan/sum https://a.org:80/b/c </details> a/b/c ../d/e 2>/dev/null $HOME/f/g (x)/y/z"
    assert hide(kept) == kept


def test_a_post_in_the_shared_place_is_left_alone_once_its_project_is_private(scene, github):
    shared = github.repository("us/watchtower")
    scene.start(scripts="a", watch=True, tables={"bot": {"findings_repository": "us/watchtower"}})
    visibility.ask_github(scene.bot)
    away = scene.sums.path.rename(scene.folder / "away")
    scene.watch()
    (issue,) = shared.filed

    scene.repository.private = True
    visibility.ask_github(scene.bot)
    away.rename(scene.sums.path)
    secret = scene.sums.tidy("broken")
    scene.watch()
    assert secret[:10] not in issue.body
    assert secret[:10] in scene.repository.filed[0].body
