"""The base of every value that is stored, hashed or sent to a worker."""

import hashlib

from pydantic import BaseModel, ConfigDict


def digest(*parts: str | bytes) -> str:
    """Returns a stable hash of the parts, short enough for a folder's name."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part if isinstance(part, bytes) else part.encode()).digest())
    return hashed.hexdigest()[:32]


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def digest(self) -> str:
        return digest(type(self).__name__, self.model_dump_json())
