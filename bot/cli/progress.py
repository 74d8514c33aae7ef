"""Progress on standard error: a bar at a terminal, plain lines in a log."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.prompt import Confirm


class Display:
    def __init__(self) -> None:
        self.console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar = Progress(
            SpinnerColumn(),
            TimeElapsedColumn(),
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            disable=not self.console.is_terminal,
        )
        self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.console.is_terminal:
            self._bar.stop()

    def doing(self, work: str) -> None:
        """Shows what is under way, until the next call."""
        self._bar.update(self._task, description=work)
        if not self.console.is_terminal:
            self.console.print(work)

    def advance(self, done: int, total: int) -> None:
        self._bar.update(self._task, completed=done, total=total)

    def confirm(self, question: str) -> bool:
        self._bar.stop()
        try:
            return Confirm.ask(question, console=self.console, default=True)
        finally:
            self._bar.start()

    def say(self, line: str, style: str | None = None) -> None:
        """Prints a line above the bar."""
        self.console.print(line, style=style)
