"""Parses slash commands. They are the command line's, without paths, addresses and shell commands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast, get_args

from oddlane.bot.commands.model import (
    Bisect,
    Cancel,
    Check,
    Command,
    Examine,
    Fuzz,
    Help,
    MistakeError,
    Problem,
    Run,
    Script,
    Status,
    StopAt,
)
from oddlane.bot.commands.reading import read
from oddlane.jobs.bisect.request import BY, by_named
from oddlane.jobs.spelling import nearest

MOST_COMMANDS = 5
LONGEST_LINE = 1000
NAME = r"\w[\w.-]*"
REVISION = r"(?!.*\.\.)\w[\w./+~^-]*"
SELECTION = r"[\w*?\[\]-]+(/[\w*?\[\]-]+)?"
SCRIPT_NAME = r"\w[\w-]*\.py"


@dataclass(frozen=True)
class Option:
    values: str | None = None
    """A pattern for its value. None for a flag."""
    repeats: bool = False


FLAG = Option()
WITH = Option(rf"{NAME}==v?[0-9][\w.+]*", repeats=True)
ENDS = {
    "--good": Option(REVISION),
    "--bad": Option(REVISION),
    "--project": Option(NAME),
    "--target": Option(NAME),
}
OPTIONS: dict[str, dict[str, Option]] = {
    "run": {"--target": Option(NAME, repeats=True), "--with": WITH},
    "bisect": {
        **ENDS,
        "--stop-at": Option("|".join(get_args(StopAt))),
        "--by": Option("|".join([*BY, r"metric:[\w./%-]{1,80}"])),
        "--hint": Option(NAME, repeats=True),
        "--all": FLAG,
        "--check": FLAG,
        "--fresh": FLAG,  # Accepted and ignored: a comment's search is always fresh.
    },
    "check": {"--target": Option(NAME), "--with": WITH, "--strict": FLAG},
    "explain": {**ENDS, "--with": WITH},
    "reduce": {**ENDS, "--with": WITH},
    "fuzz": {
        "--minutes": Option(r"[0-9]{1,9}(\.[0-9]+)?|\.[0-9]+"),
        "--seed": Option("[0-9]{1,18}"),
        "--target": Option(NAME, repeats=True),
        "--operation": Option(NAME, repeats=True),
        "--with": WITH,
    },
    "status": {},
    "cancel": {},
    "help": {},
}
COMMAND_LINE_ONLY = {
    *("--", "--baseline", "--build", "--config", "--in-checkout", "--jobs", "--json", "--junit", "--python"),
    *("--out", "--repo", "--sarif", "--save-baseline"),
}
SYNONYMS = {
    "stop": "cancel",
    "abort": "cancel",
    "test": "run",
    "rerun": "run",
    "shrink": "reduce",
    "minimize": "reduce",
}


def parse(comment: str, of_the_issue: Script | None = None) -> list[Command]:
    """Parses a comment. It raises at the first mistake, so that a comment runs whole or not at all.

    A command that needs a test, names none, and has none in the comment, takes the script `of_the_issue`.
    """
    message = read(comment)
    lines = list(dict.fromkeys(message.lines))
    if len(lines) > MOST_COMMANDS:
        raise MistakeError("too many commands")
    if any(len(line) > LONGEST_LINE for line in lines):
        raise MistakeError("too long")
    return [Line(_words(line), message.scripts, of_the_issue).command() for line in lines]


def _words(line: str) -> list[str]:
    """Splits a line into words. No value has a space or a quotation mark, so no shell rules are needed."""
    plain = re.sub(r"[`'\"]", "", line).replace(",", " ").rstrip(" .!")
    plain = re.sub(r"\s*==\s*", "==", plain)
    return re.sub(r"(?<!\S)(--[\w-]+)\s*=(?!=)", r"\1 ", plain).split()


def _nearest(typed: str, names: Iterable[str]) -> str | None:
    """Finds a near name. It is stricter than elsewhere, since the reply suggests a whole command."""
    return nearest(typed, names, likeness=0.6)


@dataclass
class Line:
    words: list[str]
    scripts: tuple[str, ...]
    of_the_issue: Script | None
    given: dict[str, list[str]] = field(default_factory=dict)
    places: list[int] = field(default_factory=list)
    """Where the words are that belong to no option."""

    @property
    def verb(self) -> str:
        return self.words[0].lower() if self.words else "help"

    def command(self) -> Command:
        if self.verb == "help" or {"--help", "-h"} & set(self.words):
            return Help()
        if self.verb not in OPTIONS:
            raise self._mistake("unknown command", 0, SYNONYMS.get(self.verb) or _nearest(self.verb, OPTIONS))
        at = 1
        while at < len(self.words):
            at = self._take(at)
        if self.verb == "run":
            return Run(
                self._arguments(f"{SCRIPT_NAME}|{SELECTION}"), self._all("--target"), self._all("--with")
            )
        if self.verb == "bisect":
            return self._bisect()
        if self.verb in ("explain", "reduce"):
            return Examine(
                "explain" if self.verb == "explain" else "reduce",
                self._subject(),
                wheels=self._all("--with"),
                **{name.lstrip("-"): self._one(name) for name in ENDS},
            )
        if self.verb == "check":
            script = self._script(*self._arguments(SCRIPT_NAME, most=1))
            if self.places and script is None:
                raise self._mistake("not in comments", self.places[0])
            return Check(script, self._one("--target"), self._all("--with"), "--strict" in self.given)
        self._arguments("", most=0)
        if self.verb == "fuzz":
            return Fuzz(
                minutes=float(minutes) if (minutes := self._one("--minutes")) else None,
                seed=int(seed) if (seed := self._one("--seed")) else None,
                targets=self._all("--target"),
                operations=tuple(name.lower() for name in self._all("--operation")),
                wheels=self._all("--with"),
            )
        return Status() if self.verb == "status" else Cancel()

    def _subject(self) -> str | Script:
        named = self._arguments(f"{SCRIPT_NAME}|{SELECTION}", most=1)
        is_case = named and not named[0].endswith(".py")
        test = (None if is_case else self._script(*named)) or next(iter(named), self.of_the_issue)
        if test is None:
            raise MistakeError("no subject", verb=self.verb)
        return test

    def _bisect(self) -> Bisect:
        return Bisect(
            self._subject(),
            good=self._one("--good"),
            bad=self._one("--bad"),
            project=self._one("--project"),
            target=self._one("--target"),
            stop_at=cast(StopAt, (self._one("--stop-at") or "commit").lower()),
            every_change="--all" in self.given,
            hints=self._all("--hint"),
            check="--check" in self.given,
            by=by_named(by) if (by := self._one("--by")) else None,
        )

    def _take(self, at: int) -> int:
        """Takes one argument, or one option with its value. Returns where the next begins."""
        name, options = self.words[at].lower(), OPTIONS[self.verb]
        if not name.startswith("-"):
            self.places.append(at)
            return at + 1
        if name in COMMAND_LINE_ONLY:
            raise self._mistake("not in comments", at)
        if (option := options.get(name)) is None:
            near = _nearest(name.lstrip("-"), [each.lstrip("-") for each in options])
            raise self._mistake("unknown option", at, near and f"--{near}")
        values = self.given.setdefault(name, [])
        if option.values is None:
            return at + 1
        if at + 1 == len(self.words) or self.words[at + 1].startswith("--"):
            raise self._mistake("no value", at)
        if values and not option.repeats:
            raise self._mistake("given twice", at)
        value = self.words[at + 1]
        if not re.fullmatch(option.values, value, re.ASCII | re.IGNORECASE):
            raise self._mistake("bad value", at + 1, _corrected_value(name, value))
        values.append(value)
        return at + 2

    def _arguments(self, pattern: str, most: int | None = None) -> tuple[str, ...]:
        if most is not None and len(self.places) > most:
            raise MistakeError(
                "stray word", self.words[self.places[most]], verb=self.verb, corrected=self._with_ends()
            )
        for at in self.places:
            if not re.fullmatch(pattern, self.words[at], re.ASCII):
                raise self._mistake("not in comments", at)
        return tuple(self.words[at] for at in self.places)

    def _with_ends(self) -> str | None:
        """Suggests --good and --bad for ends typed as for git: bare, as a range, or after `good`."""
        loose = [self.words[at] for at in self.places]
        test = [] if self.scripts and "/" not in loose[0] and ".py" not in loose[0] else [loose.pop(0)]
        if self.verb != "bisect" or self.given:
            return None
        if match := re.fullmatch(r"(?i)(?:good |from )?(\S+?)(?:\.\.+| (?:bad |to )?)(\S+)", " ".join(loose)):
            return " ".join(["/oddlane bisect", *test, "--good", match[1], "--bad", match[2]])
        return None

    def _script(self, name: str = "repro.py") -> Script | None:
        if len(self.scripts) > 1:
            raise MistakeError("several scripts", verb=self.verb)
        return Script(name, self.scripts[0]) if self.scripts else None

    def _all(self, option: str) -> tuple[str, ...]:
        return tuple(self.given.get(option, ()))

    def _one(self, option: str) -> str | None:
        return next(iter(self._all(option)), None)

    def _mistake(self, problem: Problem, at: int, instead: str | None = None) -> MistakeError:
        corrected = instead and " ".join(["/oddlane", *self.words[:at], instead, *self.words[at + 1 :]])
        return MistakeError(problem, self.words[at], verb=self.verb, corrected=corrected)


def _corrected_value(option: str, value: str) -> str | None:
    if option == "--stop-at":
        return _nearest(value, get_args(StopAt))
    if option == "--by":
        return _nearest(value, BY)
    if option == "--with" and (match := re.fullmatch(r"([\w-]+)[=@:](v?[0-9][\w.]*)", value)):
        return f"{match[1]}=={match[2]}"
    return None
