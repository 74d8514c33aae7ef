"""A PEP 517 back end with no requirements. Each toy repository holds a copy."""

import json
import zipfile
from pathlib import Path


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None, root=Path(), **about):
    """`src/NAME` becomes the package, and `native/` its `_native`: a stand-in for what a compiler makes.

    A template `X.py.in` becomes `X.py`.
    """
    about = json.loads((root / "about.json").read_text()) | about
    name, version = about["name"], about["version"]
    if (root / "native/broken").exists():
        raise SystemExit("the native part does not compile")
    info = f"{name}-{version}.dist-info"
    requires = "".join(f"Requires-Dist: {each}\n" for each in about.get("requires", ()))
    files = {
        **{str(path.relative_to(root / "src")): path.read_text() for path in root.glob("src/**/*.py")},
        **{
            str(path.relative_to(root / "src"))[:-3]: path.read_text() for path in root.glob("src/**/*.py.in")
        },
        **{f"{name}/_native/{path.name}": path.read_text() for path in root.glob("native/*.py")},
        f"{name}/version.py": f"git_version = {about.get('commit')!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    wheel = f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel
