import signal

import pytest
from hypothesis import settings

from tests.support.offline import only_loopback_and_the_package_index

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and so would every program that a test starts and then interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["tests.support.fixtures"]


@pytest.fixture(scope="session", autouse=True)
def no_real_hosts():
    with only_loopback_and_the_package_index():
        yield
