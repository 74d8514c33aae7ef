import compileall
import importlib.util
import os
import py_compile
import subprocess
import sys
from pathlib import Path

import pytest

from oddlane.jobs.environments.overlay import install_overlay
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TORCH, TRITON
from tests.support.toy import Toy, serving


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_a_release_is_laid_over_the_users_environment_with_its_companions(provider, tmp_path):
    own = tmp_path / "own"
    provider.builder.installer.make_environment(own, ["numpy>=2.4"])
    before = snapshot(own)

    def provide(version, target):
        return provider.provide(
            Variant(sources=(Wheel(project=TRITON, version=version),), python=own), target
        )

    environment = provide("3.3.1", "interpreter")
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, environment.python_path))}
    program = "import numpy, triton; print(numpy.__version__, triton.__version__)"
    seen = subprocess.run([environment.python, "-Bc", program], env=variables, capture_output=True, text=True)

    numpy, triton = seen.stdout.split()
    assert (numpy[:4], triton) == ("2.3.", "3.3.1")
    assert f"numpy=={numpy}" in environment.companions
    assert not [each for each in provide("3.3.1", "cuda").companions if each.startswith("numpy")]
    if sys.version_info < (3, 13):
        assert "numpy==1.26.4" in provide("3.1.0", "interpreter").companions
    assert snapshot(own) == before


def test_a_release_with_no_wheel_is_unusable_and_not_the_machines_fault(provider):
    with pytest.raises(UnusableRevisionError, match=r"triton==3\.4\.99"):
        provider.provide(Variant(sources=(Wheel(project=TRITON, version="3.4.99"),)))


def test_a_link_in_a_commit_leads_an_overlay_nowhere(history, tmp_path):
    outside, wheel, layer = (tmp_path / name for name in ("outside", "wheel", "layer"))
    for folder in (outside, wheel / "triton/language/extra", history.path / "python/triton"):
        folder.mkdir(parents=True)
    (history.path / "python/triton/language").symlink_to(outside)
    commit = history.commit("Link", {"python/triton/__init__.py": "", "python/triton/backends/own.py": ""})

    install_overlay(Repository(history.path), TRITON, commit, wheel, layer)

    assert list(outside.iterdir()) == []
    assert sorted(path.name for path in (layer / "triton").iterdir()) == ["__init__.py", "language"]


@pytest.mark.parametrize("known", [True, False], ids=["the wheel's commit is known", "it is not"])
def test_an_overlay_has_what_the_wheels_build_made_and_not_what_the_commit_deleted(history, tmp_path, known):
    sources = ["__init__.py", "tools/compile.py", "tools/old.py", "gone/__init__.py"]
    generated = ["profiler/__init__.py", "tools/extra/cuda/compile.c", "tools/table.py"]
    wheel, layer = tmp_path / "wheel", tmp_path / "layer"
    for name in (*sources, *generated, "tools/__pycache__/compile.pyc"):
        (wheel / "triton" / name).parent.mkdir(parents=True, exist_ok=True)
        (wheel / "triton" / name).write_text("wheel")
    built = history.commit("Build this", {f"python/triton/{name}": "commit" for name in sources})
    commit = history.commit("Delete", {f"python/triton/{name}": None for name in sources[2:]})

    install_overlay(
        Repository(history.path), TRITON, commit, wheel, layer, wheel_commit=built if known else None
    )

    found = {
        os.path.relpath(Path(folder, name), layer / "triton"): Path(folder, name).read_text()
        for folder, _, names in os.walk(layer, followlinks=True)
        for name in names
    }
    assert found == dict.fromkeys(sources[:2], "commit") | dict.fromkeys(generated, "wheel")


@pytest.mark.parametrize(
    ("requires", "triton"), [([], "3.4.0"), (["triton~=3.3.0; sys_platform == 'other'"], "3.3.1")]
)
def test_a_torch_nightly_runs_with_its_own_triton(provider, tmp_path, requires, triton):
    with serving(tmp_path / "index") as url:
        torch = Toy(tmp_path, url, "torch")
        commit = torch.commit("Pin", {".ci/docker/triton_version.txt": "3.4.0\n"})
        torch.publish("2.99.0.dev20260701", index="nightly", commit=commit, requires=requires)
        project = TORCH.model_copy(update={"clone": str(torch.path), "nightly_index": torch.feed})
        nightly = Wheel(project=project, version="2.99.0.dev20260701", nightly=True)

        assert provider.provide(Variant(sources=(nightly,))).packages["triton"] == triton


def test_an_overlay_uses_the_wheels_bytecode_only_for_files_that_are_the_same(history, tmp_path):
    wheel, layer = tmp_path / "wheel/triton", tmp_path / "layer"
    wheel.mkdir(parents=True)
    for name in ("__init__", "same", "changed"):
        (wheel / f"{name}.py").write_text("VALUE = 1\n")
    compileall.compile_dir(wheel, quiet=1, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    values = {"__init__": 1, "same": 1, "changed": 2}
    files = {f"python/triton/{name}.py": f"VALUE = {value}\n" for name, value in values.items()}
    (compiled,) = wheel.glob("__pycache__/__init__.*")
    files[f"python/triton/{compiled.relative_to(wheel)}"] = "committed by mistake"

    install_overlay(
        Repository(history.path), TRITON, history.commit("Change one", files), wheel.parent, layer
    )

    program = "from triton import same, changed; print(same.VALUE, changed.VALUE, same.__file__)"
    seen = subprocess.run([sys.executable, "-Bvc", program], cwd=layer, capture_output=True, text=True)
    assert seen.stdout.split() == ["1", "2", str(layer / "triton/same.py")]
    assert f"matches {layer}/triton/same.py" in seen.stderr
    assert compiled.read_bytes().startswith(importlib.util.MAGIC_NUMBER)
