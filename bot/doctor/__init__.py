"""`oddlane doctor`: checks what works on this machine, and says how to fix the rest.

A `Check` tries one thing the way that oddlane itself would, and changes nothing: it installs no package,
clones no history, upgrades no database and posts nothing. A failure is `broken` if the settings rely on the
thing, and only a `warning` if they don't. The checks run side by side, since most of them wait for a network.
"""

import time
from multiprocessing import TimeoutError as OutOfTimeError
from multiprocessing.pool import ThreadPool

from oddlane.bot.doctor import github, machine, services, sources
from oddlane.bot.reports import doctor as wording
from oddlane.bot.reports.doctor import Diagnosis
from oddlane.bot.settings.model import Settings

TIMEOUT_SECONDS = 45


def examine(settings: Settings) -> list[Diagnosis]:
    checks = [check for part in (machine, sources, services, github) for check in part.checks(settings)]
    deadline, found = time.monotonic() + TIMEOUT_SECONDS, []
    # Unlike an executor's, this pool's threads don't hold up the exit when a host never answers.
    with ThreadPool(len(checks)) as pool:
        for check, pending in [(check, pool.apply_async(check.diagnose)) for check in checks]:
            try:
                found.append(pending.get(max(0, deadline - time.monotonic())))
            except OutOfTimeError:
                found.append(check.failed(wording.NO_ANSWER.format(TIMEOUT_SECONDS)))
    return found
