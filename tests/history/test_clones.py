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


def test_a_fetch_writes_the_commit_graph_even_after_one_was_killed(history, tmp_path):
    history.commit("First", {"a": "1"})
    clone = Repositories(Cache(tmp_path / "cache")).fresh(Project(name="toy", clone=history.path.as_uri()))
    chain = clone.path / "objects/info/commit-graphs/commit-graph-chain"
    before = chain.read_text()
    chain.with_suffix(".lock").touch()
    second = history.commit("Second", {"a": "2"})
    clone.refresh()
    assert clone.resolve("HEAD") == second and chain.read_text() != before
