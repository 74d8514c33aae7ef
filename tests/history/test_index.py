import pytest

from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.index import Index


def test_a_named_index_answers_alone(tmp_path, monkeypatch):
    (tmp_path / "toy-1.0-py3-none-any.whl").touch()
    (tmp_path / "empty").mkdir()
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_INDEX_URL", empty := (tmp_path / "empty").as_uri())

    assert [*map(str, Index(tmp_path).versions("toy", None))] == ["1.0"]
    with pytest.raises(UnableError, match="has no wheel of toy"):
        Index(tmp_path).versions("toy", empty)
