"""Threads that end with the service."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

STOP_SECONDS = 3


def join_briefly(threads: Iterable[threading.Thread]) -> None:
    """Waits briefly for threads. One that is still cloning is abandoned, and its lease expires."""
    deadline = time.monotonic() + STOP_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


@contextmanager
def in_background(
    loop: Callable[[threading.Event], None], nudge: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Runs `loop` in a thread. It gets an event that is set at the end, when `nudge` is called too."""
    stopping = threading.Event()
    thread = threading.Thread(target=loop, args=[stopping], name="oddlane-service", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        nudge()
        thread.join()
