"""The fleet, as Docker Compose itself reads the file."""

import json
import os
import re

import pytest

from oddlane.bot.settings.model import Variables

PASSWORDS = {"REDIS_PASSWORD": "for-redis", "POSTGRES_PASSWORD": "for-postgres"}
CREDENTIALS = {"ODDLANE_GITHUB_TOKEN": "for-github", "ODDLANE_GITHUB_APP_KEY_FILE": "/keys/app.pem"}


@pytest.fixture(scope="module")
def compose(tool):
    def read(*options, **variables):
        return tool(
            "docker-compose", "--env-file", os.devnull, *options, "config", "--format=json", **variables
        )

    return read


@pytest.fixture(scope="module")
def services(compose):
    read = compose("--profile", "gpu", **PASSWORDS, **CREDENTIALS)
    assert (read.returncode, read.stderr) == (0, "")
    return json.loads(read.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(compose, missing):
    read = compose(**PASSWORDS | {missing: ""})
    assert read.returncode != 0
    assert missing in read.stderr


def test_a_gpu_runner_starts_only_in_its_profile(compose, services):
    assert services.keys() - json.loads(compose(**PASSWORDS).stdout)["services"].keys() == {"gpu-runner"}


def test_only_the_server_listens_and_only_on_localhost(services):
    ports = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())]
    assert ports == [("server", "127.0.0.1")]
    assert services["redis"]["command"][-2:] == ["--requirepass", "for-redis"]


def test_each_secret_reaches_only_those_who_need_it(services):
    def holders(text):
        return {name for name, each in services.items() if text in json.dumps(each)}

    assert holders("for-github") == holders("app-key") == {"control"}
    assert holders("for-postgres") == holders('"database"') == {"server", "control", "postgres"}
    assert holders("unconfined") == {"runner", "gpu-runner"}


def test_it_names_only_real_variables_and_real_stages(services, root):
    known = {f"ODDLANE_{name.upper()}" for name in Variables.model_fields}
    stages = re.findall(r"^FROM .* AS (\w+)$", (root / "Dockerfile").read_text(), re.MULTILINE)
    for ours in (each for each in services.values() if "build" in each):
        assert ours["environment"].keys() <= known
        assert ours["build"]["target"] in stages
