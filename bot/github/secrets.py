"""Keeps credentials out of comments and logs, whatever printed them."""

import logging
import re
from urllib.parse import unquote

from pydantic import SecretStr

from oddlane.bot.settings.model import Variables

HIDDEN = "***"
# A shorter value is no real secret, and may be an ordinary word in a comment.
SHORTEST = 8
BY_SHAPE = (
    r"\b(?:gh[pousr]|github_pat)_\w{20,}(?:\.[\w-]+)*",
    r"\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\sA-Za-z0-9+/=]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"(?<=://)[^/@\s`]+(?=@)",
)


class Secrets:
    def __init__(self, variables: Variables) -> None:
        values = [value.get_secret_value() for _, value in variables if isinstance(value, SecretStr)]
        known = {secret for value in values for secret in _secret_parts(value) if len(secret) >= SHORTEST}
        self._pattern = re.compile(
            "|".join([*map(re.escape, sorted(known, key=len, reverse=True)), *BY_SHAPE])
        )

    def hide(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text)


def _secret_parts(value: str) -> list[str]:
    if "://" not in value:
        return [value]
    passwords = re.findall(r"://[^/:@]*:(.+)@", value)
    return [*passwords, *map(unquote, passwords)]


class DiscreetFormatter(logging.Formatter):
    def __init__(self, secrets: Secrets, layout: str) -> None:
        super().__init__(layout)
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.hide(super().format(record))
