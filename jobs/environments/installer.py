"""Installs wheels with uv, from wherever the user's pip would get them."""

import re
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from oddlane.jobs.errors import MAKE_ROOM, UnableError, UnusableRevisionError, tells_of_a_full_disk
from oddlane.jobs.history.clones import without_credentials
from oddlane.jobs.history.pip_settings import pip_settings
from oddlane.jobs.sandbox.process import Launch, Launcher


def index_variables() -> dict[str, str]:
    """Translates pip's index settings into uv's variables, since uv reads none of them."""
    settings = pip_settings()
    variables = {
        "UV_INDEX_URL": settings.get("index-url", ""),
        "UV_EXTRA_INDEX_URL": " ".join(settings.get("extra-index-url", "").split()),
        "UV_FIND_LINKS": ",".join(settings.get("find-links", "").split()),
        "UV_INSECURE_HOST": " ".join(settings.get("trusted-host", "").split()),
        "UV_HTTP_TIMEOUT": settings.get("default-timeout", ""),
        "SSL_CERT_FILE": settings.get("cert", ""),
    }
    return {name: value for name, value in variables.items() if value}


class Installer:
    """uv links files out of its own cache, so environments share what they have in common."""

    def __init__(self, cache_root: Path, launcher: Launcher) -> None:
        self.store = cache_root / "uv"
        self._launcher = launcher

    def make_environment(self, folder: Path, requirements: Sequence[str]) -> None:
        self._uv("make an environment", "venv", "--no-project", "--python", sys.executable, folder)
        self._install(folder / "bin" / "python", requirements, ())

    def install(
        self,
        python: Path,
        requirements: Sequence[str],
        folder: Path,
        *,
        dependencies: bool = True,
        index: str | None = None,
    ) -> None:
        """Installs wheels for `python` into `folder`. Source packages are refused, since they run code."""
        options = ["--target", str(folder), *(() if dependencies else ("--no-deps",))]
        self._install(python, requirements, options, index)

    def download_sizes(self, python: Path, requirements: Sequence[str]) -> dict[str, int]:
        """The bytes of each wheel that `install` would take. 0 where the index gives no size."""
        with tempfile.TemporaryDirectory() as folder:
            wanted, lock = Path(folder, "requirements.in"), Path(folder, "pylock.toml")
            wanted.write_text("\n".join(requirements))
            self._pip("compile", python, requirements, ["--output-file", str(lock), str(wanted)])
            packages = tomllib.loads(lock.read_text()).get("packages", [])
        return {each["name"]: max(wheel.get("size", 0) for wheel in each["wheels"]) for each in packages}

    def _install(
        self, python: Path, requirements: Sequence[str], options: Sequence[str], index: str | None = None
    ) -> None:
        # Compiled now, since a test may not write to the cache.
        arguments = ["--compile-bytecode", *options, "--", *requirements]
        self._pip("install", python, requirements, arguments, index)

    def _pip(
        self,
        command: str,
        python: Path,
        requirements: Sequence[str],
        arguments: Sequence[str],
        index: str | None = None,
    ) -> None:
        options = ["--python", str(python), "--only-binary=:all:"]
        # pip takes the best of all its indexes. A project's own index must win over the others instead.
        where = {"UV_INDEX": index} if index else {"UV_INDEX_STRATEGY": "unsafe-best-match"}
        if pip_settings().get("no-index", "").lower() in ("1", "true", "yes", "on") and not index:
            options.append("--no-index")
        purpose = f"install {', '.join(requirements)}"
        self._uv(purpose, "pip", command, *options, *arguments, **index_variables(), **where)

    def _uv(self, purpose: str, *arguments: str | Path, **variables: str) -> None:
        argv = [find_uv_bin(), "--quiet", "--color=never", "--no-python-downloads", *arguments]
        # Started elsewhere, so that it doesn't read the pyproject.toml of the user's project.
        ended = self._launcher.run(Launch(argv, Path("/"), variables | {"UV_CACHE_DIR": str(self.store)}))
        if ended.status == 0:
            return
        said = without_credentials(" ".join(re.sub(r"[^\x20-\x7e]", " ", ended.output).split()))
        if tells_of_a_full_disk(said):
            raise UnableError(MAKE_ROOM)
        kind = UnusableRevisionError if "No solution found" in said else UnableError
        raise kind(f"Can't {purpose}: {said[:600] or f'uv ended with status {ended.status}'}")
