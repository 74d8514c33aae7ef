"""The `[retention]` table. `inf` keeps a thing for ever."""

from pydantic import Field

from oddlane.jobs.data import Data


class RetentionTable(Data):
    log_days: float = Field(default=90, gt=0)
    """How long after a job's end what its runs printed and compiled is kept. Its report stays."""
    artefact_days: float = Field(default=14, gt=0)
    """How long a build stays in the artefact store after a job last asked for it."""
