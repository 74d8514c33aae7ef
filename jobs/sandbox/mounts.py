"""Which files a sandboxed program sees, as bubblewrap's arguments. Paths are the same inside as outside."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox.process import Launch

HOME = Path("/home/sandbox")
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys")
# Not the whole of /etc: it holds keys, and the passwords of package indexes.
FROM_ETC = (
    *("ld.so.*", "alternatives", "passwd", "group", "nsswitch.conf", "hosts", "localtime", "os-release"),
    *("python3*", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust"),
)
DEV = Path("/dev")
GPU_DEVICES = ("nvidia*", "dxg", "kfd", "dri/renderD*", "dri/by-path")
"""NVIDIA's; WSL's; ROCm's; the render nodes of AMD and Intel; and the links by which oneAPI finds those."""
SCRATCH = (Path("/tmp"), Path("/dev/shm"), HOME)
# Scratch folders are tmpfs, which counts towards no process. Each gets this fraction of the memory limit.
SCRATCH_SHARE = 4


@dataclass(frozen=True)
class View:
    shown: tuple[Path, ...] = ()
    """Read-only for every program: toolchains outside /usr."""
    hidden: tuple[Path, ...] = ()
    """Settings, keys and data. They are hidden even inside a folder that is shown."""
    devices: tuple[str, ...] = ()
    """Globs inside /dev, for a program that gets the GPU. The default is `GPU_DEVICES`."""

    def mounts(self, launch: Launch) -> list[str | Path]:
        reads = [
            *_system(),
            *self.shown,
            launch.folder,
            *_outermost(launch.reads),
            *_environments(launch.reads),
        ]
        binds = {path.resolve(): "--ro-bind" for path in reads if path.exists()}
        binds |= {path.resolve(): "--bind" for path in launch.writes}
        # A later mount hides an earlier one, so a folder is mounted before the paths inside it.
        layers: list[tuple[Path, list[str | Path]]] = [
            *((folder, _scratch(folder, launch)) for folder in SCRATCH),
            *((path, _bind(option, path)) for path, option in binds.items() if path != Path("/tmp")),
            *((path, _cover(path)) for path in map(Path.resolve, self.hidden) if _shows(binds, path)),
        ]
        links = {link for path in (*reads, *launch.writes) for link in _links_on_the_way(path.absolute())}
        return [
            *("--proc", "/proc", "--dev", "/dev"),
            *(word for _, words in sorted(layers, key=lambda layer: len(layer[0].parts)) for word in words),
            *(word for link in sorted(links) if not _shows(binds, link) for word in _same_link(link)),
            *(word for device in self._devices(launch) for word in ("--dev-bind", device, device)),
            *("--remount-ro", "/dev", "--remount-ro", "/"),
        ]

    def _devices(self, launch: Launch) -> list[Path]:
        if not launch.gpu:
            return []
        for pattern in self.devices:
            if not any(DEV.glob(pattern)):
                raise UnableError(f"This machine has no {DEV / pattern}, which `devices` in [runner] names.")
        return [path for pattern in self.devices or GPU_DEVICES for path in DEV.glob(pattern)]


def _system() -> list[Path]:
    return [*map(Path, SYSTEM), *(path for pattern in FROM_ETC for path in Path("/etc").glob(pattern))]


def _scratch(folder: Path, launch: Launch) -> list[str | Path]:
    if folder == HOME and launch.home:
        return ["--bind", launch.home, HOME]
    memory_bytes = launch.limits.memory_bytes
    size = ["--size", str(memory_bytes // SCRATCH_SHARE)] if memory_bytes else []
    return [*size, "--tmpfs", folder]


def _bind(option: str, path: Path) -> list[str | Path]:
    return [option, path, path]


def _cover(path: Path) -> list[str | Path]:
    return ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path]


def _same_link(link: Path) -> list[str | Path]:
    return ["--symlink", link.readlink(), link]


def _shows(binds: Iterable[Path], path: Path) -> bool:
    return path.exists() and any(path.is_relative_to(bind) for bind in binds if bind not in SCRATCH)


def _links_on_the_way(path: Path) -> Iterator[Path]:
    """Every symbolic link that opening the path would follow."""
    if not path.exists():
        return
    for part in (path, *path.parents):
        if part.is_symlink():
            folder = part.parent.resolve()
            yield folder / part.name
            yield from _links_on_the_way(folder / part.readlink())


def _outermost(paths: Sequence[Path]) -> list[Path]:
    """Drops the paths that lie inside another: a build may have made `prefix/bin` a link to anywhere."""
    return [path for path in paths if not any(parent in paths for parent in path.parents)]


def _environments(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.name.startswith("python") and path.parent.name == "bin" and path.is_file():
            yield path
            yield from _environment_of(path)


def _environment_of(python: Path) -> Iterator[Path]:
    """Yields a Python's prefix, that of its base interpreter, and the folders that its .pth files add."""
    for prefix in {python.parent.parent, python.resolve().parent.parent} - {Path("/")}:
        yield prefix
        for listing in prefix.glob("lib/python*/site-packages/*.pth"):
            lines = listing.read_text(errors="replace").splitlines()
            yield from (Path(line.strip()) for line in lines if line.startswith("/"))
