"""Users' programs, for `oddlane check -- -m pytest FILE` to run. Our own suite does not collect them.

A test with a `fault` runs twice: as the faulty kernel, and as its correct twin. Both pass their assertions. A
comment `# finds: KIND` marks each line that the faulty one owes a finding for, and belongs to the next test.
`# related` marks the other lines that the finding must name, in the kernel or in the test itself.
"""

import pytest


@pytest.fixture(params=[True, False], ids=["faulty", "correct"])
def fault(request):
    return request.param


@pytest.fixture(autouse=True)
def on_the_device():
    import torch

    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        yield
