"""What `oddlane doctor` says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from packaging.version import Version
from rich.text import Text

from oddlane.bot.reports.text import count, printable
from oddlane.jobs.data import Data
from oddlane.jobs.environments.base import Base


class Diagnosis(Data):
    """Its fields are those of `--json`, and so are public."""

    check: str
    about: str
    state: Literal["ok", "warning", "broken"]
    detail: str
    mend: str = ""


STYLES = {"ok": "green", "warning": "yellow", "broken": "bold red"}

FIXES = {
    "settings": "Correct the settings file.",
    "home": "Set ODDLANE_HOME to a folder that this user may write in.",
    "python": "Name a Python 3, or the folder of a virtual environment.",
    "gpu": "The cuda target needs an NVIDIA GPU and its driver; in a container, also --gpus all.",
    "sandbox": "A runner needs unprivileged user namespaces. For Ubuntu 24.04 and for containers, see "
    "docs/deploying.md#what-the-sandbox-needs.",
    "tool": "Correct its path under [catalogue] in the settings.",
    "git": "Check `clone` in the project's table. For a private repository, give git a credential helper or "
    "an SSH key: `git ls-remote` must work for this user with no prompt.",
    "index": "Check the network, pip's own settings (`pip config list`), and `package` and `index` in the "
    "project's table.",
    "database": "Check ODDLANE_DATABASE_URL, and that the database is up.",
    "redis": "Check ODDLANE_BROKER_URL and its password, and that Redis is up.",
    "artefacts": "Check `artefacts` under [runner]. A bucket needs oddlane[s3] and credentials.",
    "github": "Check the token, or the App's id and key, and ODDLANE_GITHUB_API_URL.",
    "webhook": "Set ODDLANE_WEBHOOK_SECRET to the webhook's secret, where `oddlane serve` runs.",
}
TOOL_FIXES = {
    "git": "Install git. Without it a search stops at releases.",
    "bwrap": "Install the bubblewrap package. Only the bot needs it.",
    "c++": "Install g++. Inductor needs it on the CPU, and so do most builds.",
    "ccache": "Install ccache to make builds of neighbouring commits quicker.",
    "mlir-opt": "Only the mlir target needs it: see docs/back-ends.md.",
    "triton-shared-opt": "Only the linalg target needs it: see docs/back-ends.md.",
}

NO_ANSWER = "There was no answer within {} seconds."
NOT_FOUND = "{} was not found."
DOES_NOT_RUN = "{} does not run: {}"
CANNOT_WRITE = "Nothing can be written in {}: {}."
CAN_BE_READ = "{} can be read."
CAN_BE_WRITTEN = "{} can be written."
NO_DRIVER = "There is no nvidia-smi, so no GPU is used."
GPU_UNSEEN = "nvidia-smi shows no GPU, or CUDA_VISIBLE_DEVICES hides it."
SANDBOX_WORKS = "A program runs under bubblewrap."
REDIS_ANSWERS = "It answers."
NO_DATABASE_YET = "{} will be made when it is first needed."
NEWER_FORMAT = "It has format {}, and this oddlane knows none after {}."
UPGRADE = "Upgrade oddlane on this machine."

SIGNED_IN = "The bot is {}."
NOT_VISIBLE = "{} doesn't exist, or these credentials can't see it."
LET_IT_SEE = "Check the spelling, and give the token access to the repository."
READS_ONLY = "{} may not write there, so it can't set a status or look up who has write access."
GIVE_WRITE_ROLE = "Give that account the Write role on the repository."
SCOPES = "The token's scopes are only: {}."
GIVE_SCOPE = "Give it the repo scope; public_repo will do for a public repository."
ISSUES_OFF = "Issues are off in {}, as they are in a new fork, so findings can't be filed there."
TURN_ISSUES_ON = "Turn Issues on in the repository's settings, or name another in `findings_repository`."
ARCHIVED = "{} is archived, so nothing can be posted there."
UNARCHIVE = "Unarchive it, or name another repository."
RENAMED = "It is now called {}: put that in the settings."
INSTALL_THE_APP = "Install the App on this repository, from its page on GitHub."
SUSPENDED = "The App's installation is suspended."
UNSUSPEND = "Unsuspend it in the owner's settings."
APP_LACKS = "The App lacks {}."
GRANT_TO_THE_APP = (
    "Add that under the App's Permissions & events, then accept the change on the installation."
)
NO_WEBHOOK_SECRET = "/webhook refuses everything, so a comment waits up to {:g} s for the poll."
HAS_WEBHOOK_SECRET = "It has a secret."


def settings(file: Path | None, projects: int, cases: int) -> str:
    start = f"{file} has {count(projects, 'project')}" if file else "There is no file, and none is needed"
    return f"{start}. The catalogue has {count(cases, 'case')}."


def home(cache: Path, free_bytes: int) -> str:
    return f"{cache} has {free_bytes / 1e9:.1f} GB free."


def python(base: Base) -> str:
    found = [f"{name} {base.packages[name]}" for name in ("torch", "triton") if name in base.packages]
    rest = (
        f"with {' and '.join(found)}" if found else "without torch, which oddlane fetches when it is needed"
    )
    return f"{base.python} is {base.version}, {rest}."


def tool(program: str, version_text: str) -> str:
    lines = [line.strip() for line in version_text.splitlines() if any(map(str.isdigit, line))]
    return f"{program}: {lines[0]}" if lines else program


def index(package: str, versions: Sequence[Version]) -> str:
    return f"{count(len(versions), 'version')} of {package}, up to {versions[-1]}."


def database(url: str, stored: str | None, newest: str) -> str:
    if stored == newest:
        return f"{url} has the current format, {newest}."
    return f"{url} {f'has format {stored}' if stored else 'is empty'}. The next start brings it to {newest}."


def repository(*, private: bool, hidden: bool, proven: bool) -> str:
    parts = [f"It is {'private' if private else 'public'}."]
    parts.append(
        "The bot has the permissions that it needs."
        if proven
        else "GitHub doesn't show what this kind of token may do: it needs to write issues, pull requests "
        "and commit statuses."
    )
    return " ".join(parts + ["Set ODDLANE_PAGES_TOKEN to see its results on the pages."] * hidden)


def lines(found: Sequence[Diagnosis]) -> Iterator[Text | str]:
    names = [f"{each.check} {each.about}".strip() for each in found]
    width = max(map(len, names))
    for name, each in zip(names, found, strict=True):
        detail = " ".join(printable(each.detail).split())
        yield Text.assemble((f"{each.state:<9}", STYLES[each.state]), (f"{name:<{width}}  ", "bold"), detail)
        if each.mend:
            yield f"{'':<{9 + width}}  → {each.mend}"
    states = Counter(each.state for each in found)
    verdict = f"{states['broken']} broken." if states["broken"] else "All that is configured works."
    warnings = f" {count(states['warning'], 'warning')}, about what the settings don't rely on."
    yield f"\n{verdict}{warnings if states['warning'] else ''}"
