"""Calls git, overriding the user's settings that would change its output."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from oddlane.jobs.errors import UnableError

# Set inside a hook or `git rebase --exec`, these would point us at the user's own repository.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
SETTINGS = (
    "core.quotePath=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=60",
)


class GitError(UnableError):
    pass


def git(folder: Path, *arguments: str, feed: bytes = b"", variables: Mapping[str, str] = {}) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
    options = [word for setting in SETTINGS for word in ("-c", setting)]
    try:
        ended = subprocess.run(
            ["git", "-C", str(folder), *options, *arguments],
            input=feed,
            capture_output=True,
            env=inherited
            | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **variables},
        )
    except FileNotFoundError:
        raise GitError("git is not installed.") from None
    if ended.returncode:
        said = ended.stderr.decode(errors="replace").strip().splitlines()
        fatal = [line.removeprefix("fatal: ") for line in said if line.startswith("fatal: ")]
        raise GitError((fatal or said or [f"git {arguments[0]} failed"])[0].rstrip(".") + ".")
    return ended.stdout
