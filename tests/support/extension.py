"""A generated project with a real C extension, whose header comes from a submodule."""

from oddlane.jobs.projects import Project
from tests.support.history import History

PYPROJECT = """
[build-system]
requires = ["setuptools>=70"]
build-backend = "setuptools.build_meta"
"""
SETUP = """
from setuptools import Extension, find_packages, setup

native = Extension("toy._native", ["src/native.c"], include_dirs=["vendor/limits"])
setup(name="toy", version="1.0", packages=find_packages("python"), package_dir={"": "python"},
      ext_modules=[native], install_requires=["packaging>=20"])
"""
NATIVE = """
#include <Python.h>
#include "toy_limits.h"

static PyObject *lanes(PyObject *self, PyObject *unused) { return PyLong_FromLong(%s); }
static PyMethodDef methods[] = {{"lanes", lanes, METH_NOARGS, NULL}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods};
PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
"""
PYTHON = """
from toy._native import lanes

def answer():
    return lanes() + %s
"""


class Extension(History):
    """At `first`, `toy.answer()` is 32: the submodule's LANES, by way of C and then Python."""

    def __init__(self, folder):
        super().__init__(folder / "toy")
        self.limits = History(folder / "limits")
        self.limits.commit("Start", {"toy_limits.h": "#define LANES 32\n"})
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "../limits", "vendor/limits")
        files = {"pyproject.toml": PYPROJECT, "setup.py": SETUP}
        sources = {"src/native.c": NATIVE % "LANES", "python/toy/__init__.py": PYTHON % 0}
        self.first = self.commit("Start", files | sources)

    def project(self, **keys):
        return Project(**{"name": "toy", "clone": str(self.path)} | keys)

    def layered_project(self):
        """With its layout described, so that commits can share a native build."""
        return self.project(module="toy", python_tree="python/toy", native=("src", "vendor"))

    def change_native(self, expression):
        return self.commit("Change the C", {"src/native.c": NATIVE % expression})

    def change_python(self, addend):
        return self.commit("Change the Python", {"python/toy/__init__.py": PYTHON % addend})

    def change_submodule(self, lanes):
        self.limits.commit("Change the lanes", {"toy_limits.h": f"#define LANES {lanes}\n"})
        self.git("-C", "vendor/limits", "pull", "--quiet", "--ff-only")
        return self.commit("Move the submodule")
