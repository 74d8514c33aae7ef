"""Messages over Celery and Redis.

There is one task, which hands its message on and returns at once, so an hour's build is never subject to
Celery's prefetching or visibility timeout. It is acknowledged early: leases make up for any loss.
"""

import logging
import os
import socket
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from celery.exceptions import SecurityWarning
from kombu.exceptions import OperationalError
from redis import RedisError

from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.queue.messages import Message, decode

TASK = "oddlane.deliver"
SCHEMES = ("redis://", "rediss://", "redis+socket://")
VERIFIED = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
NETWORK_SECONDS = 3
# A message that still matters has been sent again by then. It is long to allow for clock skew.
STALE_SECONDS = 600

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, url: str) -> None:
        if not url.startswith(SCHEMES):
            raise UsageError("ODDLANE_BROKER_URL must be a Redis URL, such as redis://:PASSWORD@host:6379/0.")
        self._app = Celery("oddlane", broker=";".join(map(_verified, url.split(";"))), set_as_current=False)
        self._app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,
            worker_cancel_long_running_tasks_on_connection_loss=True,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            broker_transport_options={
                "global_keyprefix": "oddlane:",
                "socket_connect_timeout": NETWORK_SECONDS,
                "socket_timeout": NETWORK_SECONDS,
                "socket_keepalive": True,
            },
        )
        self._reachable = threading.Event()
        self._reachable.set()

    def verify(self) -> None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except (OperationalError, RedisError) as error:
            raise UnableError(f"The broker can't be reached: {error}") from None

    def send(self, address: str, message: Message) -> None:
        options = {"queue": address, "expires": STALE_SECONDS, "argsrepr": message.kind}
        try:
            self._app.send_task(TASK, [message.model_dump_json()], **options)
        except (OperationalError, RedisError) as error:
            if self._reachable.is_set():
                log.warning("The broker can't be reached: %s", error)
            self._reachable.clear()
        else:
            self._reachable.set()

    def listen(self, addresses: Sequence[str], receive: Callable[[Message], None]) -> None:
        """Runs the Celery worker, in the main thread, until SIGTERM or Ctrl-C."""

        @self._app.task(name=TASK, shared=False)
        def deliver(text: str) -> None:
            if message := decode(text):
                receive(message)

        alone: dict[str, Any] = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        self._app.log.already_setup = True
        if os.geteuid() == 0:
            # Celery's own warning advises an option that oddlane doesn't have.
            warnings.simplefilter("ignore", SecurityWarning)
            log.warning("This worker runs as root. Give it a user of its own.")
        worker = self._app.Worker(
            hostname=f"oddlane@{socket.gethostname()}",
            queues=list(addresses),
            pool_cls="solo",
            quiet=True,
            redirect_stdouts=False,
            **alone,
        )
        worker.start()
        if worker.exitcode not in (None, 0, 1):
            raise UnableError(f"The Celery worker stopped with status {worker.exitcode}.")

    def close(self) -> None:
        self._app.close()


def _verified(url: str) -> str:
    """Makes a TLS connection check the certificate and the host name, which kombu does only when told."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    return f"{address}?{urlencode(dict(parse_qsl(query)) | VERIFIED)}"
