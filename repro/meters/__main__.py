"""Runs a command, and sends the peak memory of its largest process."""

import resource
import subprocess
import sys

from . import as_a_shell_would, send

NOT_FOUND = 127

try:
    status = subprocess.call(sys.argv[1:])
except OSError as error:
    print(f"{sys.argv[1]}: {error.strerror}", file=sys.stderr)
    status = NOT_FOUND
send({"memory": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024})
sys.exit(as_a_shell_would(status))
