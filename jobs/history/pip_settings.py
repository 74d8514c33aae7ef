"""Reads the user's pip configuration, for its indexes, certificates and trusted hosts."""

import ast
import functools
import re
import subprocess
import sys


@functools.cache
def pip_settings() -> dict[str, str]:
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True)
    found = re.findall(r"^(global|install|:env:)\.([\w-]+)=(.*)$", listed.stdout, re.MULTILINE)
    found.sort(key=lambda row: ("global", "install", ":env:").index(row[0]))
    return {name: ast.literal_eval(value) for _, name, value in found}
