"""A project is data: where its wheels and history are, and how its tree is laid out."""

import functools
from collections.abc import Callable
from typing import Annotated, Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from pydantic import AfterValidator, StringConstraints

from oddlane.jobs.data import Data


def _parsed_by(parse: Callable[[str], object]) -> AfterValidator:
    # Cached: every stored probe holds a project, and parsing is the expensive part of reading one.
    @functools.lru_cache(maxsize=256)
    def check(text: str) -> str:
        parse(text)
        return text.strip()

    return AfterValidator(check)


def _fill_in(template: str) -> None:
    try:
        template.format(version="1.2.3", major=1, minor=2)
    except (LookupError, AttributeError):
        raise ValueError("only {version}, {major} and {minor} can be filled in") from None


def _names_a_commit(template: str) -> None:
    if "{commit}" not in template:
        raise ValueError("it must hold {commit}")


Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Release = Annotated[str, _parsed_by(Version)]
RefTemplate = Annotated[Word, _parsed_by(_fill_in)]


class Companion(Data):
    """Packages that some releases need beside them, whatever the base environment holds."""

    releases: Annotated[str, _parsed_by(SpecifierSet)]
    requires: tuple[Annotated[str, _parsed_by(Requirement)], ...]
    targets: tuple[str, ...] = ()
    """Empty means every target."""


class PinFile(Data):
    path: str
    key: str | None = None
    """For a JSON file, the key that holds the pin. Otherwise the whole text is the pin."""


class Pin(Data):
    project: str
    files: tuple[PinFile, ...]
    """Every file that has held the pin, the newest first."""
    beside: bool = False
    """The pinned project is a package that is installed beside this one, and not built into it."""
    version_file: str | None = None
    """A file with the pinned package's version, for nightlies that require none."""


class Project(Data):
    name: str
    clone: str | None = None
    """Where git gets the history: a URL or a path."""
    web: str | None = None
    """The page of the repository, for links."""
    main_branch: Word = "main"
    refs: tuple[str, ...] = ("heads/*", "tags/*")
    """What a clone from a URL holds. Any other revision is fetched when it is named."""
    release_tag: RefTemplate = "v{version}"
    release_branch: RefTemplate = "release/{major}.{minor}.x"
    pull_request_style: Literal["subject", "trailer"] = "subject"

    package: Word | None = None
    index: Word | None = None
    nightly_index: Word | None = None
    cuda_nightly_index: Word | None = None
    """Instead of `nightly_index`, where the runs are on a GPU. `{cuda}` stands for a folder such as cu130."""
    wheel_url: Annotated[Word, _parsed_by(_names_a_commit)] | None = None
    """Where each commit's wheel is, or an archive that holds it."""
    oldest_release: Release | None = None
    default_release: Release | None = None
    """Installed over a base that lacks the package."""
    install_dependencies: bool = False
    companions: tuple[Companion, ...] = ()

    module: Word | None = None
    """The name that Python imports."""
    python_tree: Word | None = None
    """The folder of the repository that becomes `module`. Without it there is no overlay and no patch."""
    wheel_parts: tuple[str, ...] = ()
    """Paths or globs inside `module` that an overlay takes from the wheel, even if the commit has them."""
    native: tuple[str, ...] = ()
    """git pathspecs for all that only a build can test. Empty means every path."""
    package_roots: tuple[str, ...] = (".",)
    """Where the PEP 517 project may be: the first that describes a package is built."""
    build: Word | None = None
    """A shell command that installs into $ODDLANE_PREFIX, instead of the PEP 517 wheel."""
    build_minutes: float | None = None
    """A guess for the first build, until one has been timed."""
    pins: tuple[Pin, ...] = ()

    kernels: bool = False
    """Its tests need torch and Triton, and a control kernel runs before any verdict."""

    @property
    def can_overlay(self) -> bool:
        return bool(self.python_tree and self.module and not self.build)

    def __hash__(self) -> int:
        """Hashes only the name, for speed: every variant holds a project, and a search hashes many."""
        return hash(self.name)

    def __str__(self) -> str:
        return self.name


# No release that needs numpy 1 has a wheel for a Python that numpy 1 lacks.
NUMPY_1 = "numpy<2; python_version < '3.13'"

TRITON = Project(
    name="triton",
    clone="https://github.com/triton-lang/triton.git",
    web="https://github.com/triton-lang/triton",
    refs=("heads/main", "heads/release/*", "tags/v*"),
    package="triton",
    nightly_index="https://aiinfra.pkgs.visualstudio.com/PublicPackages/_packaging/Triton-Nightly/pypi/simple/",
    oldest_release="3.0.0",
    default_release="3.7.1",
    companions=(
        # These import setuptools without requiring it.
        Companion(releases="<3.3", requires=("setuptools",)),
        # numpy 2 silently corrupts the interpreter of these.
        Companion(releases="<3.2", requires=(NUMPY_1,), targets=("interpreter", "inductor")),
        # numpy 2.4 breaks their loops with run-time bounds.
        Companion(releases="<3.7", requires=("numpy<2.4",), targets=("interpreter", "inductor")),
    ),
    module="triton",
    python_tree="python/triton",
    wheel_parts=("_C", "backends", "language/extra"),
    native=(
        *("CMakeLists.txt", "setup.py", "pyproject.toml", "bin", "cmake", "include", "lib", "third_party"),
        *("python/setup.py", "python/pyproject.toml", "python/build_helpers.py", "python/src"),
        *("python/triton/_C", "python/triton/backends", "python/triton/language/extra"),
    ),
    package_roots=(".", "python"),
    build_minutes=40,
    pins=(
        Pin(
            project="llvm",
            files=(
                PinFile(path="cmake/llvm-info.json", key="llvm_hash"),
                PinFile(path="cmake/llvm-hash.txt"),
            ),
        ),
        Pin(project="ptxas", files=(PinFile(path="cmake/nvidia-toolchain-version.json", key="ptxas"),)),
    ),
    kernels=True,
)

TORCH = Project(
    name="torch",
    clone="https://github.com/pytorch/pytorch.git",
    web="https://github.com/pytorch/pytorch",
    refs=("heads/main", "heads/nightly", "heads/release/*", "tags/v*"),
    release_branch="release/{major}.{minor}",
    pull_request_style="trailer",
    package="torch",
    nightly_index="https://download.pytorch.org/whl/nightly/cpu",
    cuda_nightly_index="https://download.pytorch.org/whl/nightly/{cuda}",
    oldest_release="2.1.0",
    default_release="2.13.0",
    install_dependencies=True,
    companions=(
        # Built against numpy 1.
        Companion(releases="<2.3", requires=(NUMPY_1,)),
        # Inductor imports setuptools, which older releases require only on Python 3.12.
        Companion(releases=">=0", requires=("setuptools",)),
    ),
    module="torch",
    python_tree="torch",
    wheel_parts=("_C", "_C.*.so", "bin", "csrc", "include", "lib", "share", "version.py"),
    native=(
        *("CMakeLists.txt", "setup.py", "pyproject.toml", "aten", "c10", "caffe2", "cmake", "third_party"),
        *("tools", "torchgen", "functorch", "torch/csrc", "torch/headeronly", "torch/lib", "torch/nativert"),
        *("torch/CMakeLists.txt", ".ci/docker/ci_commit_pins/triton.txt"),
    ),
    build_minutes=90,
    pins=(
        Pin(
            project="triton",
            files=(PinFile(path=".ci/docker/ci_commit_pins/triton.txt"),),
            beside=True,
            version_file=".ci/docker/triton_version.txt",
        ),
    ),
    kernels=True,
)

LLVM = Project(
    name="llvm",
    clone="https://github.com/llvm/llvm-project.git",
    web="https://github.com/llvm/llvm-project",
    refs=("heads/main", "heads/release/*", "tags/llvmorg-*"),
    release_tag="llvmorg-{version}",
    release_branch="release/{major}.x",
    build_minutes=60,
)

BUILT_IN = {project.name: project for project in (TRITON, TORCH, LLVM)}
