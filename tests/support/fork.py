"""A fork of Triton: the Python tree of a real release, in which commits plant faults."""

import shutil

from tests.support.history import History

RELEASE = "3.7.1"
INTERPRETER = "python/triton/runtime/interpreter.py"


class Fork(History):
    """Its first commit has the release's tag and a fault of its own, so no revision is known to lack that."""

    def __init__(self, path, environment):
        super().__init__(path)
        [wheel] = environment.late_layers
        native = shutil.ignore_patterns("_C", "backends", "__pycache__", "instrumentation")
        shutil.copytree(wheel / "triton", path / "python/triton", ignore=native)
        self._sound = (path / INTERPRETER).read_text()
        self.first = self.with_faults("Start", "ceil")
        self.git("tag", f"v{RELEASE}")

    def with_faults(self, message, *operations):
        """Commits an interpreter in which these operations, and no others, change the sign instead."""
        text = self._sound
        for name in operations:
            assert text.count(f"np.{name})") == 1
            text = text.replace(f"np.{name})", "np.negative)")
        return self.commit(message, {INTERPRETER: text})

    def table(self, **keys):
        fuzzed = {"cases": [], "targets": ["interpreter"], "fuzz_operations": ["ceil", "floor"]}
        return {"repository": "acme/triton", "clone": str(self.path), "nightly_index": "", **fuzzed, **keys}
