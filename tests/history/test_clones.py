from oddlane.jobs.cache import Cache
from oddlane.jobs.history import clones
from oddlane.jobs.history.clones import Repositories
from oddlane.jobs.projects import Project


def test_a_clone_is_repacked_and_keeps_what_a_force_push_dropped(history, tmp_path, monkeypatch):
    monkeypatch.setattr(clones, "MOST_PACKS", 3)
    project, dropped = Project(name="busy", clone=history.path.as_uri()), []
    history.commit("Start")
    for push in range(6):
        # git keeps a fetch of over 100 objects as a pack.
        dropped.append(history.commit("Push", {str(file): f"{push} {file}" for file in range(110)}))
        clone = Repositories(Cache(tmp_path / "cache")).fresh(project)
        history.git("reset", "--hard", "HEAD~")

    assert len([*clone.path.glob("objects/pack/*.pack")]) <= 3
    assert all(map(clone.resolve, dropped))
