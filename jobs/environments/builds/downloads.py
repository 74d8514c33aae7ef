"""Recognises a download that failed inside a build, so that the commit is not recorded as broken."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.sandbox.process import ProcessResult

OUTAGE = re.compile(
    r"Temporary failure in name resolution|Name or service not known|No address associated with hostname"
    r"|(Could not|Couldn't|unable to) resolve (host|proxy)|unable to look up|Network is unreachable"
    r"|No route to host|Connection (refused|timed out|reset by peer)|(Failed to|Couldn't) connect to"
    r"|Tunnel connection failed|(HTTP Error|returned error:) (5\d\d|429)|curl: \((5|6|7|28)\)"
)
"""The host or the network is down, so the next commit's build would fail too."""
FAILURE = re.compile(
    "|".join(
        [
            OUTAGE.pattern,
            # curl and wget, and a Python script that called one of them, or git.
            r"curl: \(\d+\)|ERROR [45]\d\d: |Unable to establish SSL connection",
            r"Command '.*\b(curl|wget|git\b.*\b(clone|fetch|submodule))\b.*' returned non-zero",
            # git, and CMake's downloads.
            r"fatal: (unable to (access|connect)|repository '\w+://|could not read Username|early EOF)",
            r"fatal: (Could not read from remote|Authentication failed|clone of)|RPC failed",
            r"Failed to clone|Each download failed|error: downloading '",
            # Python's urllib, http.client, urllib3, requests and httpx, and pip.
            r"HTTP Error \d+|<urlopen error|(urllib\.error|http\.client|ssl|httpx)\.[A-Z]\w+:",
            r"(urllib3|requests)\.exceptions\.\w+:|Max retries exceeded|TimeoutError: .*timed out",
            r"Compressed file ended before|ReadError: unexpected end of data",
        ]
    )
)
DOWNLOADER = re.compile(r"\b(curl|wget)\b")
DOWNLOADER_STATUSES = (4, 5, 6, 7, 8, 18, 22, 28, 35, 47, 52, 55, 56, 60, 92)
"""With `curl --silent` and `wget --quiet`, these are the only sign of a failure."""

HOST = re.compile(r"(?:\w://(?:[^/@\s]+@)?|resolve host(?:name)?:? |look up |host=')([\w.-]+(?::\d+)?)")
ABOUT_A_DOWNLOAD = re.compile(r"download|fetch|clon|curl|wget|urlopen|urlretrieve", re.IGNORECASE)


@dataclass(frozen=True)
class FailedDownload:
    message: str
    outage: bool = False


def failed_download(ended: ProcessResult, command: str, log: Path, confined: bool) -> FailedDownload | None:
    """Finds a failed download in a step that failed: from the sandbox's proxy, or else from the log."""
    if hosts := ended.refused_hosts:
        listed = ", ".join(f'"{host}"' for host in hosts)
        return FailedDownload(
            f"it asked for {', '.join(hosts)}, which the sandbox refused. "
            f"To allow that, add {listed} to `build_hosts` in [runner]"
        )
    if hosts := ended.unreachable_hosts:
        return FailedDownload(f"it could not reach {', '.join(hosts)} over the network", outage=True)
    with log.open(errors="replace") as lines:
        error, host = _last_error(lines)
    if error is None:
        if not (DOWNLOADER.search(command) and ended.status in DOWNLOADER_STATUSES):
            return None
        error, host = f"status {ended.status}", next(reversed(HOST.findall(command)), None)
    source = f"from {host}" if host else "a file"
    message = f"it could not download {source} over the network ({error})"
    if confined:
        message += (
            ". The sandbox lets it reach only the hosts in `build_hosts` in [runner], by its HTTP proxy"
        )
    # In the sandbox an outage shows at the proxy, so this message is from a tool that ignores the proxy.
    return FailedDownload(message, outage=not confined and bool(OUTAGE.search(ended.output)))


def _last_error(lines: Iterable[str]) -> tuple[str | None, str | None]:
    """Returns the last download error, and the last host named by then, since urllib's errors name none."""
    error = host = named = None
    for line in lines:
        failed = FAILURE.search(line[:2000])
        if (failed or ABOUT_A_DOWNLOAD.search(line)) and (found := HOST.search(line[:2000])):
            named = found[1]
        if failed:
            # A URL may hold a password or a signature.
            error, host = re.sub(r"\w+://[^\s'\"]+", "...", line[:2000].strip())[:300], named
    return error, host
