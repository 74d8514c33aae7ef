"""oddlane as it is deployed: a server, a beat and workers, each a process of its own, around a broker."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import closing, suppress

import psutil

from oddlane.jobs.queue.fleet import live_workers
from oddlane.jobs.store.database import Database
from tests.support.services import free_port
from tests.support.waiting import wait_until

DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]
# Not the `oddlane` script, so that this also runs where the package is only on the path.
ODDLANE = [*DIE_WITH_PARENT, sys.executable, "-c", "from oddlane.bot.cli.app import main; main()"]


class Fleet:
    """`credentials` are variables that only the server and the control workers get."""

    def __init__(self, folder, broker_url, settings="", *, database_url=None, home=None, credentials=None):
        self.folder = folder
        self.database_url = database_url or f"sqlite:///{folder}/fleet.db"
        self._credentials = {"ODDLANE_DATABASE_URL": self.database_url, **(credentials or {})}
        self._mark = secrets.token_hex(8)
        (folder / "oddlane.toml").write_text(f"{settings}\n")
        self._variables = {
            "ODDLANE_BROKER_URL": broker_url,
            "ODDLANE_CONFIG": str(folder / "oddlane.toml"),
            "ODDLANE_HOME": str(home or folder / "home"),
            "VIRTUAL_ENV": sys.prefix,
            "FLEET_MARK": self._mark,
        }
        self._commands = {}
        self.processes = {}

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for name in list(self.processes):
            self.kill(name)
        if failure:
            print(self.logs()[-20_000:], file=sys.stderr)

    def worker(self, name, queues, **variables):
        credentials = self._credentials if "control" in queues else {}
        self._commands[name] = (["worker", "--queues", queues], credentials | variables)
        self.start(name)

    def beat(self, name="beat"):
        self._commands[name] = (["beat"], {})
        self.start(name)

    def server(self):
        """Returns the webhook's URL, once it answers."""
        port = free_port()
        self._commands["server"] = (["serve", "--port", str(port)], self._credentials)
        self.start("server")
        self.wait_for_server()
        return f"http://127.0.0.1:{port}/webhook"

    def wait_for_server(self):
        sockets = psutil.Process(self.processes["server"].pid).net_connections
        self.wait_until(lambda: any(each.status == psutil.CONN_LISTEN for each in sockets()))

    def start(self, name):
        arguments, own = self._commands[name]
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("ODDLANE_")}
        variables = inherited | self._variables | {key: str(value) for key, value in own.items()}
        with (self.folder / f"{name}.log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.processes[name] = subprocess.Popen([*ODDLANE, *arguments], env=variables, **streams)

    def kill(self, name, blow=signal.SIGKILL):
        """Only that one process: what it started is its own affair. Returns its exit status."""
        process = self.processes.pop(name)
        process.send_signal(blow)
        return process.wait()

    def wait_until(self, condition, seconds=240):
        """Fails at once if a process has ended by itself."""

        def holds():
            ended = [name for name, process in self.processes.items() if process.poll() is not None]
            assert not ended, f"{ended} ended."
            return condition()

        return wait_until(holds, seconds, pause=0.1)

    def wait_for_runners(self, count):
        with closing(Database(self.database_url)) as database:

            def present():
                with database.reading() as session:
                    return len(live_workers(session)) >= count

            self.wait_until(present)

    def survivors(self):
        """Processes that descend from the fleet, or whose command names its folder, as a sandbox's does."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                named = any(word.startswith(f"{self.folder}/") for word in process.cmdline())
                if process.pid != os.getpid() and (
                    named or process.environ().get("FLEET_MARK") == self._mark
                ):
                    found.append(process)
        return found

    def logs(self):
        return "\n".join(f"--- {log.stem}\n{log.read_text()}" for log in sorted(self.folder.glob("*.log")))
