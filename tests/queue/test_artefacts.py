import hashlib
import io
import os
import tarfile

import pytest

from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError
from oddlane.jobs.queue.artefacts import Artefacts


@pytest.fixture
def store(tmp_path):
    return Artefacts(str(tmp_path / "store"), tmp_path / "scratch")


@pytest.fixture
def build(tmp_path):
    (tmp_path / "build/bin").mkdir(parents=True)
    (tmp_path / "build/bin/tool").write_text("tool")
    (tmp_path / "build/bin/tool").chmod(0o755)
    (tmp_path / "build/bin/alias").symlink_to("tool")
    (tmp_path / "build/bin/shell").symlink_to("/bin/sh")
    return tmp_path / "build"


@pytest.mark.parametrize("place", ["{}/store", "memory://{}"])
def test_a_build_comes_back_with_its_modes_and_links(build, tmp_path, place):
    store = Artefacts(place.format(tmp_path), tmp_path / "scratch")
    with store.unpacked(store.put(build)) as folder:
        assert (folder / "bin/alias").read_text() == "tool"
        assert os.access(folder / "bin/tool", os.X_OK)
        assert str((folder / "bin/shell").readlink()) == "/bin/sh"
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_damaged_archive_is_refused_and_removed(store, build, tmp_path):
    name = store.put(build)
    (tmp_path / f"store/{name}.tar.gz").write_bytes(b"cut short")
    with pytest.raises(UnableError, match="damaged"), store.unpacked(name):
        pass
    with pytest.raises(UnableError, match="not in the artefact store"), store.unpacked(name):
        pass


@pytest.mark.parametrize("through", ["../../outside/file", "link/file"])
def test_an_archive_writes_nothing_outside_its_folder(store, tmp_path, through):
    (outside := tmp_path / "outside").mkdir()
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo(through))
    name = hashlib.sha256(archive.getvalue()).hexdigest()
    (tmp_path / "store").mkdir()
    (tmp_path / f"store/{name}.tar.gz").write_bytes(archive.getvalue())
    with pytest.raises(UnusableRevisionError), store.unpacked(name):
        pass
    assert list(outside.iterdir()) == []


def test_an_unknown_kind_of_store_is_named(tmp_path):
    with pytest.raises(UsageError, match="s4"):
        Artefacts("s4://bucket", tmp_path)
