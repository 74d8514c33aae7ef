"""Puts ccache in front of a build's compilers, and finds the variables that change what they produce."""

import platform
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oddlane.jobs.cache import Cache
from oddlane.jobs.data import digest

# Debian's Python builds extensions with the last two.
COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "{}-linux-gnu-gcc", "{}-linux-gnu-g++")
BUILD_VARIABLE = re.compile(
    r"CC|CXX|LD|FC|CUDACXX|\w+FLAGS|DEBUG|REL_WITH_DEB_INFO|BUILD_TYPE|TORCH_CUDA_ARCH_LIST"
    r"|(CMAKE|SKBUILD|LLVM|USE)_\w+|TRITON_\w*(BUILD|CMAKE|PLUGIN)\w*"
)
HARMLESS_VARIABLE = re.compile(r"PWD|ODDLANE_\w+|MAKEFLAGS|MFLAGS|MAX_JOBS|CMAKE_BUILD_PARALLEL_LEVEL")
"""oddlane sets these itself, or they only say how many jobs to run."""


def build_settings(variables: Mapping[str, str], command: str) -> list[str]:
    """Lists, as NAME=VALUE, the variables that configure a build and those that its command names."""
    named = set(re.findall(r"\$\{?(\w+)", command))
    return [
        f"{name}={value!r}"
        for name, value in sorted(variables.items())
        if (name in named or BUILD_VARIABLE.fullmatch(name)) and not HARMLESS_VARIABLE.fullmatch(name)
    ]


@dataclass(frozen=True)
class CompilerCache:
    programs: tuple[Path, ...] = ()
    """Folders that go first on PATH."""
    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)


def compiler_cache(cache: Cache, checkout: Path, throwaway: Path | None) -> CompilerCache:
    """Sets up ccache, if it is installed. An untrusted build gets `throwaway` for its objects."""
    found = shutil.which("ccache")
    if found is None:
        return CompilerCache()
    ccache = Path(found).resolve()
    names = [name for each in COMPILERS if shutil.which(name := each.format(platform.machine()))]

    def link_compilers(folder: Path) -> None:
        for name in names:
            (folder / name).symlink_to(ccache)

    links = cache.get("compilers", digest(str(ccache), *names), "links to ccache", link_compilers)
    store = throwaway or cache.get("compilers", "ccache", "ccache's objects", lambda _: None)
    variables = {
        "CCACHE_DIR": str(store),
        # Each commit has its own checkout, whose path must stay out of the hash. Its files are all new.
        "CCACHE_BASEDIR": str(checkout),
        "CCACHE_NOHASHDIR": "1",
        # The direct mode misses a new header that comes earlier on the include path.
        "CCACHE_NODIRECT": "1",
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
        # nvcc is found by its toolkit's path, not on PATH.
        "CMAKE_CUDA_COMPILER_LAUNCHER": str(ccache),
    }
    return CompilerCache((links,), (links, ccache), (store,), variables)
