"""A project on the stand-in GitHub with the bot listening, for tests that read as conversations."""

import json
import re
from contextlib import ExitStack

from sqlalchemy import select

from oddlane.bot.github import polling
from oddlane.bot.handlers import watching
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import hooks, take
from oddlane.bot.service import service
from oddlane.bot.settings.load import load
from oddlane.jobs.queue.jobs import view
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import JobRow
from tests.support.history import History

BUILD = "test ! -e broken && cp sums.py $ODDLANE_PREFIX"


class Sums(History):
    """A project that builds in no time. `sums.py` holds some numbers, and each is right when it is 1."""

    def __init__(self, path):
        super().__init__(path)
        self.first = self.commit("Start", {"sums.py": "".join(f"{name} = 1\n\n\n" for name in "abc")})

    def set(self, message, **numbers):
        text = (self.path / "sums.py").read_text()
        for name, number in numbers.items():
            text = re.sub(rf"{name} = .*", f"{name} = {number}", text)
        return self.commit(message, {"sums.py": text})

    def tidy(self, path="notes.txt"):
        return self.commit("Tidy", {path: self.git("rev-parse", "HEAD")})

    def propose(self, number, change, *, start="main"):
        """Makes commits that only `refs/pull/NUMBER/head` holds, as a fork's are. Returns the last."""
        self.git("switch", "--quiet", "--detach", start)
        head = change()
        self.git("update-ref", f"refs/pull/{number}/head", head)
        self.switch("main")
        return head


def script_for(name):
    return f"import sums\nassert sums.{name} == 1, f'{name} is {{sums.{name}}}'\n"


def fenced(source):
    return f"\n```python\n{source.rstrip()}\n```"


def toml(tables):
    return "".join(
        f"[{name}]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
        for name, keys in tables.items()
    )


def marker(post):
    """The fields of the hidden marker, which must come first."""
    return dict(field.split("=") for field in re.match(r"<!-- oddlane (.*?) -->\n", post.body)[1].split())


def words(post):
    """What a reader sees."""
    return post.body.split("\n\n", 1)[1]


class Stage:
    """The history, the repository on GitHub, and settings that name them."""

    def __init__(self, github, folder):
        self.github, self.folder = github, folder
        self.sums = Sums(folder / "sums")
        self.repository = github.repository("acme/sums")

    def settings(self, *, scripts="", tables=None, **keys):
        """`scripts` has a letter for each number that the project's own scripts look at. Returns the file."""
        for name in scripts:
            if not (script := self.folder / f"{name}.py").exists():
                script.write_text(script_for(name))
        project = {"repository": "acme/sums", "clone": self.sums.path.as_uri(), "build": BUILD, "cases": []}
        project |= {"scripts": [f"{name}.py" for name in scripts]} | keys
        file = self.folder / "oddlane.toml"
        file.write_text(toml({"projects.sums": project, "runner": {"lease_seconds": 4}} | (tables or {})))
        return file

    def pull_request(self, change, **more):
        number = len(self.repository.issues) + 1
        base = self.sums.git("rev-parse", "main")
        pull = self.repository.pull_request(self.sums.propose(number, change), base, **more)
        self.github.announce_pull_request(pull)
        return pull

    def push(self, pull, change):
        self.github.push(pull, self.sums.propose(pull.number, change, start=pull.pull.head))
        return pull.pull.head


class Scene(Stage):
    """All of the bot in this process. Deliveries wait for `deliver`, and the clock's duties for a call."""

    def __init__(self, github, folder, monkeypatch):
        super().__init__(github, folder)
        self._monkeypatch = monkeypatch
        self._running = ExitStack()

    def start(self, *, app=False, home=None, beat=False, **keys):
        self.stop()
        variables = self.github.variables(app_key_file=self.folder / "key.pem" if app else None)
        variables |= {"ODDLANE_HOME": home or self.folder / "home"}
        variables |= {"ODDLANE_DATABASE_URL": f"sqlite:///{self.folder}/oddlane.db"}
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))
        settings = load(self.settings(**keys))
        self.bot = Bot(settings, Database(settings.database_url))
        self._running.callback(self.bot.database.close)
        callbacks = hooks(settings, self.bot.database)
        self.service = self._running.enter_context(service(settings, self.bot.database, callbacks, beat=beat))

    def stop(self):
        self._running.close()

    def deliver(self):
        while self.github.deliveries:
            delivery = self.github.deliveries.pop(0)
            take(self.bot, delivery.event, delivery.payload)
        self.service.wake()

    def settle(self):
        """Delivers what has happened, and waits until the bot has nothing left to do."""
        self.deliver()
        self.service.drain()

    def ask(self, thread, text, **more):
        """Comments, and returns the one reply that this gets."""
        before = len(thread.replies)
        self.github.comment(thread, text, **more)
        self.settle()
        (reply,) = thread.replies[before:]
        return reply

    def poll(self):
        polling.catch_up(self.bot.database, self.bot.github, self.bot.repositories.values())
        self.service.wake()

    def watch(self):
        watching.look(self.bot)
        self.settle()

    def jobs(self):
        with self.bot.database.reading() as session:
            return [view(session, row) for row in session.scalars(select(JobRow).order_by(JobRow.id))]
