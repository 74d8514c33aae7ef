"""Real Redis and PostgreSQL servers, each on a free loopback port and in a folder of its own.

with Redis() as redis, Postgres() as postgres:
    redis.url, postgres.new_database()
"""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import redis
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from oddlane.jobs.sandbox.process import Launch, Launcher
from tests.support.waiting import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class _Server:
    def __init__(self):
        self.port = free_port()
        self.password = secrets.token_hex(8)
        # Not pytest's folder: PostgreSQL may run as another user, who can't enter that.
        self.folder = Path(tempfile.mkdtemp(prefix="oddlane-service-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self._process = Launcher().start(Launch(self.command(), self.folder), stdout=log, stderr=log)
        wait_until(lambda: self.answers() or not self._process.running)
        assert self._process.running, (self.folder / "log").read_text()

    def kill(self):
        """SIGKILL, for every one of its processes. `start` brings it back on the same port."""
        self._process.close()


class Redis(_Server):
    """It saves nothing, so a kill loses every message."""

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def command(self):
        options = {"bind": "127.0.0.1", "port": self.port, "requirepass": self.password, "save": ""}
        return ["redis-server", *(word for name, value in options.items() for word in (f"--{name}", value))]

    def answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class Postgres(_Server):
    def __init__(self):
        super().__init__()
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._as_user = []
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self.folder, "postgres")
            self._as_user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        (self.folder / "password").write_text(self.password)
        options = [
            "-D",
            "data",
            "-U",
            "oddlane",
            "--pwfile=password",
            "-A",
            "password",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        initdb = [*self._as_user, self._programs / "initdb", *options]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True)

    def __exit__(self, *_):
        # Unlike a kill, this gives back its shared memory.
        stop = [*self._as_user, self._programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate"]
        subprocess.run(stop, cwd=self.folder, check=False, capture_output=True)
        super().__exit__()

    def new_database(self):
        """The SQLAlchemy URL of an empty database."""
        name = f"test_{secrets.token_hex(4)}"
        with self._connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        return self._url(name)

    def command(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [*self._as_user, self._programs / "postgres", *options]

    def answers(self):
        try:
            self._connect().close()
        except OperationalError:
            return False
        return True

    def _connect(self):
        return create_engine(
            self._url("postgres"), poolclass=NullPool, isolation_level="AUTOCOMMIT"
        ).connect()

    def _url(self, name):
        return f"postgresql+psycopg://oddlane:{self.password}@127.0.0.1:{self.port}/{name}"
