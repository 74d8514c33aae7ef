"""A small project with a real git history, real wheels, and a real package index on loopback."""

import functools
import http.server
import json
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import toy_backend
from tests.support.history import History

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "toy_backend"\nbackend-path = ["."]\n'


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """A folder of folders of wheels is a package index, as Python's own file server lists it."""
    folder.mkdir(exist_ok=True)
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(QuietHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Toy(History):
    """`NAME.answer()` is 1 until a commit changes its Python factor or its native one."""

    def __init__(self, folder, index_url, name="oddtoy"):
        super().__init__(folder / f"{name}-history")
        self.name = name
        self._index, self._index_url = folder / "index", index_url
        self._made = 0
        self.first = self.commit(
            "Start",
            {
                "pyproject.toml": PYPROJECT,
                "toy_backend.py": Path(toy_backend.__file__).read_text(),
                "about.json": json.dumps({"name": name, "version": "0.0"}),
                **self.python(
                    __init__="from . import _native, core\nanswer = lambda: core.FACTOR * _native.FACTOR\n"
                ),
                **self.python(core="FACTOR = 1\n"),
                **self.native("FACTOR = 1\n"),
            },
        )

    def python(self, **modules):
        return {f"src/{self.name}/{module}.py": text for module, text in modules.items()}

    def native(self, text):
        return {"native/__init__.py": text}

    def break_python(self, message="Double the answer (#41)"):
        return self.commit(message, self.python(core="FACTOR = 2\n"))

    def mend_python(self, message="Halve it again (#42)"):
        return self.commit(message, self.python(core="FACTOR = 1\n"))

    def pass_time(self, commits=3):
        """Harmless commits, every other one with Python in it. Returns their ids."""
        ids = []
        for _ in range(commits):
            self._made += 1
            files = (
                self.python(**{f"more{self._made}": "\n"}) if self._made % 2 else {f"docs/{self._made}": "\n"}
            )
            ids.append(self.commit(f"Tidy {self._made}", files))
        return ids

    def publish(self, version, *, index="simple", **about):
        folder = self._index / index / self.name
        folder.mkdir(parents=True, exist_ok=True)
        toy_backend.build_wheel(folder, root=self.path, version=version, **about)

    def release(self, version, *, on_branch=lambda: None, tag=True, **about):
        """Cuts the release's branch, or goes on with it; `on_branch` makes its cherry-picks."""
        branch = f"release/{version.rpartition('.')[0]}.x"
        self.switch(branch, None if self.git("branch", "--list", branch) else "main")
        made = on_branch()
        self.commit(f"Release {version}")
        if tag:
            self.git("tag", f"v{version}")
        self.publish(version, **about)
        self.switch("main")
        return made

    def nightly(self, version):
        """As PyTorch does it: from a commit on another branch, whose subject names the real one."""
        source = self.git("rev-parse", "HEAD")
        commit = self.git("commit-tree", "HEAD^{tree}", "-m", f"A nightly release ({source})")
        self.git("branch", "--force", f"nightly-{version}", commit)
        self.publish(version, index="nightly", commit=commit)

    def commit_wheel(self):
        """As Triton does it: named by the commit, with no date. Returns the version."""
        version = f"1.1.0+git{self.git('rev-parse', '--short=8', 'HEAD')}"
        self.publish(version, index="nightly")
        return version

    def upload(self):
        """Puts the head's wheel in an archive at `wheel_url`."""
        folder = self._index / "commits" / self.git("rev-parse", "HEAD")
        folder.mkdir(parents=True)
        wheel = folder / toy_backend.build_wheel(folder, root=self.path, version="1.1.0")
        with zipfile.ZipFile(folder / "artifact.zip", "w") as archive:
            archive.write(wheel, f"dist/{wheel.name}")

    @property
    def feed(self):
        return f"{self._index_url}/nightly"

    @property
    def wheel_url(self):
        return f"{self._index_url}/commits/{{commit}}/artifact.zip"

    def table(self, **keys):
        keys = {
            "clone": str(self.path),
            "package": self.name,
            "index": f"{self._index_url}/simple",
            "python_tree": f"src/{self.name}",
            "wheel_parts": ["_native", "version.py"],
            "native": ["native", "pin.txt"],
        } | keys
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
        return f"[projects.{self.name}]\n{''.join(lines)}"
